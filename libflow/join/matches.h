/* What passes from the ways of finding matches to the one way of combining them.
 *
 * A frame's matches are found in rounds, so that any number of them takes bounded memory. Nearly
 * always there is one round. A round's records and lists last until the next. */
#ifndef FLOW_JOIN_MATCHES_H
#define FLOW_JOIN_MATCHES_H

#include <assert.h>

#include "binding.h"

/* A round ends once it has taken about so many bytes. */
enum { ROUND_SIZE = 512 << 10 };

/* So many matches are cheaper to list than to choose among. */
enum { FEW_MATCHES = 16 };

/* Held records, in the order that the join prefers: the join side's, or for `last` its reverse. */
typedef struct {
    const char *first; /* or NULL */
    union {
        const char *const *more;     /* ends with NULL, and is not empty; or NULL */
        const struct bounds *ranges; /* if they are unlisted */
    };
} matches_t;

/* Many matches may be left for screen.c to find, among some ranges. */
extern const char flow_unlisted[1];

static inline matches_t unlisted(const struct bounds *ranges)
{
    return (matches_t){flow_unlisted, .ranges = ranges};
}

static inline bool is_unlisted(matches_t matches)
{
    return matches.first == flow_unlisted;
}

/* Takes the first off a list that is not empty. */
static inline const char *next_match(matches_t *matches)
{
    const char *record = matches->first;
    matches->first = matches->more != NULL ? *matches->more++ : NULL;
    return record;
}

typedef struct {
    matches_t *matches;  /* by position in the frame */
    size_t first, end;   /* the positions that the round covers */
    bool is_open;        /* the last of them has more matches, and starts the next round */
    dfile_codes_t codes; /* if any: rows that have the same code have the same match, or none */

    tbox_stack_t *stack;
    char *room; /* what is left of the last push */
    size_t room_size, taken;
} round_t;

/* Starts the first round of a frame of `count` records, or else the next one. */
static inline int round_start(round_t *round, tbox_stack_t *stack, size_t count, bool is_next)
{
    const size_t first = is_next ? round->end - round->is_open : 0;
    *round =
        (round_t){tbox_stack_push(stack, count, sizeof(matches_t)), first, first, .stack = stack};
    return round->matches != NULL ? 0 : -1;
}

/* Makes a round of a frame's distinct keys, which are too few to need two, one of all its records.
 */
static inline int round_spread(round_t *round, const dfile_frame_t *frame, dfile_codes_t codes)
{
    assert(round->end == codes.bound);
    const matches_t *const found = round->matches;
    matches_t *const matches = tbox_stack_push(round->stack, frame->count, sizeof *matches);
    if ((round->matches = matches) == NULL)
        return -1;
    for (size_t position = 0; position < frame->count; position++)
        matches[position] = found[codes.at[frame->rows[position]]];
    round->end = frame->count;
    round->codes = codes;
    for (size_t i = 0; i < codes.bound; i++)
        if (found[i].more != NULL)
            round->codes = (dfile_codes_t){0};
    return 0;
}

/* Aligned and padded bytes that last as long as the round. */
static inline void *round_take(round_t *round, size_t size)
{
    enum { PUSH_SIZE = 30 << 10 };
    size = (size + 7) & ~(size_t)7;
    if (size > round->room_size) {
        round->room_size = tbox_max(size, PUSH_SIZE);
        if ((round->room = tbox_stack_push(round->stack, round->room_size, 1)) == NULL)
            return NULL;
    }
    round->room += size;
    round->room_size -= size;
    round->taken += size;
    return round->room - size;
}

/* Gives back what was last taken, from `end` on. */
static inline void round_give_back(round_t *round, const char *end)
{
    const size_t size = (size_t)(round->room - end) & ~(size_t)7;
    round->room -= size;
    round->room_size += size;
    round->taken -= size;
}

/* A padded copy would read on into the next line of memory, which no probe has brought into the
 * cache. This reads at most 7 bytes too many. */
