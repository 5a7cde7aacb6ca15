/* What a format's encoder is given, and what the encoders share.
 *
 * Sorting and partitioning reorder and split encoded records, so the bytes of each must stand
 * alone: they may not depend on its neighbours, or on its place in the file. */
#ifndef DFILE_ENCODE_H
#define DFILE_ENCODE_H

#include "format.h"
#include "tbox/utf8.h"

/* One batch on its way to a chunk. It has at least one record. */
struct dfile_encoding {
    dfile_format_t format;
    const dfile_layout_t *layout;
    dfile_batch_t batch; /* a copy, which stores through char cannot be thought to change */
    tbox_buffer_t *storage;
    bool was_awkward; /* as the chunk has it */

    /* The encoder sets these, and returns the size of the bytes. */
    char *base;        /* the bytes: in the storage, or the batch's own */
    uint32_t *offsets; /* of each record from `base`; there is room for them */
    size_t size;       /* so far, for an encoder that goes record by record */
    size_t awkward;    /* values that needed quotes or escapes */
};

/* The size of the batch's text from its first selected record to the end of its last. */
static inline size_t dfile_batch_extent(const dfile_batch_t *batch)
{
    return dfile_batch_record(batch, batch->count - 1).starts[batch->field_count] -
           dfile_batch_record(batch, 0).starts[0];
}

/* Points `base` at storage for this many bytes. */
static inline int dfile_encoding_reserve(dfile_encoding_t *self, size_t size)
{
    if (tbox_buffer_reserve(self->storage, size) < 0)
        return -1;
    self->base = self->storage->data;
    return 0;
}

/* For an encoder that goes record by record. The first returns where to write the next, of `most`
 * bytes at most; or NULL. The second is given its end. */
static inline char *dfile_encoding_begin_record(dfile_encoding_t *self, size_t position,
                                                size_t most)
{
    const size_t size = self->size + most;
    if (size >= self->storage->capacity &&
        (dfile_check_text_size(size) < 0 || tbox_buffer_reserve(self->storage, 2 * size) < 0))
        return NULL;
    self->base = self->storage->data;
    self->offsets[position] = (uint32_t)self->size;
    return self->base + self->size;
}

static inline void dfile_encoding_end_record(dfile_encoding_t *self, const char *end)
{
    self->size = (size_t)(end - self->base);
}

/* Fails, for the format of this name, unless the value is UTF-8. */
static inline int dfile_require_utf8(tbox_slice_t value, const char *format_name)
{
    const size_t valid = tbox_utf8_valid_size(value);
    if (valid == value.size)
        return 0;
    return tbox_fail("byte %zu of %s is not UTF-8, which %s needs; name the input's encoding with "
                     "encoding=",
                     valid + 1, tbox_show(value).text, format_name);
}

/* Whether a padded value holds one of four bytes, each given by tbox_repeat_byte. */
static inline bool dfile_holds_any(tbox_slice_t value, const uint64_t repeated[4])
{
    for (size_t at = 0; at < value.size; at += 8) {
        uint64_t word = tbox_load_word(value.data + at), found = 0;
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; i++)
            found |= ((word ^ repeated[i]) - tbox_repeat_byte(1)) & ~(word ^ repeated[i]);
        if (value.size - at < 8)
            found &= tbox_first_bytes(value.size - at);
        if ((found & tbox_repeat_byte(0x80)) != 0)
            return true;
    }
    return false;
}

#endif
