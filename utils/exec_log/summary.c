/* Gathering a job log's events into jobs, steps and attempts. */
#include "summary.h"

#include "tbox/table.h"
#include "tool.h"

const char *const STATE_NAMES[STATE_COUNT] = {"done", "failed", "running", "lost"};
const char *const JOB_STATE_NAMES[STATE_COUNT] = {"complete", "failed", "running", "incomplete"};

/* One hash table holds the indexes of runs, jobs, steps, attempts and units' last attempts. A key
 * starts with its kind. */
enum { RUN_KEY = 'r', JOB_KEY = 'j', STEP_KEY = 's', ATTEMPT_KEY = 'a', UNIT_KEY = 'u' };

typedef struct {
    summary_t *summary;
    tbox_table_t indexes;
    tbox_buffer_t key;
    int64_t last_time;    /* of the latest start or end */
    uint64_t last_number; /* of the latest attempt */
} reader_t;

bool read_event(joblog_t *log, const char *run, joblog_event_t *event)
{
    static bool found;
    while (tool_check(joblog_read(log, event)))
        if (run == NULL || strcmp(event->run, run) == 0)
            return found = true;
    if (run != NULL && !found)
        tool_fail("the log has no run %s; -s lists the runs", tbox_show(tbox_slice_of(run)).text);
    return false;
}

static const char *keep(summary_t *summary, const char *text)
{
    return text != NULL ? tool_need(tbox_arena_string(&summary->arena, tbox_slice_of(text))) : NULL;
}

/* The index filed under a kind, a number and a name. If `added` is NULL, none is added. */
static size_t *look_up(reader_t *reader, char kind, uint64_t number, const char *name, bool *added)
{
    void *index;
    reader->key.size = 0;
    tool_check(tbox_buffer_format(&reader->key, "%c%ju %s", kind, (uintmax_t)number, name));
    tbox_slice_t key = tbox_buffer_slice(&reader->key);
    int found = tbox_table_lookup(&reader->indexes, key, sizeof(size_t), added, &index);
    return tool_check(found) ? index : NULL;
}

static size_t find_job(reader_t *reader, const joblog_event_t *event)
{
    summary_t *summary = reader->summary;
    bool added = false;
    size_t *run = look_up(reader, RUN_KEY, 0, event->run, &added);
    if (added)
        *run = summary->job_count;

    added = false;
    size_t *job = look_up(reader, JOB_KEY, *run, event->job, &added);
    if (added) {
        *job = summary->job_count++;
        tool_check(TBOX_RESERVE(summary->jobs, summary->job_capacity, summary->job_count));
        summary->jobs[*job] = (job_t){.run = keep(summary, event->run),
                                      .name = keep(summary, event->job),
                                      .first_step = NO_STEP,
                                      .last_step = NO_STEP,
                                      .start = event->started};
    }
    return summary->latest_job = *job;
}

/* A step follows the one before it, unless a STEP event says otherwise. */
static void append_step(summary_t *summary, size_t previous, size_t step)
{
    size_t *after = tool_need(tbox_arena_new(&summary->arena, 1, sizeof *after));
    *after = previous;
    summary->steps[previous].next = step;
    summary->steps[step].after = after;
    summary->steps[step].after_count = 1;
}

static size_t find_step(reader_t *reader, size_t job_index, const char *name)
{
    summary_t *summary = reader->summary;
    bool added = false;
    size_t *step = look_up(reader, STEP_KEY, job_index, name, &added);
    if (added) {
        *step = summary->step_count++;
        tool_check(TBOX_RESERVE(summary->steps, summary->step_capacity, summary->step_count));
        summary->steps[*step] = (step_t){.name = keep(summary, name), .next = NO_STEP};

        job_t *job = &summary->jobs[job_index];
        if (job->first_step == NO_STEP)
            job->first_step = *step;
        else
            append_step(summary, job->last_step, *step);
        job->last_step = *step;
    }
    return *step;
}

