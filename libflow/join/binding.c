/* Binding a join: its layouts, and what it holds of each record. */
#include "binding.h"

#include "intervals.h"

/* In a full join the input's key field also gets the join side's values, so its type may say only
 * what is true of both. Numbers are made to fit. */
static int widen_type(const join_t *join, dfile_type_t *input, dfile_type_t side)
{
    if (input->kind == DFILE_NUMBER && side.kind != DFILE_NUMBER)
        side = (dfile_type_t){DFILE_NUMBER, .point = '.'};
    if (dfile_is_indicated(*input) != dfile_is_indicated(side))
        input->nulls = side.nulls = DFILE_EMPTY_IS_NULL;
    return flow_merge_types(join->step->run, input, side);
}

static const dfile_layout_t *pair_layouts(const join_t *join)
{
    const flow_join_t *plan = &join->plan;
    dfile_layout_t *layout = flow_new_layout(join->step->run, join->input);
    if (layout == NULL || dfile_layout_add_all(layout, join->input) < 0)
        return NULL;
    for (size_t i = 0; i < plan->input_key->count && plan->mode == FLOW_FULL; i++) {
        dfile_type_t *type = &layout->types[plan->input_key->parts[i].field];
        if (widen_type(join, type, join->side->types[plan->side_key->parts[i].field]) < 0)
            return NULL;
    }
    for (size_t i = 0; i < plan->copy_count; i++)
        if (flow_copy_field(layout, plan->copies[i].name, join->side, plan->copies[i].field) < 0)
            return NULL;
    const bool leaves_empty = plan->mode == FLOW_FULL || plan->mode == FLOW_OUTER;
    for (size_t field = plan->mode == FLOW_FULL ? 0 : join->input->count;
         field < layout->count && leaves_empty; field++)
        layout->types[field] = dfile_nullable(layout->types[field]);
    if (plan->status != NULL && dfile_layout_add(layout, tbox_slice_of(plan->status)) < 0)
        return NULL;
    return layout;
}

/* A condition that asks for places, or calls the program, must meet each pair once, as it passes.
 */
static void choose_needs(join_t *join)
{
    const flow_join_t *plan = &join->plan;
    const bool asks_whether = plan->mode == FLOW_SEMI || plan->mode == FLOW_ANTI;
    join->screens = join->match != NULL && !where_expression_uses(join->match, NULL) &&
                    !where_expression_calls_out(join->match);
    join->needed = join->match != NULL && !join->screens             ? FLOW_EVERY_MATCH
                   : asks_whether && plan->choice != FLOW_ONLY_MATCH ? FLOW_FIRST_MATCH
                                                                     : plan->choice;
    join->marks_all = plan->mode == FLOW_FULL && most_matches(join->needed) == 1;
    join->listed = join->screens || join->marks_all ? FLOW_EVERY_MATCH : join->needed;
    join->excludes_ends = plan->search == FLOW_DURING || plan->search == FLOW_OVERLAPS;
}

int flow_join_bind(join_t *join, flow_step_t *step, const flow_join_t *plan)
{
    *join = (join_t){*plan, step, flow_input(step, step->input_count - 1)->layout,
                     .side = plan->side_key->layout};
    if ((join->paired = pair_layouts(join)) == NULL)
        return -1;
    step->output.layout = plan->adds_nothing ? join->input : join->paired;
    step->diverted.layout = plan->diverts ? join->input : NULL;
    step->sees_all = plan->required || plan->choice == FLOW_ONLY_MATCH;
    if (plan->match != NULL &&
        !(join->match = flow_new_expression(
              step->run, plan->match, (where_scope_t){.layout = join->paired}, WHERE_CONDITION)))
        return -1;
    choose_needs(join);
    return 0;
}

static void mark_key(bool used[], const dfile_key_t *key)
{
    for (size_t i = 0; key != NULL && i < key->count; i++)
        used[key->parts[i].field] = true;
}

static void use_input(join_t *join, flow_stream_t *input)
{
    const flow_stream_t *output = &join->step->output, *diverted = &join->step->diverted;
    memcpy(join->paired_used, output->used, output->layout->count * sizeof(bool));
    if (join->match != NULL)
        input->place_used |= where_expression_uses(join->match, join->paired_used);
    mark_key(join->input_used, join->plan.input_key);
    mark_key(join->input_used, join->plan.sought);
    mark_key(join->input_used, join->plan.until);
    for (size_t field = 0; field < join->input->count; field++) {
        join->input_used[field] |=
            join->paired_used[field] || (diverted->used && diverted->used[field]);
        input->used[field] |= join->input_used[field];
    }
    input->place_used |= output->place_used || diverted->place_used || join->step->sees_all;
    input->rest_used |= output->rest_used || diverted->rest_used;
}

