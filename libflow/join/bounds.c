/* Searching one key's join records by their bounds.
 *
 * The records are sorted by their low bound, and every search starts with a binary search for the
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
 * them that ends last. The search goes backwards, and steps over any run that ends too early.
 * Where it meets many, and only a few are needed, range_tree.c takes over. */
#include "bounds.h"

#include "groups.h"
#include "range_tree.h"

#define NO_LINK SIZE_MAX

/* A compared value takes some bytes of its own. */
enum { BOUND_BYTES = 144, COMPARED_BYTES = 32 };

typedef struct {
    tbox_slice_t low;
    union {
        struct {
            matches_t matches; /* all that have this bound */
            size_t link;
        };
        range_t range; /* which has each item's record, until they are sorted */
    };
} bound_t;

/* What a search needs of a range, in one place. The ranges that end last are of it and all before
 * it, and of its run. A head is the first bytes of an end. */
typedef struct {
    uint64_t own_head, head_of_all;
    const char *record;
    uint32_t of_all, of_run;
} latest_t;

struct bounds {
    size_t count, shared; /* bytes at the start of every low bound, which the words leave out */
    bound_t *items;
    latest_t *latest;
    const range_tree_t *tree; /* or NULL */
    uint64_t words[];
};

size_t flow_bounds_cost(const join_t *join)
{
    const bool has_ranges = seeks_ranges(&join->plan) || has_ranged_groups(join);
    return (has_ranges || join->plan.search != FLOW_NO_SEARCH ? BOUND_BYTES : 0) +
           (has_ranges && join->needed != FLOW_EVERY_MATCH ? RANGE_TREE_BYTES : 0) +
           (join->comparison != NULL ? COMPARED_BYTES : 0);
}

static int compare_bounds(const void *a, const void *b)
{
    const bound_t *left = a, *right = b;
    int order = tbox_padded_compare(left->low, right->low);
    if (order == 0)
        order = compare_ends(left->range.end, right->range.end);
    return order != 0 ? order : compare_addresses(&left->range.record, &right->range.record);
}

/* Leaves one item for each bound. */
static int merge_ties(const join_t *join, bounds_t *bounds, tbox_arena_t *arena)
{
    bound_t *items = bounds->items;
    const size_t count = bounds->count;
    records_t ties = {0};
    int status = 0;
    bounds->count = 0;
    for (size_t first = 0, end = 1; first < count && status == 0; first = end++) {
        while (end < count && tbox_padded_equal(items[end].low, items[first].low))
            end++;
        matches_t matches = {.first = items[first].range.record};
        if (end - first > 1) {
            ties.count = 0;
            for (size_t i = first; i < end && status == 0; i++)
                status = records_add(&ties, items[i].range.record);
            if (status == 0)
                status = flow_group_matches(join, ties.items, ties.count, arena, &matches);
        }
        items[bounds->count++] = (bound_t){items[first].low, .matches = matches};
    }
    free(ties.items);
    return status;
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
        items[i].link =
            longest_prefix(items, i - 1, tbox_padded_common_size(items[i - 1].low, items[i].low));
}

static uint32_t later_of(const bound_t items[], uint32_t a, uint32_t b)
{
    return compare_ends(items[a].range.end, items[b].range.end) > 0 ? a : b;
}

