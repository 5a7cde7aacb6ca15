/* Finding matches by hash, among join records that stay where they are, in the order of their key.
 *
 *     start -> add, in order... -> find, on any threads... -> free
 */
#ifndef FLOW_JOIN_SHARED_INDEX_H
#define FLOW_JOIN_SHARED_INDEX_H

#include "binding.h"
#include "matches.h"
#include "tbox/table.h"

typedef struct {
    const join_t *join;
    tbox_table_t table; /* of slots alone */
    const char *base;   /* the first record */
    records_t lists;    /* the records of each repeated key, and a NULL */
    tbox_buffer_t last_key;
    uint64_t *last_slot; /* or NULL */
} shared_index_t;

int flow_shared_index_start(shared_index_t *index, const join_t *join);
int flow_shared_index_add(shared_index_t *index, const dfile_frame_t *frame,
                          const dfile_keys_t *keys);

/* Fills the round, which has been started, with the matches of `count` keys or as many as it can
 * take. `spare` is for its own use. */
int flow_shared_index_find(const shared_index_t *index, const dfile_keys_t *keys, size_t count,
                           round_t *round, tbox_buffer_t *spare);

static inline size_t shared_index_memory(const shared_index_t *index)
{
    return tbox_table_memory(&index->table) + index->lists.capacity * sizeof(char *);
}

void flow_shared_index_free(shared_index_t *index);

#endif
