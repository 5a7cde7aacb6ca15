/* Writing the records whose values are all empty, so that no reader takes them for blank rows. */
#include "delimited.h"

enum { MARK_SIZE = sizeof DFILE_EMPTY_RECORD_MARK - 1 };

/* The size of such a record as it is first encoded; or 0 if it needs no mark. */
static size_t unmarked_size(const dfile_format_t *format, size_t field_count)
{
    const bool marks =
        format->syntax == DFILE_CSV ? !format->dialect.keep_empty : dfile_has_bare_mark(format);
    return marks && field_count > 1
               ? (field_count - 1) * dfile_separator_of(format).size + format->dialect.crlf + 1
               : 0;
}

static size_t count_of_size(const dfile_chunk_t *chunk, size_t size)
{
    const uint32_t *const offsets = chunk->offsets;
    size_t count = 0;
    for (size_t position = 0; size > 0 && position < chunk->count; position++)
        count += offsets[position + 1] - offsets[position] == size;
    return count;
}

/* From `position` on, the first record whose own first value may read as the mark; or the count. */
static size_t find_lookalike(const dfile_format_t *format, const dfile_chunk_t *chunk,
                             size_t position)
{
    if (!dfile_has_bare_mark(format))
        return chunk->count;
    while (position < chunk->count && memcmp(chunk->bytes.data + chunk->offsets[position],
                                             DFILE_EMPTY_RECORD_MARK, MARK_SIZE) != 0)
        position++;
    return position;
}

bool dfile_may_need_marks(const dfile_format_t *format, size_t field_count,
                          const dfile_chunk_t *chunk)
{
    return count_of_size(chunk, unmarked_size(format, field_count)) > 0 ||
           find_lookalike(format, chunk, 0) < chunk->count;
}

static int refuse_lookalikes(const dfile_format_t *format, const dfile_layout_t *layout,
                             const dfile_batch_t *batch, const dfile_chunk_t *chunk)
{
    const size_t field_count = batch->field_count;
    for (size_t at = 0; (at = find_lookalike(format, chunk, at)) < chunk->count; at++) {
        const dfile_record_t record = dfile_batch_record(batch, at);
        if (field_count == 1 || dfile_record_value(record, 0).size != MARK_SIZE ||
            record.starts[field_count] - record.starts[0] != field_count + MARK_SIZE)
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
    if (refuse_lookalikes(format, layout, batch, chunk) < 0)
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
