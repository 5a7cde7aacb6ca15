/* A filter, and then the values of records with fields a and b, with form feeds between. Each
 * record gets the verdict that it would get alone, and the opposite from the filter's negation; and
 * the condition's first argument, if it is a value, has the one that it would have alone. */
#include "where/filter.h"
#include "dfile/builder.h"
#include "harness.h"
#include "where/expression.h"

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
        fuzz_check_reason();
        return REFUSED;
    }
    uint64_t passed = 0;
    for (size_t i = 0; i < batch.count; i++) {
        require(i == 0 || batch.rows[i - 1] < batch.rows[i]);
        passed |= UINT64_C(1) << batch.rows[i];
    }
    return passed;
}

typedef struct {
    tbox_stack_t stack;
    uint32_t rows[MOST_RECORDS];
    dfile_origin_t origin;
    dfile_frame_t frame;
    dfile_vector_t result;
} evaluation_t;

static void evaluate(const where_expression_t *value, const dfile_layout_t *layout,
                     dfile_builder_t *records, uint32_t first, uint32_t end, evaluation_t *self)
{
    dfile_batch_t batch = *dfile_builder_batch(records);
    batch.rows = self->rows;
    for (batch.count = 0; first < end; first++)
        batch.rows[batch.count++] = first;
    self->frame = (dfile_frame_t){.layout = layout, .stack = &self->stack, .origin = &self->origin};
    require(dfile_frame_view(&self->frame, &batch) == 0 &&
            where_evaluate(value, &self->frame, &self->result) == 0 &&
            dfile_vector_print(&self->result, &self->frame) == 0);
}

static void check_value(const sexpr_t *condition, const dfile_layout_t *layout,
                        dfile_builder_t *records, uint32_t count)
{
    const where_scope_t scope = {.layout = layout};
    where_expression_t *value = where_expression_new(&condition->items[1], &scope, WHERE_VALUE);
    if (value == NULL)
        return;
    evaluation_t all = {0}, one = {0};
    evaluate(value, layout, records, 0, count, &all);
    for (uint32_t row = 0, position = 0; row < count; row++) {
        evaluate(value, layout, records, row, row + 1, &one);
        const bool kept = position < all.frame.count && all.rows[position] == row;
        require(one.frame.count == kept);
        require(!kept || tbox_slice_equal(dfile_text_at(one.result.texts, row),
                                          dfile_text_at(all.result.texts, row)));
        position += kept;
    }
    tbox_stack_free(&all.stack);
    tbox_stack_free(&one.stack);
    where_expression_free(value);
}

static void try_on(const sexpr_t *condition, const dfile_layout_t *layout, where_t *where,
                   where_t *negation, tbox_slice_t values)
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
    check_value(condition, layout, &records, count);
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
        try_on(&filter->items[1], layout, where, negation, input);
    }
    where_free(negation);
    where_free(where);
    dfile_layout_free(layout);
    sexpr_free(filter);
}
