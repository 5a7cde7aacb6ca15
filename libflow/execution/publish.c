/* The end of a run: its last checks, and then publishing. */
#include "state.h"

static void close_readers(flow_run_t *run)
{
    for (size_t i = 0; i < run->opened_count; i++)
        if (run->opened[i]->reader != NULL)
            flow_close_reader(&run->opened[i]->input, run->opened[i]->reader);
}

/* A file that the run reads is never a stale partition. */
static int spare_inputs(const flow_run_t *run, dfile_writer_t *writer)
{
    for (size_t i = 0; i < run->also_read.count; i++)
        if (dfile_writer_spare(writer, run->also_read.items[i]) < 0)
            return -1;
    for (size_t i = 0; i < run->opened_count; i++) {
        const tbox_strings_t *paths = &run->opened[i]->input.paths;
        for (size_t j = 0; j < paths->count; j++)
            if (dfile_writer_spare(writer, paths->items[j]) < 0)
                return -1;
    }
    return 0;
}

/* Readers count what steps reject while a record is still theirs. This sees to the other case: a
 * whole input that is rejected only after a sort, say. */
static int refuse_all_rejected(const flow_run_t *run)
{
    for (size_t i = 0; i < run->step_count; i++) {
        const flow_step_counts_t counts = flow_step_counts(run->steps[i]);
        for (size_t j = 0; j < run->opened_count && counts.rejected > 0; j++) {
            const flow_input_t *input = &run->opened[j]->input;
            if (counts.in == counts.rejected && input->counts.rejected < counts.rejected &&
                dfile_refuse_all_rejected(input->name, input->counts.read,
                                          input->counts.rejected + counts.rejected) < 0)
                return -1;
        }
    }
    return 0;
}

int flow_note_read(flow_run_t *run, const char *path)
{
    return tbox_strings_add(&run->also_read, tbox_slice_of(path));
}

static void count_late_rejects(const flow_run_t *run)
{
    for (size_t i = 0; i < run->opened_count && run->rejects != NULL; i++) {
        flow_opened_t *opened = run->opened[i];
        if (opened->writer == NULL && opened->entry != NULL)
            opened->input.counts.rejected +=
                dfile_rejects_late_count(run->rejects, opened->entry->layout);
    }
}

int flow_check_outcome(flow_run_t *run)
{
    close_readers(run);
    count_late_rejects(run);
    return refuse_all_rejected(run) < 0 ? -1 : flow_refuse_losses(run);
}

int flow_publish(flow_run_t *run)
{
    if (run->published)
        return 0;
    run->published = true;
    for (size_t i = 0; i < run->also_read.count && run->rejects != NULL; i++)
        if (dfile_rejects_check_input(run->rejects, run->also_read.items[i]) < 0)
            return -1;

    dfile_writer_t **writers = flow_allocate(run, run->opened_count, sizeof *writers);
    if (writers == NULL)
        return -1;
    size_t count = 0;
    for (size_t i = 0; i < run->opened_count; i++)
        if ((writers[count] = run->opened[i]->writer) != NULL &&
            spare_inputs(run, writers[count++]) < 0)
            return -1;
    if (flow_check_outcome(run) < 0)
        return -1;
    return dfile_rejects_publish(run->transaction, run->rejects, writers, count, run->files,
                                 run->file_count);
}
