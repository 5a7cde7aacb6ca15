/* The work of one expression on one frame.
 *
 * A record that fails is only marked, and its value is taken for empty, so no loop has to stop or
 * to shorten the selection. Its first failure is the one reported. The marked records leave the
 * frame at the end. So -1, from any call that takes a run, means that memory ran out. */
#ifndef WHERE_RUN_H
#define WHERE_RUN_H

#include "node.h"

struct where_run {
    const where_expression_t *expression;
    dfile_frame_t *frame;

    /* The frame's selection, or a branch's part of it. */
    const uint32_t *rows;
    size_t count;

    bool *failed;   /* by row; NULL until one has */
    size_t lasting; /* how many arrays on the stack must outlive the node that made them */
    where_memos_t *memos;
    tbox_buffer_t text; /* for a node's result, until its size is known */
};

/* A loop over the selection. Its ends are read once, so that stores cannot seem to change them. */
#define WHERE_EACH(row, run)                                                                 \
    for (uint32_t row, *next_ = (uint32_t *)(run)->rows, *const end_ = next_ + (run)->count; \
         next_ < end_ && (row = *next_, true); next_++)

/* Arrays on the frame's stack: with an element for each row, and with room for the selection. */
static inline void *where_by_row(const where_run_t *run, size_t size)
{
    return tbox_stack_push(run->frame->stack, run->frame->extent + 1, size);
}

static inline uint32_t *where_row_list(const where_run_t *run)
{
    return tbox_stack_push(run->frame->stack, run->count + 1, sizeof(uint32_t));
}

/* The frame, with the run's selection. It is only to be read. */
static inline dfile_frame_t where_view(const where_run_t *run)
{
    dfile_frame_t view = *run->frame;
    view.rows = (uint32_t *)run->rows;
    view.count = run->count;
    return view;
}

/* These fail a record for the current reason, as dfile_frame_refuse and dfile_frame_fault do. */
int where_refuse(where_run_t *run, const where_node_t *node, uint32_t row);
int where_fault(where_run_t *run, const where_node_t *node, uint32_t row);
int where_judge(where_run_t *run, const where_node_t *node, uint32_t row, dfile_verdict_t verdict);
int where_overflow(where_run_t *run, const where_node_t *node, uint32_t row);

/* Takes `some` out of `rows`, of which they are a part. `rest` may be `rows`. */
size_t where_remove_rows(const uint32_t rows[], size_t count, const uint32_t some[],
                         size_t some_count, uint32_t rest[]);

/* A node's texts are made in the run's buffer: add each row's bytes and end it, in order, and then
 * finish. `starts` is by row. */
static inline int where_add_text(tbox_buffer_t *buffer, tbox_slice_t padded)
{
    if (tbox_buffer_reserve(buffer, padded.size) < 0)
        return -1;
    tbox_padded_copy(buffer->data + buffer->size, padded.data, padded.size);
    buffer->size += padded.size;
    return 0;
}

int where_end_text(where_run_t *run, uint32_t starts[], uint32_t row, size_t start);
int where_finish_texts(where_run_t *run, const uint32_t starts[], dfile_texts_t *result);

#endif
