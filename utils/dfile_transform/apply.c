/* Applying a rule to one value. */
#include "rule.h"

#include "dfile/batch.h"

static int grow(tbox_buffer_t *result, size_t extra)
{
    if (result->size + extra > DFILE_LONGEST_RECORD)
        return tbox_fail("the new value is longer than the limit of %d MiB a record",
                         DFILE_LONGEST_RECORD >> 20);
    return tbox_buffer_reserve(result, extra);
}

static inline int add(tbox_buffer_t *result, const char *text, size_t size)
{
    if (size >= result->capacity - result->size && grow(result, size) < 0)
        return -1;
    tbox_padded_copy(result->data + result->size, text, size);
    result->size += size;
    return 0;
}

static int replace_every(const rule_t *rule, tbox_slice_t value, tbox_buffer_t *result)
{
    const tbox_slice_t search = rule->search;
    const char *found = memmem(value.data, value.size, search.data, search.size);
    if (found == NULL)
        return 0;
    do {
        size_t before = (size_t)(found - value.data);
        if (add(result, value.data, before) < 0 ||
            add(result, rule->replacement.data, rule->replacement.size) < 0)
            return -1;
        value = tbox_slice_from(value, before + search.size);
    } while ((found = memmem(value.data, value.size, search.data, search.size)) != NULL);
    return add(result, value.data, value.size) < 0 ? -1 : 1;
}

static int replace_match(const rule_t *rule, tbox_slice_t value, rule_scratch_t *scratch)
{
    if (scratch->matcher == NULL && (scratch->matcher = tbox_regex_borrow(rule->regex)) == NULL)
        return -1;
    regmatch_t groups[RULE_MOST_GROUPS];
    int matched = tbox_match(scratch->matcher, value, groups, rule->groups_used);
    if (matched <= 0)
        return matched;

    tbox_buffer_t *result = &scratch->result;
    if (add(result, value.data, (size_t)groups[0].rm_so) < 0)
        return -1;
    for (const rule_piece_t *piece = rule->pieces; piece < rule->pieces + rule->piece_count;
         piece++) {
        regmatch_t group = piece->group != RULE_NO_GROUP ? groups[piece->group] : (regmatch_t){0};
        if (add(result, piece->text.data, piece->text.size) < 0 ||
            (group.rm_eo > group.rm_so &&
             add(result, value.data + group.rm_so, (size_t)(group.rm_eo - group.rm_so)) < 0))
            return -1;
    }
    value = tbox_slice_from(value, (size_t)groups[0].rm_eo);
    return add(result, value.data, value.size) < 0 ? -1 : 1;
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
    int matched = rule->type == RULE_EVERY ? replace_every(rule, *value, &scratch->result)
                                           : replace_match(rule, *value, scratch);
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
