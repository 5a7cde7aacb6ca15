/* The summary as one HTML page, with no script and nothing to fetch. All text from the log goes
 * through print_html or print_lines. */
#include "report.h"
#include "style.h"
#include "timeline.h"
#include "totals.h"
#include "wording.h"

enum { MOST_UNFINISHED_ROWS = 100 };

static void print_badge(const job_t *job)
{
    const char *name = STATE_NAMES[job->state];
    const size_t count = job->totals.units[job->state];
    if (count > 0)
        printf(" <span class=\"badge %s\">%zu unit%s %s</span>", name, count, tbox_plural(count),
               name);
    else
        printf(" <span class=\"badge %s\">%s</span>", name, JOB_STATE_NAMES[job->state]);
}

static void print_heading(const job_t *job)
{
    fputs("<h2>", stdout);
    print_html(job->name);
    if (job->run[0] != '\0') {
        fputs(" <small>run ", stdout);
        print_html(job->run);
        fputs("</small>", stdout);
    }
    print_badge(job);
    printf("</h2>\n<p>Started %s, and worked for %s.</p>\n", phrase_date(job->start).text,
           phrase_duration(job->totals.elapsed.total).text);
    if (job->reason != NULL) {
        fputs("<p class=\"failed\">", stdout);
        print_html(job->reason);
        puts("</p>");
    }
}

static void print_critical_path(const summary_t *summary, const job_t *job)
{
    if (job->first_step == job->last_step || job->critical_time == 0)
        return;
    printf("<p>Critical path, %s: <b>", phrase_duration(job->critical_time).text);
    const char *arrow = "";
    for (size_t step = job->first_step; step != NO_STEP; step = summary->steps[step].next) {
        if (summary->steps[step].is_critical) {
            fputs(arrow, stdout);
            print_html(summary->steps[step].name);
            arrow = " &rarr; ";
        }
    }
    puts("</b></p>");
}

static void print_step(const summary_t *summary, const step_t *step)
{
    const totals_t *totals = &step->totals;
    fputs("<tr><th>", stdout);
    print_html(step->name);
    fputs("<td class=\"after\">", stdout);
    for (size_t i = 0; i < step->after_count; i++) {
        fputs(i > 0 ? ", " : "", stdout);
        print_html(summary->steps[step->after[i]].name);
    }
    for (state_t state = 0; state < STATE_COUNT; state++)
        printf("<td class=\"number %s\">%zu",
               totals->units[state] > 0 ? STATE_NAMES[state] : "none", totals->units[state]);
    printf("<td class=\"number%s\">%zu", totals_waiting(step) > 0 ? "" : " none",
           totals_waiting(step));
    printf("<td class=\"number\">%s<td class=\"number\">",
           phrase_duration(totals->elapsed.total).text);
    if (totals->slowest != NULL)
        fputs(phrase_duration(attempt_duration(totals->slowest)).text, stdout);
    fputs("<td>", stdout);
    if (totals->slowest != NULL)
        print_html(totals->slowest->partition);
    puts("</tr>");
}

static void print_steps(const summary_t *summary, const job_t *job)
{
    puts("<table class=\"steps\"><thead><tr><th>step<th>after");
    for (state_t state = 0; state < STATE_COUNT; state++)
        printf("<th class=\"number\">%s", STATE_NAMES[state]);
    puts("<th class=\"number\">waiting<th class=\"number\">elapsed<th "
         "class=\"number\">slowest<th>unit</tr></thead><tbody>");
    for (size_t step = job->first_step; step != NO_STEP; step = summary->steps[step].next)
        print_step(summary, &summary->steps[step]);
    puts("</tbody></table>");
}

static void print_count(const step_t *step, const count_t *sum)
{
    fputs("<tr><th>", stdout);
    print_html(sum == step->counts ? step->name : "");
    fputs("<td>", stdout);
    print_html(sum->tool);
    fputs("<td>", stdout);
    print_html(sum->dfile);
    printf("<small>%s</small>", phrase_more_dfiles(sum).text);
    for (int i = 0; i < FIGURE_COUNT; i++)
        printf("<td class=\"number%s\">%s",
               sum->figures[i] <= 0 ? " none"
               : i == REJECTED      ? " failed"
                                    : "",
               phrase_figure(sum->figures[i]).text);
    puts("</tr>");
}

