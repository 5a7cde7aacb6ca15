/* Reads gzip members, end to end, as one stream. A sized member is inflated whole, here or by
 * whoever claims it. Any other member is inflated as its bytes come. */
#include "gzip_source.h"

#include <unistd.h>

#include "dfile/gzip.h"
#include "gzip_member.h"
#include "tbox/file.h"

enum {
    INPUT_SIZE = 128 << 10,
    LARGE_FILE = 512 << 10,    /* a smaller file is not worth keeping open for claims */
    SMALLEST_CLAIM = 32 << 10, /* smaller members are better gathered into one block */
};

struct dfile_gzip_source {
    dfile_source_t source;
    dfile_source_t *below;
    enum { AT_START, BETWEEN_MEMBERS, IN_SERIES, IN_UNSIZED_MEMBER, IN_PADDING } place;
    uint32_t next_number; /* in a series of sized members */
    void *inflater;       /* for the other members */

    tbox_buffer_t input, output;
    tbox_slice_t unread, pending; /* what is left of each */
    uint64_t offset;              /* in the file, of the byte after the input */
    bool exhausted;
    bool must_seek; /* a claim has moved the offset */
};

static int fail_as_truncated(void)
{
    return tbox_fail("the gzip data ends too soon: the file is truncated");
}

static int fail_as_out_of_turn(void)
{
    return tbox_fail("the gzip data is damaged (a member is missing or out of order)");
}

/* Reads until so many bytes are unread, or there are no more. */
static int gather(dfile_gzip_source_t *self, size_t wanted)
{
    tbox_buffer_t *input = &self->input;
    if (self->unread.size >= wanted || self->exhausted)
        return 0;
    if (self->must_seek && lseek(self->below->fd, (off_t)self->offset, SEEK_SET) < 0)
        return tbox_fail_errno("cannot seek");
    self->must_seek = false;
    if (self->unread.size > 0)
        memmove(input->data, self->unread.data, self->unread.size);
    input->size = self->unread.size;
    const size_t goal = tbox_max(wanted, INPUT_SIZE);
    ssize_t size = tbox_buffer_reserve(input, goal - input->size);
    while (size >= 0 && input->size < wanted && !self->exhausted) {
        size = self->below->read(self->below, input->data + input->size, goal - input->size);
        self->exhausted = size == 0;
        input->size += size > 0 ? (size_t)size : 0;
        self->offset += size > 0 ? (size_t)size : 0;
    }
    self->unread = tbox_buffer_slice(input);
    return size < 0 ? -1 : 0;
}

static bool is_in_turn(const dfile_gzip_source_t *self, const dfile_gzip_member_t *member)
{
    return member->number == (self->place == IN_SERIES ? self->next_number : 0);
}

static void count_member(dfile_gzip_source_t *self, const dfile_gzip_member_t *member)
{
    self->place = member->is_last ? BETWEEN_MEMBERS : IN_SERIES;
    self->next_number = member->number + 1;
}

static int inflate_sized(dfile_gzip_source_t *self)
{
    dfile_gzip_member_t member;
    if (!dfile_gzip_parse_header(self->unread.data, &member))
        return tbox_fail("the gzip data is damaged (a member's extra field is wrong)");
    if (!is_in_turn(self, &member))
        return fail_as_out_of_turn();
    if (gather(self, member.size) < 0 ||
        tbox_buffer_reserve(&self->output, member.data_size + 1) < 0)
        return -1;
    if (self->unread.size < member.size)
        return fail_as_truncated();
    if (dfile_gzip_inflate_member((tbox_slice_t){self->unread.data, member.size}, self->output.data,
                                  member.data_size) < 0)
        return -1;
    self->unread = tbox_slice_from(self->unread, member.size);
    self->pending = (tbox_slice_t){self->output.data, member.data_size};
    count_member(self, &member);
    return 0;
}

/* A pipe is waited for only while its bytes may be those of a sized member. */
static int start_member(dfile_gzip_source_t *self)
{
    while (dfile_gzip_may_be_sized(self->unread)) {
        if (self->unread.size >= DFILE_GZIP_HEADER_SIZE)
            return inflate_sized(self);
        if (self->exhausted)
            return fail_as_truncated();
        if (gather(self, self->unread.size + 1) < 0)
            return -1;
    }
    if (self->place == IN_SERIES)
        return fail_as_out_of_turn();
    if (self->inflater == NULL && (self->inflater = dfile_gzip_engine->new_inflater()) == NULL)
        return -1;
    self->place = self->place == BETWEEN_MEMBERS && self->unread.data[0] == 0 ? IN_PADDING
                                                                              : IN_UNSIZED_MEMBER;
    return 0;
}

