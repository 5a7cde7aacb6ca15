/* Reading a page's bytes in steps. */
#include "stream.h"

#include <zlib.h>

#include "tbox/file.h"

/* More is read than any codec needs for a step, so that the room ends it, and not the input. */
enum { STEP = 512 << 10, STORED_STEP = STEP + STEP / 4 };

static int read_stored(parquet_stream_t *self, uint64_t offset, size_t most, tbox_slice_t *stored)
{
    const size_t size = tbox_min(self->end - offset, most);
    if (tbox_buffer_reserve(&self->stored, size) < 0)
        return -1;
    *stored = (tbox_slice_t){self->stored.data, size};
    return tbox_read_at(self->fd, self->stored.data, size, offset);
}

static int check_sum(parquet_stream_t *self, uint64_t offset, uint32_t checksum)
{
    uLong sum = 0;
    for (tbox_slice_t stored; offset < self->end; offset += stored.size) {
        if (read_stored(self, offset, STEP, &stored) < 0)
            return -1;
        sum = crc32(sum, (const Bytef *)stored.data, (uInt)stored.size);
    }
    return sum == checksum ? 0 : parquet_refuse_checksum();
}

int dfile_parquet_stream_open(parquet_stream_t *stream, const parquet_page_t *page,
                              const parquet_file_t *file)
{
    const parquet_header_t *header = &page->header;
    const size_t levels_size = header->definition_size + header->repetition_size;
    *stream = (parquet_stream_t){
        .unread = {"", 0},
        .decoder = {.codec = parquet_codec_of(page, file)},
        .fd = file->fd,
        .start = page->offset + levels_size,
        .offset = page->offset + levels_size,
        .end = page->offset + header->stored_size,
        .size = header->size - levels_size,
    };
    return header->has_checksum ? check_sum(stream, page->offset, header->checksum) : 0;
}

/* For a page that its codec cannot give in steps, or that is damaged. */
static int decompress_whole(parquet_stream_t *self)
{
    tbox_buffer_t *window = &self->window;
    const size_t taken = self->made - window->size;
    tbox_slice_t stored;
    window->size = 0;
    if (read_stored(self, self->start, SIZE_MAX, &stored) < 0 ||
        dfile_parquet_decompress(self->decoder.codec, stored, self->size, window) < 0)
        return -1;
    tbox_buffer_free(&self->stored);
    self->unread = tbox_slice_from(tbox_buffer_slice(window), taken);
    self->offset = self->end;
    self->made = self->size;
    self->decoder.is_at_end = true;
    return 0;
}

static int step(parquet_stream_t *self)
{
    tbox_buffer_t *window = &self->window;
    if (self->unread.size > 0 && self->unread.data != window->data)
        memmove(window->data, self->unread.data, self->unread.size);
    const size_t kept = window->size = self->unread.size;
    tbox_slice_t stored;
    if (read_stored(self, self->offset, STORED_STEP, &stored) < 0)
        return -1;
    const size_t before = stored.size;
    const int status = dfile_parquet_decode(&self->decoder, &stored, STEP, window);
    if (status < 0)
        return -1;
    if (status == 0 || self->made + window->size - kept > self->size) {
        window->size = kept;
        return decompress_whole(self);
    }
    self->offset += before - stored.size;
    self->made += window->size - kept;
    self->unread = tbox_buffer_slice(window);
    return 0;
}

int dfile_parquet_stream_fill(parquet_stream_t *stream, size_t size)
{
    while (stream->unread.size < size && stream->made < stream->size)
        if (step(stream) < 0)
            return -1;
    return 0;
}

int dfile_parquet_stream_finish(parquet_stream_t *stream)
{
    while (stream->made < stream->size || stream->offset < stream->end ||
           !stream->decoder.is_at_end) {
        stream->unread.size = 0;
        if (step(stream) < 0)
            return -1;
    }
    return 0;
}

void dfile_parquet_stream_close(parquet_stream_t *stream)
{
    dfile_parquet_decoder_free(&stream->decoder);
    tbox_buffer_free(&stream->stored);
    tbox_buffer_free(&stream->window);
}
