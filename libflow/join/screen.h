/* Screening: from what the keys and bounds have found to the few matches that are needed.
 *
 * A semi join, or `first`, needs one pair that passes `match`, so the rest are never listed. The
 * pairs are tried in the order that the join prefers. One on which the condition cannot be worked
 * out counts as passing. No record is blamed here: combine.c tests the chosen pairs again. */
#ifndef FLOW_JOIN_SCREEN_H
#define FLOW_JOIN_SCREEN_H

#include "entries.h"
#include "matches.h"

typedef struct {
    const join_t *join;
    uint64_t *marks;
    workspace_t *workspace;
    const join_keys_t *keys;
    const dfile_frame_t *frame; /* it need have only the fields that `match` uses */

    /* If it is not NULL, it gets each needed match that passes. Otherwise the round is changed, and
     * may be cut short; and a lone match, or all if all are needed, is left untested. */
    int (*take)(void *context, size_t position, const char *record);
    void *context;
} screen_t;

/* For a round that flow_index_find has filled. If the join marks all, so does this. */
int flow_screen(const screen_t *screen, round_t *round);

#endif
