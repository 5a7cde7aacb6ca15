/* Naming a group's aggregates that have no name: ( sum $x ) stands for ( sum_x ( sum $x ) ).
 *
 * A result may itself be named for an aggregate, as in ( avg ( / $total $n ) ). That is so if its
 * expression has an aggregate in it, or is made of earlier results. */
#include "../language/trees.h"
#include "group.h"
#include "tbox/text.h"

static bool is_aggregate(const sexpr_t *node)
{
    for (size_t i = 0; node->count > 0 && i < FLOW_AGGREGATE_COUNT; i++)
        if (sexpr_is(node->items, flow_aggregate_function(i)->rule.keyword))
            return true;
    return false;
}

typedef struct {
    const dfile_layout_t *input;
    const sexpr_t *earlier, *end; /* the results so far */
    bool has_aggregate, has_input_field, has_other_result;
} survey_t;

static bool is_result(const survey_t *survey, tbox_slice_t name)
{
    for (const sexpr_t *each = survey->earlier; each < survey->end; each++)
        if (each->count == 2 && each->items->text != NULL && !flow_is_clause(each, "by") &&
            tbox_equal_ignoring_case(tbox_slice_of(each->items->text), name))
            return true;
    return false;
}

static void examine(survey_t *survey, const sexpr_t *node)
{
    survey->has_aggregate |= is_aggregate(node);
    for (size_t i = 0; i < node->count; i++)
        examine(survey, &node->items[i]);
    if (!flow_is_field(node))
        return;
    const tbox_slice_t name = tbox_slice_of(node->text + 1);
    if (is_result(survey, name))
        survey->has_other_result |= dfile_layout_find(survey->input, name) < 0;
    else
        survey->has_input_field = true;
}

static bool is_unnamed(survey_t survey, const sexpr_t *item)
{
    if (!is_aggregate(item) || item->count != 2)
        return is_aggregate(item);
    examine(&survey, &item->items[1]);
    return !survey.has_aggregate && !survey.has_other_result &&
           (survey.has_input_field || item->items[1].text != NULL);
}

static int add_fields(const sexpr_t *node, tbox_buffer_t *name)
{
    for (size_t i = 0; i < node->count; i++)
        if (add_fields(&node->items[i], name) < 0)
            return -1;
    return flow_is_field(node) ? tbox_buffer_format(name, "_%s", node->text + 1) : 0;
}

static const char *make_name(flow_run_t *run, const sexpr_t *call)
{
    tbox_buffer_t name = {0};
    int status = tbox_buffer_format(&name, "%s", call->items->text);
    for (size_t i = 0; i < name.size; i++)
        name.data[i] = (char)(name.data[i] == '-' ? '_' : tbox_lower(name.data[i]));
    if (status == 0 && !flow_is_clause(call, "records"))
        status = add_fields(call, &name);
    if (status == 0 && flow_is_clause(call, "percentile") && call->count > 2 &&
        call->items[2].text != NULL)
        status = tbox_buffer_format(&name, "_%s", call->items[2].text);
    const char *kept =
        status == 0 ? flow_own(run, tbox_string(tbox_buffer_slice(&name)), free) : NULL;
    tbox_buffer_free(&name);
    return kept;
}

const sexpr_t *flow_name_aggregates(const flow_stream_t *input, const sexpr_t *group)
{
    flow_run_t *run = input->step->run;
    sexpr_t *items, *named = flow_new_list(run, group, group->count, &items);
    for (size_t i = 0; named != NULL && i < group->count; i++) {
        const sexpr_t *item = &group->items[i];
        if (is_unnamed((survey_t){input->layout, items, .end = items + i}, item)) {
            const sexpr_t pair[] = {flow_word_at(item, make_name(run, item), false), *item};
            if (pair->text == NULL || (item = flow_list_at(run, item, pair, 2)) == NULL)
                return NULL;
        }
        items[i] = *item;
    }
    return named;
}
