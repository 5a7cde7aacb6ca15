/* A control file of dfile_join. No dfile or cache is opened. */
#include "../../utils/dfile_join/request.h"
#include "harness.h"

static void read_control(const char *path)
{
    tool_settings.threads = 1;
    front_start();
    request_t request = {0};
    request_read_control(&request, path, NULL);
    require(request.input.name != NULL && request.output.name != NULL && request.join_count > 0);
    for (const join_request_t *join = request.joins; join < request.joins + request.join_count;
         join++)
        require(join->keys.count > 0 && (join->method == BY_CACHE) == (join->ipc_key != 0));
    request_free(&request);
    front_abandon();
}

void fuzz_one(tbox_slice_t input)
{
    fuzz_survives(read_control, fuzz_file("control", input));
}
