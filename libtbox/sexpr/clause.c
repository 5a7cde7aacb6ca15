/* Checking the clauses of an S-expression against rules, and finding them by keyword. */
#include "tbox/sexpr.h"

#include "tbox/text.h"

enum { MOST_RULES = 64 };

void tbox_sexpr_prefix_error(const sexpr_t *node)
{
    tbox_prefix_error("%s:%u:%u", node->source, node->line, node->column);
}

bool tbox_sexpr_is(const sexpr_t *node, const char *keyword)
{
    return node->text != NULL && tbox_is_keyword(tbox_slice_of(node->text), keyword);
}

const char *tbox_sexpr_atom(const sexpr_t *node, const char *what)
{
    if (node->text == NULL)
        tbox_sexpr_fail(node, "expected %s, not a list", what);
    return node->text;
}

int tbox_sexpr_refuse_data(const sexpr_t *node, const char *kind)
{
    if (node->text == NULL || node->quoted || node->bare == strlen(node->text))
        return 0;
    return tbox_sexpr_fail(node, "a variable is data, and cannot be a %s's name", kind);
}

int tbox_sexpr_choose(const sexpr_t *node, const char *kind, const char *const keywords[])
{
    if (node->text == NULL)
        return tbox_sexpr_fail(node, "expected the %s's name, not a list", kind);
    size_t count = 0;
    for (; keywords[count] != NULL; count++)
        if (tbox_sexpr_is(node, keywords[count]))
            return (int)count;
    tbox_fail_unknown(kind, tbox_slice_of(node->text), keywords, count);
    return tbox_sexpr_fail_within(node);
}

static int fail_with_form(const sexpr_t *node, const char *problem, const sexpr_rule_t *rule)
{
    const char *arguments = rule->arguments != NULL ? rule->arguments : "";
    return tbox_sexpr_fail(node, "%s ( %s %s%s)", problem, rule->keyword, arguments,
                           arguments[0] != '\0' ? " " : "");
}

int tbox_sexpr_check_clause(const sexpr_t *clause, const sexpr_rule_t rules[])
{
    if (clause->text != NULL)
        return tbox_sexpr_fail(clause, "expected a clause in parentheses, not %s",
                               tbox_show(tbox_slice_of(clause->text)).text);
    if (clause->count == 0)
        return tbox_sexpr_fail(clause, "expected a clause, not an empty list");

    const char *keywords[MOST_RULES + 1] = {0};
    for (size_t i = 0; i < MOST_RULES && rules[i].keyword != NULL; i++)
        keywords[i] = rules[i].keyword;
    if (tbox_sexpr_refuse_data(&clause->items[0], "clause") < 0)
        return -1;
    int index = tbox_sexpr_choose(&clause->items[0], "clause", keywords);
    if (index < 0)
        return -1;

    const sexpr_rule_t *rule = &rules[index];
    if (clause->count - 1 < rule->fewest || clause->count - 1 > rule->most)
        return fail_with_form(clause, "expected", rule);
    for (size_t i = 1; i < clause->count && (rule->flags & SEXPR_ATOMS); i++)
        if (clause->items[i].text == NULL)
            return fail_with_form(&clause->items[i], "unexpected list in", rule);
    return index;
}

int tbox_sexpr_check_clauses(const sexpr_t *list, size_t first, const sexpr_rule_t rules[])
{
    if (list->text != NULL)
        return tbox_sexpr_fail(list, "expected a list in parentheses, not %s",
                               tbox_show(tbox_slice_of(list->text)).text);
    bool seen[MOST_RULES] = {0};
    for (size_t i = first; i < list->count; i++) {
        int index = tbox_sexpr_check_clause(&list->items[i], rules);
        if (index < 0)
            return -1;
        if (seen[index] && !(rules[index].flags & SEXPR_REPEATS))
            return fail_with_form(&list->items[i], "there may be only one", &rules[index]);
        seen[index] = true;
    }
    for (size_t i = 0; i < MOST_RULES && rules[i].keyword != NULL; i++)
        if ((rules[i].flags & SEXPR_REQUIRED) && !seen[i])
            return fail_with_form(list, "this list lacks", &rules[i]);
    return 0;
}

const sexpr_t *tbox_sexpr_next_clause(const sexpr_t *list, const char *keyword,
                                      const sexpr_t *previous)
{
    for (size_t i = previous != NULL ? (size_t)(previous - list->items) + 1 : 0; i < list->count;
         i++) {
        const sexpr_t *item = &list->items[i];
        if (item->count > 0 && tbox_sexpr_is(&item->items[0], keyword))
            return item;
    }
    return NULL;
}

const sexpr_t *tbox_sexpr_clause(const sexpr_t *list, const char *keyword)
{
    return tbox_sexpr_next_clause(list, keyword, NULL);
}
