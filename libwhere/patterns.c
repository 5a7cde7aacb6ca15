/* Regular expressions. */
#include "call.h"
#include "evaluate.h"
#include "functions.h"
#include "sexpr/clause.h"
#include "tbox/replace.h"

enum { BASIC, EXTENDED };

static void free_regex(void *regex)
{
    tbox_regex_free(regex);
}

static bool is_letter(char c)
{
    return (c | ' ') >= 'a' && (c | ' ') <= 'z';
}

/* SQL's % is at an end, or between letters. That of "5% off" or of "a%20b" is only text. */
static bool is_sql_wildcard(const char *pattern, const char *at)
{
    return *at == '%' && (at == pattern || at[1] == '\0' || at[1] == '_' || at[-1] == '_' ||
                          (is_letter(at[-1]) && is_letter(at[1])));
}

/* What to write for a character that stands for itself in a basic pattern, but is an operator in an
 * extended one or in SQL's; or NULL if it is none. */
static const char *advice_on_operator(const char *pattern, const char *at)
{
    const bool follows_item = at > pattern + (pattern[0] == '^');
    if (*at == '?')
        return "\\? for an optional part, . for any character";
    if (*at == '+' && follows_item)
        return "\\+ for one or more";
    if (*at == '|')
        return "\\| between alternatives";
    if (*at == '{' && follows_item && strspn(at + 1, "0123456789") > 0 &&
        at[1 + strspn(at + 1, "0123456789,")] == '}')
        return "\\{ and \\} around a count";
    return is_sql_wildcard(pattern, at) ? ".* for any text" : NULL;
}

static int check_basic(const char *pattern)
{
    for (const char *at = pattern; *at != '\0'; at += tbox_pattern_item_size(at)) {
        const char *advice = advice_on_operator(pattern, at);
        if (advice != NULL)
            return tbox_fail("like takes a basic regular expression, in which '%c' is no operator; "
                             "write %s, or [%c] for the sign itself; %s",
                             *at, advice, *at,
                             *at == '%' ? "^ and $ tie a pattern to the value's ends"
                                        : "matches takes an extended one");
    }
    return 0;
}

static int prepare(where_expression_t *expression, where_node_t *node)
{
    const where_node_t *pattern = &node->arguments[1];
    const bool extended = node->function->variant == EXTENDED;
    const char *text = pattern->constant->text.data;
    if ((!extended && check_basic(text) < 0) ||
        (node->regex = tbox_regex_new(text, extended)) == NULL)
        return sexpr_fail_within(pattern->source);
    return where_own(expression, node->regex, free_regex);
}

static ssize_t keep_matches(const where_run_t *run, tbox_matcher_t *matcher, dfile_texts_t texts,
                            uint32_t passed[])
{
    WHERE_PASS_IF(row, run, passed, tbox_match(matcher, dfile_text_at(texts, row), NULL, 0));
}

static ssize_t test(where_run_t *run, const where_node_t *node, uint32_t passed[])
{
    dfile_texts_t texts;
    tbox_matcher_t *matcher;
    if (where_texts(run, node->arguments, &texts) < 0 ||
        (matcher = tbox_regex_borrow(node->regex)) == NULL)
        return -1;
    const ssize_t count = keep_matches(run, matcher, texts, passed);
    tbox_regex_give_back(node->regex, matcher);
    return count;
}

static int prepare_extract(where_expression_t *expression, where_node_t *node)
{
    if (prepare(expression, node) < 0)
        return -1;
    if (node->count < 3)
        return 0;
    const size_t groups = tbox_min(tbox_regex_groups(node->regex), TBOX_MOST_GROUPS - 1);
    const where_constant_t *group = node->arguments[2].constant;
    if (group == NULL || group->units < 0 || (uint64_t)group->units > groups)
        return sexpr_fail(node->arguments[2].source,
                          "the group must be a constant from 0 to %zu for this pattern", groups);
    return 0;
}

static int extract(where_call_t *call)
{
    const tbox_slice_t text = call->arguments[0].text;
    const size_t wanted = call->node->count > 2 ? (size_t)call->arguments[2].whole : 0;
    regmatch_t groups[TBOX_MOST_GROUPS];
    const int matched = tbox_match(call->matcher, text, groups, wanted + 1);
    if (matched <= 0 || groups[wanted].rm_so < 0)
        return matched < 0 ? -1 : 0;
    return where_add_text(call->text,
                          (tbox_slice_t){text.data + groups[wanted].rm_so,
                                         (size_t)(groups[wanted].rm_eo - groups[wanted].rm_so)});
}

static int prepare_substitute(where_expression_t *expression, where_node_t *node)
{
    tbox_replacement_t *replacement = node->state =
        where_allocate(expression, 1, sizeof *replacement);
    if (replacement == NULL || prepare(expression, node) < 0)
        return -1;
    const where_node_t *text = &node->arguments[2];
    if (tbox_replacement_parse(replacement, text->constant->text.data, node->regex,
                               &expression->arena) < 0)
        return sexpr_fail_within(text->source);
    replacement->every_match = true;
    return 0;
}

static int substitute(where_call_t *call)
{
    return where_end_replacing(call, tbox_replace_matches(call->arguments[0].text, call->matcher,
                                                          call->node->state, DFILE_LONGEST_RECORD,
                                                          call->text));
}

const where_function_t where_patterns[] = {
    {"like", "$FIELD PATTERN", "tk", .prepare = prepare, .test = test, .variant = BASIC,
     .is_sure = true},
    {"matches", "X ERE", "tk", .prepare = prepare, .test = test, .variant = EXTENDED,
     .is_sure = true},
    {"extract", "X ERE [GROUP]", "tk[w", DFILE_UNTYPED, prepare_extract, WHERE_GIVES_TEXT(extract),
     .variant = EXTENDED},
    {"substitute", "X ERE NEW", "tkk", DFILE_UNTYPED, prepare_substitute,
     WHERE_GIVES_TEXT(substitute), .variant = EXTENDED},
    {0},
};
