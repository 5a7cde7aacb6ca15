#include "job.h"

#include <inttypes.h>
#include <unistd.h>

#include "counts.h"
#include "engines.h"
#include "tbox/pipeline.h"
#include "where/filter.h"

/* An input or an output. All are kept in one list, in the order opened. */
typedef struct opened {
    job_input_t input; /* first, so that it leads back here */
    dfile_writer_t *writer;

    const char *name;
    dfile_tags_t tags;
    dfile_entry_t *entry;
    bool borrowed; /* the entry is the tool's own */
    where_t *filters[2];
    struct opened *next;
} opened_t;

static struct {
    opened_t *opened, **end;
    sexpr_t *control;
    dfile_rejects_t *rejects;
    tbox_outfile_t **files;
    size_t file_count, file_capacity;
    uint64_t records_seen;
    bool published;
} job = {.end = &job.opened};

const sexpr_t *job_load_control(const char *path)
{
    return job.control = tool_need(sexpr_load(path));
}

static opened_t *begin_opening(const job_dfile_t *dfile)
{
    if (job.opened == NULL)
        engines_install();
    opened_t *opened = tool_need(tbox_new(1, sizeof *opened));
    opened->tags = dfile->tags;
    *job.end = opened;
    job.end = &opened->next;
    return opened;
}

static dfile_entry_t *find_entry(const job_dfile_t *dfile)
{
    dfile_entry_t *entry = dfile_entry_find(dfile->name);
    if (entry == NULL)
        job_fail_at(dfile->clause);
    return entry;
}

static int narrow(void *context, dfile_batch_t *batch)
{
    const opened_t *opened = context;
    for (size_t i = 0; i < TBOX_COUNT(opened->filters); i++)
        if (opened->filters[i] != NULL && where_narrow(opened->filters[i], batch) < 0)
            return -1;
    return 0;
}

static void compile_filters(opened_t *opened, const job_dfile_t *dfile,
                            const dfile_layout_t *layout)
{
    const sexpr_t *clause = dfile->clause != NULL ? sexpr_clause(dfile->clause, "where") : NULL;
    if (clause != NULL)
        opened->filters[0] = tool_need(where_new(clause, layout));
    if (dfile->filter != NULL) {
        sexpr_t *expression = tool_need(where_load(dfile->filter));
        opened->filters[1] = tool_need(where_new(expression, layout));
        sexpr_free(expression);
    }
}

static dfile_filter_t filter_of(opened_t *opened)
{
    bool filtered = opened->filters[0] != NULL || opened->filters[1] != NULL;
    return (dfile_filter_t){filtered ? narrow : NULL, opened};
}

static dfile_reader_t *open_reader(opened_t *opened, size_t first, size_t count, unsigned threads)
{
    const dfile_reader_options_t options = {&opened->tags, threads, .rejects = job.rejects};
    return tool_need(
        dfile_reader_open(opened->entry, opened->input.paths.items + first, count, &options));
}

static void claim_standard_input(const tbox_strings_t *paths)
{
    static bool claimed;
    for (size_t i = 0; i < paths->count; i++) {
        if (strcmp(paths->items[i], "-") != 0)
            continue;
        if (claimed)
            tool_usage_error("standard input can be read only once");
        claimed = true;
    }
}

static job_input_t *open_input(opened_t *opened, const job_dfile_t *dfile)
{
    if (job.rejects == NULL && (tool_settings.rejects || tool_settings.rejects_table)) {
        const dfile_tags_t tags = job_dfile(NULL, NULL).tags;
        job.rejects = tool_need(dfile_rejects_open(&(dfile_rejects_options_t){
            tool_settings.rejects, tool_settings.rejects_table, &tags, tool_settings.max_rejects}));
    }
    job_input_t *input = &opened->input;
    opened->name = opened->entry->name;
    tool_check(dfile_entry_inputs(opened->entry, &opened->tags, &input->paths));
    claim_standard_input(&input->paths);
    input->reader = open_reader(opened, 0, input->paths.count, tool_settings.threads);
    input->layout = opened->entry->layout;
    compile_filters(opened, dfile, input->layout);
    dfile_reader_set_filter(input->reader, input->filter = filter_of(opened));
    return input;
}

job_input_t *job_open_input(const job_dfile_t *dfile)
{
    opened_t *opened = begin_opening(dfile);
    opened->entry = find_entry(dfile);
    return open_input(opened, dfile);
}

job_input_t *job_open_input_entry(const job_dfile_t *dfile, dfile_entry_t *entry)
{
    opened_t *opened = begin_opening(dfile);
    opened->entry = entry;
    opened->borrowed = true;
    return open_input(opened, dfile);
}

job_input_t *job_adopt_input(const job_dfile_t *dfile, const dfile_layout_t *layout)
{
    opened_t *opened = begin_opening(dfile);
    opened->name = dfile->name;
    compile_filters(opened, dfile, layout);
    opened->input = (job_input_t){.layout = layout, .filter = filter_of(opened)};
    return &opened->input;
}

dfile_reader_t *job_open_member(job_input_t *input, size_t index, unsigned threads)
{
    dfile_reader_t *reader = open_reader((opened_t *)input, index, 1, threads);
    dfile_reader_set_filter(reader, input->filter);
    return reader;
}

size_t job_reader_memory(unsigned threads)
{
    enum { BATCH_MEMORY = 3 << 19 }; /* its text, offsets and keys, and what is made of them */
    return tbox_pipeline_depth(threads) * BATCH_MEMORY;
}

