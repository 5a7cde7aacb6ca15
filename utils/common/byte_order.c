/* When a classic tool checks its order of bytes, and the advice that it gives. */
#include "byte_order.h"

#include "tool.h"

bool byte_order_is_assumed(const flow_input_t *input, const dfile_key_part_t *part)
{
    return !input->has_layout_file && !part->stated && part->method == DFILE_BY_BYTES &&
           input->layout->types[part->field].kind == DFILE_UNTYPED;
}

dfile_misorder_plan_t byte_order_plan(const flow_input_t *input, const dfile_key_part_t *part)
{
    return (dfile_misorder_plan_t){
        input->name, input->layout->names[part->field], input->layout->types[part->field],
        .advice_for_numbers = part->descending
                                  ? "end the key with .d.n for numbers, or with .d.a for bytes"
                                  : "end the key with .n for numbers, or with .a.a for bytes",
        .advice_for_times = part->descending
                                ? "end the key with .d.t for times, or with .d.a for bytes"
                                : "end the key with .t for times, or with .a.a for bytes"};
}

static void release(void *misorder)
{
    dfile_misorder_free(misorder);
}

dfile_misorder_t *byte_order_start(flow_run_t *run, dfile_misorder_plan_t plan)
{
    return tool_need(flow_own(run, dfile_misorder_new(plan), release));
}
