/* Tracing a bad record to its place in a file. It is then set aside, or the failure names it. */
#include <inttypes.h>

#include "../workbook/sheet.h"
#include "block.h"

/* Records are counted from the first after any header, and empty lines are not counted, so the
 * line's number is given too. In a share, records are counted from the share's start. */
dfile_reject_t dfile_reject_for(const dfile_block_t *block, const dfile_span_t *span,
                                const char *field, char room[TBOX_ERROR_SIZE])
{
    const dfile_member_t *member = block->member;
    dfile_reject_t reject = {
        member->name, block->records_before + span->number + 1, 0, field, tbox_error(), span->raw};
    if (member->share_start > 0) {
        snprintf(room, TBOX_ERROR_SIZE, "%s: the share from byte %" PRIu64, member->name,
                 member->share_start + 1);
        reject.file = room;
    } else if (dfile_has_lines(block->index.format)) {
        reject.line = block->lines_before + span->line + 1;
    }
    return reject;
}

int dfile_blame(dfile_block_t *block, const dfile_span_t *span, const char *field, bool may_reject)
{
    char room[TBOX_ERROR_SIZE];
    dfile_reject_t reject = dfile_reject_for(block, span, field, room);
    tbox_buffer_t mended = {0};
    int status = block->member->format.dialect.is_sheet
                     ? dfile_sheet_mend_reject(block->member, &reject, &mended)
                     : 0;
    if (status == 0)
        status = may_reject && block->takes_rejects
                     ? dfile_reject_list_add(&block->rejects, &reject)
                     : dfile_reject_fail(&reject);
    tbox_buffer_free(&mended);
    return status;
}

int dfile_block_describe(dfile_block_t *block)
{
    pthread_mutex_lock(&block->blame_lock);
    const int status = block->index.described ? 0 : block->parser->describe(&block->index);
    pthread_mutex_unlock(&block->blame_lock);
    return status;
}

static int blame_position(const dfile_batch_t *batch, size_t position, const char *field,
                          bool may_reject)
{
    for (; batch->origin != NULL; batch = batch->origin)
        position = batch->origins[batch->rows[position]];
    if (batch->block == NULL)
        return field != NULL ? tbox_fail_within("field %s", field) : -1;
    dfile_block_t *block = batch->block;
    dfile_index_t *index = &block->index;
    pthread_mutex_lock(&block->blame_lock);
    const int status =
        !index->described && block->parser->describe(index) < 0
            ? -1
            : dfile_blame(block, &index->sound.items[batch->rows[position]], field, may_reject);
    if (status < 0)
        block->blamed_row = tbox_min(block->blamed_row, batch->rows[position]);
    pthread_mutex_unlock(&block->blame_lock);
    return status;
}

void dfile_prefix_place(const dfile_batch_t *batch, size_t position, const char *field)
{
    blame_position(batch, position, field, false);
}

int dfile_batch_reject(const dfile_batch_t *batch, size_t position, const char *field)
{
    return blame_position(batch, position, field, true);
}
