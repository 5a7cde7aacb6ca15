/* A run's inputs and outputs: opening them, with their filters, and publishing. */
#include <sys/stat.h>
#include <unistd.h>

#include "dfile/compression.h"
#include "dfile/fixed.h"
#include "state.h"
#include "where/filter.h"

/* Past so many inputs, one that can be opened again is closed until its turn comes. */
enum { FEW_READERS = 8 };

/* A batch of very short records has more in its vectors than in its text. */
enum { MEMORY_FOR_A_ROW = 2048, FEWEST_ROWS = 4096 };

/* A fixed-length output can make short records a thousand times longer. */
enum { LARGEST_PADDED_BATCH = 8 << 20 };

static void release_opened(void *object)
{
    flow_opened_t *opened = object;
    dfile_writer_close(opened->writer);
    for (size_t i = 0; i < TBOX_COUNT(opened->filters); i++)
        where_free(opened->filters[i]);
    tbox_strings_free(&opened->input.paths);
    tbox_strings_free(&opened->matched);
}

static void release_entry(void *entry)
{
    dfile_entry_free(entry);
}

static void release_rejects(void *rejects)
{
    dfile_rejects_close(rejects);
}

static void release_file(void *file)
{
    tbox_outfile_close(file);
}

dfile_entry_t *flow_find_entry(flow_run_t *run, const char *name)
{
    return flow_own(run, dfile_entry_find(name), release_entry);
}

static dfile_entry_t *find_entry(flow_run_t *run, const flow_dfile_t *dfile)
{
    if (dfile->entry != NULL)
        return dfile->entry;
    dfile_entry_t *entry = flow_find_entry(run, dfile->name);
    if (entry == NULL && dfile->clause != NULL)
        sexpr_prefix_error(dfile->clause);
    return entry;
}

static flow_opened_t *add_opened(flow_run_t *run, const flow_dfile_t *dfile, dfile_entry_t *entry)
{
    flow_opened_t *opened = flow_allocate(run, 1, sizeof *opened);
    if (opened == NULL ||
        TBOX_RESERVE(run->opened, run->opened_capacity, run->opened_count + 1) < 0)
        return NULL;
    *opened = (flow_opened_t){.input.name = entry != NULL ? entry->name : dfile->name,
                              .run = run,
                              .dfile = *dfile,
                              .tags = dfile->tags,
                              .entry = entry,
                              .is_diverted = dfile->is_diverted};
    if (entry != NULL)
        entry->fill_empty |= dfile->fill_empty;
    run->opened[run->opened_count++] = opened;
    return flow_own(run, opened, release_opened);
}

static int narrow(void *context, dfile_batch_t *batch)
{
    const flow_opened_t *opened = context;
    for (size_t i = 0; i < TBOX_COUNT(opened->filters); i++)
        if (opened->filters[i] != NULL && where_narrow(opened->filters[i], batch) < 0)
            return -1;
    return 0;
}

static int take_layout(flow_opened_t *opened, const flow_dfile_t *dfile,
                       const dfile_layout_t *layout)
{
    opened->input.layout = layout;
    const sexpr_t *clause = dfile->clause != NULL ? sexpr_clause(dfile->clause, "where") : NULL;
    if (clause != NULL && (opened->filters[0] = where_new(clause, layout)) == NULL)
        return -1;
    if (dfile->filter != NULL) {
        sexpr_t *expression = where_load(dfile->filter);
        opened->filters[1] = expression != NULL ? where_new(expression, layout) : NULL;
        tbox_sexpr_free(expression);
        if (opened->filters[1] == NULL)
            return -1;
    }
    if (clause != NULL || dfile->filter != NULL)
        opened->input.filter = (dfile_filter_t){narrow, opened};
    return 0;
}

static dfile_reader_t *open_reader(flow_opened_t *opened, size_t first, size_t count,
                                   unsigned threads)
{
    const dfile_reader_options_t options = {.tags = &opened->tags,
                                            .threads = threads,
                                            .rejects = opened->run->rejects,
                                            .transaction = opened->run->transaction};
    return dfile_reader_open(opened->entry, opened->input.paths.items + first, count, &options);
}

static size_t most_rows(const flow_run_t *run)
{
    const size_t rows = tbox_max(run->settings.memory / MEMORY_FOR_A_ROW, FEWEST_ROWS);
    return run->longest_padded > 0 ? tbox_min(rows, LARGEST_PADDED_BATCH / run->longest_padded)
                                   : rows;
}

