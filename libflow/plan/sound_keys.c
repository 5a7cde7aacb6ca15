/* Which joins may be disturbed, by a narrower side or by another order. A join fails for a key that
 * nearly matches, or that is empty on both sides; and which of those it meets depends on what
 * reaches it. A disturbed join that meets one has the flow run again as written
 * (language/recheck.c), so one is left alone if the previews of its files show such keys.
 *
 * A flow that reads a pipe cannot be run again. Its joins keep their order, and a side is narrowed
 * only if its preview has all its keys: no value then has two spellings there, so whatever the
 * join finds is a fault as written too. */
#include "../execution/state.h"
#include "plan.h"

/* Returns what the preview shows of the field, which is nothing if that is computed; or NULL. */
static const flow_column_t *examine(flow_plan_t *plan, const flow_field_t *field)
{
    static const flow_column_t unknown;
    if (field->source == NULL)
        return &unknown;
    flow_column_t *column = &field->source->columns[field->field];
    const dfile_preview_t *preview = flow_preview_of(plan, field->source);
    if (preview == NULL || column->is_examined)
        return preview != NULL ? column : NULL;
    const dfile_key_t key = {field->source->input->layout,
                             &(dfile_key_part_t){.field = field->field}, .count = 1};
    dfile_batch_t batch = *preview->batch;
    dfile_keys_t keys = {0};
    if ((column->is_examined = dfile_key_encode(&key, &batch, &keys) == 0)) {
        column->shapes = flow_shapes_of_keys(&key, &keys, 0, batch.count);
        for (size_t i = 0; i < batch.count; i++)
            column->has_empty |= is_empty_key(dfile_keys_at(&keys, i));
    }
    dfile_keys_free(&keys);
    return column->is_examined ? column : NULL;
}

static int has_sound_keys(flow_plan_t *plan, const flow_node_t *join)
{
    for (size_t i = 0; i < join->keys->count; i++) {
        const flow_field_t *held = &plan->fields[join->keys[FLOW_SIDE].ids[i]];
        const flow_column_t *side = examine(plan, held),
                            *input = examine(plan, &plan->fields[join->keys[FLOW_INPUT].ids[i]]);
        if (side == NULL || input == NULL)
            return -1;
        shapes_t shapes = side->shapes;
        flow_shapes_add(&shapes, input->shapes);
        const bool is_whole = held->source != NULL && held->source->preview.is_whole;
        const bool may_be_near =
            flow_shapes_overlap(shapes, shapes) || !(plan->can_recheck || is_whole);
        if ((may_be_near && is_unsettled(&join->keys->parts[i])) ||
            (side->has_empty && input->has_empty && join->join.empty_keys == FLOW_REFUSE_EMPTY))
            return 0;
    }
    return 1;
}

/* A program's own functions may do more than give a value. */
static bool can_recheck(const flow_run_t *run)
{
    for (size_t i = 0; i < run->opened_count; i++)
        if (run->opened[i]->writer == NULL && !flow_can_reread(&run->opened[i]->input))
            return false;
    return run->extension_count == 0 && !run->is_inspected;
}

/* An eager plan leaves all to the recheck. */
int flow_judge_keys(flow_plan_t *plan)
{
    plan->can_recheck = can_recheck(plan->run);
    for (size_t i = 0; i < plan->node_count; i++) {
        flow_node_t *node = plan->nodes[i];
        if (node->op != FLOW_JOIN)
            continue;
        const int status = plan->is_eager && plan->can_recheck ? 1 : has_sound_keys(plan, node);
        if (status < 0)
            return -1;
        node->has_sound_keys = status;
    }
    return 0;
}
