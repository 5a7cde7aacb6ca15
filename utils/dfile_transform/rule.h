/* One line of the control file. */
#ifndef RULE_H
#define RULE_H

#include "flow/transform.h"

/* The fields' names, which are the same unless an output is named. */
typedef struct {
    tbox_slice_t source, target;
} rule_names_t;

/* All the text goes in the arena. Whether or not this succeeds, the caller frees any regex. */
int rule_parse(flow_rule_t *rule, rule_names_t *names, tbox_slice_t line, tbox_arena_t *arena);

#endif
