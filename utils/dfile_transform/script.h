/* A control file's rules, bound to the fields of an input. */
#ifndef SCRIPT_H
#define SCRIPT_H

#include "rule.h"

typedef struct {
    const char *path;
    flow_rule_t *rules;
    size_t *lines; /* of each rule */
    size_t count, rule_capacity, line_capacity;
    dfile_layout_t *layout; /* the input's fields, and then those that the rules add */
    size_t input_count;
    tbox_arena_t arena;
} script_t;

/* These two end the program on failure. The second refuses a new field that neither a later rule
 * nor the output takes: it must be misspelt. */
script_t script_load(const char *path, const dfile_layout_t *input);
void script_check_output(const script_t *script, const dfile_layout_t *output);

void script_free(script_t *script);

#endif