static void use_side(const join_t *join, flow_stream_t *side)
{
    const flow_join_t *plan = &join->plan;
    mark_key(side->used, plan->side_key);
    mark_key(side->used, plan->bounds[0]);
    mark_key(side->used, plan->bounds[1]);
    for (size_t i = 0; i < join->used_count; i++)
        side->used[plan->copies[join->used_copies[i]].field] = true;
    side->rest_used |= plan->copies_rest && join->step->output.rest_used;
    side->place_used |= plan->choice == FLOW_ONLY_MATCH ||
                        (plan->mode == FLOW_FULL && join->step->output.place_used);
}

static int shape_held_records(join_t *join)
{
    const flow_join_t *plan = &join->plan;
    join->bounds_at = join->used_count;
    join->place_at = join->bounds_at + bound_count(plan);
    join->number_at = join->place_at + (plan->choice == FLOW_ONLY_MATCH);
    join->width = join->number_at + (plan->mode == FLOW_FULL);
    if ((join->is_shared = plan->shared_count > 0 && join->width == join->used_count))
        join->width = join->side->count;
    for (size_t i = 0; i < join->used_count; i++)
        if (dfile_map_add(&join->map, 0,
                          join->is_shared ? plan->copies[join->used_copies[i]].field : i) < 0)
            return -1;

    const size_t offsets_size = (join->width + 1) * sizeof(uint32_t);
    uint32_t *starts = flow_allocate(join->step->run, offsets_size + join->width + 3, 1);
    for (size_t i = 0; starts != NULL && i <= join->width; i++)
        starts[i] = (uint32_t)(offsets_size + i);
    return (join->blank = (const char *)starts) != NULL ? 0 : -1;
}

static int prepare_screening(join_t *join)
{
    flow_run_t *run = join->step->run;
    if (!(join->match_used = flow_allocate(run, join->paired->count, sizeof(bool))) ||
        !(join->tested = flow_allocate(run, join->input->count, sizeof(size_t))))
        return -1;
    where_expression_uses(join->match, join->match_used);
    for (size_t field = 0; field < join->input->count; field++)
        if (join->match_used[field])
            join->tested[join->tested_count++] = field;
    return seeks_ranges(&join->plan) ? 0 : flow_find_comparison(join);
}

int flow_join_use(join_t *join, flow_stream_t *input, flow_stream_t *side)
{
    flow_run_t *run = join->step->run;
    if (!(join->input_used = flow_allocate(run, join->input->count, sizeof(bool))) ||
        !(join->paired_used = flow_allocate(run, join->paired->count, sizeof(bool))) ||
        !(join->used_copies = flow_allocate(run, join->plan.copy_count, sizeof(size_t))))
        return -1;
    use_input(join, input);
    for (size_t i = 0; i < join->plan.copy_count; i++)
        if (join->paired_used[join->input->count + i])
            join->used_copies[join->used_count++] = i;
    if (side != NULL)
        use_side(join, side);
    return join->screens && prepare_screening(join) < 0 ? -1 : shape_held_records(join);
}

int flow_join_describe(const join_t *join, tbox_buffer_t *text)
{
    static const char *const modes[] = {"inner", "outer", "anti", "full", "semi"};
    static const char *const searches[] = {"",        "as-of",  "longest-prefix",
                                           "between", "during", "overlaps"};
    static const char *const choices[] = {"", ", first", ", last", ", unique"};
    const flow_join_t *plan = &join->plan;
    if (tbox_buffer_format(text, " %s%s", modes[plan->mode],
                           plan->input_key->count > 0 ? " on " : "") < 0 ||
        dfile_key_spell(plan->input_key, text) < 0)
        return -1;
    if (plan->sought != NULL && (tbox_buffer_format(text, ", %s ", searches[plan->search]) < 0 ||
                                 dfile_key_spell(plan->sought, text) < 0))
        return -1;
    if (plan->until != NULL &&
        (tbox_buffer_format(text, " ") < 0 || dfile_key_spell(plan->until, text) < 0))
        return -1;
    return tbox_buffer_format(text, "%s", choices[plan->choice]);
}
