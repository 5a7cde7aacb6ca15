#include "group.h"

/* The units are two words. Hash tables align their values to no more, and GCC would store the whole
 * through the stack and a vector register, which stalls. */
typedef struct {
    uint64_t low_units;
    uint64_t scale : 8, count : 56;
    uint64_t high_units;
} sum_t;

static inline sum_t make_sum(__int128_t units, int scale, uint64_t count)
{
    return (sum_t){(uint64_t)units, (uint64_t)scale, count, (uint64_t)((__uint128_t)units >> 64)};
}

static inline __int128_t units_of(const sum_t *sum)
{
    return (__int128_t)((__uint128_t)sum->high_units << 64 | sum->low_units);
}

/* A value that a group keeps. An empty one is none. */
typedef struct {
    uint64_t offset;
    uint32_t size, room;
} value_t;

static bool is_sum(kind_t kind)
{
    return kind == SUM || kind == AVERAGE;
}

static bool is_numeric_extreme(kind_t kind)
{
    return kind == NUMERIC_MINIMUM || kind == NUMERIC_MAXIMUM;
}

static bool has_cell(kind_t kind)
{
    return kind != COUNT && kind != KEY_TEXT;
}

size_t group_cell_size(kind_t kind)
{
    return !has_cell(kind) ? 0 : is_sum(kind) ? sizeof(sum_t) : sizeof(value_t);
}

static tbox_slice_t value_in(const char *text, const value_t *value)
{
    return (tbox_slice_t){text + value->offset, value->size};
}

static int refuse_overflow(void)
{
    return tbox_fail("the sum overflows the %d digits that a number may have", TBOX_DECIMAL_DIGITS);
}

static int add_rescaling(sum_t *sum, __int128_t units, int scale, uint64_t count)
{
    tbox_decimal_t total = {units_of(sum), sum->scale};
    if (!tbox_decimal_add(&total, (tbox_decimal_t){units, scale}))
        return refuse_overflow();
    *sum = make_sum(total.units, total.scale, sum->count + count);
    return 0;
}

/* A sum of nothing has any scale. That is no branch, as small groups would make it a poor guess. */
static inline int add_to_sum(sum_t *sum, __int128_t units, int scale, uint64_t count)
{
    __int128_t total;
    if (((sum->scale != scale) & (sum->count != 0)) |
        __builtin_add_overflow(units_of(sum), units, &total))
        return add_rescaling(sum, units, scale, count);
    *sum = make_sum(total, scale, sum->count + count);
    return 0;
}

/* Whether a value, known to be sound and not empty, takes the place of an earlier one. */
static bool beats(kind_t kind, tbox_slice_t value, tbox_slice_t earlier, char point)
{
    if (earlier.size == 0)
        return true;
    int order;
    if (is_numeric_extreme(kind)) {
        tbox_decimal_t numbers[2];
        tbox_decimal_parse_padded(value, point, &numbers[0]);
        tbox_decimal_parse_padded(earlier, point, &numbers[1]);
        order = tbox_decimal_compare(numbers[0], numbers[1]);
    } else {
        order = tbox_padded_compare(value, earlier);
    }
    return kind == MINIMUM || kind == NUMERIC_MINIMUM ? order < 0 : order > 0;
}

/* One function's cells in all the partial groups, and the values that go into them. */
typedef struct {
    dfile_batch_t batch;
    size_t field;
    char point;
    const uint32_t *group_of;
    char *cells;
    size_t stride;
} column_t;

/* Returns 1 with a number, 0 if there is none, or -1. */
static inline int read_number(tbox_slice_t value, char point, tbox_decimal_t *number)
{
    tbox_reading_t reading = tbox_decimal_parse_padded(value, point, number);
    if (reading == TBOX_NUMBER || reading == TBOX_NO_NUMBER)
        return reading == TBOX_NUMBER;
    return tbox_decimal_refuse(value, point, reading);
}