unsigned job_threads_within(size_t memory, unsigned fewest, unsigned threads)
{
    while (threads > fewest && job_reader_memory(threads) > memory / 4)
        threads--;
    return threads;
}

size_t job_most_open_files(void)
{
    enum { DESCRIPTORS_EACH = 3, OTHER_DESCRIPTORS = 16 };
    long limit = sysconf(_SC_OPEN_MAX);
    size_t descriptors = limit > 0 ? (size_t)limit : SIZE_MAX;
    return (descriptors - tbox_min(descriptors, OTHER_DESCRIPTORS)) / DESCRIPTORS_EACH;
}

void job_close_reader(job_input_t *input, dfile_reader_t *reader)
{
    dfile_read_counts_t *total = &input->counts, counts = dfile_reader_counts(reader);
    total->read += counts.read;
    total->filtered += counts.filtered;
    total->rejected += counts.rejected;
    dfile_reader_close(reader);
    if (reader == input->reader)
        input->reader = NULL;
}

dfile_batch_t *job_next(dfile_reader_t *reader)
{
    dfile_batch_t *batch;
    uint64_t before = dfile_reader_counts(reader).read;
    tool_check(dfile_reader_next(reader, &batch));
    job.records_seen += dfile_reader_counts(reader).read - before;
    tool_progress("%" PRIu64 " records read", job.records_seen);
    return batch;
}

static dfile_writer_t *open_writer(opened_t *opened, const job_dfile_t *dfile,
                                   const dfile_entry_t *entry, const dfile_layout_t *natural)
{
    /* The parts of a partitioned output are compressed side by side instead. */
    const dfile_writer_options_t options = {
        &opened->tags,      natural, dfile->partitioned ? 1 : tool_settings.threads, dfile->append,
        dfile->partitioned, false};
    if (dfile->partitioned && !dfile_uses_tag(entry->path, 'p'))
        tool_fail("%s: the path %s has no %%p, to tell the partitions apart", entry->name,
                  tbox_show(tbox_slice_of(entry->path)).text);
    opened->name = entry->name;
    opened->writer = tool_need(dfile_writer_open(entry, &options));
    compile_filters(opened, dfile, dfile_writer_layout(opened->writer));
    dfile_writer_set_filter(opened->writer, filter_of(opened));
    return opened->writer;
}

dfile_writer_t *job_open_output(const job_dfile_t *dfile, const dfile_layout_t *natural)
{
    opened_t *opened = begin_opening(dfile);
    opened->entry = find_entry(dfile);
    return open_writer(opened, dfile, opened->entry, natural);
}

dfile_writer_t *job_open_entry(const job_dfile_t *dfile, const dfile_entry_t *entry,
                               const dfile_layout_t *natural)
{
    return open_writer(begin_opening(dfile), dfile, entry, natural);
}

tbox_outfile_t *job_open_file(const char *path)
{
    tool_check(TBOX_RESERVE(job.files, job.file_capacity, job.file_count + 1));
    return job.files[job.file_count++] = tool_need(tbox_outfile_open(path));
}

size_t job_field(const dfile_layout_t *layout, tbox_slice_t name)
{
    return (size_t)tool_check((int)dfile_layout_require(layout, tbox_slice_trim(name)));
}

static void publish(void)
{
    dfile_writer_t **writers = NULL;
    size_t count = 0, capacity = 0;
    for (const opened_t *opened = job.opened; opened != NULL; opened = opened->next) {
        if (opened->writer != NULL) {
            tool_check(TBOX_RESERVE(writers, capacity, count + 1));
            writers[count++] = opened->writer;
        }
    }
    tool_check(dfile_rejects_publish(job.rejects, writers, count, job.files, job.file_count));
    free(writers);
}

static void report_counts(const opened_t *opened)
{
    if (opened->writer != NULL) {
        dfile_write_counts_t counts = dfile_writer_counts(opened->writer);
        tool_count_output(opened->name, counts.written, counts.filtered);
    } else {
        dfile_read_counts_t counts = opened->input.counts;
        tool_count_input(opened->name, counts.read, counts.filtered, counts.rejected);
    }
}

static void finish_opened(opened_t *opened)
{
    for (size_t i = 0; i < TBOX_COUNT(opened->filters); i++)
        where_free(opened->filters[i]);
    report_counts(opened);
    dfile_writer_close(opened->writer);
    tbox_strings_free(&opened->input.paths);
    if (!opened->borrowed)
        dfile_entry_free(opened->entry);
    free(opened);
}

void job_publish(void)
{
    if (job.published)
        return;
    job.published = true;
    for (opened_t *opened = job.opened; opened != NULL; opened = opened->next) {
        if (opened->input.reader != NULL)
            job_close_reader(&opened->input, opened->input.reader);
        for (size_t i = 0; i < TBOX_COUNT(opened->filters); i++)
            if (opened->filters[i] != NULL)
                where_warn(opened->filters[i]);
    }
    publish();
}

int job_finish(void)
{
    job_publish();
    tool_clear_progress();

    while (job.opened != NULL) {
        opened_t *opened = job.opened;
        job.opened = opened->next;
        finish_opened(opened);
    }
    for (size_t i = 0; i < job.file_count; i++)
        tbox_outfile_close(job.files[i]);
    free(job.files);
    dfile_rejects_close(job.rejects);
    sexpr_free(job.control);
    return tool_end();
}
