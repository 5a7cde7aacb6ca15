/* Collecting rejects. They wait in a scratch file, in the order in which they came, until all the
 * readers are done. */
#include "reject_spool.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "../write/output.h"
#include "tbox/file.h"

/* An input that another run has removed is still read, from the snapshot. */
int dfile_rejects_check_input(const dfile_rejects_t *rejects, const char *path)
{
    const tbox_outfile_t *const files[] = {rejects->file,
                                           rejects->table ? rejects->table->parts[0]->file : NULL};
    struct stat input;
    if ((strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &input) : stat(path, &input)) < 0)
        return errno == ENOENT ? 0 : tbox_fail_errno("%s: cannot open", path);
    for (size_t i = 0; i < TBOX_COUNT(files) && S_ISREG(input.st_mode); i++) {
        const struct stat *old = files[i] != NULL ? tbox_outfile_present(files[i]) : NULL;
        if (old != NULL && tbox_same_file(old, &input))
            return tbox_fail("%s: the rejects cannot go to an input; give them a file of their own",
                             tbox_outfile_name(files[i]));
    }
    return 0;
}

int dfile_rejects_add_source(dfile_rejects_t *rejects, const char *path)
{
    pthread_mutex_lock(&rejects->lock);
    const bool failed =
        dfile_rejects_check_input(rejects, path) < 0 ||
        (rejects->file != NULL && tbox_outfile_restrict(rejects->file, path) < 0) ||
        (rejects->table != NULL && tbox_outfile_restrict(rejects->table->parts[0]->file, path) < 0);
    pthread_mutex_unlock(&rejects->lock);
    return failed ? -1 : 0;
}

static ssize_t find_tally(dfile_rejects_t *rejects, const dfile_layout_t *layout)
{
    for (size_t i = 0; i < rejects->tally_count; i++) {
        const dfile_layout_t *other = rejects->tallies[i].layout;
        if (other != NULL && layout != NULL ? dfile_layout_equal(other, layout) : other == layout)
            return (ssize_t)i;
    }
    if (TBOX_RESERVE(rejects->tallies, rejects->tally_capacity, rejects->tally_count + 1) < 0)
        return -1;
    tally_t *tally = &rejects->tallies[rejects->tally_count++];
    *tally = (tally_t){0};
    if (layout != NULL && ((tally->layout = dfile_layout_new(layout->owner, '.')) == NULL ||
                           dfile_layout_add_all(tally->layout, layout) < 0))
        return -1;
    return tally - rejects->tallies;
}

ssize_t dfile_rejects_take_turn(dfile_rejects_t *rejects, const dfile_layout_t *layout)
{
    pthread_mutex_lock(&rejects->lock);
    ssize_t tally = find_tally(rejects, layout), turn = -1;
    if (tally >= 0 &&
        TBOX_RESERVE(rejects->turns, rejects->turn_capacity, rejects->turn_count + 1) == 0) {
        turn = (ssize_t)rejects->turn_count++;
        rejects->turns[turn] = (turn_t){(size_t)tally, layout, 0};
    }
    pthread_mutex_unlock(&rejects->lock);
    return turn;
}

static tbox_slice_t bytes_of(const dfile_reject_list_t *list, size_t item)
{
    return (tbox_slice_t){list->bytes.data + list->items[item].offset, list->items[item].size};
}

static int refuse_excess(const dfile_rejects_t *rejects, tbox_slice_t bytes)
{
    const dfile_reject_t reject = dfile_reject_unpack(&bytes);
    dfile_reject_fail(&reject);
    return tbox_fail_within("too many rejects, past the limit of %" PRIu64 " (--max-rejects)",
                            rejects->most);
}

static int spool(dfile_rejects_t *rejects, size_t turn, const dfile_reject_list_t *list,
                 bool is_late)
{
    uint64_t allowed = rejects->most - rejects->count;
    if (list->count > allowed)
        return refuse_excess(rejects, bytes_of(list, allowed));
    tbox_buffer_t ordered = {0};
    int status =
        TBOX_RESERVE(rejects->extents, rejects->extent_capacity, rejects->extent_count + 1);
    for (size_t i = 0; i < list->count && status == 0; i++)
        status = tbox_buffer_add(&ordered, bytes_of(list, i));
    if (status == 0 && tbox_write(rejects->spool, ordered.data, ordered.size) < 0)
        status = tbox_fail_within("a temporary file in %s", tbox_scratch_directory());
    if (status == 0) {
        rejects->extents[rejects->extent_count++] =
            (extent_t){turn, ordered.size, rejects->spool_size, list->source.batch, is_late};
        rejects->spool_size += ordered.size;
        rejects->count += list->count;
    }
    tbox_buffer_free(&ordered);
    return status;
}

static ssize_t hand_in(dfile_rejects_t *rejects, size_t turn, dfile_reject_list_t *list,
                       uint64_t read, bool is_late)
{
    dfile_reject_list_settle(list);
    const size_t count = list->count;
    pthread_mutex_lock(&rejects->lock);
    int status = count > 0 ? spool(rejects, turn, list, is_late) : 0;
    tally_t *tally = &rejects->tallies[rejects->turns[turn].tally];
    rejects->turns[turn].late_count += is_late ? count : 0;
    tally->read += read;
    tally->rejected += count;
    pthread_mutex_unlock(&rejects->lock);
    list->count = list->bytes.size = 0;
    return status < 0 ? -1 : (ssize_t)count;
}

ssize_t dfile_rejects_hand_in(dfile_rejects_t *rejects, size_t turn, dfile_reject_list_t *list,
                              uint64_t read)
{
    return hand_in(rejects, turn, list, read, false);
}

int dfile_rejects_hand_in_late(dfile_rejects_t *rejects, dfile_reject_list_t *pending,
                               dfile_reject_list_t *list)
{
    const dfile_reject_source_t source = pending->source;
    if (list != NULL && list->count == 0)
        return 0;
    if (pending->count > 0 &&
        (list == NULL || list->source.turn != source.turn || list->source.batch != source.batch) &&
        hand_in(rejects, source.turn, pending, 0, true) < 0)
        return -1;
    if (list == NULL)
        return 0;
    pending->source = list->source;
    dfile_reject_list_settle(list);
    for (size_t i = 0; i < list->count; i++)
        if (dfile_reject_list_add_packed(pending, bytes_of(list, i)) < 0)
            return -1;
    list->count = list->bytes.size = 0;
    return 0;
}

uint64_t dfile_rejects_late_count(const dfile_rejects_t *rejects, const dfile_layout_t *layout)
{
    uint64_t count = 0;
    for (size_t i = 0; i < rejects->turn_count; i++)
        count += rejects->turns[i].layout == layout ? rejects->turns[i].late_count : 0;
    return count;
}
