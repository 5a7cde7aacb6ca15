/* What one thread remembers of coded keys: where the state of each lies in its table. That holds
 * for as long as the dictionaries stay the same, so most records need no key and no hash. */
#ifndef FLOW_CODE_MEMO_H
#define FLOW_CODE_MEMO_H

#include "dfile/distinct.h"
#include "tbox/table.h"

/* A zeroed one is ready. Unset `holds` when the table is cleared. */
typedef struct {
    bool holds;
    uint64_t *dictionaries; /* by part of the key */
    uint32_t *offsets;      /* by combined code */
    size_t capacity;
} flow_code_memo_t;

/* Gives, by position, the offsets of the records' states, as tbox_table_add_all does. Returns 1; 0
 * if the key's codes will not serve; or -1. `keys` is for its own use. */
int flow_find_coded_states(flow_code_memo_t *memo, const dfile_key_t *key,
                           const dfile_frame_t *frame, dfile_keys_t *keys, tbox_table_t *table,
                           size_t state_size, size_t offsets[]);

void flow_code_memo_free(flow_code_memo_t *memo);

#endif
