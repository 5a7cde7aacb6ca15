/* min and max of numbers that have one spelling, so that no text need be kept. See picks.c for all
 * others. */
#include "aggregate.h"

enum { LEAST = -1, GREATEST = 1 };

typedef struct __attribute__((packed, aligned(8))) {
    __int128_t units;
    int scale;
    bool is_set;
} extreme_t;

static inline void offer(extreme_t *best, tbox_decimal_t number, int sign)
{
    const int order =
        number.scale == best->scale
            ? (number.units > best->units) - (number.units < best->units)
            : tbox_decimal_compare(number, (tbox_decimal_t){best->units, best->scale});
    if (!best->is_set || order * sign > 0)
        *best = (extreme_t){number.units, number.scale, true};
}

static int add(const flow_aggregate_t *aggregate, flow_additions_t records)
{
    const dfile_numbers_t numbers = records.arguments->numbers;
    const int sign = aggregate->function->variant;
    for (size_t i = 0; i < records.count; i++) {
        tbox_decimal_t number;
        if (dfile_number_at(&numbers, records.rows[i], &number))
            offer((extreme_t *)(records.cells + records.offsets[i]), number, sign);
    }
    return 0;
}

static int merge(const flow_aggregate_t *aggregate, void *cell, tbox_buffer_t *heap,
                 flow_cell_t other)
{
    (void)heap;
    const extreme_t *best = other.data;
    if (best->is_set)
        offer(cell, (tbox_decimal_t){best->units, best->scale}, aggregate->function->variant);
    return 0;
}

static int finish(const flow_aggregate_t *aggregate, flow_cell_t cell, flow_result_t *result)
{
    (void)aggregate;
    const extreme_t *best = cell.data;
    if (best->is_set)
        *result->number = (tbox_decimal_t){best->units, best->scale};
    return 0;
}

static int bind(flow_aggregate_t *aggregate, const sexpr_t *call)
{
    (void)call;
    aggregate->type = aggregate->argument_type;
    return 0;
}

// clang-format off
const flow_function_t flow_least_number = {
    {"min", "X", 1, 1, 0}, "n", sizeof(extreme_t), LEAST,
    bind, add, merge, finish};

const flow_function_t flow_greatest_number = {
    {"max", "X", 1, 1, 0}, "n", sizeof(extreme_t), GREATEST,
    bind, add, merge, finish};
// clang-format on
