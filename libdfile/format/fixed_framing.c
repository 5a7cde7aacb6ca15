/* A layer that leaves only the records of a mainframe's file. It drops the bytes that skip-bytes=
 * and footer-bytes= name, and the descriptor of each block, whose records must fill it exactly. */
#include <inttypes.h>

#include "descriptor.h"
#include "fixed_format.h"

enum { READ_SIZE = 256 << 10, EXTENDED_BLOCK = 0x80 };

typedef struct {
    dfile_source_t source, *below;
    dfile_framing_t framing;
    tbox_buffer_t held;
    size_t taken;                   /* of the held bytes */
    uint64_t offset;                /* of the next, in the file */
    size_t block_left, record_left; /* bytes of each that are still to come */
    bool has_ended;
} unframing_t;

/* The held bytes that are known to lie before the footer. */
static size_t ready_size(const unframing_t *self)
{
    const size_t size = self->held.size - self->taken;
    return size - tbox_min(size, self->framing.footer_bytes);
}

static void take(unframing_t *self, size_t size)
{
    self->taken += size;
    self->offset += size;
}

static int refuse_descriptor(const unframing_t *self, const char *what)
{
    const unsigned char *bytes = (const unsigned char *)self->held.data + self->taken;
    return tbox_fail("byte %" PRIu64 ": X'%02X%02X%02X%02X' is not %s", self->offset + 1, bytes[0],
                     bytes[1], bytes[2], bytes[3], what);
}

/* A large block has the first bit set, and 31 more of length. */
static int start_block(unframing_t *self)
{
    const char *bytes = self->held.data + self->taken;
    size_t size = dfile_described_size(&self->framing, bytes);
    if (!self->framing.lowest_first && !self->framing.excludes_itself && bytes[0] & EXTENDED_BLOCK)
        size = __builtin_bswap32((uint32_t)tbox_load_word(bytes)) & INT32_MAX;
    if (size < DFILE_DESCRIPTOR_SIZE)
        return refuse_descriptor(self, "a block descriptor; check the options record= and rdw=");
    take(self, DFILE_DESCRIPTOR_SIZE);
    self->block_left = size - DFILE_DESCRIPTOR_SIZE;
    return 0;
}

static int start_record(unframing_t *self)
{
    const size_t size = dfile_described_size(&self->framing, self->held.data + self->taken);
    if (size == 0 || size > self->block_left)
        return refuse_descriptor(self, "the descriptor of a record within its block; if the file "
                                       "has no blocks, give the option record=rdw");
    self->block_left -= self->record_left = size;
    return 0;
}

/* Gives what the held bytes allow, which may be nothing. */
static ssize_t give(unframing_t *self, char *bytes, size_t room)
{
    if (self->offset < self->framing.skip_bytes)
        take(self, tbox_min(ready_size(self), self->framing.skip_bytes - self->offset));
    if (!self->framing.has_blocks)
        self->record_left = ready_size(self);
    size_t given = 0;
    while (given < room &&
           ready_size(self) >= (self->record_left > 0 ? 1 : DFILE_DESCRIPTOR_SIZE)) {
        if (self->record_left == 0 &&
            (self->block_left == 0 ? start_block : start_record)(self) < 0)
            return given > 0 ? (ssize_t)given : -1; /* the next call fails */
        const size_t size = tbox_min(tbox_min(ready_size(self), self->record_left), room - given);
        memcpy(bytes + given, self->held.data + self->taken, size);
        take(self, size);
        self->record_left -= size;
        given += size;
    }
    return (ssize_t)given;
}

static int check_end(const unframing_t *self)
{
    const uint64_t size = self->offset + (self->held.size - self->taken);
    if (size > 0 && size < self->framing.skip_bytes + self->framing.footer_bytes)
        return tbox_fail("the file has %" PRIu64 " bytes, which is fewer than skip-bytes= and "
                         "footer-bytes= leave out",
                         size);
    if (ready_size(self) + self->block_left + self->record_left > 0)
        return tbox_fail("the last block is cut off: the file is truncated");
    return 0;
}

static int read_more(unframing_t *self)
{
    tbox_buffer_t *held = &self->held;
    if (self->taken > 0)
        memmove(held->data, held->data + self->taken, held->size -= self->taken);
    self->taken = 0;
    if (tbox_buffer_reserve(held, READ_SIZE) < 0)
        return -1;
    const ssize_t size = self->below->read(self->below, held->data + held->size, READ_SIZE);
    if (size < 0)
        return -1;
    held->size += (size_t)size;
    self->has_ended = size == 0;
    return 0;
}

static ssize_t read_records(dfile_source_t *source, char *bytes, size_t room)
{
    unframing_t *self = (unframing_t *)source;
    ssize_t size;
    while ((size = give(self, bytes, room)) == 0) {
        if (self->has_ended)
            return check_end(self);
        if (read_more(self) < 0)
            return -1;
    }
    return size;
}

static void close_layer(dfile_source_t *source)
{
    unframing_t *self = (unframing_t *)source;
    self->below->close(self->below);
    tbox_buffer_free(&self->held);
    free(self);
}

dfile_source_t *dfile_unframing_source(dfile_source_t *below, const dfile_framing_t *framing)
{
    if (below == NULL)
        return NULL;
    unframing_t *self = tbox_new(1, sizeof *self);
    if (self == NULL) {
        below->close(below);
        return NULL;
    }
    *self = (unframing_t){
        {.read = read_records, .close = close_layer, .fd = -1, .unchecked = below->unchecked},
        below,
        .framing = *framing};
    return &self->source;
}
