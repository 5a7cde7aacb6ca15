/* The largest remainder method, in whole units of the last place.
 *
 * A record's exact share is amount * weight / total. It gets the quotient, rounded toward zero. The
 * units that are left over go one each to the records with the largest remainders, earlier ones
 * first; so it is enough to know the last record that gets one. Say that 100 cents go by the
 * weights 1, 1 and 1. Each has 33 and the remainder 1, and one cent is left: the cutoff is
 * remainder 1, record 1.
 *
 * The amount and the total are made positive first, so that negative amounts mirror positive ones.
 * If some weights are negative, so are their remainders, and the quotients may add up to too much.
 * Then units are taken from the most negative remainders instead. */
#include "allocation.h"

#include <assert.h>

#include "../group/aggregation.h"
#include "../group/bag.h"
#include "flow/parse.h"

enum { KEY_SIZE = 3 * sizeof(uint64_t) };

typedef struct {
    __int128_t amount, total, cutoff; /* the last is a remainder's magnitude */
    uint64_t cutoff_number;
    int places, weight_scale;
    int amount_sign, weight_sign;
    int direction; /* of the units left over: 1, -1, or 0 if there are none */
} allocation_t;

typedef struct {
    __int128_t quotient, remainder;
} division_t;

static int bind(flow_aggregate_t *aggregate, const sexpr_t *call)
{
    uint64_t places;
    if (flow_parse_count(&call->items[3], 0, TBOX_DECIMAL_DIGITS, &places) < 0)
        return -1;
    aggregate->constant.scale = (int)places;
    aggregate->type.kind = DFILE_TEXT;
    aggregate->gives_text = aggregate->has_bag = true;
    return 0;
}

/* A record is two elements: its amount and its weight. */
static int add(const flow_aggregate_t *aggregate, flow_additions_t records)
{
    for (size_t i = 0; i < records.count; i++) {
        for (size_t j = 0; j < aggregate->argument_count; j++) {
            tbox_decimal_t number;
            if (!dfile_number_at(&records.arguments[j].numbers, records.rows[i], &number))
                number = (tbox_decimal_t){0, DFILE_EMPTY_SCALE};
            if (flow_bag_add_number((flow_bag_t *)(records.cells + records.offsets[i]),
                                    records.heap, number) < 0)
                return -1;
        }
    }
    return 0;
}

/* An empty weight is read as 0. */
static int next_record(flow_bag_reader_t *reader, tbox_decimal_t *amount, tbox_decimal_t *weight)
{
    tbox_slice_t element;
    const int status = flow_bag_next(reader, &element);
    if (status <= 0)
        return status;
    *amount = flow_element_number(element);
    if (flow_bag_next(reader, &element) < 0)
        return -1;
    *weight = flow_element_number(element);
    weight->scale = weight->scale == DFILE_EMPTY_SCALE ? 0 : weight->scale;
    return 1;
}

static tbox_decimal_t with_fewer_zeros(tbox_decimal_t number, int least_scale)
{
    for (; number.scale > least_scale && number.units % 10 == 0; number.scale--)
        number.units /= 10;
    return number;
}

static bool rescale(tbox_decimal_t number, int scale, __int128_t *units)
{
    number = with_fewer_zeros(number, scale);
    return number.scale <= scale &&
           !__builtin_mul_overflow(number.units, tbox_power_of_ten(scale - number.scale), units) &&
           tbox_decimal_fits((tbox_decimal_t){*units, 0});
}

static int fail_too_long(void)
{
    return tbox_fail("the allocation overflows the %d digits that a number may have",
                     TBOX_DECIMAL_DIGITS);
}

/* a * b / divisor, by doubling, for a product that 128 bits do not hold. All are below 2^127. */
static bool divide_long(__uint128_t a, __uint128_t b, __uint128_t divisor, division_t *result)
{
    const __uint128_t term = a % divisor;
    __uint128_t quotient = 0, remainder = 0;
    for (int bit = 126; bit >= 0; bit--) {
        remainder *= 2;
        quotient = 2 * quotient + (remainder >= divisor);
        remainder -= remainder >= divisor ? divisor : 0;
        remainder += (b >> bit & 1) != 0 ? term : 0;
        quotient += remainder >= divisor;
        remainder -= remainder >= divisor ? divisor : 0;
    }
    result->remainder = (__int128_t)remainder;
    return !__builtin_mul_overflow(a / divisor, b, &result->quotient) &&
           !__builtin_add_overflow(result->quotient, quotient, &result->quotient);
}

