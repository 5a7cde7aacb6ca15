/* dfile_flow: runs a whole job in one process. */
#include "dfile/mark.h"
#include "flow/inspect.h"
#include "front.h"
#include "tbox/control.h"
#include "tbox/periods.h"

enum { AS_WRITTEN = TOOL_LONG_ONLY, NOW, SHOW, EXPLAIN, TEST, DRY_RUN, DIFF, WHY };

static const tool_option_t options[] = {
    {'i', "input", "DFILE", "what bare steps read; may repeat (default: -)", true},
    {'o', "output", "DFILE", "where the last stream goes (default: -)", false},
    {'p', "pretty", NULL, "print the last stream as an aligned table", false},
    {'c', "control", "FILE", "take the flow from a file", false},
    {NOW, "now", "TIME", "the time that ( now ) and ( today ) give", false},
    {EXPLAIN, "explain", NULL, "print the plan that would run", false},
    {AS_WRITTEN, "no-optimize", NULL, "run the steps as they are written", false},
    {TEST, "test", NULL, "run the flow's tests", false},
    {SHOW, "show", "STREAM", "give this stream, and write no other output", false},
    {DRY_RUN, "dry-run", NULL, "run it all, and say what each output would get", false},
    {DIFF, "diff", NULL, "say what publishing would change", false},
    {WHY, "why", "CONDITION", "say where the records that pass came from", false},
    {0},
};

static const tool_t tool = {
    .name = "dfile_flow",
    .usage = "[OPTION...] [-i DFILE]... [-o DFILE | -p] 'STEP...'\n"
             "[OPTION...] -c FILE",
    .summary = "Run a whole job in one process, and publish all its outputs together. The steps,\n"
               "in dfile_flow(5), are read, from, where, compute, keep, drop, rename, sort,\n"
               "unique, limit, last, sample, join, group, window, top, pivot, unpivot, series,\n"
               "explode, check, divert and write. The functions are in dfile_expression(5).",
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
    if (command->inputs.count > 0 && !command->has_read_inputs && !tool_given(SHOW))
        tool_usage_error(
            "-i has no use, as every stream starts with ( read ) or ( from ); leave one out");
    if (written && (tool_given('o') || tool_given('p') || tool_given('z')) && !tool_given(DIFF))
        tool_usage_error(
            "-o, -p and -z have no use, as the last stream ends in ( write ); leave one out");
    if (written)
        return 0;

    flow_dfile_t output = front_output();
    if (tool_given('o') || (!tool_given('p') && !tool_given(SHOW)))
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

static void set_present(const char *text)
{
    tbox_time_t time;
    if (!tbox_time_parse(tbox_slice_of(text), &time))
        tool_usage_error("--now takes a time such as 2026-03-09 or '2026-03-09 14:05:00', not %s",
                         tbox_show(tbox_slice_of(text)).text);
    const tbox_instant_t instant = tbox_instant_of(&time);
    tbox_hold_present(&instant);
}

/* The one option that takes the place of running the flow, or 0. */
static int choose_mode(void)
{
    int mode = 0;
    for (int code = EXPLAIN; code <= WHY; code++) {
        if (tool_given(code) && mode != 0)
            tool_usage_error("give only one of --explain, --test, --dry-run, --diff and --why");
        mode = tool_given(code) ? code : mode;
    }
    if (tool_given(SHOW) && mode != 0 && mode != EXPLAIN && mode != WHY)
        tool_usage_error("--show goes alone, or with --explain or --why");
    if (tool_given('p') && tool_given('o'))
        tool_usage_error("-p is for printing; with -o, the dfile has its own format");
    if (tool_given('p') && mode == DIFF)
        tool_usage_error("-p has no use with --diff");
    return mode;
}

static int run_flow(flow_parser_t *parser, flow_run_t *run, tbox_buffer_t *report)
{
    front_check(flow_bind(parser));
    tool_check(flow_parse_execute(parser));
    if (tool_settings.stats)
        tool_check(flow_report_steps(run, report));
    const int status = front_finish();
    fputs(tbox_buffer_slice(report).data, stderr);
    return status;
}

/* Returns how many tests failed. */
static int inspect(int mode, flow_parser_t *parser, flow_run_t *run, const char *text,
                   const char *source, tbox_buffer_t *report)
{
    const flow_dfile_t output = front_output(), *given = tool_given('o') ? &output : NULL;
    switch (mode) {
    case TEST:
        return flow_test(parser, text, source, report);
    case DRY_RUN:
        return flow_dry_run(parser, report);
    case DIFF:
        return flow_diff(parser, given, report);
    case WHY:
        return flow_why(parser, tool_argument(SHOW), tool_argument(WHY), given, report) < 0
                   ? -1
                   : flow_publish(run);
    default:
        return flow_bind(parser) < 0 ? -1 : flow_explain(run, report);
    }
}

int main(int argc, char *argv[])
{
    command_t command = {0};
    tool_start(&tool, argc, argv);
    for (int option; (option = tool_next_option()) != -1;)
        if (option == 'i')
            tool_check(tbox_strings_add(&command.inputs, tbox_slice_of(optarg)));
    if (tool_given(NOW))
        set_present(tool_argument(NOW));
    const int mode = choose_mode();
    const bool is_trial = mode != 0 || tool_given(SHOW);
    if (tool_given('p') || mode != 0 || (is_trial && !tool_given('o'))) /* it is for people */
        dfile_forget_expected_outputs();
    tbox_buffer_t text = {0}, report = {0};
    load_text(argv + optind, &text);

    flow_run_t *run = command.run = mode == EXPLAIN ? front_start_dry()
                                    : is_trial      ? front_start_trial()
                                                    : front_start();
    const char *source = tool_given('c') ? tool_argument('c') : "flow";
    if (tool_given('c'))
        tool_check(flow_note_read(run, source));
    const flow_ends_t ends = {read_inputs,
                              write_output,
                              .preview = is_trial ? NULL : front_expect_outputs,
                              .context = &command,
                              .is_from_file = tool_given('c'),
                              .as_written = tool_given(AS_WRITTEN),
                              .output = tool_argument('o'),
                              .input_filter = tool_settings.input_filter};
    flow_parser_t *parser = front_need(flow_load(run, text.data, source, &ends));
    if (tool_given(SHOW))
        tool_check(flow_show(parser, tool_argument(SHOW)));

    int status;
    if (mode == 0) {
        status = run_flow(parser, run, &report);
    } else {
        const int failures = front_check(inspect(mode, parser, run, text.data, source, &report));
        fputs(tbox_buffer_slice(&report).data, stdout);
        front_abandon();
        status = tool_end() != 0 || failures > 0;
    }
    tbox_buffer_free(&text);
    tbox_buffer_free(&report);
    tbox_strings_free(&command.inputs);
    return status;
}
