/* Rejects wait in a scratch file, in the order in which they came, until all readers are done. */
#include <inttypes.h>
#include <pthread.h>
#include <unistd.h>

#include "block.h"
#include "tbox/file.h"
#include "tbox/tempfile.h"

typedef struct {
    size_t turn, size;
    uint64_t offset;
} extent_t;

struct dfile_rejects {
    tbox_outfile_t *file;
    uint64_t count, most;
    atomic_size_t turns;

    pthread_mutex_t lock;
    int spool;
    uint64_t spool_size;
    extent_t *extents;
    size_t extent_count, extent_capacity;
};

dfile_rejects_t *dfile_rejects_open(const char *path, uint64_t most)
{
    dfile_rejects_t *rejects = tbox_new(1, sizeof *rejects);
    if (rejects == NULL)
        return NULL;
    *rejects = (dfile_rejects_t){.most = most, .lock = PTHREAD_MUTEX_INITIALIZER, .spool = -1};
    if ((rejects->file = tbox_outfile_open(path)) == NULL ||
        (rejects->spool = tbox_scratch_file()) < 0) {
        dfile_rejects_close(rejects);
        return NULL;
    }
    return rejects;
}

size_t dfile_rejects_take_turn(dfile_rejects_t *rejects)
{
    return atomic_fetch_add(&rejects->turns, 1);
}

static int spool(dfile_rejects_t *rejects, size_t turn, const dfile_block_t *block)
{
    uint64_t allowed = rejects->most - rejects->count;
    if (block->reject_reasons.count > allowed)
        return tbox_fail("too many rejects, past the limit of %" PRIu64 " (--max-rejects): %s",
                         rejects->most, block->reject_reasons.items[allowed]);
    if (TBOX_RESERVE(rejects->extents, rejects->extent_capacity, rejects->extent_count + 1) < 0)
        return -1;
    if (tbox_write(rejects->spool, block->rejects.data, block->rejects.size) < 0)
        return tbox_fail_within("a temporary file in %s", tbox_scratch_directory());
    rejects->extents[rejects->extent_count++] =
        (extent_t){turn, block->rejects.size, rejects->spool_size};
    rejects->spool_size += block->rejects.size;
    rejects->count += block->reject_reasons.count;
    return 0;
}

int dfile_rejects_add(dfile_rejects_t *rejects, size_t turn, const dfile_block_t *block)
{
    pthread_mutex_lock(&rejects->lock);
    int status = spool(rejects, turn, block);
    pthread_mutex_unlock(&rejects->lock);
    return status;
}

static int by_turn(const void *left, const void *right)
{
    const extent_t *a = left, *b = right;
    if (a->turn != b->turn)
        return a->turn < b->turn ? -1 : 1;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

static int copy_extent(const dfile_rejects_t *rejects, extent_t extent, tbox_buffer_t *room)
{
    if (tbox_buffer_reserve(room, extent.size) < 0)
        return -1;
    if (tbox_read_at(rejects->spool, room->data, extent.size, extent.offset) < 0)
        return tbox_fail_within("a temporary file in %s", tbox_scratch_directory());
    return tbox_outfile_write(rejects->file, room->data, extent.size);
}

tbox_outfile_t *dfile_rejects_finish(dfile_rejects_t *rejects)
{
    if (rejects->extent_count > 0)
        qsort(rejects->extents, rejects->extent_count, sizeof *rejects->extents, by_turn);
    tbox_buffer_t room = {0};
    int status = 0;
    for (size_t i = 0; i < rejects->extent_count && status == 0; i++)
        status = copy_extent(rejects, rejects->extents[i], &room);
    tbox_buffer_free(&room);
    return status == 0 ? rejects->file : NULL;
}

void dfile_rejects_close(dfile_rejects_t *rejects)
{
    if (rejects == NULL)
        return;
    if (rejects->spool >= 0)
        close(rejects->spool);
    tbox_outfile_close(rejects->file);
    pthread_mutex_destroy(&rejects->lock);
    free(rejects->extents);
    free(rejects);
}
