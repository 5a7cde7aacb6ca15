/* Reading a rule: FIELD:TYPE:SEARCH:REPLACEMENT[:OUTPUT]. */
#include "rule.h"

#include "tbox/text.h"

typedef enum { PLAIN, PATTERN, TEMPLATE } column_kind_t;

/* Takes the next column, in place, with each \: made a colon. A colon in a pattern's brackets needs
 * no escape. Plain text keeps its backslashes, but those before a colon are written twice.
 * After the last column, *rest is NULL. */
static tbox_slice_t next_column(char **rest, column_kind_t kind)
{
    if (*rest == NULL)
        return tbox_slice_of("");
    char *const start = *rest, *from = start, *to = start;
    for (const char *bracket_end = from; *from != '\0' && (*from != ':' || from < bracket_end);) {
        if (kind == PATTERN && from >= bracket_end)
            bracket_end = from + tbox_bracket_size(from);
        if (from[0] == '\\' &&
            (from[1] == ':' || (kind == PLAIN && from[strspn(from, "\\")] == ':')))
            from++;
        else if (from[0] == '\\' && from[1] != '\0' && from >= bracket_end)
            *to++ = *from++;
        *to++ = *from++;
    }
    *rest = *from == ':' ? from + 1 : NULL;
    *to = '\0';
    return (tbox_slice_t){start, (size_t)(to - start)};
}

/* Returns 1 for extended regular expressions, 0 for any other type, or -1. */
static int read_type(tbox_slice_t text, flow_rule_type_t *type)
{
    const bool is_extended = tbox_is_keyword(text, "e");
    if (tbox_is_keyword(text, "r"))
        *type = FLOW_REPLACE_WHOLE;
    else if (tbox_is_keyword(text, "s"))
        *type = FLOW_REPLACE_TEXT;
    else if (is_extended || tbox_is_keyword(text, "b"))
        *type = FLOW_REPLACE_MATCHES;
    else
        return tbox_fail("the type %s is not R, S, B or E", tbox_show(text).text);
    return is_extended;
}

int rule_parse(flow_rule_t *rule, rule_names_t *names, tbox_slice_t line, tbox_arena_t *arena)
{
    static const char form[] = "expected FIELD:TYPE:SEARCH:REPLACEMENT[:OUTPUT]";
    *rule = (flow_rule_t){0};
    char *rest = tbox_arena_string(arena, line);
    if (rest == NULL)
        return -1;
    names->source = tbox_slice_trim(next_column(&rest, PLAIN));
    if (rest == NULL)
        return tbox_fail("too few columns: %s", form);
    const int is_extended = read_type(tbox_slice_trim(next_column(&rest, PLAIN)), &rule->type);
    if (is_extended < 0)
        return -1;

    const bool is_regex = rule->type == FLOW_REPLACE_MATCHES;
    rule->search = next_column(&rest, is_regex ? PATTERN : PLAIN);
    if (rest == NULL)
        return tbox_fail("too few columns: %s", form);
    rule->replacement = next_column(&rest, is_regex ? TEMPLATE : PLAIN);
    names->target = tbox_slice_trim(next_column(&rest, PLAIN));
    if (rest != NULL)
        return tbox_fail("too many columns: %s; a colon in one is \\:", form);
    if (names->target.size == 0)
        names->target = names->source;

    if (rule->search.size == 0 && rule->type != FLOW_REPLACE_WHOLE)
        return tbox_fail("the search is empty; to match an empty value, use the type R");
    if (!is_regex)
        return 0;
    rule->regex = tbox_regex_new(rule->search.data, is_extended);
    if (rule->regex == NULL)
        return -1;
    return tbox_replacement_parse(&rule->parsed, rule->replacement.data, rule->regex, arena);
}
