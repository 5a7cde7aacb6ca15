/* The summary as one JSON document, with a line for each job, step and unit. */
#include <time.h>

#include "report.h"
#include "tbox/utf8.h"
#include "totals.h"

/* JSON must be UTF-8, so any other byte becomes the replacement character. */
static void print_string(const char *string)
{
    if (string == NULL) {
        fputs("null", stdout);
        return;
    }
    putchar('"');
    size_t size;
    for (tbox_slice_t text = tbox_slice_of(string); text.size > 0;
         text = tbox_slice_from(text, tbox_max(size, 1))) {
        const unsigned char byte = (unsigned char)text.data[0];
        if ((size = tbox_utf8_size(text)) == 0)
            fputs("\\ufffd", stdout);
        else if (byte == '"' || byte == '\\' || byte == '\n')
            printf("\\%c", byte == '\n' ? 'n' : byte);
        else if (byte < ' ')
            printf("\\u%04x", byte);
        else
            fwrite(text.data, 1, size, stdout);
    }
    putchar('"');
}

/* Each of these prints a member that is not its object's first. */

static void print_text(const char *key, const char *text)
{
    printf(", \"%s\": ", key);
    print_string(text);
}

static void print_number(const char *key, int64_t number)
{
    if (number == JOBLOG_NONE)
        printf(", \"%s\": null", key);
    else
        printf(", \"%s\": %jd", key, (intmax_t)number);
}

static void print_seconds(int64_t span)
{
    printf(", \"seconds\": %.3f", (double)span / JOBLOG_SECOND);
}

static void print_start(int64_t time)
{
    char text[32] = "";
    struct tm parts;
    if (gmtime_r(&(time_t){time / JOBLOG_SECOND}, &parts) != NULL)
        strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S", &parts);
    printf(", \"started\": \"%s.%03dZ\"", text, (int)(time % JOBLOG_SECOND / 1000));
}

static void print_totals(const totals_t *totals)
{
    for (state_t state = 0; state < STATE_COUNT; state++)
        print_number(STATE_NAMES[state], (int64_t)totals->units[state]);
    print_seconds(totals->elapsed.total);
}

static void print_counts(const count_t *first)
{
    fputs(", \"counts\": [", stdout);
    for (const count_t *count = first; count != NULL; count = count->next) {
        printf("%s{\"tool\": ", count != first ? ", " : "");
        print_string(count->tool);
        print_text("dfile", count->dfile);
        if (count->more_dfiles > 0)
            print_number("more_dfiles", (int64_t)count->more_dfiles);
        for (int i = 0; i < FIGURE_COUNT; i++)
            if (count->figures[i] != JOBLOG_NONE)
                print_number(JOBLOG_DETAIL_NAMES[JOBLOG_READ + i], count->figures[i]);
        putchar('}');
    }
    putchar(']');
}

static void print_unit(const attempt_t *attempt)
{
    const bool ended = attempt->state == DONE || attempt->state == FAILED;
    fputs("\n      {\"partition\": ", stdout);
    print_string(attempt->partition[0] != '\0' ? attempt->partition : NULL);
    print_text("state", STATE_NAMES[attempt->state]);
    print_start(attempt->start);
    print_seconds(attempt_duration(attempt));
    print_number("exit_code", ended ? attempt->exit_code : JOBLOG_NONE);
    print_number("signal", ended ? attempt->signal : JOBLOG_NONE);
    printf(", \"timed_out\": %s", attempt->timed_out ? "true" : "false");
    print_text("reason", attempt->reason);
    print_text("stderr", attempt->stderr_tail);
    print_counts(attempt->counts);
    fputs(attempt->next_unit != NULL ? "}," : "}", stdout);
}

static void print_step(const summary_t *summary, const step_t *step)
{
    fputs("\n    {\"step\": ", stdout);
    print_string(step->name);
    fputs(", \"after\": [", stdout);
    for (size_t i = 0; i < step->after_count; i++) {
        fputs(i > 0 ? ", " : "", stdout);
        print_string(summary->steps[step->after[i]].name);
    }
    printf("], \"critical\": %s", step->is_critical ? "true" : "false");
    print_number("waiting", (int64_t)totals_waiting(step));
    print_totals(&step->totals);
    print_counts(step->counts);
    fputs(", \"units\": [", stdout);
    for (const attempt_t *unit = step->first_unit; unit != NULL; unit = unit->next_unit)
        print_unit(unit);
    fputs(step->next != NO_STEP ? "]}," : "]}", stdout);
}

static void print_job(const summary_t *summary, const job_t *job)
{
    fputs("\n  {\"job\": ", stdout);
    print_string(job->name);
    print_text("run", job->run[0] != '\0' ? job->run : NULL);
    print_text("state", JOB_STATE_NAMES[job->state]);
    print_text("reason", job->reason);
    print_start(job->start);
    print_totals(&job->totals);
    fputs(", \"steps\": [", stdout);
    for (size_t step = job->first_step; step != NO_STEP; step = summary->steps[step].next)
        print_step(summary, &summary->steps[step]);
    fputs("]}", stdout);
}

void print_json(const summary_t *summary)
{
    const char *run = summary->job_count > 0 ? summary->jobs[summary->latest_job].run : "";
    printf("{\"complete\": %s", totals_check_latest_run(summary) == 0 ? "true" : "false");
    print_text("latest_run", run[0] != '\0' ? run : NULL);
    fputs(", \"jobs\": [", stdout);
    for (size_t i = 0; i < summary->job_count; i++) {
        fputs(i > 0 ? "," : "", stdout);
        print_job(summary, &summary->jobs[i]);
    }
    puts("]}");
}
