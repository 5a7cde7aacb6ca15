/* One instance's work: it claims items, runs their commands and records how they end. */
#ifndef RUNNER_H
#define RUNNER_H

#include "queue.h"

typedef struct {
    char *const *words; /* COMMAND and its arguments */
    size_t jobs;
    uint64_t most_items;
    bool errexit, show_progress, show_data;
} runner_options_t;

typedef struct {
    uint64_t started, failed;
    uint64_t first_failed; /* that item's number */
    int first_code;        /* its exit code, or 128 and its signal */
    int stop_signal;
    bool broken; /* by a failure of our own, which has been reported */
} outcome_t;

/* Returns only when every command that it started has ended. */
outcome_t run_items(queue_t *queue, runner_options_t options);

#endif
