/* A job's steps in the order that their dependencies allow. */
#ifndef GRAPH_H
#define GRAPH_H

#include "control.h"

/* A walk hands out each step once all that it waits for are complete:
 *
 *     graph_walk_start -> (graph_walk_next ... graph_walk_complete), overlapping -> graph_walk_free
 */
typedef struct {
    const job_t *job;
    size_t *waits;      /* for each step, how many of its dependencies are not complete */
    char *ready;        /* for each step, whether it is yet to be handed out and waits for none */
    size_t first_ready; /* no step before this one is ready */
} graph_walk_t;

void graph_walk_start(graph_walk_t *walk, const job_t *job);
void graph_walk_free(graph_walk_t *walk);

/* The ready step that comes first in the control file, or NULL if none is ready now. */
const step_t *graph_walk_next(graph_walk_t *walk);
void graph_walk_complete(graph_walk_t *walk, const step_t *step);

/* Ends the program if some steps wait for each other. */
void graph_check(const job_t *job);

/* The numbers of all steps, each after those that it waits for; to free. */
size_t *graph_order(const job_t *job);

/* For each step, whether it waits for `step`, directly or not, or whether `step` waits for it. The
 * step itself is included. The array is to be freed. */
bool *graph_descendants(const step_t *step);
bool *graph_ancestors(const step_t *step);

#endif
