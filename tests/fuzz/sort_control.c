/* A control file of dfile_sort, as far as its key. No dfile is opened. */
#include "../../utils/dfile_sort/request.h"
#include "harness.h"

static void read_control(const char *path)
{
    tool_settings.threads = 1;
    request_t request = {.run = front_start()};
    request_read_control(&request, path);
    require(request.input_count > 0 && request.output.name != NULL);

    dfile_layout_t *layout = dfile_layout_new("t", '.');
    require(layout != NULL && dfile_layout_add(layout, tbox_slice_of("a")) == 0 &&
            dfile_layout_add(layout, tbox_slice_of("b")) == 0);
    require(request_key(&request, layout)->count == request.order_by->count - 1);
    dfile_layout_free(layout);
    free(request.inputs);
    front_abandon();
}

void fuzz_one(tbox_slice_t input)
{
    fuzz_survives(read_control, fuzz_file("control", input));
}
