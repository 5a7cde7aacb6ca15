/* dfile_cache_create: loads a dfile into shared memory, for dfile_join. */
#include "cache.h"
#include "front.h"
#include "tbox/machine.h"

static const tool_option_t options[] = {
    {'a', "ipc-key", "KEY", "the segment's key, in hexadecimal", false},
    {'i', "input", "DFILE", "the dfile to load, in the order of the key that joins will use",
     false},
    {'k', "key", "FIELDS", "check that order now", false},
    {'y', NULL, "FILTER", "the same as -x", false},
    {'r', "replace", NULL, "replace any segment that has the key", false},
    {'d', "delete", NULL, "remove the segment", false},
    {0},
};

static const tool_t tool = {
    .name = "dfile_cache_create",
    .usage = "[-r] [-k FIELDS] [OPTION...] -a KEY -i DFILE\n"
             "-d -a KEY",
    .summary = "Load a sorted dfile into shared memory, where any number of joins can use it.",
    .example = "dfile_cache_create -r -a 0x0331 -k plan -i rates.csv",
    .options = options,
    .traits = TOOL_READS_RECORDS,
};

static void check_options(void)
{
    if (tool_given('d') && (tool_given('i') || tool_given('r')))
        tool_usage_error("-d only removes; to load a new cache in its place, give -r alone");
    if (tool_given('x') && tool_given('y'))
        tool_usage_error("-x and -y are the same here; give one of them");
}

static bool has_records(key_t ipc_key)
{
    cache_t old = {0};
    const bool has_any = cache_open(&old, "the cache", ipc_key) == 0 && old.count > 0;
    cache_close(&old);
    return has_any;
}

int main(int argc, char *argv[])
{
    tool_start(&tool, argc, argv);
    tool_read_options();
    key_t ipc_key;
    if (cache_parse_key(tool_required('a'), &ipc_key) < 0)
        tool_usage_error("-a: %s", tbox_error());
    check_options();
    if (tool_given('d')) {
        tool_check(cache_remove(ipc_key));
        return tool_end();
    }

    const bool replace = tool_given('r');
    flow_run_t *run = front_start();
    const flow_dfile_t from =
        front_dfile(tool_required('i'), tool_argument(tool_given('y') ? 'y' : 'x'));
    tool_check(cache_check_free(ipc_key, replace));
    flow_input_t *input = front_open_input(&from);
    if (tool_given('k'))
        flow_declare_order(input, front_key(input->layout, tool_argument('k')), NULL);

    /* The records are held twice while the segment is filled. */
    const flow_collection_t *contents = tool_need(flow_collect_flat(
        flow_read(run, input), tbox_memory_size() / 2, "use a merge join, which needs no cache"));
    tool_check(flow_execute(run));
    tool_check(flow_publish(run));
    if (replace && contents->count == 0 && has_records(ipc_key))
        tool_check(flow_refuse_empty_pipe(input, "the cache"));
    tool_check(cache_publish(ipc_key, replace, contents, flow_threads(run)));
    return front_finish();
}
