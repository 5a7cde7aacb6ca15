/* The joins follow one another, and each adds its fields under names that nothing else has. So
 * every join still finds the input's own keys. A last step gives the fields their real names. */
#include "output.h"

#include "tbox/text.h"

typedef struct {
    const join_t *join; /* NULL for the input */
    size_t field;
    const sexpr_t *clause; /* that gave it, if one did */
    bool is_status;
    bool wanted; /* it was named as an output field */
} origin_t;

/* The fields that the join can yield. Of two with one name, the one offered later wins. */
typedef struct {
    const dfile_layout_t *input;
    dfile_layout_t *layout;
    origin_t *origins;
    size_t capacity;
} offer_t;

static void offer(offer_t *all, tbox_slice_t name, origin_t origin)
{
    const dfile_layout_t *from = origin.join != NULL ? origin.join->dfile->layout : all->input;
    ssize_t field = dfile_layout_find(all->layout, name);
    const bool is_new = field < 0;
    if (is_new) {
        field = (ssize_t)all->layout->count;
        tool_check(dfile_layout_add(all->layout, name));
        tool_check(TBOX_RESERVE(all->origins, all->capacity, all->layout->count));
    } else if (all->origins[field].wanted) {
        tbox_set_error("the output field %s is filled twice", tbox_show(name).text);
        front_fail_at(origin.clause);
    }
    dfile_type_t *type = &all->layout->types[field];
    const uint8_t invented = type->invented;
    *type =
        origin.is_status ? (dfile_type_t){.point = all->layout->point} : from->types[origin.field];
    if (!is_new || origin.wanted || origin.join != NULL)
        type->invented = invented;
    all->origins[field] = origin;
}

static size_t find_field(const dfile_layout_t *layout, const char *name, const sexpr_t *clause)
{
    const ssize_t field = dfile_layout_require(layout, tbox_slice_trim(tbox_slice_of(name)));
    if (field < 0)
        front_fail_at(clause);
    return (size_t)field;
}

static bool is_in_key(const dfile_key_t *key, size_t field)
{
    for (size_t i = 0; i < key->count; i++)
        if (key->parts[i].field == field)
            return true;
    return false;
}

/* Whether the input has a field of this name too, and the join's is copied under another. */
static bool is_kept_apart(const offer_t *all, const join_t *join, tbox_slice_t name)
{
    const tbox_strings_t *copies = &join->request->copies;
    for (size_t i = 0; i < copies->count && dfile_layout_find(all->input, name) >= 0; i++) {
        const char *equals = strchr(copies->items[i], '=');
        if (equals != NULL &&
            tbox_equal_ignoring_case(tbox_slice_trim(tbox_slice_of(equals + 1)), name))
            return true;
    }
    return false;
}

/* It is FIELD, NEW=OLD or *; but a field's own name, however odd, means that field. */
static void offer_copy(offer_t *all, join_t *join, const char *text)
{
    const dfile_layout_t *layout = join->dfile->layout;
    const sexpr_t *clause = join->request->dfile.clause;
    const tbox_slice_t name = tbox_slice_trim(tbox_slice_of(text));
    const bool is_field = dfile_layout_find(layout, name) >= 0;
    const char *equals = is_field ? NULL : strchr(text, '=');
    if (!is_field && tbox_slice_equal(name, tbox_slice_of("*"))) {
        join->plan.copies_rest = true;
        for (size_t field = 0; field < layout->count; field++)
            if (!is_in_key(join->plan.side_key, field) &&
                !is_kept_apart(all, join, tbox_slice_of(layout->names[field])))
                offer(all, tbox_slice_of(layout->names[field]), (origin_t){join, .field = field});
    } else if (equals != NULL && equals > name.data) {
        offer(all, tbox_slice_trim((tbox_slice_t){text, (size_t)(equals - text)}),
              (origin_t){join, find_field(layout, equals + 1, clause), clause, .wanted = true});
    } else {
        const size_t field = find_field(layout, text, clause);
        offer(all, tbox_slice_of(layout->names[field]), (origin_t){join, .field = field});
    }
}

static void offer_mapped(offer_t *all, const mappings_t *mappings, const join_t *join)
{
    for (const mapping_t *pair = mappings->items; pair < mappings->items + mappings->count;
         pair++) {
        if (pair->names[OUTPUT_SIDE] == NULL)
            continue;
        const side_t side = pair->names[INPUT_SIDE] != NULL ? INPUT_SIDE : JOIN_SIDE;
        const size_t field = find_field(side == INPUT_SIDE ? all->input : join->dfile->layout,
                                        pair->names[side], pair->clause);
        offer(all, tbox_slice_of(pair->names[OUTPUT_SIDE]),
              (origin_t){side == INPUT_SIDE ? NULL : join, field, pair->clause, .wanted = true});
    }
}