/* These two return the position at which they failed, or else the batch's count. */
static size_t tally_sums(column_t column)
{
    for (size_t position = 0; position < column.batch.count; position++) {
        tbox_slice_t value = dfile_batch_value(&column.batch, position, column.field);
        sum_t *sum = (sum_t *)(column.cells + column.group_of[position] * column.stride);
        tbox_decimal_t term;
        int found = read_number(value, column.point, &term);
        if (found < 0 || (found > 0 && add_to_sum(sum, term.units, term.scale, 1) < 0))
            return position;
    }
    return column.batch.count;
}

static size_t tally_extremes(column_t column, kind_t kind)
{
    const char *text = column.batch.text;
    for (size_t position = 0; position < column.batch.count; position++) {
        tbox_slice_t value = dfile_batch_value(&column.batch, position, column.field);
        value_t *best = (value_t *)(column.cells + column.group_of[position] * column.stride);
        tbox_decimal_t unused;
        int found =
            is_numeric_extreme(kind) ? read_number(value, column.point, &unused) : value.size > 0;
        if (found < 0)
            return position;
        if (found > 0 && beats(kind, value, value_in(text, best), column.point))
            *best = (value_t){(uint64_t)(value.data - text), (uint32_t)value.size, 0};
    }
    return column.batch.count;
}

static void note_first_values(column_t column, const partials_t *partials)
{
    for (size_t group = 0; group < partials->count; group++) {
        tbox_slice_t value =
            dfile_batch_value(&column.batch, partials->firsts[group], column.field);
        *(value_t *)(column.cells + group * column.stride) =
            (value_t){(uint64_t)(value.data - column.batch.text), (uint32_t)value.size, 0};
    }
}

int partials_start(partials_t *partials, const dfile_batch_t *batch)
{
    partials->count = 0;
    if (TBOX_RESERVE(partials->group_of, partials->group_of_capacity, batch->count) < 0)
        return -1;
    return TBOX_RESERVE(partials->firsts, partials->firsts_capacity, batch->count + 1);
}

int partials_tally(partials_t *partials, const plan_t *plan, const dfile_batch_t *batch)
{
    const size_t stride = plan->state_size, count = batch->count;
    if (tbox_buffer_reserve(&partials->states, partials->count * stride) < 0)
        return -1;
    char *states = memset(partials->states.data, 0, partials->count * stride);
    for (size_t position = 0; position < count; position++)
        ++*(uint64_t *)(states + partials->group_of[position] * stride);

    for (size_t i = 0; i < plan->function_count; i++) {
        const function_t *function = &plan->functions[i];
        const column_t column = {*batch,
                                 function->field,
                                 plan->input->point,
                                 partials->group_of,
                                 states + function->cell,
                                 stride};
        size_t end = count;
        if (function->kind == KEY_VALUE)
            note_first_values(column, partials);
        else if (is_sum(function->kind))
            end = tally_sums(column);
        else if (has_cell(function->kind))
            end = tally_extremes(column, function->kind);
        if (end < count)
            return dfile_fail_at(batch, end, plan->input->names[function->field]);
    }
    return 0;
}

void partials_free(partials_t *partials)
{
    free(partials->group_of);
    free(partials->firsts);
    tbox_buffer_free(&partials->states);
}

/* A value that outgrows its room gets twice as much, so that the waste stays in proportion. */
static int keep_value(value_t *kept, tbox_buffer_t *text, tbox_slice_t value)
{
    if (value.size > kept->room) {
        size_t room = tbox_max(value.size, 2 * (size_t)kept->room);
        if (tbox_buffer_reserve(text, room) < 0)
            return -1;
        *kept = (value_t){text->size, 0, (uint32_t)room};
        text->size += room;
    }
    memcpy(text->data + kept->offset, value.data, value.size);
    kept->size = (uint32_t)value.size;
    return 0;
}

