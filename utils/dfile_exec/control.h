/* A job as its control file describes it. The words of commands stay as they were written, since
 * they differ from unit to unit; the settings are read at once. */
#ifndef CONTROL_H
#define CONTROL_H

#include "scope.h"
#include "tbox/table.h"

enum { EXIT_CODE_COUNT = 256 };

typedef struct job job_t;

/* Steps are numbered from 0, in the order of the file. */
typedef struct {
    size_t *numbers;
    size_t count, capacity;
} step_list_t;

typedef struct {
    const job_t *job;
    const char *name;
    const sexpr_t *clauses;  /* the whole ( step ... ) */
    const sexpr_t *command;  /* the clause that holds its first command */
    const sexpr_t *launcher; /* ( launcher slurm ... ), or NULL to run here */
    char *partition_file;    /* a partitioned step has either this or a count */
    size_t partition_count;
    unsigned partition_width, max_processes, retries;
    double retry_delay, timeout;   /* seconds; no timeout is infinity */
    step_list_t after, dependents; /* those that it waits for, and those that wait for it */
    bool keep_going, always, declares_reads, declares_writes;
    bool successful_exits[EXIT_CODE_COUNT];
} step_t;

struct job {
    sexpr_t *tree;
    const char *name;
    step_t *steps;
    size_t step_count;
    tbox_table_t step_numbers; /* by name */
    const sexpr_t **setenv_clauses;
    size_t setenv_count;
    size_t max_processes; /* SIZE_MAX if only each step's own limit holds */
    step_t on_failure;    /* its command is NULL if there is none */
};

/* Ends the program if anything is wrong with the file. The job must not move afterwards. */
void control_load(job_t *job, const char *path);
void control_free(job_t *job);

/* NULL if there is none, with a reason that offers the nearest name. */
const step_t *control_find_step(const job_t *job, const char *name);

static inline bool step_declares_files(const step_t *step)
{
    return step->declares_reads || step->declares_writes;
}

static inline bool step_is_partitioned(const step_t *step)
{
    return step->partition_file != NULL || step->partition_count > 0;
}

static inline size_t step_number(const step_t *step)
{
    return (size_t)(step - step->job->steps);
}

/* Makes the scope of one of the step's units, on top of `outer`. */
void step_scope(const step_t *step, const scope_t *outer, partition_t partition, scope_t *scope);

/* For messages: "step sort, partition '3'". */
typedef struct {
    char text[400];
} unit_name_t;

unit_name_t unit_name(const char *step, const char *partition);

/* Reads a time such as 90 or 0.5. */
int parse_seconds(const char *text, double *seconds);

#endif
