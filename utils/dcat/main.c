/* dcat: print dfiles, or convert them. */
#include "flow/parse.h"
#include "front.h"

enum { OPTION_ALL_FIELDS = TOOL_LONG_ONLY };

static const tool_t tool = {
    .name = "dcat",
    .usage = "[-h] [-F CHAR] [-p] [-e 'NAME EXPRESSION']... [-f FIELDS] [-n N] "
             "[-o DFILE] [OPTION...] DFILE...",
    .summary = "Print the records of dfiles, or write them to another in any format.",
    .example = "dcat -p -f sub,charge -x '( where ( > $charge 250 ) )' usage",
    .options =
        (const tool_option_t[]){
            {'h', "header", NULL, "print the field names first", false},
            {'F', "separator", "CHAR", "print this between fields, not |", false},
            {'p', "pretty", NULL, "print an aligned table", false},
            {'e', "compute", "'NAME EXPRESSION'", "set a field; may repeat", true},
            {'f', "fields", "FIELDS", "take only these fields, in this order", false},
            {OPTION_ALL_FIELDS, "all-fields", NULL, "as if every input had the option fill-empty",
             false},
            {'n', "limit", "N", "stop after N records", false},
            {'o', "output", "DFILE", "write this dfile instead of printing", false},
            {0},
        },
    .traits = TOOL_READS_RECORDS | TOOL_WRITES_RECORDS | TOOL_TAKES_OPERANDS | TOOL_PRINTS,
};

typedef struct {
    flow_run_t *run;
    flow_assignment_t *assignments;
    size_t assignment_count;
    char separator;
    uint64_t *allowance; /* of -n; or NULL */
} request_t;

static char read_separator(const char *text)
{
    if (strcmp(text, "\\t") == 0)
        return '\t';
    if (strlen(text) != 1)
        tool_usage_error("-F takes one character, or \\t");
    return text[0];
}

static void read_assignments(request_t *request, const tbox_strings_t *texts)
{
    request->assignment_count = texts->count;
    request->assignments =
        tool_need(flow_allocate(request->run, texts->count, sizeof *request->assignments));
    for (size_t i = 0; i < texts->count; i++) {
        const sexpr_t *pair =
            tool_need(flow_keep_tree(request->run, tbox_sexpr_parse_all(texts->items[i], "-e")));
        if (pair->count != 2)
            tool_usage_error("-e takes a name and an expression, as in 'total ( * $qty $price )'");
        tool_check(flow_parse_assignment(pair, &request->assignments[i]));
    }
}

static request_t read_options(void)
{
    tbox_strings_t assignments = {0};
    for (int option; (option = tool_next_option()) != -1;)
        if (option == 'e')
            tool_check(tbox_strings_add(&assignments, tbox_slice_of(optarg)));
    if (tool_given('o') && (tool_given('h') || tool_given('F') || tool_given('p')))
        tool_usage_error("-h, -F and -p are for printing; with -o, the dfile has its own format");
    if (tool_given('p') && tool_given('F'))
        tool_usage_error("-p prints no separator, so it takes no -F");

    request_t request = {front_start(), .separator = '|'};
    if (tool_given('F'))
        request.separator = read_separator(tool_required('F'));
    if (tool_given('n')) {
        request.allowance = tool_need(flow_allocate(request.run, 1, sizeof *request.allowance));
        *request.allowance = tool_count_argument('n', 0, UINT64_MAX);
    }
    read_assignments(&request, &assignments);
    tbox_strings_free(&assignments);
    return request;
}

static flow_stream_t *choose_fields(flow_stream_t *stream, const char *list)
{
    tbox_strings_t names = {0};
    tool_check(dfile_split_fields(&names, list));
    flow_choice_t *choices =
        tool_need(flow_allocate(stream->step->run, names.count, sizeof *choices));
    for (size_t i = 0; i < names.count; i++)
        choices[i].field = front_field(stream->layout, tbox_slice_of(names.items[i]));
    stream = tool_need(flow_choose(stream, choices, names.count));
    tbox_strings_free(&names);
    return stream;
}

static flow_stream_t *shape(const request_t *request, flow_stream_t *stream)
{
    if (request->assignment_count > 0)
        stream = tool_need(flow_compute(stream, request->assignments, request->assignment_count));
    return tool_given('f') ? choose_fields(stream, tool_argument('f')) : stream;
}

static void write_all(const request_t *request, flow_stream_t *const streams[], size_t count)
{
    const flow_dfile_t output = front_output();
    dfile_layout_t *all = tool_need(flow_new_layout(request->run, streams[0]->layout));
    for (size_t i = 0; i < count; i++)
        tool_check(dfile_layout_add_missing(all, streams[i]->layout));
    dfile_writer_t *writer = front_open_output(&output, all);
    for (size_t i = 0; i < count; i++)
        tool_need(flow_write(streams[i], writer, request->allowance));
}

static void print(const request_t *request, flow_stream_t *stream)
{
    flow_dfile_t output = front_output();
    output.entry = tool_need(flow_display(request->run, stream->layout));
    output.entry->header = tool_given('h') && !tool_given('p');
    output.entry->format.field_separator = request->separator;
    dfile_writer_t *writer = front_open_output(&output, stream->layout);
    tool_need(
        (tool_given('p') ? flow_write_table : flow_write)(stream, writer, request->allowance));
}

/* Printed dfiles each keep their own fields; neighbours that agree share a header or a table. */
static void print_all(const request_t *request, flow_stream_t *const streams[], size_t count)
{
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && dfile_layout_equal(streams[first]->layout, streams[end]->layout))
            end++;
        print(request, tool_need(flow_stack(streams + first, end - first)));
    }
}

int main(int argc, char *argv[])
{
    tool_start(&tool, argc, argv);
    const request_t request = read_options();
    size_t count = (size_t)(argc - optind);
    if (count == 0)
        tool_usage_error("name a dfile to read");

    flow_stream_t **streams = tool_need(flow_allocate(request.run, count, sizeof *streams));
    bool fills_empty = false;
    for (size_t i = 0; i < count; i++) {
        flow_dfile_t dfile = front_dfile(argv[optind + (int)i], tool_settings.input_filter);
        dfile.fill_empty = tool_given(OPTION_ALL_FIELDS);
        flow_input_t *input = front_open_input(&dfile);
        fills_empty |= input->fill_empty;
        streams[i] = tool_need(flow_read(request.run, input));
    }
    if (fills_empty) {
        streams[0] = tool_need(flow_stack_files(streams, count));
        count = 1;
    }
    for (size_t i = 0; i < count; i++)
        streams[i] = shape(&request, streams[i]);
    (tool_given('o') ? write_all : print_all)(&request, streams, count);
    return front_finish();
}
