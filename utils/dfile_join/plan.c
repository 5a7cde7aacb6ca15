#include "plan.h"

typedef struct {
    size_t source, field;
    const sexpr_t *clause; /* that gave it, if one did */
    bool wanted;           /* it was named as an output field */
} origin_t;

/* The fields that the join can yield. Of two with one name, the one offered later wins. */
typedef struct {
    dfile_layout_t *layout;
    origin_t *origins;
    size_t capacity;
} offer_t;

static void offer(offer_t *all, const char *name, origin_t origin)
{
    ssize_t field = dfile_layout_find(all->layout, tbox_slice_of(name));
    if (field < 0) {
        field = (ssize_t)all->layout->count;
        tool_check(dfile_layout_add(all->layout, tbox_slice_of(name)));
        tool_check(TBOX_RESERVE(all->origins, all->capacity, all->layout->count));
    } else if (all->origins[field].wanted) {
        tbox_set_error("the output field %s is filled twice", tbox_show(tbox_slice_of(name)).text);
        job_fail_at(origin.clause);
    }
    all->origins[field] = origin;
}

static size_t find_field(const dfile_layout_t *layout, const char *name, const sexpr_t *clause)
{
    ssize_t field = dfile_layout_require(layout, tbox_slice_trim(tbox_slice_of(name)));
    if (field < 0)
        job_fail_at(clause);
    return (size_t)field;
}

static void offer_mapped(offer_t *all, const plan_t *plan, const mappings_t *mappings, size_t join)
{
    for (const mapping_t *pair = mappings->items; pair < mappings->items + mappings->count;
         pair++) {
        if (pair->names[OUTPUT_SIDE] == NULL)
            continue;
        origin_t origin = {INPUT_SOURCE, 0, pair->clause, true};
        if (pair->names[INPUT_SIDE] != NULL) {
            origin.field = find_field(plan->input->layout, pair->names[INPUT_SIDE], pair->clause);
        } else {
            origin.source = plan_match_source(join);
            origin.field =
                find_field(plan->joins[join].dfile->layout, pair->names[JOIN_SIDE], pair->clause);
        }
        offer(all, pair->names[OUTPUT_SIDE], origin);
    }
}

static offer_t offer_fields(const plan_t *plan, const request_t *request)
{
    const dfile_layout_t *input = plan->input->layout;
    offer_t all = {.layout = tool_need(dfile_layout_new(request->output.name, input->point))};
    all.capacity = input->count;
    all.origins = tool_need(tbox_new(all.capacity, sizeof *all.origins));
    for (size_t field = 0; field < input->count; field++)
        offer(&all, input->names[field], (origin_t){.source = INPUT_SOURCE, .field = field});

    for (size_t i = 0; i < plan->join_count; i++) {
        const join_request_t *join = &request->joins[i];
        const dfile_layout_t *layout = plan->joins[i].dfile->layout;
        for (size_t j = 0; j < join->copies.count; j++) {
            size_t field = find_field(layout, join->copies.items[j], join->dfile.clause);
            offer(&all, layout->names[field],
                  (origin_t){.source = plan_match_source(i), .field = field});
        }
    }
    offer_mapped(&all, plan, &request->mappings, 0);
    for (size_t i = 0; i < plan->join_count; i++) {
        const join_request_t *join = &request->joins[i];
        offer_mapped(&all, plan, &join->mappings, i);
        if (join->status_field != NULL)
            offer(&all, join->status_field,
                  (origin_t){plan_status_source(i), 0, join->dfile.clause, true});
    }
    return all;
}

/* Records are built in the output's own order, and joins keep only the fields that get there. */
static void map_output(plan_t *plan, const offer_t *all)
{
    const dfile_layout_t *output = dfile_writer_layout(plan->writer);
    for (size_t field = 0; field < all->layout->count; field++)
        if (all->origins[field].wanted)
            find_field(output, all->layout->names[field], all->origins[field].clause);

    dfile_layout_t *filled = tool_need(dfile_layout_new(output->owner, output->point));
    for (size_t i = 0; i < output->count; i++) {
        ssize_t field = dfile_layout_find(all->layout, tbox_slice_of(output->names[i]));
        if (field < 0)
            continue;
        origin_t origin = all->origins[field];
        size_t join = origin.source / 2;
        if (origin.source == plan_match_source(join))
            origin.field = join_keep_field(&plan->joins[join], origin.field);
        tool_check(dfile_map_add(&plan->map, origin.source, origin.field));
        tool_check(dfile_layout_add(filled, tbox_slice_of(output->names[i])));
    }
    plan->field_count = filled->count;
    plan->encoder = tool_need(dfile_writer_encoder(plan->writer, filled));
    dfile_layout_free(filled);
}

static bool starts_key(const dfile_key_t *start, const dfile_key_t *key)
{
    for (size_t i = 0; i < start->count; i++)
        if (start->parts[i].field != key->parts[i].field ||
            start->parts[i].descending != key->parts[i].descending ||
            start->parts[i].method != key->parts[i].method)
            return false;
    return true;
}

/* The input can be in only one order. */
static void choose_leader(plan_t *plan)
{
    const join_t *const end = plan->joins + plan->join_count;
    for (const join_t *join = plan->joins; join < end; join++)
        if (join->request->method == BY_MERGE &&
            (plan->leader == NULL || join->key.count > plan->leader->key.count))
            plan->leader = join;
    for (const join_t *join = plan->joins; join < end && plan->leader != NULL; join++)
        if (join->request->method == BY_MERGE &&
            !starts_key(&join->input_key, &plan->leader->input_key))
            tool_check(sexpr_fail(join->request->dfile.clause,
                                  "the input cannot be in the order of both this key and that of "
                                  "%s; make one of them a ( hash-join )",
                                  plan->leader->request->dfile.name));
}

void plan_make(plan_t *plan, const request_t *request)
{
    *plan = (plan_t){.input = job_open_input(&request->input), .join_count = request->join_count};
    plan->joins = tool_need(tbox_new(plan->join_count, sizeof *plan->joins));
    for (size_t i = 0; i < plan->join_count; i++)
        join_open(&plan->joins[i], &request->joins[i], plan->input->layout);
    choose_leader(plan);

    offer_t all = offer_fields(plan, request);
    plan->writer = job_open_output(&request->output, all.layout);
    map_output(plan, &all);
    dfile_layout_free(all.layout);
    free(all.origins);
}

void plan_free(plan_t *plan)
{
    for (size_t i = 0; i < plan->join_count; i++)
        join_free(&plan->joins[i]);
    free(plan->joins);
    dfile_map_free(&plan->map);
}
