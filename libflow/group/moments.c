/* variance, stddev and correlation, of a sample. Each is worked out from exact sums of the values,
 * their squares and their products, so nothing cancels and the order of adding cannot matter:
 *
 *     spread(x, y) = n * sum(x * y) - sum(x) * sum(y)
 *     variance     = spread(x, x) / (n * (n - 1))
 *     correlation  = spread(x, y) / sqrt(spread(x, x) * spread(y, y))
 *
 * A cell's sums have 128 bits. When those would overflow, they move to long sums in the heap, which
 * are at the finest scale there is, and start again. */
#include "aggregate.h"
#include "tbox/fraction.h"

enum { X, XX, Y, YY, XY, MOST_SUMS };
enum { VARIANCE, STDDEV, CORRELATION };
enum { PLACES = 15, LONG_WORDS = 12 }; /* a packed sum of 2^64 squares of 76 digits */

static const int powers[MOST_SUMS][2] = {{1, 0}, {2, 0}, {0, 1}, {0, 2}, {1, 1}};

/* A cell has only the sums that its function needs. */
typedef struct __attribute__((packed, aligned(8))) {
    uint64_t count;
    uint64_t long_sums; /* 1 more than their offset; or 0 */
    int scales[2];      /* of x and of y */
    __int128_t sums[MOST_SUMS];
} moments_t;

static size_t sum_count(const flow_aggregate_t *aggregate)
{
    return aggregate->function->variant == CORRELATION ? MOST_SUMS : XX + 1;
}

static int scale_of(const int scales[2], size_t sum)
{
    return powers[sum][0] * scales[0] + powers[sum][1] * scales[1];
}

/* No sum comes near the length that a fraction may have, so no operation in this file fails. */
static void shift(tbox_fraction_t *fraction, int places)
{
    for (int part; places != 0; places -= part) {
        tbox_fraction_t power;
        part = places > TBOX_DECIMAL_DIGITS    ? TBOX_DECIMAL_DIGITS
               : places < -TBOX_DECIMAL_DIGITS ? -TBOX_DECIMAL_DIGITS
                                               : places;
        tbox_fraction_set(&power,
                          part > 0 ? (tbox_decimal_t){tbox_power_of_ten(part), 0}
                                   : (tbox_decimal_t){1, -part},
                          1);
        tbox_fraction_multiply(fraction, &power);
    }
}

static const int finest[2] = {TBOX_DECIMAL_DIGITS, TBOX_DECIMAL_DIGITS};

static void set_whole(tbox_fraction_t *fraction, __int128_t units)
{
    tbox_fraction_set(fraction, (tbox_decimal_t){units, 0}, 1);
}

static void lengthen(tbox_fraction_t *units, const int scales[2], size_t sum)
{
    shift(units, scale_of(finest, sum) - scale_of(scales, sum));
}

static size_t offset_of(const moments_t *moments, size_t sum)
{
    return moments->long_sums - 1 + sum * LONG_WORDS * sizeof(uint64_t);
}

/* Room that is still zeroed has no denominator. */
static void read_long(const moments_t *moments, const char *heap, size_t sum,
                      tbox_fraction_t *total)
{
    uint64_t packed[LONG_WORDS];
    memcpy(packed, heap + offset_of(moments, sum), sizeof packed);
    tbox_fraction_unpack(total, packed);
    if (total->denominator.size == 0)
        set_whole(total, 0);
}

static int add_long(moments_t *moments, tbox_buffer_t *heap, size_t sum,
                    const tbox_fraction_t *term)
{
    uint64_t packed[LONG_WORDS] = {0};
    if (moments->long_sums == 0) {
        const ssize_t offset = flow_heap_take(heap, MOST_SUMS * sizeof packed);
        if (offset < 0)
            return -1;
        moments->long_sums = (uint64_t)offset + 1;
    }
    tbox_fraction_t total;
    read_long(moments, heap->data, sum, &total);
    tbox_fraction_add(&total, term);
    tbox_fraction_pack(&total, packed);
    memcpy(heap->data + offset_of(moments, sum), packed, sizeof packed);
    return 0;
}

static bool rescale(__int128_t *units, int places)
{
    return places == 0 || (places <= TBOX_DECIMAL_DIGITS &&
                           !__builtin_mul_overflow(*units, tbox_power_of_ten(places), units));
}

