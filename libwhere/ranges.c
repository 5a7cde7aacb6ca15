/* Whether a condition can pass any of some records, given only the ranges of their fields.
 *
 * A part whose fields each have one value is simply run on those values. A comparison with a
 * constant is tried against the range's ends. Of anything else nothing is known, so it may pass. */
#include "functions.h"

typedef struct {
    const where_expression_t *condition;
    const dfile_range_t *ranges;
    tbox_stack_t stack;
} trial_t;

/* Returns one more than the highest field that the node reads; or -1 if one has several values. */
static ssize_t count_single_fields(const trial_t *trial, const where_node_t *node)
{
    if (node->field >= 0)
        return trial->ranges[node->field].kind == DFILE_ONE_VALUE ? node->field + 1 : -1;
    ssize_t count = 0;
    for (size_t i = 0; i < node->count && count >= 0; i++) {
        const ssize_t own = count_single_fields(trial, &node->arguments[i]);
        count = own < 0 || own > count ? own : count;
    }
    return count;
}

static int run_on_values(trial_t *trial, const where_node_t *node, size_t field_count)
{
    dfile_vector_t *vectors = tbox_stack_push(&trial->stack, field_count + 1, sizeof *vectors);
    uint32_t *starts = tbox_stack_push(&trial->stack, field_count + 1, 2 * sizeof *starts);
    if (vectors == NULL || starts == NULL)
        return -1;
    for (size_t field = 0; field < field_count; field++, starts += 2) {
        const dfile_range_t *range = &trial->ranges[field];
        starts[0] = 0;
        starts[1] = (uint32_t)range->least.size + 1;
        vectors[field] = (dfile_vector_t){.texts = {range->least.data, starts, 0}};
    }
    where_expression_t part = *trial->condition;
    part.root = *node;
    part.is_tentative = true;
    dfile_frame_t frame = {
        part.layout, vectors, &(uint32_t){0}, 1, 1, &trial->stack, .origin = &(dfile_origin_t){0}};
    return where_select(&part, &frame, NULL) < 0 ? -1 : frame.count > 0;
}

/* These find how each end of a range compares with a constant. They return false if the values
 * between the ends might compare otherwise. */

static bool order_numbers(const dfile_range_t *range, const where_bound_t *bound, int orders[2])
{
    const where_constant_t *constant = bound->constant->constant;
    tbox_decimal_t ends[2];
    if (bound->field->type.kind != DFILE_NUMBER || constant->reading != TBOX_NUMBER ||
        tbox_decimal_parse(range->least, '.', &ends[0]) != TBOX_NUMBER ||
        tbox_decimal_parse(range->greatest, '.', &ends[1]) != TBOX_NUMBER)
        return false;
    for (size_t i = 0; i < 2; i++)
        orders[i] = tbox_decimal_compare(ends[i], constant->number);
    const int odd_size = (int)bound->odd_size;
    return odd_size == 0 ||
           tbox_decimal_compare(ends[0], (tbox_decimal_t){tbox_power_of_ten(odd_size), 0}) >= 0 ||
           tbox_decimal_compare(ends[1], (tbox_decimal_t){tbox_power_of_ten(odd_size - 1), 0}) < 0;
}

static bool order_times(const dfile_range_t *range, const where_bound_t *bound, int orders[2])
{
    const dfile_value_t *constant = &bound->constant->constant->value;
    if (!where_is_time(bound->field) || constant->class != TBOX_IS_TIME ||
        tbox_has_offset(constant->time) ||
        (bound->scale == WHERE_BYTES && bound->constant->type.kind != DFILE_DATE) ||
        (bound->scale == WHERE_BYTES && bound->field->type.kind != DFILE_DATE))
        return false;
    const dfile_value_t plain = {TBOX_IS_TIME, .time = constant->time, .is_constant = true};
    for (size_t i = 0; i < 2; i++) {
        tbox_time_t time;
        if (!tbox_time_parse(i == 0 ? range->least : range->greatest, &time) ||
            dfile_compare_values(&(dfile_value_t){TBOX_IS_TIME, .time = tbox_instant_of(&time)},
                                 &plain, &orders[i]) != DFILE_ACCEPTED)
            return false;
    }
    return true;
}

/* Any value may be empty, which as bytes is below all others. */
static bool order_bytes(const dfile_range_t *range, const where_bound_t *bound, int orders[2])
{
    const tbox_slice_t text = bound->constant->constant->text;
    orders[0] = bound->outcomes & WHERE_BELOW ? -1 : tbox_slice_compare(range->least, text);
    orders[1] = tbox_slice_compare(range->greatest, text);
    return bound->scale == WHERE_BYTES;
}

static bool may_hold(const trial_t *trial, const where_bound_t *bound)
{
    const dfile_range_t *range = &trial->ranges[bound->field->field];
    int orders[2];
    if (range->kind < DFILE_BETWEEN_VALUES || bound->outcomes == WHERE_UNEQUAL ||
        bound->constant->constant->text.size == 0 ||
        !(range->kind == DFILE_BETWEEN_BYTES ? order_bytes
          : bound->scale == WHERE_NUMBERS    ? order_numbers
                                             : order_times)(range, bound, orders))
        return true;
    return (bound->outcomes & WHERE_BELOW && orders[0] < 0) ||
           (bound->outcomes & WHERE_EQUAL && orders[0] <= 0 && orders[1] >= 0) ||
           (bound->outcomes & WHERE_ABOVE && orders[1] > 0);
}

/* Beside untyped text a number or a time has many spellings, which order_bytes leaves alone. */
static bool may_be_listed(const trial_t *trial, const where_node_t *set)
{
    enum { DATE_DIGITS = 8, TIME_DIGITS = 14 };
    const where_node_t *field = set->arguments;
    for (const where_node_t *member = field + 1; member < field + set->count; member++) {
        const size_t size = member->constant->text.size;
        const where_bound_t bound = {
            field, member, WHERE_EQUAL,
            member->constant->value.class == TBOX_IS_TEXT ? WHERE_BYTES
            : field->type.kind == DFILE_NUMBER            ? WHERE_NUMBERS
                                                          : WHERE_CLOCKS,
            size == DATE_DIGITS || size == TIME_DIGITS ? DATE_DIGITS + TIME_DIGITS - size : 0};
        if (may_hold(trial, &bound))
            return true;
    }
    return false;
}

static int may_pass(trial_t *trial, const where_node_t *node)
{
    const ssize_t field_count = count_single_fields(trial, node);
    if (field_count >= 0)
        return run_on_values(trial, node, (size_t)field_count);
    const bool is_and = strcmp(node->function->name, "and") == 0;
    if (is_and || strcmp(node->function->name, "or") == 0) {
        int status = is_and;
        for (size_t i = 0; i < node->count && status == is_and; i++)
            status = may_pass(trial, &node->arguments[i]);
        return status;
    }
    if (where_is_listing(node))
        return node->arguments->field < 0 || may_be_listed(trial, node);
    where_bound_t bounds[2];
    for (size_t left = where_bounds(node, bounds); left > 0; left--)
        if (!may_hold(trial, &bounds[left - 1]))
            return 0;
    return 1;
}

int where_may_pass(const where_expression_t *condition, const dfile_range_t ranges[])
{
    if (condition->needs_places || condition->calls_out)
        return 1;
    trial_t trial = {condition, .ranges = ranges};
    const int status = may_pass(&trial, &condition->root);
    tbox_stack_free(&trial.stack);
    return status;
}
