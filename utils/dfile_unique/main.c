/* dfile_unique: keeps one record for each key of a sorted dfile. */
#include "front.h"

static const tool_t tool = {
    .name = "dfile_unique",
    .usage = "[-u F|L] [-d DFILE] [OPTION...] -k FIELDS [-i DFILE] [-o DFILE]",
    .summary = "Keep one record for each key of a sorted dfile: the last, or the first.",
    .example = "dfile_unique -k account -i history.csv -o current.csv -d superseded.csv",
    .options =
        (const tool_option_t[]){
            {'k', "key", "FIELDS", "the key: FIELD[.a|.d][.a|.n|.t|.h],...", false},
            {'i', "input", "DFILE", "the input, in key order (default: -)", false},
            {'o', "output", "DFILE", "the output (default: -)", false},
            {'u', "keep", "F|L", "keep the first record of a key, or the last (the default)",
             false},
            {'d', "duplicates", "DFILE", "write the other records here", false},
            {0},
        },
    .traits = TOOL_READS_RECORDS | TOOL_WRITES_RECORDS,
    .outputs = "od",
};

int main(int argc, char *argv[])
{
    tool_start(&tool, argc, argv);
    tool_read_options();
    const char *key = tool_required('k');
    const bool keeps_last = !tool_given('u') || tool_letter_argument('u', "FL") == 1;

    flow_run_t *run = front_start();
    const flow_dfile_t from = front_input(), to = front_output();
    flow_input_t *input = front_open_input(&from);
    flow_declare_order(input, front_key(input->layout, key), NULL);
    flow_stream_t *kept = tool_need(flow_unique(flow_read(run, input), input->order, keeps_last));
    tool_need(flow_write_dfile(kept, &to));
    if (tool_given('d')) {
        const flow_dfile_t duplicates = front_dfile(tool_argument('d'), NULL);
        tool_need(flow_write_dfile(&kept->step->diverted, &duplicates));
    }
    return front_finish();
}
