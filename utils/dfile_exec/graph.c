/* Ordering a job's steps by their dependencies. */
#include "graph.h"

#include <assert.h>

#include "tool.h"

void graph_walk_start(graph_walk_t *walk, const job_t *job)
{
    *walk = (graph_walk_t){job, .waits = tool_need(tbox_new(job->step_count, sizeof(size_t))),
                           .ready = tool_need(tbox_new(job->step_count, 1))};
    for (size_t i = 0; i < job->step_count; i++) {
        walk->waits[i] = job->steps[i].after.count;
        walk->ready[i] = (char)(walk->waits[i] == 0);
    }
}

void graph_walk_free(graph_walk_t *walk)
{
    free(walk->waits);
    free(walk->ready);
}

const step_t *graph_walk_next(graph_walk_t *walk)
{
    const size_t count = walk->job->step_count;
    char *found = memchr(walk->ready + walk->first_ready, true, count - walk->first_ready);
    walk->first_ready = found != NULL ? (size_t)(found - walk->ready) : count;
    if (found == NULL)
        return NULL;
    *found = false;
    return &walk->job->steps[walk->first_ready];
}

void graph_walk_complete(graph_walk_t *walk, const step_t *step)
{
    for (size_t i = 0; i < step->dependents.count; i++) {
        size_t dependent = step->dependents.numbers[i];
        assert(walk->waits[dependent] > 0);
        if (--walk->waits[dependent] == 0) {
            walk->ready[dependent] = true;
            walk->first_ready = tbox_min(walk->first_ready, dependent);
        }
    }
}

/* A step that the finished walk never reached waits for another such step. */
static const step_t *blocker_of(const graph_walk_t *walk, const step_t *step)
{
    const size_t *number = step->after.numbers;
    while (walk->waits[*number] == 0)
        number++;
    return &walk->job->steps[*number];
}

/* Following the blockers for as many moves as there are steps is sure to end within a cycle. */
static noreturn void refuse_cycle(const graph_walk_t *walk, const step_t *unreached)
{
    enum { MOST_NAMED = 8 };
    const step_t *first = unreached;
    for (size_t i = 0; i < walk->job->step_count; i++)
        first = blocker_of(walk, first);

    const step_t *step = first;
    bool implied = false;
    size_t length = 0;
    tbox_set_error("the steps form a cycle: %s", first->name);
    do {
        implied |= sexpr_clause(step->clauses, "after") == NULL;
        step = blocker_of(walk, step);
        if (++length <= MOST_NAMED)
            tbox_set_error("%s after %s", tbox_error(), length < MOST_NAMED ? step->name : "...");
    } while (step != first);
    if (implied)
        tbox_set_error("%s; a step without ( after ) follows the one before it", tbox_error());
    sexpr_prefix_error(first->clauses);
    tool_die();
}

size_t *graph_order(const job_t *job)
{
    size_t *order = tool_need(tbox_new(job->step_count, sizeof *order)), count = 0;
    graph_walk_t walk;
    graph_walk_start(&walk, job);
    for (const step_t *step; (step = graph_walk_next(&walk)) != NULL;) {
        order[count++] = step_number(step);
        graph_walk_complete(&walk, step);
    }
    for (size_t i = 0; i < job->step_count; i++)
        if (walk.waits[i] > 0)
            refuse_cycle(&walk, &job->steps[i]);
    graph_walk_free(&walk);
    return order;
}

void graph_check(const job_t *job)
{
    free(graph_order(job));
}

static bool *reach(const step_t *first, bool backwards)
{
    const job_t *job = first->job;
    bool *reached = tool_need(tbox_new(job->step_count, sizeof *reached));
    size_t *stack = tool_need(tbox_new(job->step_count, sizeof *stack)), depth = 0;
    reached[stack[depth++] = step_number(first)] = true;
    while (depth > 0) {
        const step_t *step = &job->steps[stack[--depth]];
        const step_list_t *next = backwards ? &step->after : &step->dependents;
        for (size_t i = 0; i < next->count; i++)
            if (!reached[next->numbers[i]])
                reached[stack[depth++] = next->numbers[i]] = true;
    }
    free(stack);
    return reached;
}

bool *graph_descendants(const step_t *step)
{
    return reach(step, false);
}

bool *graph_ancestors(const step_t *step)
{
    return reach(step, true);
}
