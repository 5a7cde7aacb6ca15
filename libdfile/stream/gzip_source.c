/* Reads gzip members, end to end, as one stream. */
#include "dfile/gzip.h"
#include "source.h"

enum { INPUT_SIZE = 128 << 10 };

typedef struct {
    dfile_source_t source;
    dfile_source_t *below;
    void *inflater;
    bool between_members, in_padding, exhausted;
    tbox_slice_t unread;
    char input[INPUT_SIZE];
} gzip_source_t;

/* Tapes and block devices fill the last block with zeros. Zeros that data follows are a hole. */
static int pass_padding(gzip_source_t *self)
{
    self->in_padding = true;
    for (; self->unread.size > 0; self->unread = tbox_slice_from(self->unread, 1))
        if (self->unread.data[0] != 0)
            return tbox_fail("the gzip data is damaged (data follows a run of zero bytes)");
    return 0;
}

static ssize_t read_gzip(dfile_source_t *source, char *bytes, size_t room)
{
    gzip_source_t *self = (gzip_source_t *)source;
    size_t made = 0;
    while (made == 0) {
        if (self->unread.size == 0 && !self->exhausted) {
            ssize_t size = self->below->read(self->below, self->input, sizeof self->input);
            if (size < 0)
                return -1;
            self->unread = (tbox_slice_t){self->input, (size_t)size};
            self->exhausted = size == 0;
        }
        if (self->exhausted && self->between_members)
            return 0;
        if (self->in_padding || (self->between_members && self->unread.data[0] == 0)) {
            if (pass_padding(self) < 0)
                return -1;
            continue;
        }
        /* Even with no input left, the engine may hold output that had no room before. */
        int ended = dfile_gzip_engine->inflate(self->inflater, &self->unread, bytes, room, &made);
        if (ended < 0)
            return -1;
        self->between_members = ended > 0;
        if (self->exhausted && made == 0 && !self->between_members)
            return tbox_fail("the gzip data ends too soon: the file is truncated");
    }
    return (ssize_t)made;
}

static void close_gzip(dfile_source_t *source)
{
    gzip_source_t *self = (gzip_source_t *)source;
    self->below->close(self->below);
    dfile_gzip_engine->free_inflater(self->inflater);
    free(self);
}

dfile_source_t *dfile_gzip_source(dfile_source_t *below)
{
    if (below == NULL)
        return NULL;
    gzip_source_t *self = tbox_new(1, sizeof *self);
    if (self == NULL || (self->inflater = dfile_gzip_engine->new_inflater()) == NULL) {
        below->close(below);
        free(self);
        return NULL;
    }
    self->source = (dfile_source_t){.read = read_gzip, .close = close_gzip};
    self->below = below;
    return &self->source;
}