static void offer_fields(offer_t *all, const request_t *request, join_t joins[])
{
    for (size_t field = 0; field < all->input->count; field++)
        offer(all, tbox_slice_of(all->input->names[field]), (origin_t){.field = field});
    for (size_t i = 0; i < request->join_count; i++)
        for (size_t j = 0; j < request->joins[i].copies.count; j++)
            offer_copy(all, &joins[i], request->joins[i].copies.items[j]);
    offer_mapped(all, &request->mappings, joins);
    for (size_t i = 0; i < request->join_count; i++) {
        const join_request_t *join = &request->joins[i];
        offer_mapped(all, &join->mappings, &joins[i]);
        if (join->status_field != NULL)
            offer(all, tbox_slice_of(join->status_field),
                  (origin_t){&joins[i], 0, join->dfile.clause, .is_status = true, .wanted = true});
    }
}

/* An input field is lost if a plain copy has taken its name, and no map has given it another. */
static void refuse_lost_field(const offer_t *all, const dfile_layout_t *output)
{
    for (size_t field = 0; field < all->input->count; field++) {
        const origin_t *origin = &all->origins[field];
        bool is_lost = origin->join != NULL && !origin->wanted &&
                       !is_in_key(origin->join->plan.input_key, field) &&
                       dfile_layout_find(output, tbox_slice_of(all->input->names[field])) >= 0;
        for (size_t other = 0; other < all->layout->count && is_lost; other++)
            is_lost = all->origins[other].join != NULL || all->origins[other].field != field;
        if (!is_lost)
            continue;
        const char *name = all->input->names[field];
        tool_fail("the field %s of %s would replace that of %s; copy other_%s=%s "
                  "to keep both, or %s=%s to replace it",
                  tbox_show(tbox_slice_of(name)).text, origin->join->dfile->name, all->input->owner,
                  name, name, name, name);
    }
}

/* An output field that a join's dfile has was surely meant to be copied. */
static void refuse_uncopied(const offer_t *all, const join_t *join, const dfile_writer_t *writer)
{
    const dfile_layout_t *output = dfile_writer_layout(writer);
    for (size_t field = 0; field < output->count && !dfile_writer_fills_empty(writer); field++) {
        const tbox_slice_t name = tbox_slice_of(output->names[field]);
        if (dfile_layout_find(all->layout, name) < 0 &&
            dfile_layout_find(join->dfile->layout, name) >= 0)
            tool_fail(
                "%s: nothing fills the field %s, though %s has it; copy it, or give the output "
                "the option fill-empty",
                output->owner, tbox_show(name).text, join->dfile->name);
    }
}

static const char *unused_name(const flow_stream_t *stream, size_t *counter)
{
    char *name = tool_need(flow_allocate(stream->step->run, sizeof "#18446744073709551615", 1));
    do
        sprintf(name, "#%zu", ++*counter);
    while (dfile_layout_find(stream->layout, tbox_slice_of(name)) >= 0);
    return name;
}

/* Adds the join's step, and says in `choices` where the fields that it gives now are. */
static flow_stream_t *add_join(const offer_t *all, join_t *join, flow_stream_t *stream,
                               flow_choice_t choices[], size_t *counter)
{
    flow_join_t *plan = &join->plan;
    flow_choice_t *copies =
        tool_need(flow_allocate(stream->step->run, all->layout->count, sizeof *copies));
    flow_choice_t *status = NULL;
    for (size_t field = 0; field < all->layout->count; field++) {
        const origin_t *origin = &all->origins[field];
        if (origin->join == join && origin->is_status) {
            plan->status = unused_name(stream, counter);
            status = &choices[field];
        } else if (origin->join == join) {
            choices[field].field = stream->layout->count + plan->copy_count;
            copies[plan->copy_count++] =
                (flow_choice_t){unused_name(stream, counter), origin->field};
        }
    }
    if (status != NULL)
        status->field = stream->layout->count + plan->copy_count;
    plan->copies = copies;
    return front_need(join_add_step(join, stream));
}

void output_plan(const request_t *request, join_t joins[], flow_stream_t *input)
{
    flow_run_t *run = input->step->run;
    offer_t all = {input->layout, .layout = tool_need(flow_new_layout(run, input->layout))};
    all.capacity = input->layout->count;
    all.origins = tool_need(tbox_new(all.capacity, sizeof *all.origins));
    offer_fields(&all, request, joins);
    dfile_writer_t *writer = front_open_output(&request->output, all.layout);
    input->rest_used = flow_output_is_natural(run, writer);
    refuse_lost_field(&all, dfile_writer_layout(writer));
    for (size_t i = 0; i < request->join_count; i++)
        refuse_uncopied(&all, &joins[i], writer);

    const size_t count = all.layout->count;
    flow_choice_t *choices = tool_need(flow_allocate(run, count, sizeof *choices));
    for (size_t field = 0; field < count; field++) {
        const origin_t *origin = &all.origins[field];
        choices[field] = (flow_choice_t){all.layout->names[field], origin->field};
        if (origin->wanted)
            find_field(dfile_writer_layout(writer), choices[field].name, origin->clause);
    }
    flow_stream_t *stream = input;
    size_t counter = 0;
    for (size_t i = 0; i < request->join_count; i++)
        stream = add_join(&all, &joins[i], stream, choices, &counter);
    front_need(flow_write(flow_choose(stream, choices, count), writer, NULL));
    free(all.origins);
}