static bool divide(const allocation_t *allocation, tbox_decimal_t weight, division_t *result)
{
    __int128_t units, product;
    if (!rescale(weight, allocation->weight_scale, &units))
        return false;
    units *= allocation->weight_sign;
    if (!__builtin_mul_overflow(allocation->amount, units, &product)) {
        result->quotient = product / allocation->total;
        result->remainder = product - result->quotient * allocation->total;
    } else {
        const int sign = units < 0 ? -1 : 1;
        if (!divide_long((__uint128_t)allocation->amount, (__uint128_t)(sign * units),
                         (__uint128_t)allocation->total, result))
            return false;
        *result = (division_t){sign * result->quotient, sign * result->remainder};
    }
    const __int128_t most = tbox_power_of_ten(TBOX_DECIMAL_DIGITS) - 1;
    const bool is_inside = -most < result->quotient && result->quotient < most;
    return is_inside ||
           (result->remainder == 0 && tbox_decimal_fits((tbox_decimal_t){result->quotient, 0}));
}

static tbox_shown_t show(tbox_decimal_t number)
{
    char text[TBOX_DECIMAL_TEXT_SIZE];
    const bool is_empty = number.scale == DFILE_EMPTY_SCALE;
    return tbox_show((tbox_slice_t){text, is_empty ? 0 : tbox_decimal_print(number, '.', text)});
}

static bool are_equal(tbox_decimal_t a, tbox_decimal_t b)
{
    if (a.scale == DFILE_EMPTY_SCALE || b.scale == DFILE_EMPTY_SCALE)
        return a.scale == b.scale;
    return tbox_decimal_compare(a, b) == 0;
}

/* Returns 1, 0 if the amount is empty, or -1. */
static int find_totals(allocation_t *allocation, flow_bag_reader_t reader)
{
    tbox_decimal_t first = {0, DFILE_EMPTY_SCALE}, amount, weight, total = {0};
    int status;
    for (bool is_first = true; (status = next_record(&reader, &amount, &weight)) > 0;
         is_first = false) {
        first = is_first ? amount : first;
        if (!are_equal(amount, first))
            return tbox_fail("the amount to allocate must be the same for all of a key's records, "
                             "but is both %s and %s",
                             show(first).text, show(amount).text);
        weight = with_fewer_zeros(weight, allocation->weight_scale);
        if (weight.scale > allocation->weight_scale)
            allocation->weight_scale = weight.scale;
        if (!tbox_decimal_add(&total, weight))
            return fail_too_long();
    }
    if (status < 0 || first.scale == DFILE_EMPTY_SCALE)
        return status;
    if (with_fewer_zeros(first, 0).scale > allocation->places)
        return tbox_fail("the amount %s cannot be allocated exactly in %d places; round it first",
                         show(first).text, allocation->places);
    if (total.units == 0)
        return tbox_fail("the weights sum to zero, so %s cannot be allocated by them",
                         show(first).text);
    allocation->amount_sign = first.units < 0 ? -1 : 1;
    allocation->weight_sign = total.units < 0 ? -1 : 1;
    first.units *= allocation->amount_sign;
    total.units *= allocation->weight_sign;
    return rescale(first, allocation->places, &allocation->amount) &&
                   rescale(total, allocation->weight_scale, &allocation->total)
               ? 1
               : fail_too_long();
}

/* Fewer units are left over than there are records, so the sum may wrap on its way. */
static int count_left_over(const allocation_t *allocation, flow_bag_reader_t reader, int64_t *left)
{
    uint64_t units = (uint64_t)allocation->amount;
    tbox_decimal_t amount, weight;
    division_t share;
    int status;
    for (; (status = next_record(&reader, &amount, &weight)) > 0; units -= (uint64_t)share.quotient)
        if (!divide(allocation, weight, &share))
            return fail_too_long();
    *left = (int64_t)units;
    return status;
}

