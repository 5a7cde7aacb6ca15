/* percentile and median. Numbers that fit in words at one scale are not sorted. If they are in
 * memory, quickselect finds the one that is wanted. If they have spilled, each of a few passes
 * counts them into buckets, and the next looks only within the bucket that has it. */
#include "bag.h"

enum { MOST_PERCENT_PLACES = 15, BUCKET_BITS = 12 };

static int bind(flow_aggregate_t *aggregate, const sexpr_t *call)
{
    aggregate->has_bag = true;
    if ((aggregate->is_quotient = aggregate->function == &flow_median))
        return 0;
    const sexpr_t *word = &call->items[2];
    tbox_decimal_t *percent = &aggregate->constant;
    if (word->text == NULL ||
        tbox_decimal_parse(tbox_slice_of(word->text), '.', percent) != TBOX_NUMBER ||
        percent->units < 0 || tbox_decimal_compare(*percent, (tbox_decimal_t){100, 0}) > 0 ||
        percent->scale > MOST_PERCENT_PLACES)
        return sexpr_fail(word, "expected a percentage from 0 to 100, such as 95 or 99.9");
    return 0;
}

static int add(const flow_aggregate_t *aggregate, flow_additions_t records)
{
    (void)aggregate;
    const dfile_numbers_t numbers = records.arguments->numbers;
    for (size_t i = 0; i < records.count; i++) {
        flow_bag_t *bag = (flow_bag_t *)(records.cells + records.offsets[i]);
        tbox_decimal_t number;
        if (dfile_number_at(&numbers, records.rows[i], &number) &&
            flow_bag_add_number(bag, records.heap, number) < 0)
            return -1;
    }
    return 0;
}

/* False if the number does not fit in a word at that scale, which is at least its own. */
static inline bool word_at_scale(tbox_decimal_t number, int scale, int64_t *word)
{
    return scale <= TBOX_INT64_DIGITS && (int64_t)number.units == number.units &&
           !__builtin_mul_overflow((int64_t)number.units,
                                   (int64_t)tbox_word_powers[scale - number.scale], word);
}

/* Makes a word of a number. If that needs a finer scale, the words so far are given it too. */
static inline bool add_word(tbox_decimal_t number, int64_t words[], size_t count, int *scale)
{
    if (number.scale > *scale) {
        for (size_t i = 0; i < count; i++)
            if (!word_at_scale((tbox_decimal_t){words[i], *scale}, number.scale, &words[i]))
                return false;
        *scale = number.scale;
    }
    return word_at_scale(number, *scale, &words[count]);
}

/* Moves the words below `limit`, or up to it, to the front, and returns how many they are. */
static size_t partition(int64_t words[], size_t count, int64_t limit, bool inclusive)
{
    size_t low = 0;
    for (size_t i = 0; i < count; i++) {
        const int64_t word = words[i];
        words[i] = words[low];
        words[low] = word;
        low += (word < limit) | (inclusive & (word == limit));
    }
    return low;
}

/* The word that has this rank, from 0. Pivots are drawn by the process's secret seed, so that no
 * file can make it slow. */
static int64_t select_word(int64_t words[], size_t count, size_t rank)
{
    const tbox_seed_t seed = tbox_hash_seed();
    for (uint64_t draw = seed.words[0];; draw += seed.words[1]) {
        const uint64_t chance = tbox_hash_fold(draw, seed.words[1]);
        const int64_t pivot = words[(size_t)((__uint128_t)chance * count >> 64)];
        size_t low = partition(words, count, pivot, false);
        if (rank < low) {
            count = low;
            continue;
        }
        if (low == 0 && rank < (low = partition(words, count, pivot, true)))
            return pivot;
        words += low;
        count -= low;
        rank -= low;
    }
}

/* This and select_by_counting return 1, 0 if the numbers do not fit in words, or -1. */
static int select_in_memory(flow_cell_t cell, flow_workspace_t *workspace, const uint64_t ranks[2],
                            tbox_decimal_t found[2])
{
    const size_t count = ((const flow_bag_t *)cell.data)->count;
    workspace->scratch.size = 0;
    if (tbox_buffer_reserve(&workspace->scratch, count * sizeof(int64_t)) < 0)
        return -1;
    int64_t *words = (int64_t *)workspace->scratch.data;
    tbox_slice_t elements = flow_bag_held(cell);
    int scale = 0;
    for (size_t i = 0; i < count; i++)
        if (!add_word(flow_element_number(flow_take_element(&elements)), words, i, &scale))
            return 0;
    found[0] = found[1] = (tbox_decimal_t){select_word(words, count, ranks[0]), scale};
    if (ranks[1] != ranks[0])
        found[1].units = select_word(words, count, ranks[1]);
    return 1;
}

/* The words from `low` to `low + span`, and which of them is wanted. */
typedef struct {
    uint64_t low, span, rank;
    int scale;
} bracket_t;

static int bracket_all(flow_bag_reader_t reader, bracket_t *bracket)
{
    enum { LEAST, GREATEST, NEXT };
    int64_t words[NEXT + 1] = {0};
    tbox_slice_t element;
    int status, scale = 0;
    for (bool is_first = true; (status = flow_bag_next(&reader, &element)) > 0; is_first = false) {
        if (!add_word(flow_element_number(element), words, NEXT, &scale))
            return 0;
        if (is_first || words[NEXT] < words[LEAST])
            words[LEAST] = words[NEXT];
        if (is_first || words[NEXT] > words[GREATEST])
            words[GREATEST] = words[NEXT];
    }
    const uint64_t low = (uint64_t)words[LEAST];
    *bracket = (bracket_t){low, (uint64_t)words[GREATEST] - low, .scale = scale};
    return status < 0 ? -1 : 1;
}

