/* A filter, and then the values of records with fields a and b, with form feeds between. Each
 * record gets the verdict that it would get alone, and the opposite from the filter's negation. */
#include "where/filter.h"
#include "dfile/builder.h"
#include "harness.h"

enum { MOST_RECORDS = 63 };

#define REFUSED UINT64_MAX

/* A bit for each record that passes, of those from `first` up to `end`. */
static uint64_t verdicts(where_t *where, dfile_builder_t *records, uint32_t first, uint32_t end)
{
    uint32_t rows[MOST_RECORDS];
    dfile_batch_t batch = *dfile_builder_batch(records);
    batch.rows = rows;
    for (batch.count = 0; first < end; first++)
        rows[batch.count++] = first;
    if (where_narrow(where, &batch) < 0) {
        require(strstr(tbox_error(), "38 digits") != NULL);
        return REFUSED;
    }
    uint64_t passed = 0;
    for (size_t i = 0; i < batch.count; i++) {
        require(i == 0 || batch.rows[i - 1] < batch.rows[i]);
        passed |= UINT64_C(1) << batch.rows[i];
    }
    return passed;
}

static void try_on(where_t *where, where_t *negation, tbox_slice_t values)
{
    dfile_builder_t records = {0};
    require(dfile_builder_start(&records, 2, NULL) == 0);
    uint32_t count = 0;
    do {
        require(dfile_builder_add(&records, fuzz_take_part(&values)) == 0);
        require(dfile_builder_add(&records, fuzz_take_part(&values)) == 0);
        require(dfile_builder_end_record(&records, 0) == 0);
    } while (++count < MOST_RECORDS && values.size > 0);

    uint64_t passed = verdicts(where, &records, 0, count);
    for (uint32_t row = 0; row < count && passed != REFUSED; row++) {
        uint64_t bit = UINT64_C(1) << row;
        require(verdicts(where, &records, row, row + 1) == (passed & bit));
        require(verdicts(negation, &records, row, row + 1) == (~passed & bit));
    }
    where_warn(where);
    dfile_builder_free(&records);
}

static where_t *negate(const sexpr_t *filter, const dfile_layout_t *layout)
{
    const sexpr_t inner[] = {{.text = "not", .bare = strlen("not")}, filter->items[1]};
    const sexpr_t outer[] = {filter->items[0], {.items = inner, .count = 2}};
    return where_new(&(sexpr_t){.items = outer, .count = 2}, layout);
}

void fuzz_one(tbox_slice_t input)
{
    tbox_slice_t text = fuzz_take_part(&input);
    sexpr_t *filter = fuzz_has_costly_pattern(text) ? NULL : sexpr_load(fuzz_file("filter", text));
    if (filter == NULL)
        return;
    dfile_layout_t *layout = dfile_layout_new("t", '.');
    require(layout != NULL && dfile_layout_add(layout, tbox_slice_of("a")) == 0 &&
            dfile_layout_add(layout, tbox_slice_of("b")) == 0);
    where_t *where = where_new(filter, layout), *negation = NULL;
    if (where == NULL) {
        fuzz_check_reason();
    } else {
        require((negation = negate(filter, layout)) != NULL);
        try_on(where, negation, input);
    }
    where_free(negation);
    where_free(where);
    dfile_layout_free(layout);
    sexpr_free(filter);
}