int group_merge(const plan_t *plan, char *state, tbox_buffer_t *text, group_t later)
{
    uint64_t *count = (uint64_t *)state;
    const function_t *function = plan->functions + (*count == 0 ? 0 : plan->key.count);
    *count += *(const uint64_t *)later.state;

    for (; function < plan->functions + plan->function_count; function++) {
        void *cell = state + function->cell;
        const void *later_cell = later.state + function->cell;
        if (is_sum(function->kind)) {
            const sum_t *sum = later_cell;
            if (add_to_sum(cell, units_of(sum), sum->scale, sum->count) < 0)
                return tbox_fail_within("%s: field %s", plan->input->owner,
                                        plan->input->names[function->field]);
        } else if (has_cell(function->kind)) {
            tbox_slice_t value = value_in(later.text, later_cell);
            if (value.size > 0 &&
                beats(function->kind, value, value_in(text->data, cell), plan->input->point) &&
                keep_value(cell, text, value) < 0)
                return -1;
        }
    }
    return 0;
}

static int print_number(tbox_decimal_t number, char point, tbox_buffer_t *text)
{
    if (tbox_buffer_reserve(text, TBOX_DECIMAL_TEXT_SIZE) < 0)
        return -1;
    text->size = tbox_decimal_print(number, point, text->data);
    return 0;
}

static int print_sum(const plan_t *plan, const function_t *function, const sum_t *sum,
                     tbox_buffer_t *text)
{
    const tbox_decimal_t total = {units_of(sum), sum->scale};
    if (sum->count == 0)
        return 0;
    if (!tbox_decimal_fits(total)) {
        refuse_overflow();
        return tbox_fail_within("%s: field %s", plan->input->owner,
                                plan->input->names[function->field]);
    }
    if (!function->styled)
        return print_number(total, plan->point, text);
    return tbox_style_print(&function->style, total, function->kind == AVERAGE ? sum->count : 1,
                            plan->point, text);
}

static int print_result(const plan_t *plan, const function_t *function, tbox_slice_t *key,
                        group_t group, tbox_buffer_t *text)
{
    const void *cell = group.state + function->cell;
    if (function->kind == KEY_TEXT)
        return dfile_key_take_text(key, text);
    if (function->kind == COUNT)
        return print_number((tbox_decimal_t){*(const uint64_t *)group.state, 0}, '.', text);
    if (is_sum(function->kind))
        return print_sum(plan, function, cell, text);
    if (tbox_buffer_add(text, value_in(group.text, cell)) < 0)
        return -1;
    char *point =
        is_numeric_extreme(function->kind) ? strchr(text->data, plan->input->point) : NULL;
    if (point != NULL)
        *point = plan->point;
    return 0;
}

int group_report(const plan_t *plan, tbox_slice_t key, group_t group, dfile_builder_t *builder,
                 tbox_buffer_t *scratch)
{
    for (size_t i = 0; i < plan->function_count; i++) {
        scratch->size = 0;
        if (print_result(plan, &plan->functions[i], &key, group, scratch) < 0 ||
            dfile_builder_add(builder, tbox_buffer_slice(scratch)) < 0)
            return -1;
    }
    return dfile_builder_end_record(builder, 0);
}

int kept_start(kept_group_t *kept, const plan_t *plan, tbox_slice_t key)
{
    kept->key.size = kept->state.size = kept->text.size = 0;
    if (tbox_buffer_add(&kept->key, key) < 0 || tbox_buffer_reserve(&kept->text, 0) < 0 ||
        tbox_buffer_reserve(&kept->state, plan->state_size) < 0)
        return -1;
    kept->state.size = plan->state_size;
    memset(kept->state.data, 0, plan->state_size);
    return 0;
}

void kept_free(kept_group_t *kept)
{
    tbox_buffer_free(&kept->key);
    tbox_buffer_free(&kept->state);
    tbox_buffer_free(&kept->text);
}
