/* What passes from the ways of finding matches to the one way of combining them.
 *
 * A frame's matches are found in rounds, so that any number of them takes bounded memory. Nearly
 * always there is one round. A round's records and lists last until the next. */
#ifndef FLOW_JOIN_MATCHES_H
#define FLOW_JOIN_MATCHES_H

#include "flow/flat.h"
#include "flow/join.h"

/* A round ends once it has taken about so many bytes. */
enum { ROUND_SIZE = 512 << 10 };

/* Held records, in the order of the join side. */
typedef struct {
    const char *first;       /* or NULL */
    const char *const *more; /* ends with NULL, and is not empty; or NULL */
} matches_t;

typedef struct {
    matches_t *matches; /* by position in the frame */
    size_t first, end;  /* the positions that the round covers */
    bool is_open;       /* the last of them has more matches, and starts the next round */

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
        const size_t size =
            matches->first != NULL ? flow_flat_size(matches->first, width) : SIZE_MAX;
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

/* The needed ones among `count` records, whose array has room for one more, and is kept. */
static inline matches_t matches_among(const char *records[], size_t count,
                                      flow_join_choice_t needed)
{
    if (count == 0)
        return (matches_t){0};
    if (count == 1 || needed == FLOW_FIRST_MATCH || needed == FLOW_LAST_MATCH)
        return (matches_t){records[needed == FLOW_LAST_MATCH ? count - 1 : 0], NULL};
    records[needed == FLOW_ONLY_MATCH ? 2 : count] = NULL;
    return (matches_t){records[0], records + 1};
}

/* Makes the needed ones of the list the matches of the round's next position, and empties it. */
static inline int round_add(round_t *round, records_t *records, flow_join_choice_t needed)
{
    const char **items = records->items;
    const size_t count = records->count;
    if (count > 1) {
        if ((items = round_take(round, (count + 1) * sizeof *items)) == NULL)
            return -1;
        memcpy(items, records->items, count * sizeof *items);
    }
    round->matches[round->end++] = matches_among(items, count, needed);
    records->count = 0;
    return 0;
}

/* Records that are held in one piece of memory are in the join side's order by address. */
static inline int compare_addresses(const void *a, const void *b)
{
    const char *left = *(const char *const *)a, *right = *(const char *const *)b;
    return (left > right) - (left < right);
}

#endif