/* Takes BUCKET_BITS off the span, so six passes are the most. */
static int narrow(flow_bag_reader_t reader, bracket_t *bracket)
{
    const int bits = 64 - __builtin_clzll(bracket->span);
    const int shift = bits > BUCKET_BITS ? bits - BUCKET_BITS : 0;
    uint64_t counts[1 << BUCKET_BITS] = {0}, bucket = 0;
    tbox_slice_t element;
    int64_t word;
    int status;
    while ((status = flow_bag_next(&reader, &element)) > 0)
        if (word_at_scale(flow_element_number(element), bracket->scale, &word) &&
            (uint64_t)word - bracket->low <= bracket->span)
            counts[((uint64_t)word - bracket->low) >> shift]++;
    if (status < 0)
        return -1;
    while (bracket->rank >= counts[bucket])
        bracket->rank -= counts[bucket++];
    bracket->low += bucket << shift;
    bracket->span = (UINT64_C(1) << shift) - 1;
    return 0;
}

static int select_by_counting(flow_cell_t cell, flow_workspace_t *workspace,
                              const uint64_t ranks[2], tbox_decimal_t found[2])
{
    bracket_t all;
    const int status = bracket_all(flow_bag_read(cell, workspace), &all);
    for (size_t i = 0; status > 0 && i < (ranks[1] != ranks[0] ? 2 : 1); i++) {
        bracket_t bracket = all;
        for (bracket.rank = ranks[i]; bracket.span > 0;)
            if (narrow(flow_bag_read(cell, workspace), &bracket) < 0)
                return -1;
        found[1] = (tbox_decimal_t){(int64_t)bracket.low, bracket.scale};
        found[i] = found[1];
    }
    return status;
}

static int select_by_sorting(flow_cell_t cell, flow_workspace_t *workspace, const uint64_t ranks[2],
                             tbox_decimal_t found[2])
{
    flow_bag_reader_t reader = flow_bag_read(cell, workspace);
    char bytes[TBOX_DECIMAL_KEY_SIZE + TBOX_PADDING] = {0};
    tbox_slice_t key, element;
    int status;
    while ((status = flow_bag_next(&reader, &element)) > 0) {
        key = (tbox_slice_t){bytes, tbox_decimal_key(flow_element_number(element), bytes)};
        if (flow_order_add(workspace, key, element) < 0)
            return -1;
    }
    if (status < 0 || flow_order_sort(workspace) < 0)
        return -1;
    for (uint64_t rank = 0; rank <= ranks[1]; rank++) {
        if (flow_order_next(workspace, &key, &element) < 0)
            return -1;
        found[1] = flow_element_number(element);
        if (rank == ranks[0])
            found[0] = found[1];
    }
    return 0;
}

/* Finds the numbers that have two ranks, from 0, of which the second is not the lower. */
static int select_two(flow_cell_t cell, flow_workspace_t *workspace, const uint64_t ranks[2],
                      tbox_decimal_t found[2])
{
    int status = cell.spilled == NULL ? select_in_memory(cell, workspace, ranks, found)
                                      : select_by_counting(cell, workspace, ranks, found);
    if (status != 0)
        return status < 0 ? -1 : 0;
    status = flow_order_start(workspace, cell);
    return flow_order_end(workspace,
                          status < 0 ? -1 : select_by_sorting(cell, workspace, ranks, found));
}

static int finish_percentile(const flow_aggregate_t *aggregate, flow_cell_t cell,
                             flow_result_t *result)
{
    const uint64_t count = ((const flow_bag_t *)cell.data)->count;
    if (count == 0)
        return 0;
    const __int128_t whole = tbox_power_of_ten(aggregate->constant.scale + 2);
    const uint64_t nearest = (uint64_t)((aggregate->constant.units * count + whole - 1) / whole);
    const uint64_t rank = nearest - (nearest > 0);
    tbox_decimal_t found[2] = {0};
    const int status = select_two(cell, result->workspace, (uint64_t[]){rank, rank}, found);
    *result->number = found[0];
    return status;
}

static int finish_median(const flow_aggregate_t *aggregate, flow_cell_t cell, flow_result_t *result)
{
    (void)aggregate;
    const uint64_t count = ((const flow_bag_t *)cell.data)->count;
    tbox_decimal_t found[2] = {0};
    if (count == 0)
        return 0;
    if (select_two(cell, result->workspace, (uint64_t[]){(count - 1) / 2, count / 2}, found) < 0)
        return -1;
    *result->number = found[0];
    if (tbox_decimal_compare(found[0], found[1]) == 0)
        return 0;
    result->divisor = 2;
    if (tbox_decimal_add(result->number, found[1]) && tbox_decimal_fits(*result->number))
        return 0;
    return tbox_fail("the sum of the middle two overflows the %d digits that a number may have",
                     TBOX_DECIMAL_DIGITS);
}

// clang-format off
const flow_function_t flow_percentile = {
    {"percentile", "X PERCENT", 2, 2, 0}, "n", sizeof(flow_bag_t), 0,
    bind, add, flow_merge_bags, finish_percentile};

const flow_function_t flow_median = {
    {"median", "X", 1, 1, 0}, "n", sizeof(flow_bag_t), 0,
    bind, add, flow_merge_bags, finish_median};
// clang-format on
