/* From a call of carried to its operations. One of them gives two hidden fields: the value in the
 * record before, and a mark for a key's first record. The call is then a formula of those,
 *
 *     ( if ( empty $mark ) $before START )
 *
 * so it has the type and the spelling that any choice would, and START matters only where it is
 * chosen. */
#include "../language/trees.h"
#include "dfile/value.h"
#include "planner.h"
#include "tbox/text.h"

enum { MOST_ROUNDS = 20 };

static flow_carried_t *find_carried(flow_planner_t *planner, const sexpr_t *name)
{
    flow_carried_t *each = planner->carried;
    for (; each < planner->carried + planner->carried_count; each++)
        if (tbox_equal_ignoring_case(tbox_slice_of(each->name->text + flow_is_field(each->name)),
                                     tbox_slice_of(name->text + flow_is_field(name))))
            return each;
    if (planner->carried_count == FLOW_MOST_CARRIED) {
        sexpr_fail(name, "a window carries more fields than the limit of %d", FLOW_MOST_CARRIED);
        return NULL;
    }
    *each = (flow_carried_t){name, {.point = '.'}, .operation = -1};
    planner->carried_count++;
    return each;
}

static bool are_alike(const sexpr_t *a, const sexpr_t *b)
{
    if (a->text != NULL || b->text != NULL)
        return a->text != NULL && b->text != NULL && strcmp(a->text, b->text) == 0 &&
               a->bare == b->bare && a->quoted == b->quoted;
    for (size_t i = 0; a->count == b->count && i < a->count; i++)
        if (!are_alike(&a->items[i], &b->items[i]))
            return false;
    return a->count == b->count;
}

/* In the first round the type is START's, unless that is empty and so has none. */
static const sexpr_t *make_choice(const flow_window_t *window, const flow_carried_t *carried,
                                  const sexpr_t *call)
{
    flow_run_t *run = window->run;
    const char *const *names =
        window->formulas->working->names + window->operations[carried->operation].field;
    const sexpr_t *start = &call->items[2];
    const bool has_type = carried->level > 0 || (start->text != NULL && start->text[0] == '\0');
    const sexpr_t test[] = {flow_word_at(call, "empty", true), flow_field_at(run, call, names[1])};
    const sexpr_t before =
        has_type ? flow_field_at(run, call, names[0]) : flow_word_at(call, "", false);
    const sexpr_t *is_later = flow_list_at(run, call, test, 2);
    if (test[1].text == NULL || before.text == NULL || is_later == NULL)
        return NULL;
    const sexpr_t *choice = flow_list_at(
        run, call, (sexpr_t[]){flow_word_at(call, "if", true), *is_later, before, *start}, 4);
    if (choice == NULL || carried->type.kind != DFILE_NUMBER)
        return choice;
    return flow_list_at(run, call, (sexpr_t[]){flow_word_at(call, "number", true), *choice}, 2);
}

ssize_t flow_add_carried(flow_planner_t *planner, const sexpr_t *call)
{
    flow_window_t *window = planner->window;
    flow_carried_t *carried =
        sexpr_atom(&call->items[1], "the name of a field that the window sets") != NULL
            ? find_carried(planner, &call->items[1])
            : NULL;
    if (carried == NULL)
        return -1;
    if (carried->operation < 0) {
        flow_operation_t before = {FLOW_CARRIED, carried->level, .sets_next_field = true};
        carried->operation = (ssize_t)window->count;
        carried->start = NULL;
        if (flow_find_level(window, &before) < 0 ||
            flow_add_operation(window, before, "before", carried->type) < 0)
            return -1;
    }
    if (carried->start != NULL && carried->layout == window->formulas->working &&
        are_alike(carried->start, &call->items[2]))
        return (ssize_t)carried->field;

    const sexpr_t *choice = make_choice(window, carried, call);
    flow_operation_t value = {.class = FLOW_FORMULA};
    if (choice == NULL ||
        !(value.arguments[0] =
              flow_new_expression(window->run, choice, flow_window_scope(planner), WHERE_VALUE)) ||
        flow_find_level(window, &value) < 0 ||
        flow_add_operation(window, value, "carried", where_expression_type(value.arguments[0])) < 0)
        return -1;
    carried->start = &call->items[2];
    carried->layout = window->formulas->working;
    return (ssize_t)(carried->field = carried->layout->count - 1);
}

/* The last formula that sets the field. */
static const flow_operation_t *find_source(const flow_window_t *window, const sexpr_t *name)
{
    const char *text = name->text + flow_is_field(name);
    const ssize_t field = dfile_layout_find(window->formulas->working, tbox_slice_of(text));
    for (size_t i = 0; i < window->count; i++)
        if ((ssize_t)window->operations[i].field == field)
            return &window->operations[i];
    sexpr_fail(name,
               "this window does not set %s, so there is nothing to carry; for a field of the "
               "input, write ( previous $%s )",
               tbox_show(tbox_slice_of(text)).text, text);
    return NULL;
}

/* A field that needs a window function of its own carried value rises by a level in each round. */
int flow_settle_carried(flow_planner_t *planner, size_t round)
{
    flow_window_t *window = planner->window;
    const sexpr_t *unsettled = NULL;
    for (flow_carried_t *each = planner->carried; each < planner->carried + planner->carried_count;
         each++) {
        const flow_operation_t *source = find_source(window, each->name);
        if (source == NULL)
            return -1;
        const dfile_type_t type = window->formulas->working->types[source->field];
        if (each->level < source->level || each->type.kind != type.kind)
            unsettled = each->name;
        window->operations[each->operation].source = source->field;
        each->operation = -1;
        each->level = tbox_max(each->level, source->level);
        each->type = type;
        each->type.has_places = false;
        each->type.is_trimmed = type.kind == DFILE_NUMBER;
    }
    if (unsettled == NULL || round < MOST_ROUNDS)
        return unsettled != NULL;
    return sexpr_fail(unsettled,
                      "%s cannot be made from a window function of its own carried value; carry "
                      "that function's result as another field",
                      tbox_show(tbox_slice_of(unsettled->text)).text);
}
