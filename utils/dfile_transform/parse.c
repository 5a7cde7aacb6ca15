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

static int read_type(tbox_slice_t text, rule_type_t *type)
{
    static const char *const letters[] = {
        [RULE_WHOLE] = "r", [RULE_EVERY] = "s", [RULE_BASIC] = "b", [RULE_EXTENDED] = "e"};
    for (*type = 0; *type < TBOX_COUNT(letters); ++*type)
        if (tbox_is_keyword(text, letters[*type]))
            return 0;
    return tbox_fail("the type %s is not R, S, B or E", tbox_show(text).text);
}

int rule_parse(rule_t *rule, tbox_slice_t line, tbox_arena_t *arena)
{
    static const char form[] = "expected FIELD:TYPE:SEARCH:REPLACEMENT[:OUTPUT]";
    *rule = (rule_t){0};
    char *rest = tbox_arena_string(arena, line);
    if (rest == NULL)
        return -1;
    rule->source = tbox_slice_trim(next_column(&rest, PLAIN));
    if (rest == NULL)
        return tbox_fail("too few columns: %s", form);
    if (read_type(tbox_slice_trim(next_column(&rest, PLAIN)), &rule->type) < 0)
        return -1;

    bool is_regex = rule->type == RULE_BASIC || rule->type == RULE_EXTENDED;
    rule->search = next_column(&rest, is_regex ? PATTERN : PLAIN);
    if (rest == NULL)
        return tbox_fail("too few columns: %s", form);
    rule->replacement = next_column(&rest, is_regex ? TEMPLATE : PLAIN);
    rule->target = tbox_slice_trim(next_column(&rest, PLAIN));
    if (rest != NULL)
        return tbox_fail("too many columns: %s; a colon in one is \\:", form);
    if (rule->target.size == 0)
        rule->target = rule->source;

    if (rule->search.size == 0 && rule->type != RULE_WHOLE)
        return tbox_fail("the search is empty; to match an empty value, use the type R");
    if (!is_regex)
        return 0;
    rule->regex = tbox_regex_new(rule->search.data, rule->type == RULE_EXTENDED);
    if (rule->regex == NULL)
        return -1;
    return tbox_replacement_parse(&rule->parsed, rule->replacement.data, rule->regex, arena);
}
