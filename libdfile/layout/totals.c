#include "totals.h"

static char point_of(const dfile_schema_t *schema, size_t sum)
{
    return dfile_field_spelling(&schema->data.fields[schema->summed[sum]], schema->point)
        .type.point;
}

bool dfile_totals_add_value(dfile_totals_t *totals, const dfile_schema_t *schema, size_t sum,
                            tbox_slice_t value)
{
    tbox_decimal_t term;
    const tbox_reading_t reading = tbox_decimal_parse_padded(value, point_of(schema, sum), &term);
    if (reading == TBOX_NUMBER && !tbox_decimal_add(&totals->sums[sum], term))
        totals->overflowed = true;
    return reading == TBOX_NUMBER || reading == TBOX_NO_NUMBER;
}

/* Short values with the field's own places are added in one word, which a batch cannot overflow. */
static bool add_field(dfile_totals_t *totals, const dfile_schema_t *schema, size_t sum,
                      const dfile_batch_t *batch, size_t field)
{
    const char point = point_of(schema, sum);
    const int places = schema->data.fields[schema->summed[sum]].type.places;
    uint64_t usual = 0;
    bool all_numbers = true;
    for (size_t position = 0; position < batch->count; position++) {
        const tbox_slice_t value = dfile_batch_value(batch, position, field);
        uint64_t units;
        int scale;
        if (tbox_decimal_parse_short(value, point, &units, &scale) && scale == places)
            usual += units;
        else
            all_numbers &= dfile_totals_add_value(totals, schema, sum, value);
    }
    totals->overflowed |= !tbox_decimal_add(&totals->sums[sum], (tbox_decimal_t){usual, places});
    return all_numbers;
}

size_t dfile_totals_add_batch(dfile_totals_t *totals, const dfile_schema_t *schema,
                              const size_t fields[], const dfile_batch_t *batch)
{
    size_t first_spoilt = schema->sum_count;
    totals->count += batch->count;
    for (size_t sum = schema->sum_count; sum-- > 0;)
        if (!add_field(totals, schema, sum, batch, fields[sum]))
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

int dfile_totals_bind(const dfile_schema_t *schema, const dfile_layout_t *layout, size_t fields[])
{
    for (size_t sum = 0; sum < schema->sum_count; sum++) {
        const char *name = schema->data.layout->names[schema->summed[sum]];
        const ssize_t field = dfile_layout_require(layout, tbox_slice_of(name));
        if (field < 0)
            return -1;
        fields[sum] = (size_t)field;
    }
    return 0;
}