static dfile_reader_t *equip_reader(const flow_opened_t *opened, dfile_reader_t *reader)
{
    if (reader == NULL)
        return NULL;
    const flow_input_t *input = &opened->input;
    dfile_reader_set_filter(reader, input->filter);
    dfile_reader_limit_batches(reader, most_rows(opened->run));
    dfile_reader_limit_memory(reader, opened->run->settings.memory / 16);
    if (input->order != NULL)
        dfile_reader_require_order(reader, input->order, input->alternative);
    return reader;
}

static int claim_standard_input(flow_run_t *run, const tbox_strings_t *paths)
{
    for (size_t i = 0; i < paths->count; i++) {
        if (strcmp(paths->items[i], "-") != 0)
            continue;
        if (run->reads_standard_input) {
            run->misused = true;
            return tbox_fail("standard input can be read only once");
        }
        run->reads_standard_input = true;
    }
    return 0;
}

static int open_rejects(flow_run_t *run)
{
    const flow_settings_t *settings = &run->settings;
    const dfile_rejects_options_t options = {settings->rejects, settings->rejects_table,
                                             &settings->tags, settings->max_rejects,
                                             run->transaction};
    if (run->rejects != NULL || (options.path == NULL && options.table == NULL) || settings->is_dry)
        return 0;
    run->rejects = flow_own(run, dfile_rejects_open(&options), release_rejects);
    return run->rejects != NULL ? 0 : -1;
}

static bool is_regular_file(const char *path)
{
    struct stat file;
    return strcmp(path, "-") != 0 && stat(path, &file) == 0 && S_ISREG(file.st_mode);
}

bool flow_can_reread(const flow_input_t *input)
{
    for (size_t i = 0; i < input->paths.count; i++)
        if (!is_regular_file(input->paths.items[i]))
            return false;
    return ((const flow_opened_t *)input)->entry != NULL;
}

bool flow_is_cheap_to_reread(const flow_input_t *input)
{
    for (size_t i = 0; i < input->paths.count; i++)
        if (dfile_compression_of(tbox_slice_of(input->paths.items[i])) != NULL)
            return false;
    return flow_can_reread(input) && !((const flow_opened_t *)input)->entry->command;
}

bool flow_rest_input(flow_input_t *input)
{
    flow_opened_t *opened = (flow_opened_t *)input;
    if (!opened->starts_with_file)
        return false;
    if (opened->reader != NULL)
        flow_close_reader(input, opened->reader);
    return true;
}

/* Whether it is all the matches of patterns, and another run has removed one of them. */
static bool has_lost_match(const flow_opened_t *opened)
{
    bool has_lost = false;
    for (size_t i = 0; i < opened->matched.count; i++)
        has_lost |= dfile_has_vanished(opened->matched.items[i]);
    return has_lost && opened->matched.count == opened->input.paths.count;
}

static int match_and_open(flow_opened_t *opened)
{
    tbox_strings_t *paths = &opened->input.paths;
    for (;;) {
        if (dfile_entry_match_inputs(opened->entry, &opened->tags, paths, &opened->matched) < 0 ||
            claim_standard_input(opened->run, paths) < 0)
            return -1;
        opened->starts_with_file =
            is_regular_file(paths->items[0]) ||
            (opened->matched.count > 0 && dfile_has_vanished(paths->items[0]));
        if ((opened->reader = open_reader(opened, 0, paths->count, flow_threads(opened->run))))
            return 0;
        if (!has_lost_match(opened))
            return -1;
        dfile_entry_reset(opened->entry, opened->fields_are_from_header);
        tbox_strings_free(paths);
        tbox_strings_free(&opened->matched);
    }
}

void flow_declare_order(flow_input_t *input, const dfile_key_t *key, const char *alternative)
{
    input->order = key;
    input->alternative = alternative;
    input->must_end = true;
}

int flow_declare_order_by_file(flow_input_t *input, const dfile_key_t *key, const char *alternative)
{
    flow_declare_order(input, key, alternative);
    input->is_ordered_by_file = true;
    if (flow_rest_input(input) || input->paths.count == 1)
        return 0;
    return tbox_fail("%s: a multifile that is merged must start with a regular file; name this one "
                     "as an input of its own",
                     input->paths.items[0]);
}

