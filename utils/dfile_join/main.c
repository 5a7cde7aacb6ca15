/* dfile_join: joins a dfile to others, by merging, by hash, or through shared memory. */
#include "run.h"

static const tool_option_t options[] = {
    {'k', "key", "FIELDS", "the key, in both dfiles: FIELD[.a|.d][.a|.n|.h],...", false},
    {'i', "input", "DFILE", "the input", false},
    {'j', "join", "DFILE", "the dfile to look its records up in", false},
    {'o', "output", "DFILE", "the output", false},
    {'f', "copy", "FIELDS", "the fields to copy from a matching record", false},
    {'m', "mode", "I|O|A", "keep the matched (inner), all (outer) or the unmatched (anti)", false},
    {'s', "status", "FIELD", "an output field for + (matched) or -", false},
    {'u', "unique", "F|L", "use only the first or the last match", false},
    {'y', "join-filter", "FILTER", "use only the join records that pass", false},
    {'H', "hash", NULL, "load the join dfile into memory; neither need be sorted", false},
    {'a', "ipc-key", "KEY", "use the cache of this key; the input need not be sorted", false},
    {'c', "control", "FILE", "take the input, joins and output from a control file", false},
    {0},
};

static const tool_t tool = {
    .name = "dfile_join",
    .usage = "[-H | -a KEY] [OPTION...] -k FIELDS -i DFILE -j DFILE [-f FIELDS] -o DFILE\n"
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
        tool_check(tbox_strings_split(option == 'k' ? &join->keys : &join->copies,
                                      tbox_slice_of(optarg), ','));
        break;
    case 'm':
        join->kind = (kind_t)tool_letter_argument(option, "IOA");
        break;
    case 's':
        join->status_field = optarg;
        break;
    case 'u':
        join->choice = (choice_t)(FIRST_MATCH + tool_letter_argument(option, "FL"));
        break;
    case 'H':
    case 'a':
        set_method(join, option == 'H' ? BY_HASH : BY_CACHE);
    }
}

static void read_options(request_t *request)
{
    *request =
        (request_t){.joins = tool_need(tbox_new(1, sizeof *request->joins)), .join_count = 1};
    int last_join_option = 0;
    for (int option; (option = tool_next_option()) != -1;)
        if (option != 'c' && option != 'y')
            read_join_option(request->joins, last_join_option = option);
    const char *control = tool_argument('c'), *join_filter = tool_argument('y');
    if (control != NULL) {
        if (last_join_option != 0)
            tbox_warn("options that describe a join, such as -%c, are ignored beside -c",
                      last_join_option);
        request_free(request);
        request_read_control(request, control, join_filter);
        return;
    }

    join_request_t *join = request->joins;
    tool_required('k');
    request->input = job_dfile(tool_required('i'), tool_settings.input_filter);
    request->output = job_dfile(tool_required('o'), tool_settings.output_filter);
    join->dfile =
        job_dfile(join->method == BY_CACHE ? tool_argument('j') : tool_required('j'), join_filter);
}

int main(int argc, char *argv[])
{
    request_t request;
    plan_t plan;
    tool_start(&tool, argc, argv);
    read_options(&request);
    plan_make(&plan, &request);

    size_t memory = tool_memory();
    for (size_t i = 0; i < plan.join_count; i++)
        join_start(&plan.joins[i], &memory);
    run_joins(&plan);
    for (size_t i = 0; i < plan.join_count; i++)
        join_finish(&plan.joins[i]);

    int status = job_finish();
    plan_free(&plan);
    request_free(&request);
    return status;
}