/* Any of an attempt's events will do to begin it, since its START line may be damaged. */
static attempt_t *find_attempt(reader_t *reader, const joblog_event_t *event)
{
    summary_t *summary = reader->summary;
    bool added = false;
    size_t *known = look_up(reader, ATTEMPT_KEY, event->attempt, "", &added);
    if (!added && event->action != JOBLOG_START)
        return &summary->attempts[*known];

    size_t index = *known = summary->attempt_count++;
    size_t job = find_job(reader, event), step = find_step(reader, job, event->step);
    tool_check(TBOX_RESERVE(summary->attempts, summary->attempt_capacity, index + 1));
    summary->attempts[index] = (attempt_t){.number = event->attempt,
                                           .job = job,
                                           .step = step,
                                           .partition = keep(summary, event->partition),
                                           .start = event->started,
                                           .state = RUNNING,
                                           .is_current = true};
    summary->steps[step].has_started = true;
    if (summary->jobs[job].runner == RUNNER_FINISHED) /* an older release logs no BEGIN */
        summary->jobs[job].runner = RUNNER_UNLOGGED;
    reader->last_number = tbox_max(reader->last_number, event->attempt);

    added = false;
    size_t *last_of_unit = look_up(reader, UNIT_KEY, step, event->partition, &added);
    if (!added)
        summary->attempts[*last_of_unit].is_current = false;
    *last_of_unit = index;
    return &summary->attempts[index];
}

/* The clock may have been set back meanwhile. */
static void end_attempt(attempt_t *attempt, state_t state, int64_t time)
{
    attempt->state = state;
    attempt->end = time > attempt->start ? time : attempt->start;
}

/* A step that never ran has nothing to forget, and stays unknown. */
static void forget(reader_t *reader, const joblog_event_t *event)
{
    summary_t *summary = reader->summary;
    const size_t *run = look_up(reader, RUN_KEY, 0, event->run, NULL);
    const size_t *job = run != NULL ? look_up(reader, JOB_KEY, *run, event->job, NULL) : NULL;
    const size_t *step = job != NULL ? look_up(reader, STEP_KEY, *job, event->step, NULL) : NULL;
    if (step == NULL)
        return;
    const size_t *attempt = look_up(reader, UNIT_KEY, *step, event->partition, NULL);
    if (event->action == JOBLOG_RESET)
        summary->steps[*step].reset_at = reader->last_number;
    else if (attempt != NULL)
        summary->attempts[*attempt].is_current = false;
}

/* Steps that -f passed over, and that never ran, are left out of the dependencies. */
static void take_step(reader_t *reader, const joblog_event_t *event)
{
    summary_t *summary = reader->summary;
    const size_t job = find_job(reader, event), index = find_step(reader, job, event->step);
    const int64_t units = joblog_detail_number(event, JOBLOG_UNITS);
    tbox_strings_t names = {0};
    if (event->details[JOBLOG_AFTER] != NULL)
        tool_check(tbox_strings_split(&names, tbox_slice_of(event->details[JOBLOG_AFTER]), '\n'));
    size_t *after = tool_need(tbox_arena_new(&summary->arena, names.count + 1, sizeof *after));
    step_t *step = &summary->steps[index];
    step->planned_units = units > 0 ? (size_t)units : 0;
    step->after = after;
    step->after_count = 0;
    for (size_t i = 0; i < names.count; i++) {
        const size_t *earlier = look_up(reader, STEP_KEY, job, names.items[i], NULL);
        if (earlier != NULL)
            after[step->after_count++] = *earlier;
    }
    tbox_strings_free(&names);
}

static void take_runner(reader_t *reader, const joblog_event_t *event)
{
    const size_t index = find_job(reader, event);
    job_t *job = &reader->summary->jobs[index];
    job->runner = event->action == JOBLOG_BEGIN ? RUNNER_BEGAN : RUNNER_FINISHED;
    job->state = event->outcome == JOBLOG_SUCCEEDED ? DONE
                 : event->outcome == JOBLOG_UNKNOWN ? LOST
                                                    : FAILED;
    job->reason = keep(reader->summary, event->details[JOBLOG_REASON]);
}

