/* One line of the control file: what to look for in a value, and what to put in its place. */
#ifndef RULE_H
#define RULE_H

#include "tbox/replace.h"

typedef enum { RULE_WHOLE, RULE_EVERY, RULE_BASIC, RULE_EXTENDED } rule_type_t;

/* All the text lives in the arena, and so is padded. */
typedef struct {
    rule_type_t type;
    tbox_slice_t source, target; /* the fields' names; the same, unless an output is named */
    tbox_slice_t search, replacement;

    tbox_regex_t *regex; /* these are for B and E */
    tbox_replacement_t parsed;
} rule_t;

/* Whether or not this succeeds, the caller frees any regex. */
int rule_parse(rule_t *rule, tbox_slice_t line, tbox_arena_t *arena);

/* What one thread needs to apply a rule. It starts zeroed. */
typedef struct {
    tbox_matcher_t *matcher;
    tbox_buffer_t result;
} rule_scratch_t;

/* Returns 1 if the rule matches, 0 if not, or -1. *value is padded; a match replaces it with
 * another that lasts until the scratch is next used. */
int rule_apply(const rule_t *rule, rule_scratch_t *scratch, tbox_slice_t *value);
void rule_release(const rule_t *rule, rule_scratch_t *scratch);

#endif