static void print_counts(const summary_t *summary, const job_t *job)
{
    bool begun = false;
    for (size_t index = job->first_step; index != NO_STEP; index = summary->steps[index].next) {
        const step_t *step = &summary->steps[index];
        if (step->counts != NULL && !begun) {
            puts("<h3>Records</h3>\n<table><thead><tr><th>step<th>tool<th>dfile");
            for (int i = 0; i < FIGURE_COUNT; i++)
                printf("<th class=\"number\">%s", JOBLOG_DETAIL_NAMES[JOBLOG_READ + i]);
            puts("</tr></thead><tbody>");
            begun = true;
        }
        for (const count_t *sum = step->counts; sum != NULL; sum = sum->next)
            print_count(step, sum);
    }
    if (begun)
        puts("</tbody></table>");
}

static void print_unfinished_unit(const summary_t *summary, const attempt_t *attempt)
{
    fputs("<tr><th>", stdout);
    print_html(summary->steps[attempt->step].name);
    fputs("<td>", stdout);
    print_html(attempt->partition);
    printf("<td class=\"%s\">%s<td>%s<td class=\"number\">%s</tr>\n", STATE_NAMES[attempt->state],
           phrase_result(attempt).text, phrase_date(attempt->start).text,
           phrase_duration(attempt_duration(attempt)).text);
    if (attempt->reason == NULL && attempt->stderr_tail == NULL)
        return;
    fputs("<tr class=\"stderr\"><td><td colspan=\"4\"><pre>\n", stdout);
    if (attempt->stderr_tail != NULL)
        print_lines(attempt->stderr_tail, "", true);
    if (attempt->reason != NULL)
        print_lines(attempt->reason, "dfile_exec: ", true);
    puts("</pre></tr>");
}

static void print_unfinished(const summary_t *summary, const job_t *job)
{
    const size_t *units = job->totals.units;
    size_t count = units[FAILED] + units[RUNNING] + units[LOST], shown = 0;
    if (count == 0)
        return;
    puts("<h3>Units not done</h3>\n<table><thead><tr><th>step<th>unit<th>result<th>started"
         "<th class=\"number\">took</tr></thead><tbody>");
    for (size_t i = 0; i < job->attempt_count && shown < MOST_UNFINISHED_ROWS; i++) {
        if (job->attempts[i].is_current && job->attempts[i].state != DONE) {
            print_unfinished_unit(summary, &job->attempts[i]);
            shown++;
        }
    }
    puts("</tbody></table>");
    if (shown < count)
        printf("<p>And %zu more.</p>\n", count - shown);
}

void print_page(const summary_t *summary, const char *path)
{
    fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
          "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>",
          stdout);
    print_html(path);
    printf("</title>\n<style>\n%s</style>\n</head>\n<body>\n<header><h1>", PAGE_STYLE);
    print_html(path);
    fputs("</h1><ul>", stdout);
    for (state_t state = 0; state < STATE_COUNT; state++)
        printf("<li class=\"%s\">%s", STATE_NAMES[state], STATE_NAMES[state]);
    puts("<li class=\"critical\">critical path</ul></header>");

    if (summary->job_count == 0)
        puts("<section><p>No unit has started.</p></section>");
    for (size_t i = summary->job_count; i-- > 0;) { /* the latest first */
        puts("<section>");
        print_heading(&summary->jobs[i]);
        print_critical_path(summary, &summary->jobs[i]);
        print_steps(summary, &summary->jobs[i]);
        print_timelines(summary, &summary->jobs[i]);
        print_unfinished(summary, &summary->jobs[i]);
        print_counts(summary, &summary->jobs[i]);
        puts("</section>");
    }
    puts("</body>\n</html>");
}