/* Even with no input left, the engine may hold output that had no room before. */
static ssize_t inflate_unsized(dfile_gzip_source_t *self, char *bytes, size_t room)
{
    size_t made;
    const int ended = dfile_gzip_engine->inflate(self->inflater, &self->unread, bytes, room, &made);
    if (ended < 0)
        return -1;
    if (ended > 0)
        self->place = BETWEEN_MEMBERS;
    else if (made == 0 && self->exhausted && self->unread.size == 0)
        return fail_as_truncated();
    return (ssize_t)made;
}

/* Tapes and block devices fill the last block with zeros. Zeros that data follows are a hole. */
static int pass_padding(dfile_gzip_source_t *self)
{
    for (; self->unread.size > 0; self->unread = tbox_slice_from(self->unread, 1))
        if (self->unread.data[0] != 0)
            return tbox_fail("the gzip data is damaged (data follows a run of zero bytes)");
    return 0;
}

static ssize_t read_gzip(dfile_source_t *source, char *bytes, size_t room)
{
    dfile_gzip_source_t *self = (dfile_gzip_source_t *)source;
    while (self->pending.size == 0) {
        if (gather(self, 1) < 0)
            return -1;
        if (self->unread.size == 0 && (self->place == BETWEEN_MEMBERS || self->place == IN_PADDING))
            return 0;
        const ssize_t made = self->place == IN_UNSIZED_MEMBER ? inflate_unsized(self, bytes, room)
                             : self->place == IN_PADDING      ? pass_padding(self)
                                                              : start_member(self);
        if (made != 0)
            return made;
    }
    const size_t size = tbox_min(room, self->pending.size);
    memcpy(bytes, self->pending.data, size);
    self->pending = tbox_slice_from(self->pending, size);
    return (ssize_t)size;
}

size_t dfile_gzip_pending(const dfile_gzip_source_t *gzip)
{
    return gzip->pending.size;
}

int dfile_gzip_claim(dfile_gzip_source_t *gzip, size_t room, dfile_gzip_claim_t *claim)
{
    claim->size = claim->data_size = 0;
    const uint64_t offset = gzip->offset - gzip->unread.size, end = gzip->below->file_size;
    if (gzip->pending.size > 0 || gzip->place == IN_UNSIZED_MEMBER || gzip->place == IN_PADDING ||
        offset + DFILE_GZIP_HEADER_SIZE > end)
        return 0;
    char header[DFILE_GZIP_HEADER_SIZE + TBOX_PADDING] = {0};
    if (tbox_read_at(gzip->below->fd, header, DFILE_GZIP_HEADER_SIZE, offset) < 0)
        return -1;
    dfile_gzip_member_t member;
    if (!dfile_gzip_may_be_sized((tbox_slice_t){header, DFILE_GZIP_HEADER_SIZE}) ||
        !dfile_gzip_parse_header(header, &member) || !is_in_turn(gzip, &member) ||
        offset + member.size > end || member.data_size < SMALLEST_CLAIM || member.data_size > room)
        return 0;
    *claim = (dfile_gzip_claim_t){offset, member.size, member.data_size, claim->bytes};
    count_member(gzip, &member);
    gzip->offset = offset + member.size;
    gzip->unread.size = 0;
    gzip->exhausted = false;
    gzip->must_seek = true;
    return 0;
}

int dfile_gzip_load(const dfile_gzip_source_t *gzip, dfile_gzip_claim_t *claim, char *data)
{
    if (tbox_buffer_reserve(&claim->bytes, claim->size) < 0 ||
        tbox_read_at(gzip->below->fd, claim->bytes.data, claim->size, claim->offset) < 0)
        return -1;
    return dfile_gzip_inflate_member((tbox_slice_t){claim->bytes.data, claim->size}, data,
                                     claim->data_size);
}

static void close_gzip(dfile_source_t *source)
{
    dfile_gzip_source_t *self = (dfile_gzip_source_t *)source;
    self->below->close(self->below);
    if (self->inflater != NULL)
        dfile_gzip_engine->free_inflater(self->inflater);
    tbox_buffer_free(&self->input);
    tbox_buffer_free(&self->output);
    free(self);
}

dfile_source_t *dfile_gzip_source(dfile_source_t *below)
{
    if (below == NULL)
        return NULL;
    dfile_gzip_source_t *self = tbox_new(1, sizeof *self);
    if (self == NULL) {
        below->close(below);
        return NULL;
    }
    self->source = (dfile_source_t){.read = read_gzip,
                                    .close = close_gzip,
                                    .gzip = below->file_size >= LARGE_FILE ? self : NULL};
    self->below = below;
    return &self->source;
}
