/* A flow's failures, which are reported once and stick. */
#include "handle.h"

int flow_handle_check(flow_t *flow, int status)
{
    if (status < 0 && flow->error[0] == '\0') {
        snprintf(flow->error, sizeof flow->error, "%s", tbox_error());
        tbox_report();
    }
    return status;
}

int flow_handle_require(flow_t *flow, unsigned phase, const char *call)
{
    static const char *const times[] = {[FLOW_NEW] = "before flow_compile, or once for that",
                                        [FLOW_COMPILED] = "once, after flow_compile",
                                        [FLOW_FINISHED] = "after flow_run"};
    if (flow == NULL)
        return -1;
    if (flow->error[0] != '\0')
        return tbox_fail("%s", flow->error);
    if (flow->phase == phase)
        return 0;
    return flow_handle_check(flow, tbox_fail("%s: call it %s", call, times[phase]));
}

const char *flow_handle_string(flow_t *flow, const char *text)
{
    if (text != NULL)
        return tbox_arena_string(&flow->arena, tbox_slice_of(text));
    tbox_set_error("a name is a null pointer");
    return NULL;
}

const char *flow_error(const flow_t *flow)
{
    return flow != NULL ? flow->error : tbox_error();
}
