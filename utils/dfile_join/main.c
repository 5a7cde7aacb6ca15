/* dfile_join: joins a dfile to others, by merging, by hash, or through shared memory. */
#include "output.h"

static const tool_option_t options[] = {
    {'k', "key", "FIELDS", "the key: FIELD[.a|.d][.a|.n|.t|.h] or INPUT=JOIN,...", false},
    {'i', "input", "DFILE", "the input (default -)", false},
    {'j', "join", "DFILE", "the dfile to look its records up in", false},
    {'o', "output", "DFILE", "the output (default -)", false},
    {'f', "copy", "FIELDS", "what to copy from a match: FIELD, NEW=OLD or *,...", false},
    {'m', "mode", "I|O|A|F", "inner, outer (left), anti, or full", false},
    {'s', "status", "FIELD", "an output field for + (matched) or -", false},
    {'u', "unique", "F|L", "use only the first or the last match", false},
    {'y', "join-filter", "FILTER", "use only the join records that pass", false},
    {'H', "hash", NULL, "join by hash; neither dfile need be sorted", false},
    {'a', "ipc-key", "KEY", "use the cache of this key; the input need not be sorted", false},
    {'c', "control", "FILE", "take the input, joins and output from a control file", false},
    {0},
};

static const tool_t tool = {
    .name = "dfile_join",
    .usage = "[-H | -a KEY] [OPTION...] -k FIELDS [-i DFILE] -j DFILE [-f FIELDS] [-o DFILE]\n"
             "[OPTION...] -c FILE",
    .summary = "Join each input record to those with the same key in another dfile. Without -H or\n"
               "-a, both must be in key order. The output keeps the input's order.",
    .example = "dfile_join -H -k plan -i usage.csv -j rates.csv -f price -o rated.csv",
    .options = options,
    .traits = TOOL_READS_RECORDS | TOOL_WRITES_RECORDS,
};

static void set_method(join_request_t *join, method_t method)
{
    if (join->method != BY_MERGE && join->method != method)
        tool_usage_error("give only one of -H and -a");
    join->method = method;
    if (method == BY_CACHE && cache_parse_key(optarg, &join->ipc_key) < 0)
        tool_usage_error("-a: %s", tbox_error());
}

static void read_join_option(join_request_t *join, int option)
{
    switch (option) {
    case 'k':
    case 'f':
        tool_check(dfile_split_fields(option == 'k' ? &join->keys : &join->copies, optarg));
        break;
    case 'm':
        join->mode = (flow_join_mode_t)tool_letter_argument(option, "IOAF");
        break;
    case 's':
        join->status_field = optarg;
        break;
    case 'u':
        join->choice = (flow_join_choice_t)(FLOW_FIRST_MATCH + tool_letter_argument(option, "FL"));
        break;
    case 'H':
    case 'a':
        set_method(join, option == 'H' ? BY_HASH : BY_CACHE);
    }
}

static flow_run_t *read_options(request_t *request)
{
    *request =
        (request_t){.joins = tool_need(tbox_new(1, sizeof *request->joins)), .join_count = 1};
    for (int option; (option = tool_next_option()) != -1;)
        if (option != 'c' && option != 'y')
            read_join_option(request->joins, option);
    flow_run_t *run = front_start();
    const char *control = tool_argument('c'), *join_filter = tool_argument('y');
    if (control != NULL) {
        tool_refuse_beside('c', "kijofmsuHa");
        request_free(request);
        request_read_control(request, control, join_filter);
        return run;
    }

    join_request_t *join = request->joins;
    tool_required('k');
    request->input = front_input();
    request->output = front_output();
    join->dfile = front_dfile(join->method == BY_CACHE ? tool_argument('j') : tool_required('j'),
                              join_filter);
    return run;
}

int main(int argc, char *argv[])
{
    request_t request;
    tool_start(&tool, argc, argv);
    flow_run_t *run = read_options(&request);
    flow_input_t *input = front_open_input(&request.input);
    join_t *joins = joins_open(run, &request, input);
    output_plan(&request, joins, front_need(flow_read(run, input)));
    request_free(&request);
    return front_finish();
}
