/* Merging pairs that are in memory, on one thread. */
#ifndef TBOX_SORT_TOURNAMENT_H
#define TBOX_SORT_TOURNAMENT_H

#include "pair.h"

enum { TOURNAMENT_MOST_PIECES = 256 };

/* Sorted pairs, end to end; at least one. */
typedef struct {
    const char *next, *last, *end;
} piece_t;

/* Uses up the pieces, and returns the size written. Of equal keys, the earlier piece's go first.
 * `to` is padded, and has room for all the pieces. */
size_t tbox_tournament(piece_t pieces[], size_t count, tbox_delivery_t delivery, char *to);

#endif
