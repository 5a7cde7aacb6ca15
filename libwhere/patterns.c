/* Regular expressions. */
#include "evaluate.h"
#include "functions.h"
#include "sexpr/clause.h"
#include "slips.h"

enum { BASIC, EXTENDED };

static void free_regex(void *regex)
{
    tbox_regex_free(regex);
}

static int prepare(where_expression_t *expression, where_node_t *node)
{
    const where_node_t *pattern = &node->arguments[1];
    const bool extended = node->function->variant == EXTENDED;
    if ((node->regex = tbox_regex_new(pattern->constant->text.data, extended)) == NULL)
        return sexpr_fail_within(pattern->source);
    if (!extended)
        where_check_basic_pattern(expression, pattern);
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

const where_function_t where_patterns[] = {
    {"like", "$FIELD PATTERN", "tk", .prepare = prepare, .test = test, .variant = BASIC},
    {"matches", "X ERE", "tk", .prepare = prepare, .test = test, .variant = EXTENDED},
    {0},
};