/* A record's key is its remainder, inverted so that the largest is first, and then its number. */
static int find_cutoff(allocation_t *allocation, flow_cell_t cell, flow_workspace_t *workspace,
                       uint64_t left)
{
    flow_bag_reader_t reader = flow_bag_read(cell, workspace);
    char bytes[KEY_SIZE + TBOX_PADDING] = {0};
    tbox_slice_t key = {bytes, KEY_SIZE}, nothing = {bytes, 0};
    tbox_decimal_t amount, weight;
    int status;
    for (uint64_t number = 1; (status = next_record(&reader, &amount, &weight)) > 0; number++) {
        division_t share = {0};
        if (!divide(allocation, weight, &share) || share.remainder * allocation->direction <= 0)
            continue;
        const __uint128_t inverse = ~(__uint128_t)(share.remainder * allocation->direction);
        tbox_store_word(bytes, __builtin_bswap64((uint64_t)(inverse >> 64)));
        tbox_store_word(bytes + 8, __builtin_bswap64((uint64_t)inverse));
        tbox_store_word(bytes + 16, __builtin_bswap64(number));
        if (flow_order_add(workspace, key, nothing) < 0)
            return -1;
    }
    if (status < 0 || flow_order_sort(workspace) < 0)
        return -1;
    for (; left > 0; left--)
        if ((status = flow_order_next(workspace, &key, &nothing)) < 0)
            return -1;
    assert(status > 0); /* the remainders add up to what is left, and each is below one unit */
    const __uint128_t high = __builtin_bswap64(tbox_load_word(key.data));
    allocation->cutoff =
        (__int128_t) ~(high << 64 | __builtin_bswap64(tbox_load_word(key.data + 8)));
    allocation->cutoff_number = __builtin_bswap64(tbox_load_word(key.data + 16));
    return 0;
}

static int finish(const flow_aggregate_t *aggregate, flow_cell_t cell, flow_result_t *result)
{
    flow_workspace_t *workspace = result->workspace;
    allocation_t allocation;
    memset(&allocation, 0, sizeof allocation); /* its padding goes through files too */
    allocation.places = aggregate->constant.scale;
    int64_t left = 0;
    int status = find_totals(&allocation, flow_bag_read(cell, workspace));
    if (status <= 0)
        return status;
    if (count_left_over(&allocation, flow_bag_read(cell, workspace), &left) < 0)
        return -1;
    if ((allocation.direction = (left > 0) - (left < 0)) != 0) {
        if ((status = flow_order_start(workspace, cell)) == 0)
            status =
                find_cutoff(&allocation, cell, workspace, (uint64_t)(left * allocation.direction));
        if (flow_order_end(workspace, status) < 0)
            return -1;
    }
    return tbox_buffer_add(result->text,
                           (tbox_slice_t){(const char *)&allocation, sizeof allocation});
}

// clang-format off
const flow_function_t flow_allocation = {
    {"allocate", "AMOUNT WEIGHT PLACES", 3, 3, 0}, "nn", sizeof(flow_bag_t), 0,
    bind, add, flow_merge_bags, finish};
// clang-format on

int flow_find_shares(const dfile_frame_t *frame, dfile_texts_t allocations,
                     const dfile_numbers_t *weights, dfile_vector_t *shares)
{
    tbox_decimal_t *wide = tbox_stack_push(frame->stack, frame->extent, sizeof *wide);
    if (wide == NULL)
        return -1;
    allocation_t allocation = {0};
    for (const uint32_t *row = frame->rows; row < frame->rows + frame->count; row++) {
        const tbox_slice_t bytes = dfile_text_at(allocations, *row);
        tbox_decimal_t weight;
        division_t share;
        wide[*row] = (tbox_decimal_t){0, DFILE_EMPTY_SCALE};
        if (bytes.size == 0 || !dfile_number_at(weights, *row, &weight))
            continue;
        memcpy(&allocation, bytes.data, sizeof allocation);
        if (!divide(&allocation, weight, &share))
            return fail_too_long();
        const __int128_t remainder = share.remainder * allocation.direction;
        if (remainder > allocation.cutoff ||
            (remainder == allocation.cutoff &&
             (uint64_t)shares->numbers.units[*row] <= allocation.cutoff_number))
            share.quotient += allocation.direction;
        wide[*row] = (tbox_decimal_t){share.quotient * allocation.amount_sign, allocation.places};
    }
    const dfile_type_t type = {DFILE_NUMBER, .has_places = true,
                               .places = (unsigned char)allocation.places};
    return dfile_vector_of_decimals(shares, wide, type, frame);
}
