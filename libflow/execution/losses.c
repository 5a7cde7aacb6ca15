/* The last checks of a run: ways in which its outputs could destroy records, or double them. */
#include <sys/stat.h>
#include <unistd.h>

#include "state.h"

/* An earlier run's output is then being read beside what it was made from. */
static int refuse_own_match(const flow_opened_t *output, const flow_opened_t *input)
{
    const char *first;
    const ssize_t count = dfile_writer_count_own(output->writer, &input->matched, &first);
    if (count <= 0 || (size_t)count == input->matched.count)
        return count < 0 ? -1 : 0;
    return tbox_fail("%s matches %s, which this run also writes, so an earlier run's records would "
                     "be read twice; write it elsewhere, or name it as an input of its own if that "
                     "is meant",
                     input->input.name, first);
}

static int refuse_diverting_to(const flow_opened_t *output, const tbox_strings_t *inputs)
{
    const char *first;
    const ssize_t count =
        output->is_diverted ? dfile_writer_count_own(output->writer, inputs, &first) : 0;
    if (count <= 0)
        return count < 0 ? -1 : 0;
    return tbox_fail("%s is an input of this run, and the records that are set aside would replace "
                     "it; give them a file of their own",
                     output->input.name);
}

static bool is_pipe(const char *path)
{
    struct stat file;
    if (strcmp(path, "-") == 0)
        return fstat(STDIN_FILENO, &file) == 0 && !S_ISREG(file.st_mode);
    return stat(path, &file) == 0 && S_ISFIFO(file.st_mode);
}

static bool is_empty_pipe(const flow_opened_t *input)
{
    if (!input->input.counts.met_empty_file || input->input.counts.read > 0 ||
        input->entry->allow_empty || input->input.only_amends)
        return false;
    for (size_t i = 0; i < input->input.paths.count; i++)
        if (is_pipe(input->input.paths.items[i]))
            return true;
    return false;
}

/* A program that fails before its first write leaves such a pipe. */
int flow_refuse_empty_pipe(const flow_input_t *input, const char *target)
{
    if (!is_empty_pipe((const flow_opened_t *)input))
        return 0;
    return tbox_fail(
        "%s is a pipe with no bytes at all, and would replace the records of %s; if the "
        "program that feeds it has not failed, give the input the option allow-empty",
        strcmp(input->name, "-") == 0 ? "standard input" : input->name, target);
}

/* Returns 1 if the input is the output's old file. */
static int is_rewritten(const flow_opened_t *output, const flow_opened_t *input)
{
    const char *first;
    const ssize_t count = dfile_writer_count_own(output->writer, &input->input.paths, &first);
    return count < 0 ? -1 : count > 0;
}

/* A file that is read and written back, as when nothing is merged into it, keeps its records. */
static int refuse_emptying(const flow_opened_t *output, const flow_opened_t *input)
{
    if (!is_empty_pipe(input))
        return 0;
    const flow_run_t *run = output->run;
    int kept = 0;
    if (dfile_writer_counts(output->writer).written > 0)
        for (size_t i = 0; i < run->opened_count && kept == 0; i++)
            kept = is_rewritten(output, run->opened[i]);
    if (kept != 0)
        return kept < 0 ? -1 : 0;
    tbox_buffer_t path = {0};
    int status = dfile_writer_find_records(output->writer, &path);
    if (status > 0)
        status = flow_refuse_empty_pipe(&input->input, path.data);
    tbox_buffer_free(&path);
    return status;
}

/* What of its files the input has passed over, unasked by any step; or NULL. An output with another
 * layout than the input's has been told which fields to have. */
static const char *describe_unread(const flow_opened_t *input, const dfile_entry_t *to)
{
    const dfile_entry_t *from = input->entry;
    if (from == NULL)
        return NULL;
    if (input->input.counts.met_undescribed && to->layout_path != NULL &&
        from->layout_path != NULL && strcmp(to->layout_path, from->layout_path) == 0)
        return "columns or records that its layout leaves out";
    if (input->input.counts.met_remarks)
        return "titles or comments";
    if (from->format.dialect.footer > 0)
        return "a footer";
    return from->part != NULL ? "records outside the part that is read" : NULL;
}

static int refuse_partial_rewrite(const flow_opened_t *output, const flow_opened_t *input)
{
    const dfile_entry_t *to = output->entry;
    const char *unread = describe_unread(input, to);
    if (unread == NULL || to->format.dialect.lossy || dfile_writer_appends(output->writer))
        return 0;
    const int rewritten = is_rewritten(output, input);
    if (rewritten <= 0)
        return rewritten;
    return tbox_fail("%s has %s, which writing it back would lose; write it elsewhere, or give the "
                     "output the option lossy",
                     to->name, unread);
}

static int check_output(const flow_run_t *run, const flow_opened_t *output)
{
    for (size_t i = 0; i < run->opened_count; i++) {
        const flow_opened_t *input = run->opened[i];
        if (input->writer == NULL &&
            (refuse_diverting_to(output, &input->input.paths) < 0 ||
             refuse_own_match(output, input) < 0 || refuse_emptying(output, input) < 0 ||
             refuse_partial_rewrite(output, input) < 0))
            return -1;
    }
    return refuse_diverting_to(output, &run->also_read);
}

int flow_refuse_losses(const flow_run_t *run)
{
    for (size_t i = 0; i < run->opened_count; i++)
        if (run->opened[i]->writer != NULL && check_output(run, run->opened[i]) < 0)
            return -1;
    return 0;
}
