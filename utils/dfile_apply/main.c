/* dfile_apply: brings a full feed up to date from an incremental one. */
#include "front.h"

static const tool_t tool = {
    .name = "dfile_apply",
    .usage = "[-s] [-n DFILE] [-d DFILE] [OPTION...] -k FIELDS [-i DFILE] [-o DFILE]",
    .summary = "Apply deletes, and then upserts, to a master. Nothing need be sorted: the master\n"
               "keeps its order, and new keys follow. The last upsert of a key wins.",
    .example = "dfile_apply -k id -i table.csv -n new.csv -d deleted.csv -o table.csv",
    .options =
        (const tool_option_t[]){
            {'k', "key", "FIELDS", "the key, in all the inputs: FIELD[.a|.d][.a|.n|.t|.h],...",
             false},
            {'i', "input", "DFILE", "the master (default: -)", false},
            {'n', "upserts", "DFILE", "records that are new, or replace those of their key", false},
            {'d', "deletes", "DFILE", "the keys to delete", false},
            {'o', "output", "DFILE", "the output, which may be the master (default: -)", false},
            {'s', "sorted", NULL, "the master is in key order; keep it so", false},
            {0},
        },
    .traits = TOOL_READS_RECORDS | TOOL_WRITES_RECORDS,
};

enum { MASTER, UPSERTS, DELETES, INPUT_COUNT };

int main(int argc, char *argv[])
{
    tool_start(&tool, argc, argv);
    tool_read_options();
    const char *fields = tool_required('k');
    flow_run_t *run = front_start();
    const flow_dfile_t to = front_output();
    const flow_dfile_t from[] = {front_input(), front_dfile(tool_argument('n'), NULL),
                                 front_dfile(tool_argument('d'), NULL)};

    flow_input_t *inputs[INPUT_COUNT] = {0};
    dfile_key_t *keys[INPUT_COUNT] = {0};
    for (size_t i = 0; i < INPUT_COUNT; i++) {
        if (i != MASTER && from[i].name == NULL)
            continue;
        inputs[i] = front_open_input(&from[i]);
        inputs[i]->only_amends = i != MASTER;
        keys[i] = front_key(inputs[i]->layout, fields);
        for (size_t earlier = 0; earlier < i; earlier++)
            if (keys[earlier] != NULL)
                dfile_key_agree(keys[earlier], keys[i]);
    }
    if (tool_given('s'))
        flow_declare_order(inputs[MASTER], keys[MASTER], "leave out -s");

    flow_keyed_t keyed[INPUT_COUNT] = {0};
    for (size_t i = 0; i < INPUT_COUNT; i++)
        if (inputs[i] != NULL)
            keyed[i] = (flow_keyed_t){tool_need(flow_read(run, inputs[i])), keys[i]};
    dfile_layout_t *all = tool_need(flow_new_layout(run, inputs[MASTER]->layout));
    for (size_t i = MASTER; i <= UPSERTS && inputs[i] != NULL; i++)
        tool_check(dfile_layout_add_missing(all, inputs[i]->layout));
    tool_check(
        flow_apply(keyed[MASTER], keyed[UPSERTS], keyed[DELETES], front_open_output(&to, all)));
    tool_check(flow_execute(run));
    for (size_t i = 0; i < INPUT_COUNT; i++)
        if (inputs[i] != NULL)
            tool_check(dfile_refuse_all_rejected(inputs[i]->name, inputs[i]->counts.read,
                                                 inputs[i]->counts.rejected));
    return front_finish();
}
