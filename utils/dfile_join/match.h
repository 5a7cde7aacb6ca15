/* The records of a join dfile that have some key, as a chain of places on a shelf. */
#ifndef MATCH_H
#define MATCH_H

#include "tbox/memory.h"

#define NO_PLACE SIZE_MAX

typedef struct {
    size_t place; /* NO_PLACE if there is no such record */
    size_t next;  /* the index of the next match among the links; 0 after the last */
} match_t;

typedef struct {
    match_t *items; /* the first is not used */
    size_t count, capacity;
} links_t;

/* Returns the new link's index, or 0 on failure. */
static inline size_t links_add(links_t *links, match_t match)
{
    if (TBOX_RESERVE(links->items, links->capacity, links->count + 2) < 0)
        return 0;
    links->items[++links->count] = match;
    return links->count;
}

#endif
