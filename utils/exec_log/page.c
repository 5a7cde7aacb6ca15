/* The summary as one HTML page, with no script and nothing to fetch. Every name goes through
 * print_html. */
#include "report.h"

enum { MOST_UNFINISHED_ROWS = 100 };

/* The state that speaks for a whole job. */
static state_t overall_state(const totals_t *totals)
{
    static const state_t by_urgency[] = {RUNNING, FAILED, LOST};
    for (size_t i = 0; i < TBOX_COUNT(by_urgency); i++)
        if (totals->units[by_urgency[i]] > 0)
            return by_urgency[i];
    return DONE;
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
    state_t state = overall_state(&job->totals);
    size_t count = job->totals.units[state];
    printf(" <span class=\"badge %s\">%zu unit%s %s</span></h2>\n", STATE_NAMES[state], count,
           tbox_plural(count), STATE_NAMES[state]);
    printf("<p>Started %s, and worked for %s.</p>\n", phrase_date(job->attempts[0].start).text,
           phrase_duration(job->totals.elapsed.total).text);
}

static void print_step(const step_t *step)
{
    const totals_t *totals = &step->totals;
    fputs("<tr><th>", stdout);
    print_html(step->name);
    for (state_t state = 0; state < STATE_COUNT; state++)
        printf("<td class=\"number %s\">%zu",
               totals->units[state] > 0 ? STATE_NAMES[state] : "none", totals->units[state]);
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
    puts("<table class=\"steps\"><thead><tr><th>step");
    for (state_t state = 0; state < STATE_COUNT; state++)
        printf("<th class=\"number\">%s", STATE_NAMES[state]);
    puts("<th class=\"number\">elapsed<th class=\"number\">slowest<th>unit</tr></thead><tbody>");
    for (size_t step = job->first_step; step != NO_STEP; step = summary->steps[step].next)
        print_step(&summary->steps[step]);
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
        if (job->attempts[i].counts && job->attempts[i].state != DONE) {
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
    puts("</ul></header>");

    if (summary->job_count == 0)
        puts("<section><p>No unit has started.</p></section>");
    for (size_t i = summary->job_count; i-- > 0;) { /* the latest first */
        puts("<section>");
        print_heading(&summary->jobs[i]);
        print_steps(summary, &summary->jobs[i]);
        print_timelines(summary, &summary->jobs[i]);
        print_unfinished(summary, &summary->jobs[i]);
        puts("</section>");
    }
    puts("</body>\n</html>");
}
