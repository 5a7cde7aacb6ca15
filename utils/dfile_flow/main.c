/* dfile_flow: runs a whole job in one process. */
#include "dfile/mark.h"
#include "flow/parse.h"
#include "front.h"
#include "tbox/control.h"

enum { OPTION_EXPLAIN = TOOL_LONG_ONLY, OPTION_AS_WRITTEN };

static const tool_option_t options[] = {
    {'i', "input", "DFILE", "what bare steps read; may repeat (default: -)", true},
    {'o', "output", "DFILE", "where the last stream goes (default: -)", false},
    {'p', "pretty", NULL, "print the last stream as an aligned table", false},
    {'c', "control", "FILE", "take the flow from a file", false},
    {OPTION_EXPLAIN, "explain", NULL, "print the plan that would run", false},
    {OPTION_AS_WRITTEN, "no-optimize", NULL, "run the steps as they are written", false},
    {0},
};

static const tool_t tool = {
    .name = "dfile_flow",
    .usage = "[OPTION...] [-i DFILE]... [-o DFILE | -p] 'STEP...'\n"
             "[OPTION...] -c FILE",
    .summary = "Run a whole job in one process, and publish all its outputs together. The steps,\n"
               "in dfile_flow(5), are read, from, where, compute, keep, drop, rename, sort,\n"
               "unique, limit, last, sample, join, group, window, top, pivot, unpivot, check,\n"
               "divert and write. The functions are in dfile_expression(5).",
    .example = "dfile_flow -p -i calls.csv '( group ( by plan ) ( owed ( sum $charge ) ) )'",
    .options = options,
    .traits =
        TOOL_READS_RECORDS | TOOL_WRITES_RECORDS | TOOL_WRITES_PARTITIONS | TOOL_TAKES_OPERANDS,
};

typedef struct {
    flow_run_t *run;
    tbox_strings_t inputs;
    bool has_read_inputs;
} command_t;

static flow_stream_t *read_inputs(void *context)
{
    command_t *command = context;
    flow_run_t *run = command->run;
    const size_t count = tbox_max(command->inputs.count, 1);
    flow_stream_t **streams = tool_need(flow_allocate(run, count, sizeof *streams));
    for (size_t i = 0; i < count; i++) {
        flow_dfile_t dfile = front_input();
        if (command->inputs.count > 0)
            dfile.name = command->inputs.items[i];
        streams[i] = tool_need(flow_read(run, front_open_input(&dfile)));
    }
    command->has_read_inputs = true;
    return flow_stack_files(streams, count);
}

static int write_output(void *context, flow_stream_t *stream, bool written)
{
    const command_t *command = context;
    if (command->inputs.count > 0 && !command->has_read_inputs)
        tool_usage_error(
            "-i has no use, as every stream starts with ( read ) or ( from ); leave one out");
    if (written && (tool_given('o') || tool_given('p') || tool_given('z')))
        tool_usage_error(
            "-o, -p and -z have no use, as the last stream ends in ( write ); leave one out");
    if (written)
        return 0;

    flow_dfile_t output = front_output();
    if (!tool_given('p'))
        return flow_write_dfile(stream, &output) != NULL ? 0 : -1;
    output.entry = tool_need(flow_display(stream->step->run, stream->layout));
    return flow_write_table(stream, front_open_output(&output, stream->layout), NULL) ? 0 : -1;
}

static void load_text(char *const operands[], tbox_buffer_t *text)
{
    if (tool_given('c') == (operands[0] != NULL))
        tool_usage_error("give the steps, or -c FILE%s", tool_given('c') ? ", but not both" : "");
    if (tool_given('c'))
        tool_check(tbox_control_load(tool_argument('c'), text));
    for (size_t i = 0; operands[i] != NULL; i++)
        tool_check(tbox_buffer_format(text, "%s%s", i > 0 ? "\n" : "", operands[i]));
    if (!tool_given('c') && strchr(tbox_buffer_slice(text).data, '(') == NULL)
        tool_usage_error("%s is not a step, such as '( limit 5 )'; name a dfile with -i, and a "
                         "flow's file with -c",
                         tbox_show(tbox_buffer_slice(text)).text);
}

int main(int argc, char *argv[])
{
    command_t command = {0};
    tool_start(&tool, argc, argv);
    for (int option; (option = tool_next_option()) != -1;)
        if (option == 'i')
            tool_check(tbox_strings_add(&command.inputs, tbox_slice_of(optarg)));
    if (tool_given('p') && tool_given('o'))
        tool_usage_error("-p is for printing; with -o, the dfile has its own format");
    if (tool_given('p') || tool_given(OPTION_EXPLAIN)) /* these are for people to read */
        dfile_forget_expected_outputs();
    tbox_buffer_t text = {0};
    load_text(argv + optind, &text);

    const bool explains = tool_given(OPTION_EXPLAIN);
    flow_run_t *run = command.run = explains ? front_start_dry() : front_start();
    if (tool_given('c'))
        tool_check(flow_note_read(run, tool_argument('c')));
    const flow_ends_t ends = {read_inputs,
                              write_output,
                              .preview = front_expect_outputs,
                              .context = &command,
                              .as_written = tool_given(OPTION_AS_WRITTEN),
                              .output = tool_argument('o'),
                              .input_filter = tool_settings.input_filter};
    flow_parser_t *parser = front_need(
        flow_parse(run, text.data, tool_given('c') ? tool_argument('c') : "flow", &ends));

    text.size = 0;
    tool_check(explains ? flow_explain(run, &text) : flow_parse_execute(parser));
    if (explains) {
        fputs(text.data, stdout);
        front_abandon();
    } else if (tool_settings.stats) {
        tool_check(flow_report_steps(run, &text));
    }
    const int status = explains ? tool_end() : front_finish();
    if (tool_settings.stats && !explains)
        fputs(text.data, stderr);
    tbox_buffer_free(&text);
    tbox_strings_free(&command.inputs);
    return status;
}
