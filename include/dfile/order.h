/* Checking that keys never fall: within each batch on any thread, and then across batches. */
#ifndef DFILE_ORDER_H
#define DFILE_ORDER_H

#include "dfile/key.h"

typedef struct {
    const char *alternative; /* a remedy other than sorting, such as "use -H"; or NULL */
    tbox_buffer_t last_key;
} dfile_order_t;

/* For each batch in turn, with *position as dfile_keys_first_disorder found it. Returns 0; or 1,
 * with the position of the first record out of order, and a reason that lacks its place; or -1. */
int dfile_order_check(dfile_order_t *order, const dfile_key_t *key, const dfile_batch_t *batch,
                      size_t *position);

#endif
