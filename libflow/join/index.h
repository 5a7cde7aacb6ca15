/* Finding matches by hash, among join records that are all in memory.
 *
 *     add to its entries -> flow_index_build -> flow_index_find, on any threads... -> clear or free
 */
#ifndef FLOW_JOIN_INDEX_H
#define FLOW_JOIN_INDEX_H

#include "entries.h"
#include "matches.h"

/* Start with the join, and a section size for the entries. */
typedef struct {
    const join_t *join;
    entries_t entries;
    tbox_arena_t *arenas; /* one for each section */
    size_t arena_count;
    bool has_repeats;
    bool has_ordinals; /* each held record is followed by its place in the order of preference */
} index_t;

/* About the most memory that an index of so many bytes and entries takes. */
uint64_t flow_index_cost(const join_t *join, uint64_t size, uint64_t count);

int flow_index_build(index_t *index, unsigned threads);

/* Fills the round, which has been started, with the matches of `count` keys or as many as it can
 * take. They have yet to be screened. */
int flow_index_find(const index_t *index, const join_keys_t *keys, size_t count, round_t *round,
                    workspace_t *workspace);

/* Both leave it empty, and the first keeps the table's memory. */
void flow_index_clear(index_t *index);
void flow_index_free(index_t *index);

#endif
