/* Merging pairs that are in memory, on one thread. */
#ifndef TBOX_SORT_TOURNAMENT_H
#define TBOX_SORT_TOURNAMENT_H

#include "pair.h"

enum { TOURNAMENT_MOST_CURSORS = 512 };

/* A place in some sorted pairs that lie end to end. To begin with there is at least one. */
typedef struct {
    const char *next, *last, *end;
} cursor_t;

/* Uses up the cursors, and returns the size written. Of equal keys, the earlier cursor's go first.
 * `to` is padded, and has room for all the cursors. */
size_t tbox_tournament(cursor_t cursors[], size_t count, tbox_delivery_t delivery, char *to);

#endif
