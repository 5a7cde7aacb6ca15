/* dcat: print dfiles, or convert them. */
#include "job.h"
#include "table.h"

static const tool_t tool = {
    .name = "dcat",
    .usage = "[-h] [-F CHAR] [-p] [-f FIELDS] [-n N] [-o DFILE] [OPTION...] DFILE...",
    .summary = "Print the records of dfiles, or write them to another in any format.",
    .example = "dcat -p -f sub,charge -x '( where ( > $charge 250 ) )' usage",
    .options =
        (const tool_option_t[]){
            {'h', "header", NULL, "print the field names first", false},
            {'F', "separator", "CHAR", "print this between fields, not |", false},
            {'p', "pretty", NULL, "print an aligned table", false},
            {'f', "fields", "FIELDS", "take only these fields, in this order", false},
            {'n', "limit", "N", "stop after N records", false},
            {'o', "output", "DFILE", "write this dfile instead of printing", false},
            {0},
        },
    .traits = TOOL_READS_RECORDS | TOOL_WRITES_RECORDS | TOOL_TAKES_OPERANDS,
};

typedef struct {
    dfile_entry_t display;
    const char *fields, *output;
    uint64_t limit;
    bool pretty;
} options_t;

typedef struct {
    job_input_t *input;
    dfile_layout_t *chosen; /* by -f, or NULL */
    dfile_map_t to_chosen;
    const dfile_layout_t *layout; /* one or the other's */
    dfile_writer_t *writer;
    const dfile_encoder_t *encoder;
} source_t;

static char read_separator(const char *text)
{
    if (strcmp(text, "\\t") == 0)
        return '\t';
    if (strlen(text) != 1)
        tool_usage_error("-F takes one character, or \\t");
    return text[0];
}

static options_t read_options(void)
{
    tool_read_options();
    if (tool_given('o') && (tool_given('h') || tool_given('F') || tool_given('p')))
        tool_usage_error("-h, -F and -p are for printing; with -o, the dfile has its own format");
    if (tool_given('p') && tool_given('F'))
        tool_usage_error("-p prints no separator, so it takes no -F");
    options_t options = {
        .display = {.name = "-",
                    .format = {DFILE_DISPLAY, '|', .record_separator = '\n'},
                    .path = "-"},
        .fields = tool_argument('f'),
        .output = tool_argument('o'),
        .limit = tool_given('n') ? tool_count_argument('n', 0, UINT64_MAX) : UINT64_MAX,
        .pretty = tool_given('p'),
    };
    options.display.header = tool_given('h') && !options.pretty;
    if (tool_given('F'))
        options.display.format.field_separator = read_separator(tool_required('F'));
    return options;
}

static void choose_fields(source_t *source, const char *list)
{
    const dfile_layout_t *all = source->input->layout;
    source->layout = source->chosen = tool_need(dfile_layout_new(all->owner, all->point));
    tbox_strings_t names = {0};
    tool_check(tbox_strings_split(&names, tbox_slice_of(list), ','));
    for (size_t i = 0; i < names.count; i++) {
        size_t field = job_field(all, tbox_slice_of(names.items[i]));
        tool_check(dfile_layout_add(source->chosen, tbox_slice_of(all->names[field])));
    }
    tbox_strings_free(&names);
    tool_check(dfile_map_by_name(&source->to_chosen, all, source->chosen));
}

/* Printed dfiles each keep their own fields; those that agree share a header or a table. */
static void open_source(source_t *source, const source_t *previous, const char *name,
                        options_t *options)
{
    const job_dfile_t input = job_dfile(name, tool_settings.input_filter);
    const job_dfile_t output = job_dfile(options->output, tool_settings.output_filter);
    source->input = job_open_input(&input);
    source->layout = source->input->layout;
    if (options->fields != NULL)
        choose_fields(source, options->fields);

    options->display.point = source->layout->point;
    if (previous != NULL &&
        (options->output != NULL || dfile_layout_equal(previous->layout, source->layout)))
        source->writer = previous->writer;
    else if (options->output != NULL)
        source->writer = job_open_output(&output, source->layout);
    else
        source->writer = job_open_entry(&output, &options->display, source->layout);
    source->encoder = tool_need(dfile_writer_encoder(source->writer, source->layout));
}

static dfile_batch_t *take_chosen(void *context, dfile_batch_t *batch, dfile_builder_t *builder,
                                  unsigned worker)
{
    (void)worker;
    const source_t *source = context;
    return source->chosen != NULL ? dfile_project(builder, &source->to_chosen, batch) : batch;
}

/* Copies up to *limit records, to the table if there is one. It is for a look at the data, and so
 * encodes on this thread alone. */
static void copy_some(source_t *source, table_t *table, uint64_t *limit)
{
    dfile_builder_t builder = {0};
    dfile_chunk_t chunk = {0};
    dfile_map_t whole = {0};
    tool_check(dfile_map_by_name(&whole, source->layout, source->layout));
    for (dfile_batch_t *batch; *limit > 0 && (batch = job_next(source->input->reader)) != NULL;) {
        batch = tool_need(take_chosen(source, batch, &builder, 0));
        tool_check(dfile_encode(source->encoder, batch, &chunk));
        size_t count = tbox_min(chunk.count, *limit);
        *limit -= count;
        for (size_t i = 0; table != NULL && i < count; i++)
            table_add(table, &whole, dfile_batch_record(batch, dfile_chunk_position(&chunk, i)));
        if (table == NULL)
            tool_check(dfile_writer_write(
                source->writer, (tbox_slice_t){chunk.bytes.data, chunk.offsets[count]}, count));
    }
    dfile_map_free(&whole);
    dfile_chunk_free(&chunk);
    dfile_builder_free(&builder);
}

static void copy_all(source_t sources[], size_t count, const options_t *options)
{
    uint64_t limit = options->limit;
    table_t *table = NULL;
    for (source_t *source = sources; source < sources + count; source++) {
        if (options->pretty && table == NULL)
            table = table_new(source->writer);
        /* Writing nothing puts out the header, in its place even if no record follows. */
        tool_check(dfile_writer_write(source->writer, tbox_slice_of(""), 0));
        if (table != NULL || options->limit != UINT64_MAX)
            copy_some(source, table, &limit);
        else
            job_stream(source->input->reader, take_chosen, source, source->encoder, source->writer);
        job_close_reader(source->input, source->input->reader);

        if (table != NULL &&
            (source + 1 == sources + count || source[1].writer != source->writer)) {
            table_finish(table);
            table = NULL;
        }
    }
}

int main(int argc, char *argv[])
{
    tool_start(&tool, argc, argv);
    options_t options = read_options();
    size_t count = (size_t)(argc - optind);
    if (count == 0)
        tool_usage_error("name a dfile to read");

    source_t *sources = tool_need(tbox_new(count, sizeof *sources));
    for (size_t i = 0; i < count; i++)
        open_source(&sources[i], i > 0 ? &sources[i - 1] : NULL, argv[optind + (int)i], &options);
    copy_all(sources, count, &options);

    for (size_t i = 0; i < count; i++) {
        dfile_layout_free(sources[i].chosen);
        dfile_map_free(&sources[i].to_chosen);
    }
    free(sources);
    return job_finish();
}
