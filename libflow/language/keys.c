/* Computing the keys that are expressions. */
#include "keys.h"

#include "syntax.h"
#include "trees.h"

typedef struct flow_hidden_key hidden_t;

static bool is_direction(const sexpr_t *item)
{
    return flow_is_clause(item, "ascending") || flow_is_clause(item, "descending");
}

bool flow_is_key_expression(const sexpr_t *item)
{
    return item->count == 2 && item->items->text != NULL &&
           (is_direction(item) || item->items[1].count > 0 || flow_is_field(&item->items[1]));
}

static bool has_field(const flow_computed_keys_t *keys, const char *name)
{
    return dfile_layout_find(keys->stream->layout, tbox_slice_of(name)) >= 0;
}

/* Its text makes a good name for messages and plans. */
static const char *hide(flow_computed_keys_t *keys, const sexpr_t *expression, const char *name)
{
    flow_run_t *run = keys->stream->step->run;
    hidden_t *hidden = flow_allocate(run, 1, sizeof *hidden);
    tbox_buffer_t text = {0};
    int status = hidden != NULL ? tbox_sexpr_print(expression, &text) : -1;
    while (status == 0 && has_field(keys, text.data))
        status = tbox_buffer_format(&text, "'");
    const char *field =
        status == 0 ? flow_own(run, tbox_string(tbox_buffer_slice(&text)), free) : NULL;
    tbox_buffer_free(&text);
    if (field != NULL) {
        *hidden = (hidden_t){field, name, keys->hidden};
        keys->hidden = hidden;
    }
    return field;
}

static int fail_for_form(const flow_computed_keys_t *keys, const sexpr_t *item, bool is_order)
{
    if (is_order)
        return sexpr_fail(item, "expected a key, such as charge or charge.d; or ( ascending X ) or "
                                "( descending X ) for an expression");
    return sexpr_fail(item,
                      "expected a field, or a name and an expression, such as ( month ( "
                      "truncate-time $at months ) )%s",
                      keys->is_shown ? "" : "; or ( ascending X )");
}

/* ( month $at ) would only give the field another name. */
static int refuse_call(const sexpr_t *pair)
{
    const char *name = pair->items->text, *field = pair->items[1].text;
    if (field == NULL || !where_needs_only_arguments(pair->items))
        return 0;
    return sexpr_fail(pair,
                      "a key is a name and then an expression; to call %s, write ( %s ( %s %s ) )",
                      name, name, name, field);
}

/* Returns the name of the field that has the key, or NULL. */
static const char *compute_key(flow_computed_keys_t *keys, const sexpr_t *item, bool is_order)
{
    const sexpr_t *expression = &item->items[1];
    const char *name = NULL;
    if (is_direction(item) && expression->text != NULL) {
        const ssize_t field = flow_parse_field(keys->stream->layout, expression);
        return field >= 0 ? keys->stream->layout->names[field] : NULL;
    }
    if (is_direction(item) ? keys->is_shown : is_order) {
        fail_for_form(keys, item, is_order);
        return NULL;
    }
    if (!is_direction(item) && (refuse_call(item) < 0 || !(name = flow_parse_name(item->items))))
        return NULL;
    const flow_assignment_t key = {
        name == NULL || has_field(keys, name) ? hide(keys, expression, name) : name, expression};
    if (key.name == NULL || (keys->stream = flow_compute(keys->stream, &key, 1)) == NULL)
        return NULL;
    return key.name;
}

const sexpr_t *flow_compute_keys(flow_computed_keys_t *keys, const sexpr_t *list, size_t end,
                                 bool is_order)
{
    flow_run_t *run = keys->stream->step->run;
    sexpr_t *plain = flow_list_at(run, list, list->items, list->count);
    for (size_t i = 1; plain != NULL && i < end; i++) {
        const sexpr_t *item = &list->items[i];
        if (item->text != NULL)
            continue;
        if (!flow_is_key_expression(item)) {
            fail_for_form(keys, item, is_order);
            return NULL;
        }
        const char *word = compute_key(keys, item, is_order);
        if (word != NULL && flow_is_clause(item, "descending"))
            word = flow_format(run, "%s.d", word);
        if (word == NULL)
            return NULL;
        ((sexpr_t *)plain->items)[i] = flow_word_at(item, word, false);
    }
    return plain;
}

const sexpr_t *flow_compute_key_clauses(flow_computed_keys_t *keys, const sexpr_t *step)
{
    sexpr_t *plain = flow_list_at(keys->stream->step->run, step, step->items, step->count);
    const bool is_pivot = flow_is_clause(step, "pivot");
    for (size_t i = 1; plain != NULL && i < step->count; i++) {
        const sexpr_t *item = &step->items[i];
        const bool is_order = flow_is_clause(item, "order") && !keys->is_shown;
        const size_t end = is_order || flow_is_clause(item, "by")   ? item->count
                           : is_pivot && flow_is_clause(item, "on") ? tbox_min(item->count, 2)
                                                                    : 0;
        if (end > 0 && (item = flow_compute_keys(keys, item, end, is_order)) == NULL)
            return NULL;
        ((sexpr_t *)plain->items)[i] = *item;
    }
    return plain;
}

const char *const *flow_shown_names(const flow_computed_keys_t *keys)
{
    const dfile_layout_t *layout = keys->stream->layout;
    const char **names = flow_allocate(keys->stream->step->run, layout->count, sizeof *names);
    for (const hidden_t *each = keys->hidden; names != NULL && each != NULL; each = each->next)
        names[dfile_layout_find(layout, tbox_slice_of(each->field))] = each->name;
    return names;
}

flow_stream_t *flow_drop_keys(const flow_computed_keys_t *keys, flow_stream_t *stream)
{
    static const sexpr_t nowhere = {.source = "flow"};
    for (const hidden_t *each = keys->hidden; stream != NULL && each != NULL; each = each->next) {
        const sexpr_t words[] = {flow_word_at(&nowhere, "drop", true),
                                 flow_word_at(&nowhere, each->field, false)};
        stream = flow_parse_drop(NULL, &(sexpr_t){.items = words, .count = 2}, stream);
    }
    return stream;
}
