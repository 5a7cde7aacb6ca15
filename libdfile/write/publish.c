/* Finishing a run's outputs, and handing them to the commit. */
#include <unistd.h>

#include "../workbook/sheet.h"
#include "readback.h"
#include "tbox/file.h"
#include "tbox/pipeline.h"

/* One of many files is sealed as soon as it is finished, which frees its descriptor. So is a lone
 * partition, which makes its directory. */
static int finish_part(void *context, size_t index, unsigned worker)
{
    (void)worker;
    dfile_part_t *part = ((dfile_writer_t *)context)->parts[index];
    if (part->sheet.is_later)
        return 0;
    if (dfile_part_finish(part) < 0)
        return -1;
    if (part->writer->part_count == 1 && part->writer->pattern == NULL)
        return 0;
    return part->appending ? tbox_outfile_park(part->file) : tbox_outfile_seal(part->file);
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
            if (!writers[i]->parts[part]->sheet.is_later)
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
    dfile_writer_t *const *writers;
    tbox_outfile_t *const *others;
    size_t writer_count, other_count;
    tbox_change_t *changes;
    size_t capacity;
} outputs_t;

static int add_change(outputs_t *all, size_t *count, tbox_change_t change)
{
    if (TBOX_RESERVE(all->changes, all->capacity, *count + 1) < 0)
        return -1;
    all->changes[(*count)++] = change;
    return 0;
}

static int list_changes(void *context, const tbox_change_t **changes, size_t *count)
{
    outputs_t *all = context;
    int status = settle_stale(all->writers, all->writer_count, all->others, all->other_count);
    *count = 0;
    for (size_t i = 0; i < all->writer_count; i++) {
        for (size_t j = 0; j < all->writers[i]->part_count && status == 0; j++) {
            dfile_part_t *part = all->writers[i]->parts[j];
            if (part->sheet.is_later)
                continue;
            status = add_change(all, count,
                                (tbox_change_t){part->file, part->appending ? dfile_append : NULL,
                                                part->archive != NULL ? dfile_archive_name : NULL,
                                                part});
        }
    }
    for (size_t i = 0; i < all->other_count && status == 0; i++)
        status = add_change(all, count, (tbox_change_t){.file = all->others[i]});
    *changes = all->changes;
    return status;
}

int dfile_publish(tbox_transaction_t *transaction, dfile_writer_t *const writers[],
                  size_t writer_count, tbox_outfile_t *const others[], size_t other_count)
{
    if (dfile_sheets_gather(writers, writer_count) < 0)
        return -1;
    int status = check_distinct(writers, writer_count, others, other_count);
    for (size_t i = 0; i < writer_count && status == 0; i++)
        status = dfile_readback_finish(writers[i]);
    for (size_t i = 0; i < writer_count && status == 0; i++)
        status = tbox_parallel_for(writers[i]->part_count, dfile_sealing_threads(writers[i]),
                                   finish_part, writers[i]);
    outputs_t all = {writers, others, writer_count, other_count, .changes = NULL};
    if (status == 0)
        status = tbox_commit_listed(transaction, list_changes, &all);
    free(all.changes);
    for (size_t i = 0; i < writer_count && status >= 0; i++)
        for (size_t j = 0; j < writers[i]->part_count; j++)
            dfile_pipe_complete(writers[i]->parts[j]->pipe);
    return status;
}