static int read_sorted_option(flow_opened_t *opened)
{
    dfile_key_t *key = flow_new_key(opened->run, opened->input.layout);
    if (key == NULL)
        return -1;
    flow_declare_order(&opened->input, key, "leave out the option sorted=");
    for (const char *part = opened->entry->sorted;; part++) {
        const size_t size = strcspn(part, "+");
        if (dfile_key_parse_part(key, (tbox_slice_t){part, size}) < 0)
            return tbox_fail_within("the option sorted=");
        key->parts[key->count - 1].is_declared = true;
        if (*(part += size) == '\0')
            return 0;
    }
}

flow_input_t *flow_open_input(flow_run_t *run, const flow_dfile_t *dfile)
{
    dfile_entry_t *entry = find_entry(run, dfile);
    flow_opened_t *opened = entry != NULL ? add_opened(run, dfile, entry) : NULL;
    if (opened == NULL || open_rejects(run) < 0)
        return NULL;
    flow_input_t *input = &opened->input;
    opened->fields_are_from_header = entry->layout == NULL;
    entry->named_fields = entry->sorted == NULL && dfile->filter == NULL ? run->named_fields : NULL;
    if (match_and_open(opened) < 0 || take_layout(opened, dfile, entry->layout) < 0 ||
        (entry->sorted != NULL && read_sorted_option(opened) < 0))
        return NULL;
    input->has_layout_file = entry->layout_path != NULL;
    input->fill_empty = entry->fill_empty;
    input->must_end |= dfile_entry_has_controls(entry);
    if (run->opened_count > FEW_READERS)
        flow_rest_input(input);
    return input;
}

flow_input_t *flow_adopt_input(flow_run_t *run, const flow_dfile_t *dfile,
                               const dfile_layout_t *layout)
{
    flow_opened_t *opened = add_opened(run, dfile, NULL);
    return opened != NULL && take_layout(opened, dfile, layout) == 0 ? &opened->input : NULL;
}

int flow_preview_input(const flow_input_t *input, size_t bytes, dfile_preview_t *preview)
{
    return dfile_preview(((const flow_opened_t *)input)->entry, input->paths.items,
                         input->paths.count, bytes, preview);
}

dfile_reader_t *flow_input_reader(flow_input_t *input)
{
    flow_opened_t *opened = (flow_opened_t *)input;
    if (opened->reader == NULL)
        opened->reader = open_reader(opened, 0, input->paths.count, flow_threads(opened->run));
    return equip_reader(opened, opened->reader);
}

void flow_use_filters(const flow_input_t *input, bool used[])
{
    const flow_opened_t *opened = (const flow_opened_t *)input;
    for (size_t i = 0; i < TBOX_COUNT(opened->filters); i++)
        if (opened->filters[i] != NULL)
            where_uses(opened->filters[i], used);
}

dfile_reader_t *flow_member_reader(flow_input_t *input, size_t index, unsigned threads)
{
    flow_opened_t *opened = (flow_opened_t *)input;
    const size_t file_count = input->paths.count / flow_member_count(input);
    return equip_reader(opened, open_reader(opened, index, file_count, threads));
}

void flow_close_reader(flow_input_t *input, dfile_reader_t *reader)
{
    flow_opened_t *opened = (flow_opened_t *)input;
    const dfile_read_counts_t counts = dfile_reader_counts(reader);
    if (reader != opened->reader) {
        input->counts.read += counts.read;
        input->counts.filtered += counts.filtered;
        input->counts.rejected += counts.rejected;
    } else if (counts.read > input->counts.read) { /* a record that is read again counts once */
        input->counts.read = counts.read;
        input->counts.filtered = counts.filtered;
        input->counts.rejected = counts.rejected;
    }
    input->counts.met_empty_file |= counts.met_empty_file;
    input->counts.met_undescribed |= counts.met_undescribed;
    input->counts.met_remarks |= counts.met_remarks;
    if (reader == opened->reader)
        opened->reader = NULL;
    dfile_reader_close(reader);
}

size_t flow_most_open_files(void)
{
    enum { DESCRIPTORS_EACH = 3, OTHER_DESCRIPTORS = 16 };
    long limit = sysconf(_SC_OPEN_MAX);
    size_t descriptors = limit > 0 ? (size_t)limit : SIZE_MAX;
    const size_t taken = OTHER_DESCRIPTORS + tbox_snapshot_descriptors();
    return (descriptors - tbox_min(descriptors, taken)) / DESCRIPTORS_EACH;
}

