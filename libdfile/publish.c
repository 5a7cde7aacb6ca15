/* Putting a run's outputs in place. Whatever can run out of space comes before the first rename. */
#include <unistd.h>

#include "output.h"
#include "tbox/file.h"
#include "tbox/pipeline.h"

/* Sealing mostly waits for the disk, and each seal at once takes descriptors. */
enum { SEALING_THREADS = 4 };

static int seal_part(void *context, size_t index, unsigned worker)
{
    (void)worker;
    dfile_part_t *part = ((dfile_writer_t *)context)->parts[index];
    if (dfile_part_finish(part) < 0)
        return -1;
    if (!part->appending)
        return tbox_outfile_seal(part->file);
    return part->writer->part_count > 1 ? tbox_outfile_park(part->file) : 0;
}

static int seal_all(dfile_writer_t *const writers[], size_t writer_count,
                    tbox_outfile_t *const others[], size_t other_count)
{
    for (size_t i = 0; i < writer_count; i++)
        if (tbox_parallel_for(writers[i]->part_count, SEALING_THREADS, seal_part, writers[i]) < 0)
            return -1;
    for (size_t i = 0; i < other_count; i++)
        if (tbox_outfile_seal(others[i]) < 0)
            return -1;
    return 0;
}

/* An output's claim on a file that exists. `owner` tells the writers and the other files apart. */
typedef struct {
    size_t owner;
    bool direct, for_people;
} claim_t;

/* Two outputs may be a terminal or /dev/null. What is printed for people may share a stream with
 * anything, and partitions may be hard links to each other, for each is replaced alone. */
static int stake_claim(tbox_table_t *claims, const tbox_outfile_t *file, claim_t claim)
{
    const struct stat *present = tbox_outfile_present(file);
    if (present == NULL || S_ISCHR(present->st_mode))
        return 0;
    claim.direct = tbox_outfile_target(file) == NULL;
    claim.for_people |= tbox_named_descriptor(tbox_outfile_name(file)) == STDERR_FILENO;
    bool added;
    void *value;
    if (tbox_table_lookup(claims, tbox_file_key(&(tbox_file_key_t){0}, present), sizeof claim,
                          &added, &value) < 0)
        return -1;
    claim_t *earlier = value;
    const bool shared =
        claim.direct && earlier->direct && (claim.for_people || earlier->for_people);
    if (!added && !shared && earlier->owner != claim.owner)
        return tbox_fail("%s: two outputs are this same file", tbox_outfile_name(file));
    if (added || earlier->for_people)
        *earlier = claim;
    return 0;
}

/* Outputs that are one file not yet there are found when they are put in place. */
static int check_distinct(dfile_writer_t *const writers[], size_t writer_count,
                          tbox_outfile_t *const others[], size_t other_count)
{
    tbox_table_t claims;
    int status = tbox_table_init(&claims);
    for (size_t i = 0; i < writer_count; i++) {
        const claim_t claim = {i, .for_people = writers[i]->entry->format.syntax == DFILE_DISPLAY};
        for (size_t part = 0; part < writers[i]->part_count && status == 0; part++)
            status = stake_claim(&claims, writers[i]->parts[part]->file, claim);
    }
    for (size_t i = 0; i < other_count && status == 0; i++)
        status = stake_claim(&claims, others[i], (claim_t){.owner = writer_count + i});
    tbox_table_free(&claims);
    return status;
}

static int spare_output(dfile_writer_t *writer, const tbox_outfile_t *file)
{
    const char *target = tbox_outfile_target(file);
    return target != NULL ? dfile_writer_spare(writer, target) : 0;
}

static int settle_stale(dfile_writer_t *const writers[], size_t writer_count,
                        tbox_outfile_t *const others[], size_t other_count)
{
    int status = 0;
    for (size_t i = 0; i < writer_count && status == 0; i++) {
        for (size_t j = 0; j < writer_count; j++)
            for (size_t part = 0; part < writers[j]->part_count && status == 0; part++)
                status = spare_output(writers[i], writers[j]->parts[part]->file);
        for (size_t j = 0; j < other_count && status == 0; j++)
            status = spare_output(writers[i], others[j]);
        if (status == 0)
            status = dfile_stale_settle(writers[i]);
    }
    return status;
}

typedef struct {
    dfile_part_t **parts, **appends;
    tbox_outfile_t **files; /* the parts', and then the others */
    size_t part_count, append_count, file_count;
} outputs_t;

static int list_outputs(outputs_t *all, dfile_writer_t *const writers[], size_t writer_count,
                        tbox_outfile_t *const others[], size_t other_count)
{
    all->file_count = other_count;
    for (size_t i = 0; i < writer_count; i++)
        all->file_count += writers[i]->part_count;
    if ((all->parts = tbox_new(all->file_count, sizeof *all->parts)) == NULL ||
        (all->appends = tbox_new(all->file_count, sizeof *all->appends)) == NULL ||
        (all->files = tbox_new(all->file_count, sizeof *all->files)) == NULL)
        return -1;
    for (size_t i = 0; i < writer_count; i++) {
        for (size_t j = 0; j < writers[i]->part_count; j++) {
            dfile_part_t *part = all->parts[all->part_count++] = writers[i]->parts[j];
            if (part->appending)
                all->appends[all->append_count++] = part;
        }
    }
    for (size_t i = 0; i < other_count; i++)
        all->files[all->part_count + i] = others[i];
    return 0;
}

/* Returns 1, with nothing changed, if another appender has just made a file that was not there. */
static int try_to_publish(const outputs_t *all)
{
    int status = dfile_append_begin(all->appends, all->append_count);
    for (size_t i = 0; i < all->part_count && status == 0; i++) {
        dfile_part_t *part = all->parts[i];
        all->files[i] = part->appending ? part->joined : part->file;
        status = dfile_archive(part);
    }
    if (status == 0)
        status = tbox_outfile_publish(all->files, all->file_count);
    for (size_t i = 0; i < all->part_count && status != 0; i++)
        dfile_unarchive(all->parts[i]);
    dfile_append_end(all->appends, all->append_count);
    return status;
}

int dfile_publish(dfile_writer_t *const writers[], size_t writer_count,
                  tbox_outfile_t *const others[], size_t other_count)
{
    outputs_t all = {0};
    int status = check_distinct(writers, writer_count, others, other_count);
    if (status == 0)
        status = seal_all(writers, writer_count, others, other_count);
    if (status == 0)
        status = settle_stale(writers, writer_count, others, other_count);
    if (status == 0 &&
        (status = list_outputs(&all, writers, writer_count, others, other_count)) == 0)
        while ((status = try_to_publish(&all)) == 1)
            continue;
    for (size_t i = 0; i < all.part_count && status == 0; i++)
        dfile_pipe_complete(all.parts[i]->pipe);
    free(all.files);
    free(all.appends);
    free(all.parts);
    return status;
}
