/* A scratch file of blocks that can be read many times, and shortened where they lie. */
#ifndef FLOW_JOIN_BLOCK_FILE_H
#define FLOW_JOIN_BLOCK_FILE_H

#include "flow/step.h"

/* Start with the step, whose spilled bytes it adds to. */
typedef struct {
    flow_step_t *step;
    bool is_open;
    int fd;
    uint64_t size;
    tbox_buffer_t block;
} block_file_t;

/* Some neighbouring blocks. */
typedef struct {
    uint64_t start, end;
} extent_t;

/* Appends the bytes as a block, unless there are none, and empties the buffer. */
int flow_block_file_add(block_file_t *file, tbox_buffer_t *bytes);

/* How much of the file a block takes. */
static inline uint64_t flow_block_span(const tbox_buffer_t *block)
{
    return block->size > 0 ? sizeof(uint64_t) + block->size : 0;
}

/* These take the file's `block` from an offset, and put it at one. */
int flow_block_file_read(block_file_t *file, uint64_t offset);
int flow_block_file_rewrite(const block_file_t *file, uint64_t offset);

/* Returns 1 having changed the block, which may not grow; 0 having left it; or -1. */
typedef int block_visitor_t(void *context, tbox_buffer_t *block);

/* Visits each block of the extent, and closes up what is left of them. */
int flow_block_file_visit(block_file_t *file, extent_t *extent, block_visitor_t *visit,
                          void *context);

void flow_block_file_free(block_file_t *file);

#endif
