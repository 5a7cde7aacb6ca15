#include "summary.h"

#include "tbox/table.h"
#include "tool.h"

const char *const STATE_NAMES[STATE_COUNT] = {"done", "failed", "running", "lost"};

/* One table finds everything: a key's first letter tells what its value is the index of. */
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

static const char *keep(summary_t *summary, const char *name)
{
    return tool_need(tbox_arena_string(&summary->names, tbox_slice_of(name)));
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
    size_t *run = look_up(reader, 'r', 0, event->run, &added);
    if (added)
        *run = summary->job_count;

    added = false;
    size_t *job = look_up(reader, 'j', *run, event->job, &added);
    if (added) {
        *job = summary->job_count++;
        tool_check(TBOX_RESERVE(summary->jobs, summary->job_capacity, summary->job_count));
        summary->jobs[*job] = (job_t){.run = keep(summary, event->run),
                                      .name = keep(summary, event->job),
                                      .first_step = NO_STEP};
    }
    return *job;
}

static size_t find_step(reader_t *reader, size_t job_index, const char *name)
{
    summary_t *summary = reader->summary;
    bool added = false;
    size_t *step = look_up(reader, 's', job_index, name, &added);
    if (added) {
        *step = summary->step_count++;
        tool_check(TBOX_RESERVE(summary->steps, summary->step_capacity, summary->step_count));
        summary->steps[*step] = (step_t){.name = keep(summary, name), .next = NO_STEP};

        job_t *job = &summary->jobs[job_index];
        if (job->first_step == NO_STEP)
            job->first_step = *step;
        else
            summary->steps[job->last_step].next = *step;
        job->last_step = *step;
    }
    return *step;
}

/* Any of an attempt's events will do to begin it, since its START line may be damaged. */
static attempt_t *find_attempt(reader_t *reader, const joblog_event_t *event)
{
    summary_t *summary = reader->summary;
    bool added = false;
    size_t *known = look_up(reader, 'a', event->attempt, "", &added);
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
                                           .counts = true};
    reader->last_number = tbox_max(reader->last_number, event->attempt);

    added = false;
    size_t *last_of_unit = look_up(reader, 'u', step, event->partition, &added);
    if (!added)
        summary->attempts[*last_of_unit].counts = false;
    *last_of_unit = index;
    return &summary->attempts[index];
}

/* The clock may have been set back meanwhile. */
static void end_attempt(attempt_t *attempt, state_t state, int64_t time)
{
    attempt->state = state;
    attempt->end = time > attempt->start ? time : attempt->start;
}

/* A step that never ran has nothing to reset, and stays unknown. */
static void reset_step(reader_t *reader, const joblog_event_t *event)
{
    const size_t *run = look_up(reader, 'r', 0, event->run, NULL);
    const size_t *job = run != NULL ? look_up(reader, 'j', *run, event->job, NULL) : NULL;
    const size_t *step = job != NULL ? look_up(reader, 's', *job, event->step, NULL) : NULL;
    if (step != NULL)
        reader->summary->steps[*step].reset_at = reader->last_number;
}

static void take_event(reader_t *reader, const joblog_event_t *event)
{
    if (event->action == JOBLOG_RESET) {
        reset_step(reader, event);
        return;
    }
    attempt_t *attempt = find_attempt(reader, event);
    if (event->action == JOBLOG_LOST) {
        end_attempt(attempt, LOST, reader->last_time);
        return;
    }
    reader->last_time = event->time;
    if (event->action == JOBLOG_END) {
        end_attempt(attempt, event->outcome == JOBLOG_SUCCEEDED ? DONE : FAILED, event->time);
        attempt->exit_code = event->exit_code;
        attempt->signal = event->signal;
        attempt->timed_out = event->outcome == JOBLOG_TIMED_OUT;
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

static int by_job_and_start(const void *left, const void *right)
{
    const attempt_t *a = left, *b = right;
    if (a->job != b->job)
        return a->job < b->job ? -1 : 1;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return (a->number > b->number) - (a->number < b->number);
}

/* Attempts must come in order of their start. */
static void add_time(busy_time_t *busy, const attempt_t *attempt)
{
    if (attempt->end > busy->until) {
        busy->total += attempt->end - (attempt->start > busy->until ? attempt->start : busy->until);
        busy->until = attempt->end;
    }
}

static void add_unit(totals_t *totals, const attempt_t *attempt)
{
    totals->units[attempt->state]++;
    if (totals->slowest == NULL || attempt_duration(attempt) > attempt_duration(totals->slowest))
        totals->slowest = attempt;
}

static void add_up(summary_t *summary)
{
    if (summary->attempt_count > 0)
        qsort(summary->attempts, summary->attempt_count, sizeof(attempt_t), by_job_and_start);
    for (size_t i = 0; i < summary->attempt_count; i++) {
        attempt_t *attempt = &summary->attempts[i];
        job_t *job = &summary->jobs[attempt->job];
        step_t *step = &summary->steps[attempt->step];
        if (job->attempt_count++ == 0)
            job->attempts = attempt;
        add_time(&job->totals.elapsed, attempt);
        if (attempt->number > step->reset_at)
            add_time(&step->totals.elapsed, attempt);
        else
            attempt->counts = false;
        if (attempt->counts) {
            add_unit(&job->totals, attempt);
            add_unit(&step->totals, attempt);
        }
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
    judge_unended(&reader, log, had_runner || tool_check(joblog_has_runner(log)));
    add_up(summary);

    tbox_table_free(&reader.indexes);
    tbox_buffer_free(&reader.key);
}

void summary_free(summary_t *summary)
{
    free(summary->jobs);
    free(summary->steps);
    free(summary->attempts);
    tbox_arena_free(&summary->names);
}
