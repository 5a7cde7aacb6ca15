/* A job as its control file describes it. The words of commands stay as they were written, since
 * they differ from unit to unit; the settings are read at once. */
#ifndef CONTROL_H
#define CONTROL_H

#include "scope.h"

enum { EXIT_CODE_COUNT = 256 };

typedef struct job job_t;

typedef struct {
    const job_t *job;
    const char *name;
    const sexpr_t *clauses;  /* the whole ( step ... ) */
    const sexpr_t *command;  /* the clause that holds its first command */
    const sexpr_t *launcher; /* ( launcher slurm ... ), or NULL to run here */
    char *partition_file;    /* a partitioned step has either this or a count */
    size_t partition_count;
    unsigned partition_width, max_processes, retries;
    double retry_delay, timeout; /* seconds; no timeout is infinity */
    bool keep_going, always;
    bool successful_exits[EXIT_CODE_COUNT];
} step_t;

struct job {
    sexpr_t *tree;
    const char *name;
    step_t *steps;
    size_t step_count;
    step_t on_failure; /* its command is NULL if there is none */
};

/* Ends the program if anything is wrong with the file. The job must not move afterwards. */
void control_load(job_t *job, const char *path);
void control_free(job_t *job);

/* NULL if there is none. */
const step_t *control_find_step(const job_t *job, const char *name);

static inline bool step_is_partitioned(const step_t *step)
{
    return step->partition_file != NULL || step->partition_count > 0;
}

/* Makes the scope of one of the step's units, on top of the `inherited` variables. */
void step_scope(const step_t *step, char *const inherited[], partition_t partition, scope_t *scope);

/* Reads a time such as 90 or 0.5. */
int parse_seconds(const char *text, double *seconds);

#endif
