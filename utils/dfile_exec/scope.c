/* Filling in the variables and the partition that a control file's word refers to. */
#include "scope.h"

#include <unistd.h>

#include "tbox/text.h"
#include "tool.h"

void scope_init(scope_t *scope, const scope_t *outer)
{
    *scope = (scope_t){0};
    for (size_t i = 0; i < outer->variables.count; i++)
        tool_check(tbox_strings_add(&scope->variables, tbox_slice_of(outer->variables.items[i])));
}

void scope_free(scope_t *scope)
{
    tbox_strings_free(&scope->variables);
}

/* `list` may be NULL. */
static char **find(char **list, tbox_slice_t name)
{
    for (; list != NULL && *list != NULL; list++)
        if (strncmp(*list, name.data, name.size) == 0 && (*list)[name.size] == '=')
            return list;
    return NULL;
}

void scope_set(scope_t *scope, const char *name, const char *value)
{
    char **variable = find(scope->variables.items, tbox_slice_of(name));
    if (variable == NULL) {
        tool_check(tbox_strings_add(&scope->variables, tbox_slice_of("")));
        variable = &scope->variables.items[scope->variables.count - 1];
    }
    free(*variable);
    *variable = tool_need(tbox_format("%s=%s", name, value));
}

void scope_set_all(scope_t *scope, const sexpr_t *clause)
{
    for (size_t i = 1; i < clause->count; i++) {
        const sexpr_t *pair = clause->items[i].items;
        char *value = scope_expand(scope, &pair[1]);
        scope_set(scope, pair[0].text, value);
        free(value);
    }
}

char **scope_environment(const scope_t *scope)
{
    size_t inherited = 0, count = 0;
    while (environ[inherited] != NULL)
        inherited++;
    char **list = tool_need(tbox_new(inherited + scope->variables.count + 1, sizeof *list));
    for (char **variable = environ; *variable != NULL; variable++)
        if (!find(scope->variables.items, (tbox_slice_t){*variable, strcspn(*variable, "=")}))
            list[count++] = *variable;
    for (size_t i = 0; i < scope->variables.count; i++)
        list[count++] = scope->variables.items[i];
    return list;
}

static const char *value_of(const scope_t *scope, tbox_slice_t name, const sexpr_t *word)
{
    char **variable = find(scope->variables.items, name);
    if (variable == NULL && (variable = find(environ, name)) == NULL) {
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

/* Which parts of a word get a backslash before each character that is special in a pattern. */
enum { ESCAPE_VALUES = 1, ESCAPE_TEXT = 2 };

static void add_part(tbox_buffer_t *result, tbox_slice_t part, bool escaped)
{
    for (size_t i = 0; escaped && i < part.size; i++) {
        if (strchr("*?[\\", part.data[i]) != NULL)
            tool_check(tbox_buffer_add(result, tbox_slice_of("\\")));
        tool_check(tbox_buffer_add(result, (tbox_slice_t){part.data + i, 1}));
    }
    if (!escaped)
        tool_check(tbox_buffer_add(result, part));
}

static char *expand(const scope_t *scope, const sexpr_t *word, unsigned escapes)
{
    tbox_buffer_t result = {0};
    tool_check(tbox_buffer_add(&result, tbox_slice_of("")));
    for (tbox_slice_t rest = tbox_slice_of(word->text), name; rest.size > 0;) {
        const char *value = token_value(&scope->partition, rest.data);
        size_t used = value != NULL ? strlen("%s") : tbox_match_variable(rest, &name);
        if (value == NULL && used > 0)
            value = value_of(scope, name, word);
        if (value != NULL) {
            add_part(&result, tbox_slice_of(value), escapes & ESCAPE_VALUES);
        } else {
            used = 1 + strcspn(rest.data + 1, "$%");
            add_part(&result, (tbox_slice_t){rest.data, used}, escapes & ESCAPE_TEXT);
        }
        rest = tbox_slice_from(rest, used);
    }
    return result.data;
}

char *scope_expand(const scope_t *scope, const sexpr_t *word)
{
    return expand(scope, word, 0);
}

void scope_expand_pattern(const scope_t *scope, const sexpr_t *word, bool literal,
                          tbox_strings_t *patterns)
{
    char *pattern = expand(scope, word, ESCAPE_VALUES | (literal ? ESCAPE_TEXT : 0));
    tool_check(tbox_strings_add(patterns, tbox_slice_of(pattern)));
    free(pattern);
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
