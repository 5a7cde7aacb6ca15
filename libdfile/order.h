/* Checking that keys never fall: within each block on any thread, and then across blocks. */
#ifndef DFILE_ORDER_H
#define DFILE_ORDER_H

#include "block.h"

typedef struct {
    const char *alternative;
    tbox_buffer_t last_key;
} dfile_order_t;

int dfile_order_check(dfile_order_t *order, const dfile_key_t *key, const dfile_block_t *block);

#endif
