/* Expanding a flow's definitions.
 *
 *     ( define ( taxed x ) ( * $x 1.2 ) )
 *     ( compute ( taxed ( taxed $net ) ) )     becomes     ( compute ( taxed ( * $net 1.2 ) ) )
 *
 * An argument is expanded where its parameter stands, but with the parameters of the text that it
 * was written in; so one definition's names never capture another's. What comes from a definition
 * has the place of the call put before its file's name, and so every message gives both. */
#include "definitions.h"

#include "parser.h"

enum { MOST_DEFINITIONS = 1000, MOST_WORDS = 200000, DEEPEST_EXPANSION = 1000 };

typedef struct flow_definition {
    const sexpr_t *name, *parameters, *body;
    size_t parameter_count;
    struct flow_definition *next;
} definition_t;

typedef struct call {
    const definition_t *definition;
    const sexpr_t *text;       /* NULL while the definition is only checked */
    const struct call *caller; /* whose body has that text; or NULL */
    const char *source;        /* for the body's words; NULL for their own */
} call_t;

/* What a list is, and so which of its items may be calls. */
typedef enum {
    EXPRESSION,
    EXPRESSIONS, /* such as a branch of case */
    CLAUSE,      /* a word, and then expressions */
    CLAUSES,     /* a word, and then clauses */
    ARGUMENTS,   /* a step that takes expressions */
} role_t;

typedef struct {
    flow_definitions_t *definitions;
    size_t depth, nesting;
    const sexpr_t *outermost; /* of the calls that are being expanded; or NULL */
} expansion_t;

static const definition_t *find_definition(const flow_definitions_t *all, const sexpr_t *name)
{
    const definition_t *each = name->text != NULL && !name->expanded ? all->first : NULL;
    while (each != NULL && !sexpr_is(name, each->name->text))
        each = each->next;
    return each;
}

static ssize_t find_parameter(const definition_t *definition, const char *name)
{
    for (size_t i = 0; i < definition->parameter_count; i++)
        if (same_name(definition->parameters[i].text, name))
            return (ssize_t)i;
    return -1;
}

static int check_name(const sexpr_t *word, const char *what)
{
    if (word->text == NULL || word->text[0] == '\0' || word->text[0] == '$')
        return sexpr_fail(word, "expected the name of a %s, with no $ before it", what);
    return tbox_sexpr_refuse_data(word, what);
}

int flow_add_definition(flow_definitions_t *definitions, const sexpr_t *clause)
{
    if (clause->count != 3 || (clause->items[1].text == NULL && clause->items[1].count == 0))
        return sexpr_fail(clause,
                          "expected ( define NAME X ) or ( define ( NAME PARAMETER... ) X )");
    if (definitions->count++ == MOST_DEFINITIONS)
        return sexpr_fail(clause, "there are more definitions than the limit of %d",
                          MOST_DEFINITIONS);
    const sexpr_t *head = &clause->items[1], *name = head->text != NULL ? head : head->items;
    definition_t *definition = flow_allocate(definitions->run, 1, sizeof *definition);
    if (definition == NULL || check_name(name, "function") < 0)
        return -1;
    const definition_t *earlier = find_definition(definitions, name);
    if (earlier != NULL)
        return sexpr_fail(name, "%s is defined already, at %s:%u", name->text,
                          earlier->name->source, earlier->name->line);
    *definition = (definition_t){name, name + 1, &clause->items[2], .next = definitions->first};
    for (size_t i = 1; i < head->count; i++, definition->parameter_count++) {
        const sexpr_t *parameter = &head->items[i];
        if (check_name(parameter, "parameter") < 0)
            return -1;
        if (find_parameter(definition, parameter->text) >= 0)
            return sexpr_fail(parameter, "there is a parameter %s already", parameter->text);
    }
    definitions->first = definition;
    return 0;
}

static int expand(expansion_t *self, const sexpr_t *node, const call_t *call, role_t role,
                  sexpr_t *result);

static int fail_for_arguments(const definition_t *definition, const sexpr_t *text)
{
    return sexpr_fail(text, "%s takes %zu argument%s, as it is defined at %s:%u",
                      definition->name->text, definition->parameter_count,
                      tbox_plural(definition->parameter_count), definition->name->source,
                      definition->name->line);
}

static int expand_call(expansion_t *self, call_t call, role_t role, sexpr_t *result)
{
    const definition_t *definition = call.definition;
    const call_t *first = &call;
    for (const call_t *caller = call.caller; caller != NULL;
         first = caller, caller = caller->caller)
        if (caller->definition == definition)
            return sexpr_fail(call.text, "%s calls itself%s%s", definition->name->text,
                              caller != call.caller ? ", through " : "",
                              caller != call.caller ? call.caller->definition->name->text : "");
    if (call.text->count - 1 != definition->parameter_count)
        return fail_for_arguments(definition, call.text);

    flow_run_t *run = self->definitions->run;
    const sexpr_t *place = first->text, *before = self->outermost;
    if (place != NULL && !(call.source = flow_format(
                               run, "%s:%u:%u: in %s: %s", place->source, place->line,
                               place->column, definition->name->text, definition->body->source)))
        return -1;
    self->outermost = before != NULL ? before : call.text;
    const int status = expand(self, definition->body, &call, role, result);
    self->outermost = before;
    return status;
}

