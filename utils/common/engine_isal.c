/* gzip through Intel's ISA-L. */
#include "engines.h"

#ifdef HAVE_ISAL
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>

enum { LEVEL = 1, LEVEL_MEMORY = ISAL_DEF_LVL1_DEFAULT, FIRST_BYTES = 8 };
enum { FLAGS_AT = 3, RESERVED_FLAGS = 0xe0 }; /* RFC 1952, 2.3.1 */

typedef struct {
    struct inflate_state state;
    struct isal_gzip_header header; /* it may arrive in parts */
    size_t header_size;             /* so far */
    bool in_header;
} inflater_t;

static void start_member(inflater_t *self)
{
    isal_inflate_init(&self->state);
    self->state.crc_flag = ISAL_GZIP_NO_HDR_VER;
    isal_gzip_header_init(&self->header);
    self->header_size = 0;
    self->in_header = true;
}

/* Such a flag may stand for a field that we would misread. ISA-L does not look at them. */
static bool has_reserved_flag(const inflater_t *self, tbox_slice_t input)
{
    return self->header_size <= FLAGS_AT && FLAGS_AT - self->header_size < input.size &&
           (input.data[FLAGS_AT - self->header_size] & RESERVED_FLAGS) != 0;
}

static void *new_inflater(void)
{
    inflater_t *self = tbox_new(1, sizeof *self);
    if (self != NULL)
        start_member(self);
    return self;
}

static int inflate_some(void *inflater, tbox_slice_t *input, char *output, size_t room,
                        size_t *made)
{
    inflater_t *self = inflater;
    struct inflate_state *state = &self->state;
    state->next_in = (uint8_t *)input->data;
    state->avail_in = (uint32_t)input->size;
    state->next_out = (uint8_t *)output;
    state->avail_out = (uint32_t)room;

    int status = ISAL_DECOMP_OK;
    if (self->in_header) {
        status = isal_read_gzip_header(state, &self->header);
        if (status >= 0 && has_reserved_flag(self, *input))
            return tbox_fail("the gzip data is damaged (unknown header flags set)");
        self->header_size += input->size;
        self->in_header = status != ISAL_DECOMP_OK;
    }
    if (!self->in_header)
        status = isal_inflate(state);
    *input = tbox_slice_from(*input, input->size - state->avail_in);
    *made = room - state->avail_out;

    if (status != ISAL_DECOMP_OK && status != ISAL_END_INPUT)
        return tbox_fail("the gzip data is damaged (%s)", self->in_header ? "incorrect header check"
                                                          : status == ISAL_INCORRECT_CHECKSUM
                                                              ? "incorrect data check"
                                                              : "invalid block");
    if (state->block_state != ISAL_BLOCK_FINISH)
        return 0;
    start_member(self);
    return 1;
}

static int deflate_part(struct isal_zstream *stream, tbox_slice_t part)
{
    stream->next_in = (uint8_t *)part.data;
    stream->avail_in = (uint32_t)part.size;
    if (part.size > 0 && (isal_deflate(stream) != COMP_OK || stream->avail_out == 0))
        return tbox_fail("ISA-L could not compress the data");
    return 0;
}

/* Where the main loop of ISA-L 2.30 meets a stream's first byte, it hashes the stream's address in
 * place of the data, so its output varies from run to run. A few bytes are too short for that loop.
 * Once they are flushed, it has a history to start from. */
static int deflate_blocks(tbox_slice_t input, tbox_buffer_t *output, uint32_t *crc)
{
    /* What does not shrink is stored, with a header for each block. The engine's tables follow. */
    size_t room = input.size + input.size / 8 + 2 * ISAL_DEF_MAX_HDR_SIZE;
    if (tbox_buffer_reserve(output, room + TBOX_PADDING + LEVEL_MEMORY) < 0)
        return -1;
    struct isal_zstream stream;
    isal_deflate_init(&stream);
    stream.next_out = (uint8_t *)output->data + output->size;
    stream.avail_out = (uint32_t)room;
    stream.level = LEVEL;
    stream.level_buf = (uint8_t *)output->data + (output->size + room + TBOX_PADDING) / 64 * 64;
    stream.level_buf_size = LEVEL_MEMORY;
    stream.flush = SYNC_FLUSH;
    const tbox_slice_t first = {input.data, tbox_min(input.size, FIRST_BYTES)};
    if (deflate_part(&stream, first) < 0 ||
        deflate_part(&stream, tbox_slice_from(input, first.size)) < 0)
        return -1;
    output->size += room - stream.avail_out;
    *crc = crc32_gzip_refl(0, (const uint8_t *)input.data, input.size);
    return 0;
}

const dfile_gzip_engine_t engine_isal = {new_inflater, free, inflate_some, deflate_blocks};
#endif
