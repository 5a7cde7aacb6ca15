/* The records are sorted by their low bound, and every search starts with a binary search for the
 * last bound that is not above the value. That runs over words: eight bytes of each bound, taken
 * if need be after the bytes that all share. Where several have the value's word, a second search
 * among just those compares whole bounds.
 *
 * As-of has then found its answer.
 *
 * For longest-prefix, each prefix links to the longest other that it starts with. Any prefix of the
 * value is a prefix of the bound that was found, so the answer is up that chain. With 4, 44, 441
 * and 45, the value 449 finds 441, and goes up to 44.
 *
 * For ranges, all those up to the one that was found start early enough, and the ones wanted are
 * those that end late enough. As in a Fenwick tree, range n (from 1) speaks for the run of ranges
 * that ends with it and is as long as n's lowest bit: 12 speaks for 9 to 12. It links to the one of
 * them that ends last. The search goes backwards, and steps over any run that ends too early. */
#include "bounds.h"

#define NO_LINK SIZE_MAX

typedef struct {
    tbox_slice_t low;
    union {
        matches_t matches; /* all that have this bound */
        struct {
            const char *record;
            size_t latest; /* the range that ends last, of this one and all before it */
        };
    };
    size_t link;
} bound_t;

struct bounds {
    size_t count, shared; /* bytes at the start of every low bound, which the words leave out */
    bound_t *items;
    uint64_t words[];
};

static inline bool is_empty(tbox_slice_t encoded)
{
    return encoded.size == 1 && encoded.data[0] == 0;
}

static inline size_t common_size(tbox_slice_t a, tbox_slice_t b)
{
    const size_t most = tbox_min(a.size, b.size);
    for (size_t at = 0; at < most; at += 8) {
        const uint64_t difference = tbox_load_word(a.data + at) ^ tbox_load_word(b.data + at);
        if (difference != 0)
            return tbox_min(at + (size_t)__builtin_ctzll(difference) / 8, most);
    }
    return most;
}

static int compare_bounds(const void *a, const void *b)
{
    const bound_t *left = a, *right = b;
    const int order = tbox_padded_compare(left->low, right->low);
    return order != 0 ? order : compare_addresses(&left->record, &right->record);
}

/* Leaves one item for each bound, and returns how many; or -1. */
static ssize_t merge_ties(const join_t *join, bound_t items[], size_t count, tbox_arena_t *arena)
{
    size_t kept = 0;
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && tbox_padded_equal(items[end].low, items[first].low))
            end++;
        const size_t ties = end - first;
        const char *only = items[first].record, **records = &only;
        if (ties > 1 && (records = tbox_arena_new(arena, ties + 1, sizeof *records)) == NULL)
            return -1;
        for (size_t i = 0; i < ties; i++)
            records[i] = items[first + i].record;
        items[kept++] =
            (bound_t){items[first].low, .matches = matches_among(records, ties, join->needed)};
    }
    return (ssize_t)kept;
}

/* The longest prefix of a text that has so many bytes in common with the item at `index`. */
static inline size_t longest_prefix(const bound_t items[], size_t index, size_t common)
{
    while (index != NO_LINK && items[index].low.size > common)
        index = items[index].link;
    return index;
}

static void link_prefixes(bound_t items[], size_t count)
{
    items[0].link = NO_LINK;
    for (size_t i = 1; i < count; i++)
        items[i].link = longest_prefix(items, i - 1, common_size(items[i - 1].low, items[i].low));
}

static inline tbox_slice_t high_of(const join_t *join, const bound_t *range)
{
    return flow_flat_value(range->record, join->bounds_at + 1);
}

static size_t later_of(const join_t *join, const bound_t items[], size_t a, size_t b)
{
    const tbox_slice_t left = high_of(join, &items[a]), right = high_of(join, &items[b]);
    return is_empty(left) || (!is_empty(right) && tbox_padded_compare(left, right) > 0) ? a : b;
}

static void link_ranges(const join_t *join, bound_t items[], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        items[i].latest = i > 0 ? later_of(join, items, items[i - 1].latest, i) : 0;
        items[i].link = i;
        for (size_t back = 1; ((i + 1) & back) == 0; back *= 2)
            items[i].link = later_of(join, items, items[i - back].link, items[i].link);
    }
}

