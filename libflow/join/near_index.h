/* Finding another spelling of a key, among the entries of an index. */
#ifndef FLOW_JOIN_NEAR_INDEX_H
#define FLOW_JOIN_NEAR_INDEX_H

#include <pthread.h>

#include "spellings.h"
#include "tbox/table.h"

/* Start with the first three. It is built by the first thread that needs it, and most joins never
 * do. */
typedef struct {
    const speller_t *speller;
    const tbox_table_t *exact;
    pthread_mutex_t lock;
    atomic_bool is_built;
    tbox_table_t table; /* of slots alone, which lead to the entries of `exact` */
} near_index_t;

/* For a key of the input. Returns 1 with the least of its other spellings, if there is one and the
 * key itself is not there; or 0; or -1. The buffers are for its own use. */
int flow_near_index_find(near_index_t *index, tbox_slice_t key, tbox_buffer_t spares[2],
                         tbox_slice_t *other);

void flow_near_index_free(near_index_t *index);

#endif
