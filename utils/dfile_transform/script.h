/* A control file's rules, bound to the fields of an input. */
#ifndef SCRIPT_H
#define SCRIPT_H

#include "dfile/builder.h"
#include "rule.h"

typedef struct {
    rule_t rule;
    size_t line;
    size_t source, target; /* fields of the script's layout */
} step_t;

typedef struct {
    const char *path;
    step_t *steps;
    size_t count, capacity;
    dfile_layout_t *layout; /* the input's fields, and then those that the rules add */
    size_t input_count;
    dfile_map_t map; /* in which the fields that a rule may write have no source */
    tbox_arena_t arena;
} script_t;

/* These two end the program on failure. The second refuses a new field that neither a later rule
 * nor the output takes: it must be misspelt. */
script_t script_load(const char *path, const dfile_layout_t *input);
void script_check_output(const script_t *script, const dfile_layout_t *output);

void script_free(script_t *script);

#endif
