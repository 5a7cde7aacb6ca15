/* A filter as terms, which can be moved one by one and compiled wherever they end up. */
#include "plan.h"

static void mark_uses(const flow_filter_t *filter, const sexpr_t *text, flow_fields_t *uses)
{
    for (size_t i = 0; i < text->count; i++)
        mark_uses(filter, &text->items[i], uses);
    if (text->bare == 0 || text->text[0] != '$')
        return;
    const ssize_t field = dfile_layout_find(filter->layout, tbox_slice_of(text->text + 1));
    if (field >= 0 && flow_find_id(*uses, filter->scope.ids[field]) < 0)
        uses->ids[uses->count++] = filter->scope.ids[field];
}

static size_t count_words(const sexpr_t *text)
{
    size_t count = text->text != NULL;
    for (size_t i = 0; i < text->count; i++)
        count += count_words(&text->items[i]);
    return count;
}

int flow_filter_examine(flow_run_t *run, const flow_filter_t *filter, flow_term_t *term)
{
    const size_t most = tbox_min(count_words(term->text), filter->scope.count);
    const where_expression_t *expression = flow_new_expression(
        run, term->text, (where_scope_t){.layout = filter->layout}, WHERE_CONDITION);
    if (expression == NULL || !(term->uses.ids = flow_allocate(run, most, sizeof(flow_id_t))))
        return -1;
    term->uses.count = 0;
    mark_uses(filter, term->text, &term->uses);
    term->can_fail = where_expression_can_fail(expression);
    term->must_stay =
        where_expression_uses(expression, NULL) || where_expression_calls_out(expression);
    return 0;
}

static bool is_conjunction(const sexpr_t *text)
{
    return text->count > 1 && sexpr_is(text->items, "and");
}

/* Counts the terms, and lists them too if there is room. */
static void list_terms(flow_filter_t *filter, const sexpr_t *text)
{
    for (size_t i = 1; is_conjunction(text) && i < text->count; i++)
        list_terms(filter, &text->items[i]);
    if (!is_conjunction(text) && filter->terms != NULL)
        filter->terms[filter->count].text = text;
    filter->count += !is_conjunction(text);
}

int flow_outline_filter(flow_run_t *run, const sexpr_t *condition, const dfile_layout_t *layout,
                        flow_node_t *node)
{
    flow_filter_t *filter = &node->filter;
    flow_outline_passing(node);
    node->op = FLOW_FILTER;
    node->sees_order = false;
    *filter = (flow_filter_t){.layout = layout, .scope = node->fields};
    list_terms(filter, condition);
    if ((filter->terms = flow_allocate(run, filter->count, sizeof *filter->terms)) == NULL)
        return -1;
    filter->capacity = filter->count;
    filter->count = 0;
    list_terms(filter, condition);
    for (flow_term_t *term = filter->terms; term < filter->terms + filter->count; term++) {
        if (flow_filter_examine(run, filter, term) < 0)
            return -1;
        node->sees_order = node->is_barrier |= term->must_stay;
    }
    return 0;
}

int flow_filter_take(flow_plan_t *plan, flow_node_t *node, const flow_filter_t *from,
                     flow_term_t term)
{
    flow_filter_t *filter = &node->filter;
    if (filter->count == filter->capacity) {
        flow_term_t *terms =
            flow_allocate(plan->run, filter->capacity = 2 * filter->count + 1, sizeof *terms);
        if (terms == NULL)
            return -1;
        filter->terms =
            filter->count > 0 ? memcpy(terms, filter->terms, filter->count * sizeof *terms) : terms;
    }
    filter->layout = from->layout;
    filter->scope = from->scope;
    filter->terms[filter->count++] = term;
    filter->is_tentative = true;
    filter->selectivity = 0;
    return 0;
}

const sexpr_t *flow_filter_combine(flow_run_t *run, const char *keyword, const sexpr_t texts[],
                                   size_t count)
{
    if (count == 1)
        return texts;
    sexpr_t *list = flow_allocate(run, count + 2, sizeof *list);
    if (list == NULL)
        return NULL;
    list[0] = list[1] =
        (sexpr_t){.source = texts->source, .line = texts->line, .column = texts->column};
    list[0].items = list + 1;
    list[0].count = count + 1;
    list[1].text = keyword;
    list[1].bare = strlen(keyword);
    memcpy(list + 2, texts, count * sizeof *texts);
    return list;
}

const where_expression_t *flow_filter_compile(flow_run_t *run, const flow_filter_t *filter,
                                              const sexpr_t *text, flow_fields_t fields,
                                              bool is_tentative)
{
    size_t *places = flow_allocate(run, filter->scope.count, sizeof *places);
    if (places == NULL || text == NULL)
        return NULL;
    for (const flow_term_t *term = filter->terms; term < filter->terms + filter->count; term++)
        for (const flow_id_t *id = term->uses.ids; id < term->uses.ids + term->uses.count; id++)
            places[flow_find_id(filter->scope, *id)] = (size_t)flow_find_id(fields, *id);
    const where_scope_t scope = {filter->layout, .places = places, .is_tentative = is_tentative};
    return flow_new_expression(run, text, scope, WHERE_CONDITION);
}
