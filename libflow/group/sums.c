/* count, sum and avg.
 *
 * A sum is one word, at the scale of its finest term, for as long as that holds it. Then it moves
 * to the heap and becomes five words at the finest scale there is, which no number of terms can
 * overflow. So only the total decides whether a sum is too long, and never the order of adding. */
#include "aggregate.h"

enum { LONG_WORDS = 5, LONG_SCALE = TBOX_DECIMAL_DIGITS };
enum { SCALE_BITS = 8, SCALE_MASK = (1 << SCALE_BITS) - 1, IN_HEAP = SCALE_MASK };

typedef struct {
    int64_t units;  /* or the offset of a long_sum_t */
    uint64_t tally; /* the count of terms, and below it the scale or IN_HEAP */
} sum_t;

/* In two's complement, with the lowest word first. It lies unaligned. */
typedef struct {
    uint64_t words[LONG_WORDS];
} long_sum_t;

static void negate(long_sum_t *sum)
{
    bool carry = true;
    for (size_t i = 0; i < LONG_WORDS; i++)
        carry = __builtin_add_overflow(~sum->words[i], (uint64_t)carry, &sum->words[i]);
}

static long_sum_t lengthen(tbox_decimal_t number)
{
    const __uint128_t magnitude =
        number.units < 0 ? -(__uint128_t)number.units : (__uint128_t)number.units;
    long_sum_t sum = {{(uint64_t)magnitude, (uint64_t)(magnitude >> 64)}};
    for (int left = LONG_SCALE - number.scale; left > 0; left -= TBOX_INT64_DIGITS + 1) {
        const uint64_t factor = tbox_word_powers[tbox_min((size_t)left, TBOX_INT64_DIGITS + 1)];
        __uint128_t carry = 0;
        for (size_t i = 0; i < LONG_WORDS; i++, carry >>= 64)
            sum.words[i] = (uint64_t)(carry += (__uint128_t)sum.words[i] * factor);
    }
    if (number.units < 0)
        negate(&sum);
    return sum;
}

/* Divides a magnitude, if that leaves no remainder. */
static bool divide_exactly(long_sum_t *sum, uint64_t divisor)
{
    long_sum_t quotient;
    __uint128_t rest = 0;
    for (size_t i = LONG_WORDS; i-- > 0; rest %= divisor) {
        rest = rest << 64 | sum->words[i];
        quotient.words[i] = (uint64_t)(rest / divisor);
    }
    if (rest == 0)
        *sum = quotient;
    return rest == 0;
}

static bool shorten(long_sum_t sum, tbox_decimal_t *number)
{
    const bool negative = sum.words[LONG_WORDS - 1] >> 63;
    if (negative)
        negate(&sum);
    int scale = LONG_SCALE;
    for (int zeros = 16; zeros > 0; zeros /= 2)
        while (scale >= zeros && divide_exactly(&sum, tbox_word_powers[zeros]))
            scale -= zeros;
    if ((sum.words[1] >> 63 | sum.words[2] | sum.words[3] | sum.words[4]) != 0)
        return false;
    const __int128_t units = (__int128_t)((__uint128_t)sum.words[1] << 64 | sum.words[0]);
    *number = (tbox_decimal_t){negative ? -units : units, scale};
    return tbox_decimal_fits(*number);
}

static long_sum_t long_sum_in(const sum_t *sum, const char *heap)
{
    long_sum_t total;
    memcpy(&total, heap + sum->units, sizeof total);
    return total;
}

static int scale_of(const sum_t *sum)
{
    return (int)(sum->tally & SCALE_MASK);
}

static int add_long(sum_t *sum, tbox_buffer_t *heap, long_sum_t term, uint64_t count)
{
    long_sum_t total;
    if (scale_of(sum) == IN_HEAP) {
        total = long_sum_in(sum, heap->data);
    } else {
        total = lengthen((tbox_decimal_t){sum->units, scale_of(sum)});
        if ((sum->units = flow_heap_take(heap, sizeof total)) < 0)
            return -1;
    }
    __uint128_t carry = 0;
    for (size_t i = 0; i < LONG_WORDS; i++, carry >>= 64)
        total.words[i] = (uint64_t)(carry += (__uint128_t)total.words[i] + term.words[i]);
    memcpy(heap->data + sum->units, &total, sizeof total);
    sum->tally = (sum->tally | IN_HEAP) + (count << SCALE_BITS);
    return 0;
}

/* Adds a term that stands for `count` records, whatever its size and scale. */
static int add_any(sum_t *sum, tbox_buffer_t *heap, tbox_decimal_t term, uint64_t count)
{
    tbox_decimal_t total = {sum->units, scale_of(sum)};
    if (scale_of(sum) == IN_HEAP || !tbox_decimal_add(&total, term) ||
        total.units != (int64_t)total.units)
        return add_long(sum, heap, lengthen(term), count);
    sum->units = (int64_t)total.units;
    sum->tally = ((sum->tally >> SCALE_BITS) + count) << SCALE_BITS | (uint64_t)total.scale;
    return 0;
}

/* Adds terms from number `first` on, and stops at one that needs more than an addition.
 * A sum of nothing has any scale. With no call in it, the loop keeps everything in registers. */
__attribute__((noinline)) static size_t add_easy_terms(const flow_additions_t records, size_t first)
{
    const int64_t *const terms = records.arguments->numbers.units;
    const uint64_t scale = (uint64_t)records.arguments->numbers.scale;
    for (; first < records.count; first++) {
        sum_t *sum = (sum_t *)(records.cells + records.offsets[first]);
        const int64_t units = terms[records.rows[first]];
        const uint64_t tally = sum->tally | (sum->tally == 0 ? scale : 0);
        int64_t total;
        if (units == DFILE_EMPTY_UNITS)
            continue;
        if ((tally & SCALE_MASK) != scale || __builtin_add_overflow(sum->units, units, &total))
            break;
        *sum = (sum_t){total, tally + (1 << SCALE_BITS)};
    }
    return first;
}