static inline void copy_closely(char *to, const char *from, size_t size)
{
    if (size <= 8) {
        memcpy(to, from, 8);
    } else if (size <= 16) {
        memcpy(to, from, 8);
        memcpy(to + size - 8, from + size - 8, 8);
    } else {
        for (size_t at = 0; at < size - 16; at += 16)
            memcpy(to + at, from + at, 16);
        memcpy(to + size - 16, from + size - 16, 16);
    }
}

/* In a large index each record is in a page of its own, and by the time a whole frame has been
 * looked up, the processor has forgotten where the first pages are. So the small ones among the
 * last `count` matches are copied together now. */
static inline int round_bring_near(round_t *round, size_t count, size_t width)
{
    enum { SMALL_RECORD = 64 };
    char *to = round_take(round, count * SMALL_RECORD);
    if (to == NULL)
        return -1;
    for (matches_t *matches = round->matches + round->end - count; count-- > 0; matches++) {
        const size_t size = matches->first != NULL && !is_unlisted(*matches)
                                ? flow_flat_size(matches->first, width)
                                : SIZE_MAX;
        if (size > SMALL_RECORD)
            continue;
        copy_closely(to, matches->first, size);
        matches->first = to;
        to += size;
    }
    round_give_back(round, to);
    return 0;
}

/* A growing list of held records. */
typedef struct {
    const char **items;
    size_t count, capacity;
} records_t;

static inline int records_add(records_t *records, const char *record)
{
    if (TBOX_RESERVE(records->items, records->capacity, records->count + 1) < 0)
        return -1;
    records->items[records->count++] = record;
    return 0;
}

/* What one thread needs while it searches. A zeroed one is ready. */
typedef struct {
    records_t records;
    size_t *heap;
    size_t heap_capacity;
} workspace_t;

static inline void workspace_free(workspace_t *workspace)
{
    free(workspace->records.items);
    free(workspace->heap);
}

static inline void reverse_records(const char *records[], size_t count)
{
    for (size_t low = 0; low < count / 2; low++) {
        const char *record = records[low];
        records[low] = records[count - 1 - low];
        records[count - 1 - low] = record;
    }
}

/* If there are several, `more` has room for as many. */
static inline matches_t list_matches(const char *const records[], size_t count, const char **more)
{
    if (count <= 1)
        return (matches_t){.first = count > 0 ? records[0] : NULL};
    memcpy(more, records + 1, (count - 1) * sizeof *more);
    more[count - 1] = NULL;
    return (matches_t){records[0], .more = more};
}

/* Makes the list these matches, for as long as the round lasts, and empties it. */
static inline int round_keep(round_t *round, records_t *records, matches_t *matches)
{
    const size_t count = records->count;
    const char **more = count > 1 ? round_take(round, count * sizeof *more) : NULL;
    if (count > 1 && more == NULL)
        return -1;
    *matches = list_matches(records->items, count, more);
    records->count = 0;
    return 0;
}

/* The same for the round's next position. */
static inline int round_add(round_t *round, records_t *records)
{
    return round_keep(round, records, &round->matches[round->end++]);
}

/* Records that are held in one piece of memory are in the join side's order by address. */
static inline int compare_addresses(const void *a, const void *b)
{
    const char *left = *(const char *const *)a, *right = *(const char *const *)b;
    return (left > right) - (left < right);
}

static inline void sort_by_address(const char *records[], size_t count)
{
    size_t sorted = 1;
    while (sorted < count && records[sorted - 1] < records[sorted])
        sorted++;
    if (sorted < count && count > FEW_MATCHES) {
        qsort(records, count, sizeof *records, compare_addresses);
        return;
    }
    for (; sorted < count; sorted++) {
        const char *record = records[sorted];
        size_t at = sorted;
        for (; at > 0 && records[at - 1] > record; at--)
            records[at] = records[at - 1];
        records[at] = record;
    }
}

#endif
