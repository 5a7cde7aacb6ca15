/* Printing what a job would run, and why, for -n and --why. */
#include "dry_run.h"

#include "planner.h"
#include "tool.h"

static void print_unit_name(const plan_t *plan, size_t unit)
{
    digits_t digits;
    const char *value = plan_partition(plan, unit, &digits).value;
    fputs(plan->step->name, stdout);
    if (value != NULL) {
        putchar(' ');
        print_quoted(value);
    }
}

/* It frees the command. */
static void print_rest_of_line(const step_t *step, command_t *command)
{
    fputs(step->launcher != NULL ? " (slurm): " : ": ", stdout);
    command_print(command);
    putchar('\n');
    command_free(command);
}

/* Which other steps will be running is not known, so the share is that of a step by itself. */
static share_t share_alone(const step_t *step, size_t concurrency)
{
    return share_next(tbox_min(concurrency, step->job->max_processes), 0, (share_t){0});
}

static void print_commands(const plan_t *plan)
{
    for (size_t i = 0; i < plan->pending_count; i++) {
        command_t command;
        plan_command(plan, plan->pending[i], share_alone(plan->step, plan->concurrency), &command);
        print_unit_name(plan, plan->pending[i]);
        print_rest_of_line(plan->step, &command);
    }
}

static void print_reasons(const plan_t *plan)
{
    if (plan->unit_count == 0)
        printf("%s: skipped: its partition file is empty\n", plan->step->name);
    for (size_t unit = 0, next = 0; unit < plan->unit_count; unit++) {
        bool runs = next < plan->pending_count && plan->pending[next] == unit;
        next += runs;
        print_unit_name(plan, unit);
        printf(": %s: %s\n", runs ? "runs" : "skipped", plan->reasons.items[unit]);
    }
}

/* One line stands for all units of a step whose partition file is yet to be made. */
static void print_outline(const step_t *step, bool why)
{
    printf("%s (each line of %s)", step->name, step->partition_file);
    if (why) {
        puts(": runs: its partition file is yet to be made");
        return;
    }
    command_t command;
    scope_t outer = share_scope(share_alone(step, step->max_processes), false);
    command_build(&command, step, &outer, (partition_t){"%s", "%n"});
    scope_free(&outer);
    print_rest_of_line(step, &command);
}

static void print_step(const plan_t *plan, verdict_t verdict, bool why)
{
    if (verdict == UNFORESEEN)
        print_outline(plan->step, why);
    else if (!why)
        print_commands(plan);
    else if (verdict == PLANNED)
        print_reasons(plan);
    else
        printf("%s: skipped: %s\n", plan->step->name,
               verdict == PASSED_OVER ? "it comes before the step of -f"
                                      : "it is done, and its partition file is gone");
}

void dry_run(const job_t *job, const step_t *from, plan_context_t context)
{
    planner_t planner;
    planner_init(&planner, job, from, context);
    planner_start(&planner);
    plan_t plan;
    for (verdict_t verdict; (verdict = planner_next(&planner, &plan)) != NONE_READY;) {
        if (verdict == UNPLANNABLE)
            tool_die();
        print_step(&plan, verdict, context.explains);
        planner_complete(&planner, plan.step);
        plan_free(&plan);
    }
    planner_end(&planner, true);
}
