/* Looking for the mark of a failed stream. */
#include "dfile/mark.h"
#include "pipe.h"
#include "source.h"
#include "tbox/file.h"

enum { MARK_SIZE = sizeof DFILE_MARK_TEXT - 1 };

typedef struct {
    dfile_source_t source;
    dfile_source_t *below;
    bool anywhere;
    char last[MARK_SIZE]; /* the bytes read most recently */
} mark_source_t;

/* Text seldom holds the mark's last byte, and one byte is far quicker to look for. */
static int refuse_mark_in(const char *bytes, size_t size)
{
    if (memchr(bytes, DFILE_MARK_TEXT[MARK_SIZE - 1], size) != NULL &&
        memmem(bytes, size, DFILE_MARK_TEXT, MARK_SIZE) != NULL)
        return tbox_fail("the program writing this input failed");
    return 0;
}

int dfile_refuse_marked_file(int fd, uint64_t size)
{
    char last[MARK_SIZE];
    if (size < MARK_SIZE)
        return 0;
    return tbox_read_at(fd, last, MARK_SIZE, size - MARK_SIZE) < 0
               ? -1
               : refuse_mark_in(last, MARK_SIZE);
}

static ssize_t read_unless_marked(dfile_source_t *source, char *bytes, size_t room)
{
    mark_source_t *self = (mark_source_t *)source;
    ssize_t got = self->below->read(self->below, bytes, room);
    if (got <= 0)
        return got;

    /* The mark may lie across two reads. */
    const size_t size = (size_t)got, edge = tbox_min(size, MARK_SIZE);
    char seam[2 * MARK_SIZE];
    memcpy(seam, self->last, MARK_SIZE);
    memcpy(seam + MARK_SIZE, bytes, edge);
    memcpy(self->last, size > MARK_SIZE ? bytes + size - MARK_SIZE : seam + edge, MARK_SIZE);
    if (refuse_mark_in(seam, MARK_SIZE + edge) < 0)
        return -1;
    return refuse_mark_in(self->anywhere ? bytes : self->last, self->anywhere ? size : MARK_SIZE) <
                   0
               ? -1
               : got;
}

static void close_source(dfile_source_t *source)
{
    mark_source_t *self = (mark_source_t *)source;
    self->below->close(self->below);
    free(self);
}

dfile_source_t *dfile_mark_source(dfile_source_t *below, bool anywhere)
{
    if (below == NULL)
        return NULL;
    mark_source_t *self = tbox_new(1, sizeof *self);
    if (self == NULL) {
        below->close(below);
        return NULL;
    }
    *self = (mark_source_t){*below, below, anywhere, {0}};
    self->source.read = read_unless_marked;
    self->source.close = close_source;
    return &self->source;
}
