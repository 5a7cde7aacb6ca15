/* The units of one step that have yet to run. It is made as the step begins, since an earlier
 * step may write its partition file. */
#ifndef PLAN_H
#define PLAN_H

#include "command.h"
#include "history.h"

typedef struct {
    const step_t *step;
    tbox_strings_t values; /* those of the partition file */
    size_t unit_count;
    size_t *pending; /* the numbers of those to run */
    size_t pending_count;
    size_t concurrency; /* how many run at once */
    scope_t inherited;  /* the runner's variables, with a unit's share of the machine */
    command_form_t form;
} plan_t;

/* Fails if the partition file cannot be used. Either way the plan is to be freed. A NULL history
 * is an empty one. */
int plan_make(plan_t *plan, const step_t *step, history_t *history);
void plan_free(plan_t *plan);

/* The `index`th pending unit's command. Returns its partition's value, "" for none, to free. */
char *plan_command(const plan_t *plan, size_t index, command_t *command);

/* Prints a line for each pending unit on stdout. */
void plan_print(const plan_t *plan);

/* Prints one line that stands for all units of a step whose partition file is yet to be made. */
void plan_print_outline(const step_t *step);

#endif
