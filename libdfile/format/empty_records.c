/* Writing the records whose values are all empty, so that no reader takes them for blank rows. */
#include "delimited.h"

enum { MARK_SIZE = sizeof DFILE_EMPTY_RECORD_MARK - 1, GROUP = 8 };

/* The size of such a record as it is first encoded; or 0 if it needs no mark. */
static size_t unmarked_size(const dfile_format_t *format, size_t field_count)
{
    const bool marks =
        format->syntax == DFILE_CSV ? !format->dialect.keep_empty : dfile_has_bare_mark(format);
    return marks && field_count > 1 && !format->dialect.is_sheet
               ? (field_count - 1) * dfile_separator_of(format).size + format->dialect.crlf + 1
               : 0;
}

/* Nearly every chunk is looked at only by this, so it goes in groups that a compiler vectorizes. */
static bool has_record_within(const dfile_chunk_t *chunk, size_t size)
{
    const uint32_t *const offsets = chunk->offsets;
    const uint32_t limit = (uint32_t)size + 1;
    uint32_t signs[GROUP] = {0};
    size_t position = 0;
    for (; position + GROUP <= chunk->count; position += GROUP)
#pragma GCC unroll 8
        for (size_t i = 0; i < GROUP; i++)
            signs[i] |= offsets[position + i + 1] - offsets[position + i] - limit;
    uint32_t sign = 0;
    for (size_t i = 0; i < GROUP; i++)
        sign |= signs[i];
    for (; position < chunk->count; position++)
        sign |= offsets[position + 1] - offsets[position] - limit;
    return sign >> 31;
}

static size_t count_of_size(const dfile_chunk_t *chunk, size_t size)
{
    const uint32_t *const offsets = chunk->offsets;
    size_t count = 0;
    for (size_t position = 0; position < chunk->count; position++)
        count += offsets[position + 1] - offsets[position] == size;
    return count;
}

bool dfile_may_need_marks(const dfile_format_t *format, size_t field_count,
                          const dfile_chunk_t *chunk)
{
    const size_t size = unmarked_size(format, field_count);
    const size_t lookalike = MARK_SIZE + (field_count - 1) * format->dialect.nulls[0].size;
    return size > 0 && has_record_within(chunk, size + dfile_has_bare_mark(format) * lookalike);
}

/* With no quotes, a record whose one value is spelt as the mark cannot be told from an empty one.
 */
static int refuse_lookalikes(const dfile_layout_t *layout, const dfile_batch_t *batch)
{
    for (size_t at = 0; at < batch->count; at++) {
        const dfile_record_t record = dfile_batch_record(batch, at);
        if (record.starts[batch->field_count] - record.starts[0] !=
                batch->field_count + MARK_SIZE ||
            !tbox_slice_equal(dfile_record_value(record, 0),
                              tbox_slice_of(DFILE_EMPTY_RECORD_MARK)))
            continue;
        tbox_set_error("two quotes, with no other value, would read back from %s as empty; give "
                       "that dfile the option csv",
                       layout->owner);
        return dfile_fail_at(batch, at, layout->names[0]);
    }
    return 0;
}

/* Records move up to make room, so the last goes first. */
int dfile_mark_empty_records(const dfile_format_t *format, const dfile_layout_t *layout,
                             const dfile_batch_t *batch, dfile_chunk_t *chunk)
{
    if (!dfile_may_need_marks(format, batch->field_count, chunk))
        return 0;
    if (dfile_has_bare_mark(format) && refuse_lookalikes(layout, batch) < 0)
        return -1;
    const size_t empty_size = unmarked_size(format, batch->field_count);
    size_t shift = MARK_SIZE * count_of_size(chunk, empty_size);
    if (shift == 0)
        return 0;
    const bool is_stored = chunk->bytes.data == chunk->storage.data;
    if (tbox_buffer_reserve(&chunk->storage, chunk->bytes.size + shift) < 0)
        return -1;
    char *const to = chunk->storage.data;
    const char *const from = is_stored ? to : chunk->bytes.data;
    size_t end = chunk->bytes.size;
    chunk->bytes = (tbox_slice_t){to, end + shift};
    chunk->offsets[chunk->count] += (uint32_t)shift;
    for (size_t position = chunk->count; position-- > 0;) {
        const size_t start = chunk->offsets[position];
        memmove(to + start + shift, from + start, end - start);
        if (end - start == empty_size) {
            shift -= MARK_SIZE;
            memcpy(to + start + shift, DFILE_EMPTY_RECORD_MARK, MARK_SIZE);
        }
        chunk->offsets[position] += (uint32_t)shift;
        end = start;
    }
    return 0;
}