static int add_to_sums(const flow_aggregate_t *aggregate, flow_additions_t records)
{
    (void)aggregate;
    const dfile_numbers_t numbers = records.arguments->numbers;
    for (size_t i = 0; numbers.wide == NULL && (i = add_easy_terms(records, i)) < records.count;
         i++) {
        sum_t *sum = (sum_t *)(records.cells + records.offsets[i]);
        const int64_t units = numbers.units[records.rows[i]];
        if (add_any(sum, records.heap, (tbox_decimal_t){units, numbers.scale}, 1) < 0)
            return -1;
    }
    for (size_t i = 0; numbers.wide != NULL && i < records.count; i++) {
        sum_t *sum = (sum_t *)(records.cells + records.offsets[i]);
        const tbox_decimal_t term = numbers.wide[records.rows[i]];
        if (term.scale != DFILE_EMPTY_SCALE && add_any(sum, records.heap, term, 1) < 0)
            return -1;
    }
    return 0;
}

static int merge_sums(const flow_aggregate_t *aggregate, void *cell, tbox_buffer_t *heap,
                      flow_cell_t other)
{
    (void)aggregate;
    const sum_t *term = other.data;
    sum_t *sum = cell;
    const uint64_t count = term->tally >> SCALE_BITS;
    int64_t total;
    if (scale_of(term) == IN_HEAP)
        return add_long(cell, heap, long_sum_in(term, other.heap), count);
    if (scale_of(term) == scale_of(sum) &&
        !__builtin_add_overflow(sum->units, term->units, &total)) {
        *sum = (sum_t){total, sum->tally + (count << SCALE_BITS)};
        return 0;
    }
    return count > 0 ? add_any(cell, heap, (tbox_decimal_t){term->units, scale_of(term)}, count)
                     : 0;
}

static int finish_sum(const flow_aggregate_t *aggregate, flow_cell_t cell, flow_result_t *result)
{
    const sum_t *sum = cell.data;
    if (sum->tally == 0)
        return 0;
    if (aggregate->function == &flow_average)
        result->divisor = sum->tally >> SCALE_BITS;
    if (scale_of(sum) != IN_HEAP)
        *result->number = (tbox_decimal_t){sum->units, scale_of(sum)};
    else if (!shorten(long_sum_in(sum, cell.heap), result->number))
        return tbox_fail("the sum overflows the %d digits that a number may have",
                         TBOX_DECIMAL_DIGITS);
    if (aggregate->style == NULL)
        return 0;
    return tbox_style_print(aggregate->style, *result->number, result->divisor, aggregate->point,
                            result->text);
}

static int bind_sum(flow_aggregate_t *aggregate, const sexpr_t *call)
{
    (void)call;
    aggregate->is_quotient = aggregate->function == &flow_average && aggregate->style == NULL;
    if ((aggregate->gives_text = aggregate->style != NULL))
        aggregate->type = (dfile_type_t){.kind = DFILE_UNTYPED, .point = aggregate->point};
    return 0;
}

static bool has_value(const dfile_vector_t *vector, uint32_t row)
{
    tbox_decimal_t number;
    return vector->texts.text != NULL ? dfile_text_at(vector->texts, row).size > 0
                                      : dfile_number_at(&vector->numbers, row, &number);
}

static int add_to_counts(const flow_aggregate_t *aggregate, flow_additions_t records)
{
    if (aggregate->argument_count == 0)
        for (size_t i = 0; i < records.count; i++)
            ++*(uint64_t *)(records.cells + records.offsets[i]);
    else
        for (size_t i = 0; i < records.count; i++)
            *(uint64_t *)(records.cells + records.offsets[i]) +=
                has_value(records.arguments, records.rows[i]);
    return 0;
}

static int count_empty_strings(const flow_aggregate_t *aggregate, flow_additions_t records)
{
    (void)aggregate;
    for (size_t i = 0; i < records.count && !records.arguments->lacks_empty_strings; i++) {
        const tbox_slice_t value = dfile_text_at(records.arguments->texts, records.rows[i]);
        if (value.size == 0 && dfile_indicator_after(value) == DFILE_STRING)
            ++*(uint64_t *)(records.cells + records.offsets[i]);
    }
    return 0;
}

static int merge_counts(const flow_aggregate_t *aggregate, void *cell, tbox_buffer_t *heap,
                        flow_cell_t other)
{
    (void)aggregate, (void)heap;
    *(uint64_t *)cell += *(const uint64_t *)other.data;
    return 0;
}

static int finish_count(const flow_aggregate_t *aggregate, flow_cell_t cell, flow_result_t *result)
{
    (void)aggregate;
    *result->number = (tbox_decimal_t){*(const uint64_t *)cell.data, 0};
    return 0;
}

// clang-format off
const flow_function_t flow_count = {
    {"count", "[X]", 0, 1, 0}, "v", sizeof(uint64_t), 0,
    NULL, add_to_counts, merge_counts, finish_count};

const flow_function_t flow_empty_strings = {
    {"count", "X", 1, 1, 0}, "t", sizeof(uint64_t), 0,
    NULL, count_empty_strings, merge_counts, finish_count};

const flow_function_t flow_sum = {
    {"sum", "X", 1, 1, 0}, "n", sizeof(sum_t), 0,
    bind_sum, add_to_sums, merge_sums, finish_sum};

const flow_function_t flow_average = {
    {"avg", "X", 1, 1, 0}, "n", sizeof(sum_t), 0,
    bind_sum, add_to_sums, merge_sums, finish_sum};
// clang-format on
