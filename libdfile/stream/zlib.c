/* The engine for gzip that every build has: zlib. */
#define ZLIB_CONST
#include <zlib.h>

#include "dfile/gzip.h"

enum { GZIP_WRAPPER = 16, DEFAULT_MEMORY_LEVEL = 8, FLUSH_MARKER_ROOM = 16 };

static void *new_inflater(void)
{
    z_stream *stream = tbox_new(1, sizeof *stream);
    if (stream != NULL && inflateInit2(stream, MAX_WBITS + GZIP_WRAPPER) != Z_OK) {
        tbox_set_error("out of memory");
        free(stream);
        return NULL;
    }
    return stream;
}

static void free_inflater(void *inflater)
{
    inflateEnd(inflater);
    free(inflater);
}

static int inflate_some(void *inflater, tbox_slice_t *input, char *output, size_t room,
                        size_t *made)
{
    z_stream *stream = inflater;
    stream->next_in = (const Bytef *)input->data;
    stream->avail_in = (uInt)input->size;
    stream->next_out = (Bytef *)output;
    stream->avail_out = (uInt)room;
    int status = inflate(stream, Z_NO_FLUSH);
    *input = tbox_slice_from(*input, input->size - stream->avail_in);
    *made = room - stream->avail_out;

    if (status == Z_STREAM_END && inflateReset(stream) == Z_OK)
        return 1;
    if (status == Z_MEM_ERROR)
        return tbox_fail("out of memory");
    if (status != Z_OK && status != Z_BUF_ERROR)
        return tbox_fail("the gzip data is damaged (%s)", stream->msg ? stream->msg : "no detail");
    return 0;
}

static int deflate_blocks(tbox_slice_t input, tbox_buffer_t *output, uint32_t *crc)
{
    z_stream stream = {.next_in = (const Bytef *)input.data, .avail_in = (uInt)input.size};
    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, -MAX_WBITS, DEFAULT_MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return tbox_fail("out of memory");
    size_t room = deflateBound(&stream, input.size) + FLUSH_MARKER_ROOM;
    int status = tbox_buffer_reserve(output, room);
    if (status == 0) {
        stream.next_out = (Bytef *)output->data + output->size;
        stream.avail_out = (uInt)room;
        if (deflate(&stream, Z_SYNC_FLUSH) != Z_OK || stream.avail_out == 0)
            status = tbox_fail("zlib could not compress the data");
        output->size += room - stream.avail_out;
    }
    deflateEnd(&stream);
    *crc = (uint32_t)crc32(0, (const Bytef *)input.data, (uInt)input.size);
    return status;
}

const dfile_gzip_engine_t dfile_zlib = {new_inflater, free_inflater, inflate_some, deflate_blocks};
const dfile_gzip_engine_t *dfile_gzip_engine = &dfile_zlib;
