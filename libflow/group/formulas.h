/* The ( NAME X ) clauses of a group or a window, whose expressions call the step's own functions.
 *
 * They are compiled against one growing layout of working fields. The step gives each call a hidden
 * field there, and fills those in for each frame. Then each formula is evaluated into a field of
 * its own, which later ones may use, and last the frame is cut down to the fields that are shown.
 */
#ifndef FLOW_FORMULAS_H
#define FLOW_FORMULAS_H

#include "flow/step.h"

typedef struct {
    const where_expression_t *expression;
    size_t field;
} flow_formula_t;

typedef struct {
    flow_run_t *run;
    dfile_layout_t *working;
    flow_formula_t *items;
    size_t count, capacity;

    dfile_layout_t *output;
    size_t *shown; /* for each of the output's fields, the working one */
    size_t shown_capacity;
} flow_formulas_t;

/* It has no fields yet, and lasts as long as the run. */
flow_formulas_t *flow_formulas_new(flow_run_t *run, const dfile_layout_t *like);

/* Each adds a working field and returns it, or -1. A hidden field's name is only for messages. A
 * shown one takes the place of any that has its name. */
ssize_t flow_formulas_hide(flow_formulas_t *formulas, const char *name, dfile_type_t type);
ssize_t flow_formulas_show(flow_formulas_t *formulas, const char *name, dfile_type_t type);

/* Compiles an expression over the working fields, with the scope's supplied functions, and shows
 * its value. */
int flow_formulas_add(flow_formulas_t *formulas, const char *name, const sexpr_t *node,
                      where_scope_t scope);

/* Shows just the working fields, all of them. Nothing may be added afterwards. */
int flow_formulas_show_all(flow_formulas_t *formulas);

/* Both are for a frame that has the working fields. */
int flow_formula_evaluate(const flow_formula_t *formula, dfile_frame_t *frame);
int flow_formulas_cut(const flow_formulas_t *formulas, dfile_frame_t *frame);

#endif
