/* dfile_transform: changes values by rule. */
#include "front.h"
#include "script.h"

static const tool_t tool = {
    .name = "dfile_transform",
    .usage = "-c CONTROL [-i DFILE] [-o DFILE] [OPTION...]",
    .summary = "Change values by rule: whole values, substrings, or regular expressions.",
    .example = "echo 'day:E:^(....)(..)(..)$:\\1-\\2-\\3:' >dates.ctl\n"
               "dfile_transform -c dates.ctl -i calls.csv -o dated.csv",
    .options =
        (const tool_option_t[]){
            {'c', "control", "CONTROL", "the rules: FIELD:R|S|B|E:SEARCH:REPLACEMENT[:OUTPUT]",
             false},
            {'i', "input", "DFILE", "the dfile to read (default: -)", false},
            {'o', "output", "DFILE", "the dfile to write (default: -)", false},
            {0},
        },
    .traits = TOOL_READS_RECORDS | TOOL_WRITES_RECORDS,
};

int main(int argc, char *argv[])
{
    tool_start(&tool, argc, argv);
    tool_read_options();
    const char *control = tool_required('c');
    flow_run_t *run = front_start();
    const flow_dfile_t from = front_input(), to = front_output();
    flow_stream_t *input = tool_need(flow_read(run, front_open_input(&from)));
    script_t script = script_load(control, input->layout);
    tool_check(flow_note_read(run, control));

    dfile_writer_t *writer = front_open_output(&to, script.layout);
    script_check_output(&script, dfile_writer_layout(writer));
    tool_need(
        flow_write(flow_transform(input, script.rules, script.count, script.layout), writer, NULL));
    const int status = front_finish();
    script_free(&script);
    return status;
}
