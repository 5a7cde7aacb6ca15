/* Applying a rule to one value. */
#include "rule.h"

#include "dfile/batch.h"

static int replace(const rule_t *rule, rule_scratch_t *scratch, tbox_slice_t value)
{
    if (rule->type == RULE_EVERY)
        return tbox_replace_text(value, rule->search, rule->replacement, DFILE_LONGEST_RECORD,
                                 &scratch->result);
    if (scratch->matcher == NULL && (scratch->matcher = tbox_regex_borrow(rule->regex)) == NULL)
        return -1;
    return tbox_replace_matches(value, scratch->matcher, &rule->parsed, DFILE_LONGEST_RECORD,
                                &scratch->result);
}

int rule_apply(const rule_t *rule, rule_scratch_t *scratch, tbox_slice_t *value)
{
    if (rule->type == RULE_WHOLE) {
        if (!tbox_padded_equal(*value, rule->search))
            return 0;
        *value = rule->replacement;
        return 1;
    }
    scratch->result.size = 0;
    const int matched = replace(rule, scratch, *value);
    if (matched == TBOX_TOO_LONG)
        return -1;
    if (matched > 0)
        *value = tbox_buffer_slice(&scratch->result);
    return matched;
}

void rule_release(const rule_t *rule, rule_scratch_t *scratch)
{
    if (scratch->matcher != NULL)
        tbox_regex_give_back(rule->regex, scratch->matcher);
    tbox_buffer_free(&scratch->result);
}
