/* Putting a run's outputs in place. Whatever can run out of space comes before the first rename. */
#include <inttypes.h>

#include "output.h"
#include "tbox/pipeline.h"

/* Sealing mostly waits for the disk, and each seal at once takes descriptors. */
enum { SEALING_THREADS = 4 };

static int seal_part(void *context, size_t index, unsigned worker)
{
    (void)worker;
    dfile_part_t *part = ((dfile_writer_t *)context)->parts[index];
    if (dfile_part_finish(part) < 0)
        return -1;
    return part->appending ? 0 : tbox_outfile_seal(part->file);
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

/* Appends are published here, each under its own lock; the other parts are listed in `files`. */
static int gather_parts(const dfile_writer_t *writer, tbox_outfile_t *files[], size_t *count)
{
    for (size_t i = 0; i < writer->part_count; i++) {
        const dfile_part_t *part = writer->parts[i];
        if ((part->appending ? dfile_append(part) : dfile_archive(part)) < 0)
            return -1;
        if (!part->appending)
            files[(*count)++] = part->file;
    }
    return 0;
}

static void warn_of_blanks(const dfile_writer_t *writer)
{
    uint64_t count = writer->blanked;
    if (count > 0)
        tbox_warn("%s: in %" PRIu64 " value%s, %s was written as a space; the csv option would "
                  "keep it",
                  writer->entry->name, count, tbox_plural(count),
                  writer->entry->format.syntax == DFILE_PLAIN ? "a separator"
                                                              : "a final escape character");
}

int dfile_publish(dfile_writer_t *const writers[], size_t writer_count,
                  tbox_outfile_t *const others[], size_t other_count)
{
    size_t count = other_count;
    for (size_t i = 0; i < writer_count; i++)
        count += writers[i]->part_count;
    tbox_outfile_t **files = tbox_new(count, sizeof *files);
    if (files == NULL)
        return -1;

    int status = seal_all(writers, writer_count, others, other_count);
    count = 0;
    for (size_t i = 0; i < writer_count && status == 0; i++)
        status = gather_parts(writers[i], files, &count);
    for (size_t i = 0; i < other_count; i++)
        files[count++] = others[i];
    if (status == 0)
        status = tbox_outfile_publish(files, count);
    for (size_t i = 0; i < writer_count && status == 0; i++)
        warn_of_blanks(writers[i]);
    free(files);
    return status;
}