static void take_count(summary_t *summary, attempt_t *attempt, const joblog_event_t *event)
{
    if (event->details[JOBLOG_TOOL] == NULL || event->details[JOBLOG_DFILE] == NULL)
        return;
    count_t *count = tool_need(tbox_arena_new(&summary->arena, 1, sizeof *count));
    count->tool = keep(summary, event->details[JOBLOG_TOOL]);
    count->dfile = keep(summary, event->details[JOBLOG_DFILE]);
    for (int i = 0; i < FIGURE_COUNT; i++)
        count->figures[i] = joblog_detail_number(event, (joblog_detail_t)(JOBLOG_READ + i));
    *(attempt->counts != NULL ? &attempt->last_count->next : &attempt->counts) = count;
    attempt->last_count = count;
}

static void take_attempt(reader_t *reader, const joblog_event_t *event)
{
    attempt_t *attempt = find_attempt(reader, event);
    if (event->action == JOBLOG_COUNT)
        take_count(reader->summary, attempt, event);
    else if (event->action == JOBLOG_LOST)
        end_attempt(attempt, LOST, reader->last_time);
    else
        reader->last_time = event->time;

    if (event->action == JOBLOG_END) {
        end_attempt(attempt, event->outcome == JOBLOG_SUCCEEDED ? DONE : FAILED, event->time);
        attempt->exit_code = event->exit_code;
        attempt->signal = event->signal;
        attempt->timed_out = event->outcome == JOBLOG_TIMED_OUT;
        attempt->reason = keep(reader->summary, event->details[JOBLOG_REASON]);
        attempt->stderr_tail = keep(reader->summary, event->details[JOBLOG_STDERR]);
    }
}

static void take_event(reader_t *reader, const joblog_event_t *event)
{
    switch (event->action) {
    case JOBLOG_STALE:
    case JOBLOG_RESET:
        forget(reader, event);
        break;
    case JOBLOG_STEP:
        take_step(reader, event);
        break;
    case JOBLOG_BEGIN:
    case JOBLOG_FINISH:
        take_runner(reader, event);
        break;
    case JOBLOG_START:
    case JOBLOG_COUNT:
    case JOBLOG_END:
    case JOBLOG_LOST:
        take_attempt(reader, event);
        break;
    default: /* the rest serve only a restart */
        break;
    }
}

static void judge_unended(const reader_t *reader, const joblog_t *log, bool has_runner)
{
    int64_t now = joblog_now();
    for (size_t i = 0; i < reader->summary->attempt_count; i++) {
        attempt_t *attempt = &reader->summary->attempts[i];
        if (attempt->state != RUNNING)
            continue;
        if (has_runner || tool_check(joblog_is_claimed(log, attempt->number)))
            end_attempt(attempt, RUNNING, now);
        else
            end_attempt(attempt, LOST, reader->last_time);
    }
}

void summary_read(summary_t *summary, joblog_t *log, const char *run)
{
    reader_t reader = {.summary = summary};
    tool_check(tbox_table_init(&reader.indexes));

    /* A runner may come or go while the log is being read. */
    bool had_runner = tool_check(joblog_has_runner(log));
    for (joblog_event_t event; read_event(log, run, &event);)
        take_event(&reader, &event);
    summary->has_runner = had_runner || tool_check(joblog_has_runner(log));
    judge_unended(&reader, log, summary->has_runner);

    tbox_table_free(&reader.indexes);
    tbox_buffer_free(&reader.key);
}

void summary_free(summary_t *summary)
{
    free(summary->jobs);
    free(summary->steps);
    free(summary->attempts);
    tbox_arena_free(&summary->arena);
}
