/* Which joins may be disturbed, by a narrower side or by another order. A join fails for a key that
 * nearly matches, or that is empty on both sides; and which of those it meets depends on what
 * reaches it. A disturbed join that meets one has the flow run again as written
 * (language/recheck.c), so one is left alone if the previews of its files show such keys.
 *
 * A flow that reads a pipe cannot be run again. Its joins keep their order, and a side is narrowed
 * only if its preview has all its keys: no value then has two spellings there, so whatever the
 * join finds is a fault as written too. */
#include "../execution/state.h"
#include "../join/shapes.h"
#include "plan.h"

typedef struct {
    shapes_t shapes;
    bool has_empty, is_whole;
} look_t;

static int look_at(flow_plan_t *plan, flow_id_t id, dfile_key_part_t part, look_t *look)
{
    const flow_field_t *field = &plan->fields[id];
    *look = (look_t){0};
    if (field->source == NULL)
        return 0;
    const dfile_preview_t *preview = flow_preview_of(plan, field->source);
    if (preview == NULL)
        return -1;
    look->is_whole = preview->is_whole;
    part = (dfile_key_part_t){field->field, .stated = part.stated || part.method != DFILE_BY_BYTES};
    const dfile_key_t key = {field->source->input->layout, &part, .count = 1};
    dfile_batch_t batch = *preview->batch;
    dfile_keys_t keys = {0};
    const int status = dfile_key_encode(&key, &batch, &keys);
    if (status == 0)
        look->shapes = flow_shapes_of_keys(&key, &keys, 0, batch.count);
    for (size_t i = 0; status == 0 && i < batch.count; i++)
        look->has_empty |= is_empty_key(dfile_keys_at(&keys, i));
    dfile_keys_free(&keys);
    return status;
}

static int has_sound_keys(flow_plan_t *plan, const flow_node_t *join)
{
    for (size_t i = 0; i < join->keys->count; i++) {
        look_t looks[2];
        for (size_t side = 0; side < 2; side++) {
            const flow_node_key_t key = join->keys[side];
            if (look_at(plan, key.ids[i], key.parts[i], &looks[side]) < 0)
                return -1;
        }
        if (!plan->can_recheck && !looks[FLOW_SIDE].is_whole && is_unsettled(&join->keys->parts[i]))
            return 0;
        flow_shapes_add(&looks[0].shapes, looks[1].shapes);
        if (flow_shapes_overlap(looks[0].shapes, looks[0].shapes) ||
            (looks[0].has_empty && looks[1].has_empty &&
             join->join.empty_keys == FLOW_REFUSE_EMPTY))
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
    enum { MOST_JOINS = 64 }; /* each costs a look at its files */
    plan->can_recheck = can_recheck(plan->run);
    for (size_t i = 0, count = 0; i < plan->node_count; i++) {
        flow_node_t *node = plan->nodes[i];
        if (node->op != FLOW_JOIN || count++ >= MOST_JOINS)
            continue;
        const int status = plan->is_eager && plan->can_recheck ? 1 : has_sound_keys(plan, node);
        if (status < 0)
            return -1;
        node->has_sound_keys = status;
    }
    return 0;
}
