/* Which joins may be disturbed. A join fails for a key that nearly matches, or that is empty on
 * both sides; and which of those it meets depends on what reaches it. So one is left as written if
 * the previews of its files show that its keys may be such. */
#include "../join/shapes.h"
#include "plan.h"

typedef struct {
    shapes_t shapes;
    bool has_empty;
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
        flow_shapes_add(&looks[0].shapes, looks[1].shapes);
        if (flow_shapes_overlap(looks[0].shapes, looks[0].shapes) ||
            (looks[0].has_empty && looks[1].has_empty &&
             join->join.empty_keys == FLOW_REFUSE_EMPTY))
            return 0;
    }
    return 1;
}

int flow_judge_keys(flow_plan_t *plan)
{
    enum { MOST_JOINS = 64 }; /* each costs a look at its files */
    for (size_t i = 0, count = 0; i < plan->node_count; i++) {
        flow_node_t *node = plan->nodes[i];
        const int status =
            node->op == FLOW_JOIN && count++ < MOST_JOINS ? has_sound_keys(plan, node) : 0;
        if (status < 0)
            return -1;
        node->has_sound_keys = status;
    }
    return 0;
}
