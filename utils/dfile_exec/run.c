#include "run.h"

#include <errno.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "schedule.h"
#include "tbox/machine.h"
#include "tbox/signals.h"
#include "tool.h"

static const char *const FAILURE_VARIABLES[] = {"DFILE_FAILED_STEP", "DFILE_FAILED_PARTITION",
                                                "DFILE_FAILURE"};

enum { REAL, USER, SYSTEM, CLOCK_COUNT };

typedef struct {
    double seconds[CLOCK_COUNT];
} clocks_t;

/* How the steps so far have gone. Those marked always have no part in it. */
typedef struct {
    const step_t *last_run; /* NULL if none had anything to do */
    bool skipped, warned;
} course_t;

void run_check(const job_t *job)
{
    for (size_t i = 0; i < job->step_count; i++)
        command_form(&job->steps[i], environ);
    if (job->on_failure.command == NULL)
        return;
    scope_t scope;
    scope_init(&scope, environ);
    for (size_t i = 0; i < TBOX_COUNT(FAILURE_VARIABLES); i++)
        scope_set(&scope, FAILURE_VARIABLES[i], "");
    command_form(&job->on_failure, scope.variables.items);
    scope_free(&scope);
}

static clocks_t read_clocks(void)
{
    struct rusage used = {0};
    getrusage(RUSAGE_CHILDREN, &used);
    return (clocks_t){{tbox_now(),
                       (double)used.ru_utime.tv_sec + (double)used.ru_utime.tv_usec / 1e6,
                       (double)used.ru_stime.tv_sec + (double)used.ru_stime.tv_usec / 1e6}};
}

static void print_times(const step_t *step, clocks_t start)
{
    static const char *const names[CLOCK_COUNT] = {"real", "user", "system"};
    clocks_t end = read_clocks();
    time_t now = time(NULL);
    struct tm local = {0};
    localtime_r(&now, &local);
    printf("%02d/%02d/%02d %02d:%02d:%02d ", local.tm_mon + 1, local.tm_mday, local.tm_year % 100,
           local.tm_hour, local.tm_min, local.tm_sec);
    for (int i = 0; i < CLOCK_COUNT; i++) {
        long seconds = (long)(end.seconds[i] - start.seconds[i]);
        printf("%s %ldh%02ldm%02lds, ", names[i], seconds / 3600, seconds / 60 % 60, seconds % 60);
    }
    puts(step->name);
    tool_flush(); /* before the next step writes there */
}

static bool lacks_partition_file(const step_t *step)
{
    return step->partition_file != NULL && access(step->partition_file, F_OK) < 0 &&
           errno == ENOENT;
}

/* A step that the job has gone past may have had its partition file cleared away since. */
static bool is_cleared_away(const step_t *step, history_t *history)
{
    if (step->always || !history_has_begun(history, step) || !lacks_partition_file(step))
        return false;
    for (const step_t *later = step + 1; later < step->job->steps + step->job->step_count; later++)
        if (history_has_begun(history, later))
            return true;
    return false;
}

static void note_skipped(course_t *course, const step_t *step)
{
    if (course->last_run != NULL && !course->warned) {
        tbox_warn("step %s is skipped as done, though step %s had more to do; -f %s runs it again",
                  step->name, course->last_run->name, step->name);
        course->warned = true;
    }
    course->skipped = true;
}

/* Takes the step into the course of the job. Returns 1 with a plan to free, 0 if there is nothing
 * to do, or -1. */
static int plan_step(plan_t *plan, const step_t *step, history_t *history, course_t *course)
{
    if (is_cleared_away(step, history)) {
        note_skipped(course, step);
        return 0;
    }
    int status = plan_make(plan, step, history);
    if (status == 0 && plan->pending_count > 0) {
        if (!step->always)
            course->last_run = step;
        return 1;
    }
    if (status == 0 && plan->unit_count > 0)
        note_skipped(course, step);
    plan_free(plan);
    return status;
}

static void say_if_done(const course_t *course, const job_t *job, const history_t *history)
{
    if (course->last_run != NULL || !course->skipped)
        return;
    tbox_set_error("job %s is already done according to %s; to run it again, give a new run id "
                   "with -r, or a step with -f",
                   job->name, history->path);
    tbox_report();
}

void run_print_plan(const job_t *job, const step_t *first, history_t *history)
{
    course_t course = {0};
    for (const step_t *step = job->steps; step < job->steps + job->step_count; step++) {
        plan_t plan;
        if (step < first && !step->always)
            continue;
        if (lacks_partition_file(step) && !is_cleared_away(step, history)) {
            plan_print_outline(step);
            course.last_run = step;
        } else if (tool_check(plan_step(&plan, step, history, &course)) > 0) {
            plan_print(&plan);
            plan_free(&plan);
        }
    }
    say_if_done(&course, job, history);
}

static void run_step(const step_t *step, history_t *history, course_t *course, failure_t *failure)
{
    plan_t plan;
    int status = plan_step(&plan, step, history, course);
    if (status < 0) {
        tbox_report();
        failure_keep(failure, step, "");
    } else if (status > 0) {
        clocks_t start = read_clocks();
        schedule_run(&plan, history, failure);
        if (failure->step == NULL)
            print_times(step, start);
        plan_free(&plan);
    }
}

static void free_failure(failure_t *failure)
{
    free(failure->partition);
    free(failure->reason);
}

/* The command is no unit of the job, and stays out of the log. */
static void run_on_failure(const job_t *job, const failure_t *failure)
{
    const char *values[] = {failure->step->name, failure->partition, failure->reason};
    for (size_t i = 0; i < TBOX_COUNT(FAILURE_VARIABLES); i++)
        if (setenv(FAILURE_VARIABLES[i], values[i], true) < 0)
            tool_fail("out of memory");
    tbox_signals_forget();

    plan_t plan;
    failure_t own = {0};
    tool_check(plan_make(&plan, &job->on_failure, NULL));
    schedule_run(&plan, &(history_t){0}, &own);
    plan_free(&plan);
    free_failure(&own);
}

bool run_job(const job_t *job, const step_t *first, history_t *history)
{
    course_t course = {0};
    failure_t failure = {0};
    for (size_t i = 0; i < job->step_count && failure.step == NULL; i++)
        if (&job->steps[i] >= first || job->steps[i].always)
            run_step(&job->steps[i], history, &course, &failure);
    if (failure.step == NULL) {
        say_if_done(&course, job, history);
        return true;
    }
    if (job->on_failure.command != NULL)
        run_on_failure(job, &failure);
    free_failure(&failure);
    if (tbox_signals_latest() != 0)
        tbox_signals_reraise(tbox_signals_latest());
    return false;
}