/* Returns whether they all differ. */
static bool make_words(bounds_t *bounds)
{
    bool differ = true;
    for (size_t i = 0; i < bounds->count; i++) {
        bounds->words[i] = tbox_padded_head(tbox_slice_from(bounds->items[i].low, bounds->shared));
        differ = differ && (i == 0 || bounds->words[i] != bounds->words[i - 1]);
    }
    return differ;
}

const bounds_t *flow_bounds_new(const join_t *join, const char *const records[], size_t count,
                                tbox_arena_t *arena)
{
    const flow_join_t *plan = &join->plan;
    bounds_t *bounds = tbox_arena_new(arena, 1, sizeof *bounds + count * sizeof(uint64_t));
    bound_t *items = tbox_arena_new(arena, count, sizeof *items);
    if (bounds == NULL || items == NULL)
        return NULL;
    bool is_sorted = true;
    for (size_t i = 0; i < count; i++) {
        items[i] = (bound_t){flow_flat_value(records[i], join->bounds_at), .record = records[i]};
        items[i].low.size -= plan->search == FLOW_LONGEST_PREFIX; /* less the 0 that ends it */
        is_sorted = is_sorted && (i == 0 || compare_bounds(&items[i - 1], &items[i]) < 0);
    }
    if (!is_sorted)
        qsort(items, count, sizeof *items, compare_bounds);

    const ssize_t kept =
        seeks_nearest(plan) ? merge_ties(join, items, count, arena) : (ssize_t)count;
    if (kept < 0)
        return NULL;
    *bounds = (bounds_t){.count = (size_t)kept, .items = items};
    if (!make_words(bounds) &&
        (bounds->shared = common_size(items[0].low, items[kept - 1].low)) > 0)
        make_words(bounds);
    if (plan->search == FLOW_LONGEST_PREFIX)
        link_prefixes(items, bounds->count);
    else if (!seeks_nearest(plan))
        link_ranges(join, items, count);
    return bounds;
}

/* A binary search for the last bound that is not above a value, or else the first. */
typedef struct {
    const uint64_t *found;
    size_t left;
    uint64_t word;
    const bounds_t *bounds;
    tbox_slice_t value;
} search_t;

/* A value that lacks the shared bytes gets a word that leads to the proper end. */
static inline search_t begin_search(const bounds_t *bounds, tbox_slice_t value)
{
    search_t search = {bounds->words, bounds->count, 0, bounds, value};
    if (bounds->shared == 0 || common_size(bounds->items[0].low, value) >= bounds->shared)
        search.word = tbox_padded_head(tbox_slice_from(value, bounds->shared));
    else if (tbox_padded_compare(value, bounds->items[0].low) > 0)
        search.word = UINT64_MAX;
    return search;
}

static inline void halve(search_t *search)
{
    const size_t half = search->left / 2;
    search->found += half & -(size_t)(search->found[half] <= search->word);
    search->left -= half;
}

static inline size_t index_of(const search_t *search)
{
    return (size_t)(search->found - search->bounds->words);
}

/* Opens a finished search again if several bounds have the value's word. It then covers them and
 * the one before, and at most as many again. */
static inline bool reopen(search_t *search)
{
    const size_t index = index_of(search);
    if (index == 0 || search->found[-1] != search->word)
        return false;
    size_t back = 2;
    while (back < index && search->bounds->words[index - back] == search->word)
        back *= 2;
    back = tbox_min(back, index);
    search->found -= back;
    search->left = back + 1;
    return true;
}

static inline const bound_t *middle_of(const search_t *search)
{
    return &search->bounds->items[index_of(search) + search->left / 2];
}

static inline void halve_by_bound(search_t *search)
{
    const size_t half = search->left / 2;
    const bool is_reached = tbox_padded_compare(middle_of(search)->low, search->value) <= 0;
    search->found += half & -(size_t)is_reached;
    search->left -= half;
}

/* How many low bounds are not above the value. */
static inline size_t end_search(const search_t *search)
{
    const size_t index = index_of(search);
    if (*search->found != search->word)
        return index + (*search->found < search->word);
    return index + (tbox_padded_compare(search->bounds->items[index].low, search->value) <= 0);
}

