/* A flow's own functions. Each call is replaced by the definition's text before its step is bound,
 * so a function costs nothing when the flow runs. */
#ifndef FLOW_DEFINITIONS_H
#define FLOW_DEFINITIONS_H

#include "flow/run.h"

/* Start with {.run = run}. All that it makes is the run's. */
typedef struct {
    flow_run_t *run;
    struct flow_definition *first;
    size_t count;
    size_t words; /* that calls have expanded to */
} flow_definitions_t;

/* Takes ( define NAME X ), or ( define ( NAME PARAMETER... ) X ). */
int flow_add_definition(flow_definitions_t *definitions, const sexpr_t *clause);

/* Once all are known: fails for one that calls itself, or is too large, even if nothing uses it. */
int flow_check_definitions(flow_definitions_t *definitions);

/* These return a copy with no calls of definitions in it, or NULL. */
const sexpr_t *flow_expand_expression(flow_definitions_t *definitions, const sexpr_t *expression);
const sexpr_t *flow_expand_step(flow_definitions_t *definitions, const sexpr_t *step);

#endif
