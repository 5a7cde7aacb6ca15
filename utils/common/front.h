/* A record tool is a front: it turns its flags into a plan, and libflow does the rest. These make
 * the run that the common options describe, and end it.
 *
 *     tool_read_options -> front_start -> open dfiles and add steps -> return front_finish();
 *
 * None returns a failure: it ends the program. */
#ifndef FRONT_H
#define FRONT_H

#include "flow/steps.h"
#include "tool.h"

/* The tool's one run. A dry one opens no output, and can only be explained. */
flow_run_t *front_start(void);
flow_run_t *front_start_dry(void);

/* A run for flow/inspect.h. Its rejects are only counted, and --once does not apply. */
flow_run_t *front_start_trial(void);

/* A dfile with the tags of -t; and one that a clause describes, as flow_dfile_clause has it. */
flow_dfile_t front_dfile(const char *name, const char *filter);
flow_dfile_t front_dfile_clause(const sexpr_t *clause, const sexpr_rule_t rules[],
                                const char *filter);

/* The dfiles of -i and -x, and of -o and -z. Each is "-" unless it is given. */
flow_dfile_t front_input(void);
flow_dfile_t front_output(void);

/* Has the pipes that a flow or control file writes marked if the tool fails. If it is `complete`,
 * it takes the place of -o and its default. */
void front_expect_outputs(const sexpr_t *tree, bool complete);

const sexpr_t *front_load_control(const char *path);

/* Passes on a result of the run's that is not a failure. */
void *front_need(const void *result);
int front_check(int status);

/* Ends the program with the current reason, after the clause's place unless that is NULL. */
noreturn void front_fail_at(const sexpr_t *clause);

flow_input_t *front_open_input(const flow_dfile_t *dfile);
dfile_writer_t *front_open_output(const flow_dfile_t *dfile, const dfile_layout_t *natural);

/* The index of a field that must be there, and a key written as for -k. */
size_t front_field(const dfile_layout_t *layout, tbox_slice_t name);
dfile_key_t *front_key(const dfile_layout_t *layout, const char *text);

/* Runs what is left of the plan, publishes, prints the counts, and frees it all. */
int front_finish(void);

/* Frees it all, and publishes nothing. */
void front_abandon(void);

#endif
