/* From a batch to a chunk, by way of its format's encoder. */
#include "encode.h"

#include "delimited.h"

int dfile_encode_records(const dfile_format_t *format, const dfile_layout_t *layout,
                         const dfile_batch_t *batch, dfile_chunk_t *chunk)
{
    if (TBOX_RESERVE(chunk->offsets, chunk->offsets_capacity, batch->count + 1) < 0)
        return -1;
    dfile_encoding_t self = {*format,
                             layout,
                             *batch,
                             &chunk->storage,
                             chunk->was_awkward,
                             .base = batch->text,
                             .offsets = chunk->offsets};
    ssize_t size = batch->count > 0 ? dfile_codec_of(format)->encode(&self) : 0;
    if (size < 0)
        return -1;
    chunk->bytes = (tbox_slice_t){self.base, (size_t)size};
    chunk->count = batch->count;
    chunk->offsets[batch->count] = (uint32_t)size;
    chunk->was_awkward = self.awkward > 0;

    for (size_t i = 0; size > DFILE_LONGEST_RECORD && i < batch->count; i++) {
        if (chunk->offsets[i + 1] - chunk->offsets[i] > DFILE_LONGEST_RECORD + 1) {
            tbox_set_error("the record for %s is longer than the limit of %d MiB", layout->owner,
                           DFILE_LONGEST_RECORD >> 20);
            return dfile_fail_at(batch, i, NULL);
        }
    }
    return dfile_mark_empty_records(format, layout, batch, chunk);
}