/* Adds the short sums of another, at any scale. */
static int add_any(moments_t *moments, tbox_buffer_t *heap, const moments_t *other, size_t count)
{
    int scales[2];
    __int128_t sums[MOST_SUMS];
    bool fit = true;
    for (size_t i = 0; i < 2; i++)
        scales[i] = moments->scales[i] > other->scales[i] ? moments->scales[i] : other->scales[i];
    for (size_t i = 0; i < count && fit; i++) {
        __int128_t own = moments->sums[i], term = other->sums[i];
        fit = rescale(&own, scale_of(scales, i) - scale_of(moments->scales, i)) &&
              rescale(&term, scale_of(scales, i) - scale_of(other->scales, i)) &&
              !__builtin_add_overflow(own, term, &sums[i]);
    }
    for (size_t i = 0; i < count && !fit; i++) {
        tbox_fraction_t own;
        set_whole(&own, moments->sums[i]);
        lengthen(&own, moments->scales, i);
        if (add_long(moments, heap, i, &own) < 0)
            return -1;
    }
    for (size_t i = 0; i < count; i++)
        moments->sums[i] = fit ? sums[i] : other->sums[i];
    memcpy(moments->scales, fit ? scales : other->scales, sizeof scales);
    moments->count += other->count;
    return 0;
}

static int add_wide(moments_t *moments, tbox_buffer_t *heap, tbox_decimal_t x, tbox_decimal_t y,
                    size_t count)
{
    for (size_t i = 0; i < count; i++) {
        tbox_fraction_t term, factor;
        set_whole(&term, powers[i][0] > 0 ? x.units : y.units);
        set_whole(&factor, i == XX ? x.units : i >= YY ? y.units : 1);
        tbox_fraction_multiply(&term, &factor);
        lengthen(&term, (int[]){x.scale, y.scale}, i);
        if (add_long(moments, heap, i, &term) < 0)
            return -1;
    }
    moments->count++;
    return 0;
}

static int add_record(moments_t *moments, tbox_buffer_t *heap, tbox_decimal_t x, tbox_decimal_t y,
                      size_t count)
{
    const int64_t a = (int64_t)x.units, b = (int64_t)y.units;
    if (a != x.units || b != y.units)
        return add_wide(moments, heap, x, y, count);
    const moments_t one = {
        1, 0, {x.scale, y.scale}, {a, (__int128_t)a * a, b, (__int128_t)b * b, (__int128_t)a * b}};
    return add_any(moments, heap, &one, count);
}

/* Adds records from number `first` on, and stops at one that needs more than additions. While the
 * sums of squares are below 2^126 they have room for one more, and so have the other sums. */
static inline __attribute__((always_inline)) size_t add_easy(const flow_additions_t records,
                                                             size_t first, bool has_y)
{
    const dfile_numbers_t xs = records.arguments[0].numbers, ys = records.arguments[has_y].numbers;
    for (; first < records.count && xs.wide == NULL && ys.wide == NULL; first++) {
        moments_t *moments = (moments_t *)(records.cells + records.offsets[first]);
        const int64_t x = xs.units[records.rows[first]], y = ys.units[records.rows[first]];
        if (x == DFILE_EMPTY_UNITS || y == DFILE_EMPTY_UNITS)
            continue;
        if (moments->count == 0) {
            moments->scales[0] = xs.scale;
            moments->scales[1] = ys.scale;
        }
        if (moments->scales[0] != xs.scale || moments->scales[1] != ys.scale ||
            (moments->sums[XX] | (has_y ? moments->sums[YY] : 0)) >> 126 != 0)
            break;
        moments->count++;
        moments->sums[X] += x;
        moments->sums[XX] += (__int128_t)x * x;
        if (has_y) {
            moments->sums[Y] += y;
            moments->sums[YY] += (__int128_t)y * y;
            moments->sums[XY] += (__int128_t)x * y;
        }
    }
    return first;
}

static int add(const flow_aggregate_t *aggregate, flow_additions_t records)
{
    const bool has_y = aggregate->function->variant == CORRELATION;
    for (size_t i = 0;
         (i = has_y ? add_easy(records, i, true) : add_easy(records, i, false)) < records.count;
         i++) {
        tbox_decimal_t x, y;
        if (dfile_number_at(&records.arguments[0].numbers, records.rows[i], &x) &&
            dfile_number_at(&records.arguments[has_y].numbers, records.rows[i], &y) &&
            add_record((moments_t *)(records.cells + records.offsets[i]), records.heap, x, y,
                       sum_count(aggregate)) < 0)
            return -1;
    }
    return 0;
}