static bool has_pairs(const sexpr_t *clause)
{
    static const char *const keywords[] = {"by", "order", "on", "fields"};
    for (size_t i = 0; i < TBOX_COUNT(keywords) && clause->count > 0; i++)
        if (sexpr_is(clause->items, keywords[i]))
            return true;
    return false;
}

static role_t role_of_item(const sexpr_t *list, size_t item, role_t role)
{
    if ((role == EXPRESSION || role == CLAUSE) && sexpr_is(list->items, "records"))
        return role == CLAUSE && list->count == 2 ? EXPRESSION : CLAUSE;
    if (role == EXPRESSION)
        return where_takes_list(list, item) ? EXPRESSIONS : EXPRESSION;
    if (role != CLAUSES && role != ARGUMENTS)
        return EXPRESSION;
    return has_pairs(&list->items[item]) ? CLAUSES : role == CLAUSES ? CLAUSE : EXPRESSION;
}

static int expand_items(expansion_t *self, const sexpr_t *list, const call_t *call, role_t role,
                        sexpr_t *result)
{
    sexpr_t *items = flow_allocate(self->definitions->run, list->count, sizeof *items);
    if ((result->items = items) == NULL)
        return -1;
    self->nesting++;
    int status = 0;
    for (size_t i = 0; i < list->count && status == 0; i++)
        status = expand(self, &list->items[i], call, role_of_item(list, i, role), &items[i]);
    self->nesting--;
    return status;
}

static int expand_node(expansion_t *self, const sexpr_t *node, const call_t *call, role_t role,
                       sexpr_t *result)
{
    const bool may_be_parameter =
        call != NULL && call->text != NULL && node->bare > 0 && node->text[0] == '$';
    const ssize_t parameter =
        may_be_parameter ? find_parameter(call->definition, node->text + 1) : -1;
    if (parameter >= 0)
        return expand(self, &call->text->items[parameter + 1], call->caller, role, result);
    const definition_t *definition = role == EXPRESSION && node->count > 0
                                         ? find_definition(self->definitions, node->items)
                                         : NULL;
    if (definition != NULL)
        return expand_call(self, (call_t){definition, node, .caller = call}, role, result);
    *result = *node;
    if (call != NULL && call->source != NULL)
        result->source = call->source;
    return node->count > 0 ? expand_items(self, node, call, role, result) : 0;
}

static int expand(expansion_t *self, const sexpr_t *node, const call_t *call, role_t role,
                  sexpr_t *result)
{
    if (self->outermost != NULL && ++self->definitions->words > MOST_WORDS)
        return sexpr_fail(self->outermost, "the definitions expand past the limit of %d words",
                          MOST_WORDS);
    if (self->outermost != NULL &&
        (self->depth >= DEEPEST_EXPANSION || self->nesting >= SEXPR_DEEPEST))
        return sexpr_fail(self->outermost, "this expands deeper than the limit of %d levels",
                          SEXPR_DEEPEST);
    self->depth++;
    const int status = expand_node(self, node, call, role, result);
    self->depth--;
    return status;
}

int flow_check_definitions(flow_definitions_t *definitions)
{
    for (const definition_t *each = definitions->first; each != NULL; each = each->next) {
        expansion_t self = {definitions, .outermost = each->name};
        sexpr_t result;
        if (expand(&self, each->body, &(call_t){.definition = each}, EXPRESSION, &result) < 0)
            return -1;
    }
    definitions->words = 0;
    return 0;
}

static const sexpr_t *expand_copy(flow_definitions_t *definitions, const sexpr_t *node, role_t role)
{
    if (definitions->first == NULL)
        return node;
    sexpr_t *copy = flow_allocate(definitions->run, 1, sizeof *copy);
    expansion_t self = {.definitions = definitions};
    return copy != NULL && expand(&self, node, NULL, role, copy) == 0 ? copy : NULL;
}

const sexpr_t *flow_expand_expression(flow_definitions_t *definitions, const sexpr_t *expression)
{
    return expand_copy(definitions, expression, EXPRESSION);
}

const sexpr_t *flow_expand_step(flow_definitions_t *definitions, const sexpr_t *step)
{
    static const char *const with_arguments[] = {"where", "check", "divert", "series", "pivot"};
    role_t role = CLAUSES;
    for (size_t i = 0; i < TBOX_COUNT(with_arguments) && step->count > 0; i++)
        role = sexpr_is(step->items, with_arguments[i]) ? ARGUMENTS : role;
    return expand_copy(definitions, step, role);
}