/* Returns whether some value may lie in more than a few of them. */
static bool link_ranges(const bounds_t *bounds)
{
    const bound_t *items = bounds->items;
    latest_t *latest = bounds->latest;
    bool are_deep = false;
    for (uint32_t i = 0; i < bounds->count; i++) {
        const uint32_t of_all = i > 0 ? later_of(items, latest[i - 1].of_all, i) : 0;
        latest[i] =
            (latest_t){head_of_end(items[i].range.end), head_of_end(items[of_all].range.end),
                       items[i].range.record, of_all, i};
        for (size_t back = 1; ((i + 1) & back) == 0; back *= 2)
            latest[i].of_run = later_of(items, latest[i - back].of_run, latest[i].of_run);
        are_deep = are_deep || (i >= FEW_MATCHES &&
                                compare_ends(items[latest[i - FEW_MATCHES].of_all].range.end,
                                             items[i].low) >= 0);
    }
    return are_deep;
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

static void index_words(bounds_t *bounds)
{
    if (!make_words(bounds) &&
        (bounds->shared = tbox_padded_common_size(bounds->items[0].low,
                                                  bounds->items[bounds->count - 1].low)) > 0)
        make_words(bounds);
}

static bounds_t *new_bounds(size_t count, tbox_arena_t *arena)
{
    bounds_t *bounds = tbox_arena_new(arena, 1, sizeof *bounds + count * sizeof(uint64_t));
    bound_t *items = tbox_arena_new(arena, count, sizeof *items);
    if (bounds == NULL || items == NULL)
        return NULL;
    *bounds = (bounds_t){.count = count, .items = items};
    return bounds;
}

static void sort_items(const bounds_t *bounds)
{
    bound_t *items = bounds->items;
    size_t sorted = 1;
    while (sorted < bounds->count && compare_bounds(&items[sorted - 1], &items[sorted]) < 0)
        sorted++;
    if (sorted < bounds->count)
        qsort(items, bounds->count, sizeof *items, compare_bounds);
}

const bounds_t *flow_bounds_of_nearest(const join_t *join, const char *const records[],
                                       size_t count, tbox_arena_t *arena)
{
    const bool by_prefix = join->plan.search == FLOW_LONGEST_PREFIX;
    bounds_t *bounds = new_bounds(count, arena);
    if (bounds == NULL)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        bounds->items[i] =
            (bound_t){flow_flat_value(records[i], join->bounds_at), .range.record = records[i]};
        bounds->items[i].low.size -= by_prefix; /* less the 0 that ends it */
    }
    sort_items(bounds);
    if (merge_ties(join, bounds, arena) < 0)
        return NULL;
    index_words(bounds);
    if (by_prefix)
        link_prefixes(bounds->items, bounds->count);
    return bounds;
}

/* The ends of a compared value's interval lie in its maker, and must be copied. */
static int keep_end(tbox_slice_t *end, tbox_buffer_t *room, tbox_arena_t *arena)
{
    enum { ROOM_SIZE = 1 << 10 };
    if (end->size == 0)
        return 0;
    if (end->size > room->capacity - room->size)
        *room = (tbox_buffer_t){.data = tbox_arena_new(arena, ROOM_SIZE + TBOX_PADDING, 1),
                                .capacity = ROOM_SIZE};
    if (room->data == NULL)
        return -1;
    end->data = memcpy(room->data + room->size, end->data, end->size);
    room->size += end->size;
    return 0;
}

