/* Keeping records as they stood in their file, for a step that holds them and may reject them
 * later.
 *
 * They are appended to other bytes: for each record its number, its line and its text; the file's
 * name; the offset of each record; and a footer. */
#include "block.h"
#include "dfile/frame.h"

typedef struct {
    uint64_t record, line;
} head_t;

typedef struct {
    dfile_reject_source_t source;
    uint32_t file, starts; /* offsets; the first is 0 if the records have no originals */
} footer_t;

dfile_reject_t dfile_original_reject(const dfile_originals_t *originals, uint32_t row)
{
    const tbox_slice_t bytes = dfile_text_at(originals->texts, row);
    head_t head;
    memcpy(&head, bytes.data, sizeof head);
    return (dfile_reject_t){originals->file, head.record, head.line,
                            .text = tbox_slice_from(bytes, sizeof head)};
}

static int add(tbox_buffer_t *bytes, const void *data, size_t size)
{
    return tbox_buffer_add(bytes, (tbox_slice_t){data, size});
}

/* The block that the records are in, if it takes rejects; or NULL. */
static dfile_block_t *find_block(const dfile_batch_t *batch)
{
    while (batch != NULL && batch->origin != NULL)
        batch = batch->origin;
    dfile_block_t *block = batch != NULL ? batch->block : NULL;
    return block != NULL && block->rejects.source.is_known ? block : NULL;
}

static dfile_reject_t find_original(const dfile_frame_t *frame, uint32_t row,
                                    char room[TBOX_ERROR_SIZE])
{
    row = frame->origin_rows != NULL ? frame->origin_rows[row] : row;
    if (frame->origin->originals != NULL)
        return dfile_original_reject(frame->origin->originals, row);
    const dfile_batch_t *batch = frame->origin->records;
    for (; batch->origin != NULL; batch = batch->origin)
        row = batch->origin->rows[batch->origins[row]];
    return dfile_reject_for(batch->block, &batch->block->index.sound.items[row], NULL, room);
}

static int add_originals(const dfile_frame_t *frame, tbox_buffer_t *bytes, footer_t *footer)
{
    uint32_t *starts = tbox_stack_push(frame->stack, frame->count + 1, sizeof *starts);
    if (starts == NULL)
        return -1;
    char room[TBOX_ERROR_SIZE];
    dfile_reject_t original = {.file = ""};
    for (size_t position = 0; position < frame->count; position++) {
        original = find_original(frame, frame->rows[position], room);
        starts[position] = (uint32_t)bytes->size;
        if (add(bytes, &(head_t){original.record, original.line}, sizeof(head_t)) < 0 ||
            tbox_buffer_add(bytes, original.text) < 0 || add(bytes, "", 1) < 0)
            return -1;
    }
    footer->file = starts[frame->count] = (uint32_t)bytes->size;
    if (add(bytes, original.file, strlen(original.file) + 1) < 0 ||
        add(bytes, "\0\0", -bytes->size % sizeof *starts) < 0)
        return -1;
    footer->starts = (uint32_t)bytes->size;
    if (dfile_check_text_size(bytes->size) < 0)
        return -1;
    return add(bytes, starts, (frame->count + 1) * sizeof *starts);
}

int dfile_frame_save_originals(const dfile_frame_t *frame, tbox_buffer_t *bytes)
{
    const dfile_originals_t *saved = frame->origin->originals;
    dfile_block_t *block = saved == NULL ? find_block(frame->origin->records) : NULL;
    footer_t footer = {0};
    if (saved != NULL || block != NULL) {
        footer.source = saved != NULL ? saved->source : block->rejects.source;
        if ((block != NULL && dfile_block_describe(block) < 0) ||
            add_originals(frame, bytes, &footer) < 0)
            return -1;
    }
    return add(bytes, &footer, sizeof footer);
}

int dfile_frame_restore_originals(dfile_frame_t *frame, tbox_slice_t bytes)
{
    footer_t footer;
    memcpy(&footer, bytes.data + bytes.size - sizeof footer, sizeof footer);
    if (footer.file == 0)
        return 0;
    dfile_originals_t *originals = tbox_stack_push(frame->stack, 1, sizeof *originals);
    if (originals == NULL)
        return -1;
    *originals =
        (dfile_originals_t){footer.source,
                            bytes.data + footer.file,
                            {bytes.data, (const uint32_t *)(bytes.data + footer.starts), 1}};
    frame->origin->originals = originals;
    return 0;
}
