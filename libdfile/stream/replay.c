/* Keeping the start of a pipe. The lock is held during a read of the pipe, which soon gives up if
 * no bytes come. */
#include "replay.h"

#include <pthread.h>

struct dfile_replay {
    pthread_mutex_t lock;
    dfile_source_t *pipe; /* NULL once its own reader has closed it */
    dfile_patience_t patience;
    tbox_buffer_t kept;
    size_t limit;
    bool was_opened, has_all;
    char failure[TBOX_ERROR_SIZE]; /* that follows the kept bytes, if any does */
};

typedef struct {
    dfile_source_t source;
    dfile_replay_t *replay;
    dfile_patience_t *patience;
    bool *is_cut_off;
    size_t offset;
    bool owns_pipe;
} cursor_t;

static ssize_t read_pipe(const cursor_t *self, char *bytes, size_t room)
{
    dfile_replay_t *replay = self->replay;
    replay->patience = *self->patience;
    const ssize_t size = replay->pipe->read(replay->pipe, bytes, room);
    *self->patience = replay->patience;
    return size;
}

static ssize_t read_and_keep(cursor_t *self, char *bytes, size_t room)
{
    dfile_replay_t *replay = self->replay;
    const ssize_t size = read_pipe(self, bytes, tbox_min(room, replay->limit - replay->kept.size));
    if (size < 0 ? !self->patience->paused
                 : tbox_buffer_add(&replay->kept, (tbox_slice_t){bytes, (size_t)size}) < 0) {
        snprintf(replay->failure, sizeof replay->failure, "%s", tbox_error());
        return -1;
    }
    self->offset = replay->kept.size;
    replay->has_all = size == 0;
    return size;
}

static ssize_t read_locked(cursor_t *self, char *bytes, size_t room)
{
    const dfile_replay_t *replay = self->replay;
    const size_t size = tbox_min(room, replay->kept.size - self->offset);
    if (size > 0 || replay->has_all) {
        memcpy(bytes, tbox_buffer_slice(&replay->kept).data + self->offset, size);
        self->offset += size;
        return (ssize_t)size;
    }
    if (replay->failure[0] != '\0')
        return tbox_fail("%s", replay->failure);
    if (replay->kept.size == replay->limit && self->owns_pipe)
        return read_pipe(self, bytes, room);
    if (replay->kept.size == replay->limit) {
        *self->is_cut_off = self->patience->paused = true;
        return -1;
    }
    if (replay->pipe == NULL)
        return tbox_fail(
            "the pipe was closed early; say how it writes its values, with the options "
            "accounting, decimal-comma or dates=");
    return read_and_keep(self, bytes, room);
}

static ssize_t read_cursor(dfile_source_t *source, char *bytes, size_t room)
{
    cursor_t *self = (cursor_t *)source;
    pthread_mutex_lock(&self->replay->lock);
    const ssize_t size = read_locked(self, bytes, room);
    pthread_mutex_unlock(&self->replay->lock);
    return size;
}

static void close_cursor(dfile_source_t *source)
{
    cursor_t *self = (cursor_t *)source;
    dfile_replay_t *replay = self->replay;
    if (self->owns_pipe) {
        pthread_mutex_lock(&replay->lock);
        replay->pipe->close(replay->pipe);
        replay->pipe = NULL;
        pthread_mutex_unlock(&replay->lock);
    }
    free(self);
}

dfile_replay_t *dfile_replay_new(void)
{
    dfile_replay_t *replay = tbox_new(1, sizeof *replay);
    if (replay != NULL)
        *replay = (dfile_replay_t){PTHREAD_MUTEX_INITIALIZER, .limit = SIZE_MAX};
    return replay;
}

static int open_pipe(cursor_t *self, const char *path, dfile_source_options_t options)
{
    dfile_replay_t *replay = self->replay;
    options.replay = NULL;
    options.patience = &replay->patience;
    replay->was_opened = true;
    if ((replay->pipe = dfile_source_open(path, &options)) == NULL)
        return -1;
    self->owns_pipe = true;
    self->source.unchecked = replay->pipe->unchecked;
    return 0;
}

dfile_source_t *dfile_replay_open(const char *path, const dfile_source_options_t *options)
{
    cursor_t *self = tbox_new(1, sizeof *self);
    if (self == NULL)
        return NULL;
    *self = (cursor_t){{read_cursor, close_cursor, .fd = -1},
                       options->replay,
                       options->patience,
                       .is_cut_off = options->is_cut_off};
    if (options->replay->was_opened || open_pipe(self, path, *options) == 0)
        return &self->source;
    free(self);
    return NULL;
}

void dfile_replay_limit(dfile_replay_t *replay, size_t more)
{
    pthread_mutex_lock(&replay->lock);
    replay->limit = tbox_min(replay->limit, replay->kept.size + more);
    pthread_mutex_unlock(&replay->lock);
}

void dfile_replay_free(dfile_replay_t *replay)
{
    if (replay == NULL)
        return;
    pthread_mutex_destroy(&replay->lock);
    tbox_buffer_free(&replay->kept);
    free(replay);
}
