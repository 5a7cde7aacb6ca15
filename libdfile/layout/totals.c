/* Counting and summing records for their control totals. */
#include "totals.h"

static bool add_value(dfile_totals_t *totals, size_t sum, dfile_interpreter_t *interpreter,
                      tbox_slice_t value)
{
    tbox_decimal_t term;
    if (dfile_read_number(interpreter, value, 0, &term) != DFILE_ACCEPTED)
        return false;
    if (term.scale != DFILE_EMPTY_SCALE && !tbox_decimal_add(&totals->sums[sum], term))
        totals->overflowed = true;
    return true;
}

bool dfile_totals_add_value(dfile_totals_t *totals, const dfile_summed_t summed[], size_t sum,
                            tbox_slice_t value)
{
    dfile_interpreter_t interpreter = dfile_interpreter(summed[sum].type, NULL);
    return add_value(totals, sum, &interpreter, value);
}

/* Short values with the field's own places are added in one word, which a batch cannot overflow. */
static bool add_field(dfile_totals_t *totals, const dfile_schema_t *schema, size_t sum,
                      const dfile_batch_t *batch, const dfile_summed_t *summed)
{
    dfile_interpreter_t interpreter = dfile_interpreter(summed->type, NULL);
    const int places = schema->data.fields[schema->summed[sum]].type.places;
    uint64_t usual = 0;
    bool all_numbers = true;
    for (size_t position = 0; position < batch->count; position++) {
        const tbox_slice_t value = dfile_batch_value(batch, position, summed->field);
        uint64_t units;
        int scale;
        if (dfile_read_short_number(&interpreter, value, &units, &scale) && scale == places)
            usual += units;
        else if (value.size > 0)
            all_numbers &= add_value(totals, sum, &interpreter, value);
    }
    totals->overflowed |= !tbox_decimal_add(&totals->sums[sum], (tbox_decimal_t){usual, places});
    return all_numbers;
}

size_t dfile_totals_add_batch(dfile_totals_t *totals, const dfile_schema_t *schema,
                              const dfile_summed_t summed[], const dfile_batch_t *batch)
{
    size_t first_spoilt = schema->sum_count;
    totals->count += batch->count;
    for (size_t sum = schema->sum_count; sum-- > 0;)
        if (!add_field(totals, schema, sum, batch, &summed[sum]))
            first_spoilt = sum;
    return first_spoilt;
}

void dfile_totals_add(dfile_totals_t *totals, const dfile_schema_t *schema,
                      const dfile_totals_t *more)
{
    totals->count += more->count;
    totals->overflowed |= more->overflowed;
    for (size_t sum = 0; sum < schema->sum_count; sum++)
        totals->overflowed |= !tbox_decimal_add(&totals->sums[sum], more->sums[sum]);
}

int dfile_totals_bind(const dfile_schema_t *schema, const dfile_layout_t *layout, bool is_reading,
                      dfile_summed_t summed[])
{
    for (size_t sum = 0; sum < schema->sum_count; sum++) {
        const char *name = schema->data.layout->names[schema->summed[sum]];
        const ssize_t field = dfile_layout_require(layout, tbox_slice_of(name));
        if (field < 0)
            return -1;
        const dfile_spelling_t source =
            dfile_field_source(schema, &schema->data.fields[schema->summed[sum]],
                               is_reading ? layout->types[field].notation : NULL);
        summed[sum] = (dfile_summed_t){(size_t)field, source.type};
    }
    return 0;
}