/* An output's layout file asks for its fields by name. */
static void note_named(const dfile_layout_t *chosen, const dfile_layout_t *given)
{
    for (size_t field = 0; field < chosen->count; field++) {
        const ssize_t source = dfile_layout_find(given, tbox_slice_of(chosen->names[field]));
        if (source >= 0)
            dfile_note_named(given->types[source]);
    }
}

bool flow_is_stream(const dfile_entry_t *entry, const dfile_tags_t *tags)
{
    char *path = entry->command ? NULL : dfile_expand(entry->path, tags);
    struct stat file;
    const bool is_stream =
        entry->command || (path != NULL && (tbox_named_descriptor(path) >= 0 ||
                                            (stat(path, &file) == 0 && !S_ISREG(file.st_mode))));
    free(path);
    return is_stream;
}

dfile_writer_t *flow_open_output(flow_run_t *run, const flow_dfile_t *dfile,
                                 const dfile_layout_t *natural)
{
    dfile_entry_t *entry = find_entry(run, dfile);
    flow_opened_t *opened = entry != NULL ? add_opened(run, dfile, entry) : NULL;
    if (opened == NULL)
        return NULL;
    if (dfile->partitioned && !dfile_uses_tag(entry->path, 'p')) {
        tbox_set_error("%s: the path %s has no %%p, to tell the partitions apart", entry->name,
                       tbox_show(tbox_slice_of(entry->path)).text);
        return NULL;
    }
    if (run->is_rehearsal && !dfile->partitioned && flow_is_stream(entry, &opened->tags)) {
        entry->path = "/dev/null";
        entry->command = false;
    }
    /* The parts of a partitioned output are compressed side by side instead. */
    const dfile_writer_options_t options = {
        .tags = &opened->tags,
        .natural = natural,
        .threads = dfile->partitioned ? 1 : flow_threads(run),
        .append = dfile->append,
        .partitioned = dfile->partitioned || run->settings.is_dry,
        .stale = dfile->stale,
        .transaction = run->settings.is_dry || run->is_rehearsal ? NULL : run->transaction};
    if ((opened->writer = dfile_writer_open(entry, &options)) == NULL ||
        take_layout(opened, dfile, dfile_writer_layout(opened->writer)) < 0)
        return NULL;
    if (entry->format.fixed != NULL)
        run->longest_padded =
            tbox_max(run->longest_padded, dfile_fixed_written_size(entry->format.fixed));
    if (entry->layout_path != NULL && natural != NULL)
        note_named(entry->layout, natural);
    dfile_writer_set_filter(opened->writer, opened->input.filter);
    return opened->writer;
}

flow_opened_t *flow_find_output(const flow_run_t *run, const dfile_writer_t *writer)
{
    size_t index = run->opened_count - 1;
    while (run->opened[index]->writer != writer)
        index--;
    return run->opened[index];
}

bool flow_output_is_natural(const flow_run_t *run, const dfile_writer_t *writer)
{
    return flow_find_output(run, writer)->entry->layout == NULL;
}

tbox_outfile_t *flow_open_file(flow_run_t *run, const char *path)
{
    if (TBOX_RESERVE(run->files, run->file_capacity, run->file_count + 1) < 0)
        return NULL;
    tbox_outfile_t *file = flow_own(run, tbox_outfile_open(path), release_file);
    if (file == NULL || tbox_transaction_writes_file(run->transaction, file, false) < 0)
        return NULL;
    return run->files[run->file_count++] = file;
}

bool flow_dfile_counts(const flow_run_t *run, size_t index, flow_dfile_counts_t *counts)
{
    if (index >= run->opened_count)
        return false;
    const flow_opened_t *opened = run->opened[index];
    const flow_input_t *input = &opened->input;
    *counts = (flow_dfile_counts_t){input->name, opened->writer != NULL, input->counts.read,
                                    input->counts.filtered, input->counts.rejected};
    if (opened->writer != NULL) {
        const dfile_write_counts_t written = dfile_writer_counts(opened->writer);
        counts->records = written.written;
        counts->filtered = written.filtered;
    }
    return true;
}