static int merge(const flow_aggregate_t *aggregate, void *cell, tbox_buffer_t *heap,
                 flow_cell_t other)
{
    const moments_t *moments = other.data;
    for (size_t i = 0; moments->long_sums != 0 && i < sum_count(aggregate); i++) {
        tbox_fraction_t term;
        read_long(moments, other.heap, i, &term);
        if (add_long(cell, heap, i, &term) < 0)
            return -1;
    }
    return add_any(cell, heap, moments, sum_count(aggregate));
}

/* In units of the finest scale if there are long sums, or else of the cell's own. */
static void find_total(flow_cell_t cell, size_t sum, tbox_fraction_t *total)
{
    const moments_t *moments = cell.data;
    set_whole(total, moments->sums[sum]);
    if (moments->long_sums == 0)
        return;
    tbox_fraction_t rest;
    lengthen(total, moments->scales, sum);
    read_long(moments, cell.heap, sum, &rest);
    tbox_fraction_add(total, &rest);
}

static void find_spread(flow_cell_t cell, size_t first, size_t second, size_t products,
                        tbox_fraction_t *spread)
{
    tbox_fraction_t a, b;
    find_total(cell, products, spread);
    set_whole(&a, ((const moments_t *)cell.data)->count);
    tbox_fraction_multiply(spread, &a);
    find_total(cell, first, &a);
    find_total(cell, second, &b);
    tbox_fraction_multiply(&a, &b);
    tbox_fraction_subtract(spread, &a);
}

static int finish_correlation(const flow_aggregate_t *aggregate, flow_cell_t cell,
                              flow_result_t *result)
{
    (void)aggregate;
    tbox_fraction_t square, xs, ys;
    find_spread(cell, X, Y, XY, &square);
    find_spread(cell, X, X, XX, &xs);
    find_spread(cell, Y, Y, YY, &ys);
    tbox_fraction_multiply(&xs, &ys);
    if (tbox_fraction_sign(&xs) == 0)
        return 0;
    const int sign = tbox_fraction_sign(&square);
    tbox_fraction_multiply(&square, &square);
    tbox_fraction_divide(&square, &xs);
    tbox_fraction_root(&square, PLACES, result->number);
    result->number->units *= sign;
    return 0;
}

/* A variance stays a quotient if a decimal holds its spread. */
static int finish_variance(const flow_aggregate_t *aggregate, flow_cell_t cell,
                           flow_result_t *result)
{
    const moments_t *moments = cell.data;
    if (moments->count < 2)
        return 0;
    const __int128_t pairs = (__int128_t)moments->count * (moments->count - 1);
    tbox_fraction_t spread, divisor;
    find_spread(cell, X, X, XX, &spread);
    shift(&spread, -scale_of(moments->long_sums != 0 ? finest : moments->scales, XX));
    if (aggregate->is_quotient && pairs <= INT64_MAX &&
        tbox_fraction_round(&spread, TBOX_DECIMAL_DIGITS, TBOX_UNROUNDED, result->number)) {
        result->divisor = (uint64_t)pairs;
        return 0;
    }
    set_whole(&divisor, pairs);
    tbox_fraction_divide(&spread, &divisor);
    if (aggregate->is_quotient ? tbox_fraction_round(&spread, PLACES, TBOX_HALF_UP, result->number)
                               : tbox_fraction_root(&spread, PLACES, result->number))
        return 0;
    return tbox_fail("the %s overflows the %d digits that a number may have",
                     aggregate->function->rule.keyword, TBOX_DECIMAL_DIGITS);
}

static int bind(flow_aggregate_t *aggregate, const sexpr_t *call)
{
    (void)call;
    aggregate->is_quotient = aggregate->function->variant == VARIANCE;
    aggregate->cell_size = offsetof(moments_t, sums) + sum_count(aggregate) * sizeof(__int128_t);
    return 0;
}

// clang-format off
const flow_function_t flow_variance = {
    {"variance", "X", 1, 1, 0}, "n", sizeof(moments_t), VARIANCE,
    bind, add, merge, finish_variance};

const flow_function_t flow_stddev = {
    {"stddev", "X", 1, 1, 0}, "n", sizeof(moments_t), STDDEV,
    bind, add, merge, finish_variance};

const flow_function_t flow_correlation = {
    {"correlation", "X Y", 2, 2, 0}, "nn", sizeof(moments_t), CORRELATION,
    bind, add, merge, finish_correlation};
// clang-format on