/* The searches of a strip go in step, so that the processor waits for their memory all at once. */
enum { STRIP_LENGTH = 32 };

static void break_ties(search_t *const ties[], size_t count)
{
    size_t most = 0;
    for (size_t i = 0; i < count; i++)
        most = tbox_max(most, ties[i]->left);
    for (; most > 1; most -= most / 2) {
        for (size_t i = 0; i < count; i++)
            __builtin_prefetch(middle_of(ties[i]));
        for (size_t i = 0; i < count; i++)
            __builtin_prefetch(middle_of(ties[i])->low.data);
        for (size_t i = 0; i < count; i++)
            halve_by_bound(ties[i]);
    }
}

void flow_bounds_search(const bounds_t *const bounds[], size_t count, const dfile_keys_t *values,
                        size_t first, size_t reached[])
{
    for (size_t next = 0; next < count;) {
        search_t searches[STRIP_LENGTH], *ties[STRIP_LENGTH];
        size_t owners[STRIP_LENGTH], length = 0, tie_count = 0, most = 0;
        for (; next < count && length < STRIP_LENGTH; next++) {
            const tbox_slice_t value = dfile_keys_at(values, first + next);
            reached[next] = 0;
            if (bounds[next] == NULL || is_empty(value))
                continue;
            searches[length] = begin_search(bounds[next], value);
            most = tbox_max(most, searches[length].left);
            owners[length++] = next;
        }
        for (; most > 1; most -= most / 2)
            for (size_t i = 0; i < length; i++)
                halve(&searches[i]);
        for (size_t i = 0; i < length; i++) {
            __builtin_prefetch(&searches[i].bounds->items[index_of(&searches[i])]);
            if (reopen(&searches[i]))
                ties[tie_count++] = &searches[i];
        }
        break_ties(ties, tie_count);
        for (size_t i = 0; i < length; i++)
            reached[owners[i]] = end_search(&searches[i]);
    }
}

/* The words are nearer at hand than the bound, and often tell how much it shares with the value. */
static inline size_t prefix_of(const bounds_t *bounds, size_t index, tbox_slice_t value)
{
    const uint64_t difference = bounds->words[index] ^ tbox_padded_head(value);
    const size_t common = bounds->shared == 0 && difference != 0
                              ? (size_t)__builtin_clzll(difference) / 8
                              : common_size(bounds->items[index].low, value);
    return longest_prefix(bounds->items, index, common);
}

void flow_bounds_nearest(const join_t *join, const bounds_t *const bounds[], size_t count,
                         const dfile_keys_t *values, size_t first, const size_t reached[],
                         matches_t matches[])
{
    const bool by_prefix = join->plan.search == FLOW_LONGEST_PREFIX;
    for (size_t i = 0; i < count; i++) {
        size_t index = reached[i] - 1;
        if (by_prefix && index != NO_LINK)
            index = prefix_of(bounds[i], index, dfile_keys_at(values, first + i));
        matches[i] = index != NO_LINK ? bounds[i]->items[index].matches : (matches_t){0};
    }
}

static inline bool ends_late_enough(const join_t *join, const bound_t *range, tbox_slice_t value)
{
    const tbox_slice_t high = high_of(join, range);
    return is_empty(high) ||
           tbox_padded_compare(high, value) >= (join->plan.search == FLOW_DURING ? 1 : 0);
}

int flow_bounds_covering(const join_t *join, const bounds_t *bounds, tbox_slice_t value,
                         size_t reached, records_t *records)
{
    const bound_t *items = bounds->items;
    size_t number = reached;
    while (number > 0 && ends_late_enough(join, &items[items[number - 1].latest], value)) {
        const bound_t *range = &items[number - 1];
        if (ends_late_enough(join, range, value)) {
            if (records_add(records, range->record) < 0)
                return -1;
        } else if (!ends_late_enough(join, &items[range->link], value)) {
            number &= number - 1;
            continue;
        }
        number--;
    }
    if (records->count > 1)
        qsort(records->items, records->count, sizeof *records->items, compare_addresses);
    return 0;
}
