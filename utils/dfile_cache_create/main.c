/* dfile_cache_create: loads a dfile into shared memory, for dfile_join. */
#include "cache.h"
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

typedef struct {
    key_t ipc_key;
    const char *input, *key, *filter;
    bool replace, remove;
} request_t;

static request_t read_options(void)
{
    request_t request = {0};
    for (int option; (option = tool_next_option()) != -1;) {
        switch (option) {
        case 'a':
            if (cache_parse_key(optarg, &request.ipc_key) < 0)
                tool_usage_error("-a: %s", tbox_error());
            break;
        case 'i':
            request.input = optarg;
            break;
        case 'k':
            request.key = optarg;
            break;
        case 'y':
            request.filter = optarg;
            break;
        case 'r':
            request.replace = true;
            break;
        case 'd':
            request.remove = true;
            break;
        }
    }
    if (request.ipc_key == IPC_PRIVATE)
        tool_usage_error("-a KEY is required");
    if (request.remove && (request.input != NULL || request.replace))
        tool_usage_error("-d only removes; to load a new cache in its place, give -r alone");
    if (!request.remove)
        tool_require(request.input, "-i DFILE");
    if (request.filter != NULL && tool_settings.input_filter != NULL)
        tool_usage_error("-x and -y are the same here; give one of them");
    if (request.filter == NULL)
        request.filter = tool_settings.input_filter;
    return request;
}

int main(int argc, char *argv[])
{
    tool_start(&tool, argc, argv);
    const request_t request = read_options();
    if (request.remove) {
        tool_check(cache_remove(request.ipc_key));
        return tool_end();
    }

    tool_check(cache_check_free(request.ipc_key, request.replace));
    const job_dfile_t from = job_dfile(request.input, request.filter);
    job_input_t *input = job_open_input(&from);
    dfile_key_t key = {.layout = input->layout};
    if (request.key != NULL) {
        tool_check(dfile_key_parse(&key, request.key));
        dfile_reader_require_order(input->reader, &key, NULL);
    }

    /* The records are held twice while the segment is filled. */
    shelf_t shelf = {0};
    for (size_t field = 0; field < input->layout->count; field++)
        shelf_keep_field(&shelf, field);
    shelf_load(&shelf, input, tbox_memory_size() / 2, 0, "use a merge join, which needs no cache");
    job_publish();
    tool_check(cache_publish(request.ipc_key, request.replace, input->layout, &shelf));

    shelf_free(&shelf);
    dfile_key_free(&key);
    return job_finish();
}
