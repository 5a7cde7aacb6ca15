/* dfile2fixed: write fixed-length records. */
#include "fixed_file.h"
#include "front.h"

enum { CRLF = TOOL_LONG_ONLY, NO_NEWLINE, FILL_EMPTY };

static const tool_t tool = {
    .name = "dfile2fixed",
    .usage = "-c CONTROL [-l LENGTH] [-i DFILE] [-o FILE] [OPTION...]",
    .summary = "Write a dfile as fixed-length records, padded with spaces.",
    .example = "printf 'id:0:6:L\\nname:6:20:R\\n' >staff.ctl\n"
               "dfile2fixed -c staff.ctl -i staff.csv -o staff.txt",
    .options =
        (const tool_option_t[]){
            {'c', "control", "CONTROL", "the fields, one a line: FIELD:START:LENGTH:TRIM", false},
            {'i', "input", "DFILE", "the dfile to read (default: -)", false},
            {'o', "output", "FILE", "the file to write (default: -)", false},
            {'l', "length", "N", "the bytes in a record, with any newline", false},
            {CRLF, "crlf", NULL, "end each record with CR and newline", false},
            {NO_NEWLINE, "no-newline", NULL, "put nothing between records", false},
            {FILL_EMPTY, "fill-empty", NULL, "leave blank the fields that the input lacks", false},
            {0},
        },
    .traits = TOOL_READS_RECORDS | TOOL_WRITES_RECORDS,
};

static int by_start(const void *a, const void *b)
{
    const dfile_column_t *first = *(dfile_column_t *const *)a, *other = *(dfile_column_t *const *)b;
    if (first->start != other->start)
        return first->start < other->start ? -1 : 1;
    return (first > other) - (first < other);
}

/* Fields may share bytes when they are read, but only one could be written there. */
static void refuse_overlap(const fixed_file_t *file)
{
    const dfile_layout_t *layout = file->entry.layout;
    const dfile_column_t *columns = file->fixed.columns;
    const dfile_column_t **sorted = tool_need(tbox_new(layout->count, sizeof *sorted));
    for (size_t i = 0; i < layout->count; i++)
        sorted[i] = &columns[i];
    qsort(sorted, layout->count, sizeof *sorted, by_start);
    for (size_t i = 1; i < layout->count; i++)
        if (sorted[i]->start < sorted[i - 1]->start + sorted[i - 1]->width)
            tool_fail("%s: the fields %s and %s overlap, so they cannot both be written",
                      layout->owner, layout->names[sorted[i - 1] - columns],
                      layout->names[sorted[i] - columns]);
    free(sorted);
}

/* Unless told otherwise, a record ends in a newline if its length leaves room for one. */
static void settle_length(dfile_fixed_t *fixed)
{
    const bool bare = tool_given(NO_NEWLINE) || fixed->length == fixed->extent;
    fixed->line_end = tool_given(CRLF) ? "\r\n" : bare ? "" : "\n";
    size_t least = fixed->extent + strlen(fixed->line_end);
    if (fixed->length == 0)
        fixed->length = least;
    if (fixed->length < least)
        tool_usage_error("with --crlf, -l must be at least %zu", least);
}

int main(int argc, char *argv[])
{
    tool_start(&tool, argc, argv);
    tool_read_options();
    const char *control = tool_required('c');
    const char *path = tool_given('o') ? tool_argument('o') : "-";
    if (tool_given(CRLF) && tool_given(NO_NEWLINE))
        tool_usage_error("give only one of --crlf and --no-newline");

    fixed_file_t file = {0};
    if (tool_given('l'))
        file.fixed.length = tool_count_argument('l', 1, DFILE_LONGEST_RECORD);
    fixed_file_load(&file, path, control);
    refuse_overlap(&file);
    settle_length(&file.fixed);

    flow_run_t *run = front_start();
    const flow_dfile_t from = front_input();
    flow_dfile_t to = front_output();
    to.entry = &file.entry;
    to.fill_empty = tool_given(FILL_EMPTY);
    tool_need(flow_write_dfile(tool_need(flow_read(run, front_open_input(&from))), &to));

    int status = front_finish();
    fixed_file_free(&file);
    return status;
}