const bounds_t *flow_bounds_of_ranges(const join_t *join, const char *const records[], size_t count,
                                      tbox_arena_t *arena)
{
    if (count >= UINT32_MAX) {
        tbox_set_error("too many ranges for one key; give less --memory");
        return NULL;
    }
    bounds_t *bounds = new_bounds(count, arena);
    if (bounds == NULL || !(bounds->latest = tbox_arena_new(arena, count, sizeof(latest_t))))
        return NULL;
    interval_maker_t maker;
    tbox_buffer_t room = {0};
    flow_interval_maker_init(&maker, join);
    for (size_t i = 0; i < count; i++) {
        interval_t interval = flow_record_interval(&maker, records[i]);
        if (join->comparison != NULL && (keep_end(&interval.start, &room, arena) < 0 ||
                                         keep_end(&interval.end, &room, arena) < 0))
            return NULL;
        bounds->items[i] = (bound_t){interval.start, .range = {records[i], interval.end}};
    }
    sort_items(bounds);
    index_words(bounds);
    const bool seeks_points = join->plan.search == FLOW_BETWEEN || join->plan.search == FLOW_DURING;
    const bool may_match_many = link_ranges(bounds) || (!seeks_points && count > FEW_MATCHES);
    if (may_match_many && join->needed != FLOW_EVERY_MATCH &&
        !(bounds->tree = flow_range_tree_new(join, &bounds->items->range, sizeof *bounds->items,
                                             count, arena)))
        return NULL;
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
    if (bounds->shared == 0 ||
        tbox_padded_common_size(bounds->items[0].low, value) >= bounds->shared)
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

void flow_bounds_search(const bounds_t *const bounds[], size_t count, const tbox_slice_t values[],
                        size_t reached[])
{
    for (size_t next = 0; next < count;) {
        search_t searches[STRIP_LENGTH], *ties[STRIP_LENGTH];
        size_t owners[STRIP_LENGTH], length = 0, tie_count = 0, most = 0;
        for (; next < count && length < STRIP_LENGTH; next++) {
            const tbox_slice_t value = values[next];
            reached[next] = bounds[next] != NULL && value.size == 0 ? bounds[next]->count : 0;
            if (bounds[next] == NULL || value.size == 0)
                continue;
            searches[length] = begin_search(bounds[next], value);
            most = tbox_max(most, searches[length].left);
            owners[length++] = next;
        }
        for (; most > 1; most -= most / 2)
            for (size_t i = 0; i < length; i++)
                halve(&searches[i]);
        for (size_t i = 0; i < length; i++) {
            const bounds_t *own = searches[i].bounds;
            const size_t index = index_of(&searches[i]);
            __builtin_prefetch(own->latest != NULL ? (const void *)&own->latest[index]
                                                   : &own->items[index]);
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
                              : tbox_padded_common_size(bounds->items[index].low, value);
    return longest_prefix(bounds->items, index, common);
}

void flow_bounds_nearest(const join_t *join, const bounds_t *const bounds[], size_t count,
                         const tbox_slice_t values[], const size_t reached[], matches_t matches[])
{
    const bool by_prefix = join->plan.search == FLOW_LONGEST_PREFIX;
    for (size_t i = 0; i < count; i++) {
        size_t index = reached[i] - 1;
        if (by_prefix && index != NO_LINK)
            index = prefix_of(bounds[i], index, values[i]);
        matches[i] = index != NO_LINK ? bounds[i]->items[index].matches : (matches_t){0};
    }
}

/* Whether the range of this index, whose end has this head, ends late enough. */
static inline bool reaches(const join_t *join, const range_query_t *query, uint64_t start_head,
                           uint64_t head, size_t index)
{
    return __builtin_expect(head != start_head, true)
               ? head > start_head
               : ends_late_enough(join, query->bounds->items[index].range.end, query->start);
}

/* Replaces the list by the ranges that overlap, from the one that starts last. It stops once it has
 * more than `most`. */
static inline int walk(const join_t *join, range_query_t query, size_t most, records_t *records)
{
    const latest_t *latest = query.bounds->latest;
    const uint64_t start = query.start.size > 0 ? tbox_padded_head(query.start) : 0;
    records->count = 0;
    for (size_t number = query.reached; number > 0 && records->count <= most;) {
        const latest_t *own = &latest[number - 1];
        if (!reaches(join, &query, start, own->head_of_all, own->of_all))
            break;
        if (reaches(join, &query, start, own->own_head, number - 1)) {
            if (records_add(records, own->record) < 0)
                return -1;
        } else if (!reaches(join, &query, start, latest[own->of_run].own_head, own->of_run)) {
            number &= number - 1;
            continue;
        }
        number--;
    }
    return 0;
}

static void put_in_order(const join_t *join, records_t *records)
{
    reverse_records(records->items, records->count);
    sort_by_address(records->items, records->count);
    if (join->needed == FLOW_LAST_MATCH)
        reverse_records(records->items, records->count);
}

int flow_ranges_few(const join_t *join, range_query_t query, records_t *records)
{
    if (walk(join, query, FEW_MATCHES, records) < 0)
        return -1;
    if (records->count > FEW_MATCHES)
        return 0;
    put_in_order(join, records);
    return 1;
}

int flow_ranges_list(const join_t *join, range_query_t query, size_t most, workspace_t *workspace)
{
    const range_tree_t *tree = query.bounds->tree;
    records_t *records = &workspace->records;
    if (walk(join, query, tree != NULL ? FEW_MATCHES : SIZE_MAX, records) < 0)
        return -1;
    if (tree != NULL && records->count > FEW_MATCHES) {
        records->count = 0;
        return flow_range_tree_best(tree, query.reached, query.start, most, workspace);
    }
    if (records->count > 1)
        put_in_order(join, records);
    records->count = tbox_min(records->count, most);
    return 0;
}

int flow_ranges_unmarked(const join_t *join, range_query_t query, const uint64_t marks[],
                         records_t *records)
{
    records->count = 0;
    if (query.bounds->tree != NULL)
        return flow_range_tree_unmarked(query.bounds->tree, query.reached, query.start, marks,
                                        records);
    return walk(join, query, SIZE_MAX, records);
}
