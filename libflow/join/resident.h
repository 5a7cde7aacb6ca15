/* Finding matches by hash, among join records that stay where they are, in the order of their key.
 *
 *     start -> add, in order... -> find, on any threads... -> free
 */
#ifndef FLOW_JOIN_RESIDENT_H
#define FLOW_JOIN_RESIDENT_H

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
} resident_t;

int flow_resident_start(resident_t *resident, const join_t *join);
int flow_resident_add(resident_t *resident, const dfile_frame_t *frame, const dfile_keys_t *keys);

/* Fills the round, which has been started, with the matches of `count` keys or as many as it can
 * take. `spare` is for its own use. */
int flow_resident_find(const resident_t *resident, const dfile_keys_t *keys, size_t count,
                       round_t *round, tbox_buffer_t *spare);

static inline size_t resident_memory(const resident_t *resident)
{
    return tbox_table_memory(&resident->table) + resident->lists.capacity * sizeof(char *);
}

void flow_resident_free(resident_t *resident);

#endif
