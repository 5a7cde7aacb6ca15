#include "scope.h"

#include "tbox/text.h"
#include "tool.h"

void scope_init(scope_t *scope, char *const variables[])
{
    *scope = (scope_t){0};
    for (size_t i = 0; variables != NULL && variables[i] != NULL; i++)
        tool_check(tbox_strings_add(&scope->variables, tbox_slice_of(variables[i])));
}

void scope_free(scope_t *scope)
{
    tbox_strings_free(&scope->variables);
}

static char **find(const scope_t *scope, tbox_slice_t name)
{
    for (size_t i = 0; i < scope->variables.count; i++) {
        char **variable = &scope->variables.items[i];
        if (strncmp(*variable, name.data, name.size) == 0 && (*variable)[name.size] == '=')
            return variable;
    }
    return NULL;
}

void scope_set(scope_t *scope, const char *name, const char *value)
{
    char **variable = find(scope, tbox_slice_of(name));
    if (variable == NULL) {
        tool_check(tbox_strings_add(&scope->variables, tbox_slice_of("")));
        variable = &scope->variables.items[scope->variables.count - 1];
    }
    free(*variable);
    *variable = tool_need(tbox_format("%s=%s", name, value));
}

void scope_set_all(scope_t *scope, const sexpr_t *owner)
{
    for (const sexpr_t *clause = NULL; (clause = sexpr_next_clause(owner, "setenv", clause));) {
        for (size_t i = 1; i < clause->count; i++) {
            const sexpr_t *pair = clause->items[i].items;
            char *value = scope_expand(scope, &pair[1]);
            scope_set(scope, pair[0].text, value);
            free(value);
        }
    }
}

static const char *value_of(const scope_t *scope, tbox_slice_t name, const sexpr_t *word)
{
    char **variable = find(scope, name);
    if (variable == NULL) {
        tbox_set_error("the variable %.*s is not set; set it, or leave out the braces if it is "
                       "meant for a shell",
                       (int)name.size, name.data);
        sexpr_prefix_error(word);
        tool_die();
    }
    return *variable + name.size + 1;
}

/* What the %x at the start of `text` stands for, or NULL if it stands for itself. */
static const char *token_value(const partition_t *partition, const char *text)
{
    if (partition->value == NULL || text[0] != '%')
        return NULL;
    switch (text[1]) {
    case 's':
        return partition->value;
    case 'n':
        return partition->number;
    case '%':
        return "%";
    default:
        return NULL;
    }
}

char *scope_expand(const scope_t *scope, const sexpr_t *word)
{
    tbox_buffer_t result = {0};
    tool_check(tbox_buffer_add(&result, tbox_slice_of("")));
    for (tbox_slice_t rest = tbox_slice_of(word->text), name, text; rest.size > 0;) {
        const char *token = token_value(&scope->partition, rest.data);
        size_t used = tbox_match_variable(rest, &name);
        if (used > 0) {
            text = tbox_slice_of(value_of(scope, name, word));
        } else if (token != NULL) {
            text = tbox_slice_of(token);
            used = 2;
        } else {
            used = 1 + strcspn(rest.data + 1, "$%");
            text = (tbox_slice_t){rest.data, used};
        }
        tool_check(tbox_buffer_add(&result, text));
        rest = tbox_slice_from(rest, used);
    }
    return result.data;
}

void scope_expand_all(const scope_t *scope, const sexpr_t *clause, size_t first,
                      tbox_strings_t *words)
{
    for (size_t i = first; i < clause->count; i++) {
        char *word = scope_expand(scope, &clause->items[i]);
        tool_check(tbox_strings_add(words, tbox_slice_of(word)));
        free(word);
    }
}
