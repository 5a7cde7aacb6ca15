/* The units of one step that have yet to run. A plan is made only when the step is reached, since
 * an earlier step may write its partition file and the files that it reads. */
#ifndef PLAN_H
#define PLAN_H

#include "history.h"

/* What all the plans of a job are made from. */
typedef struct {
    history_t *history;
    rewritten_t rewritten;
    bool dry_run, explains, keeps_done;
} plan_context_t;

typedef struct {
    const step_t *step;
    tbox_strings_t values; /* those of the partition file */
    size_t unit_count;
    size_t *pending; /* the numbers of those to run, in order */
    size_t pending_count;
    size_t concurrency; /* how many of them may run at once */
    bool starts_over;   /* all run again, to make their shared stdout afresh */
    command_form_t form;
    tbox_strings_t reasons; /* if the context `explains`: for each unit, why it runs or not */
} plan_t;

/* Fails if the partition file cannot be used. Either way the plan is to be freed. */
int plan_make(plan_t *plan, const step_t *step, plan_context_t *context);
void plan_free(plan_t *plan);

/* Records that the plan will be carried out: in the log, and for the plans of later steps. */
void plan_commit(const plan_t *plan, plan_context_t *context);

/* A unit's partition, whose strings lie in the plan or in `digits`. */
typedef struct {
    char text[24];
} digits_t;

partition_t plan_partition(const plan_t *plan, size_t unit, digits_t *digits);

void plan_command(const plan_t *plan, size_t unit, share_t share, command_t *command);

#endif
