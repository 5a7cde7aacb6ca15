/* A job's timeline: a row for each step and a bar for each attempt.
 *
 * A row is divided into slots, and a bar takes the first that is free when it starts. So a row is
 * as high as its step was parallel, however many units it had. A job that was restarted hours later
 * would be all gap, so a long pause ends a timeline, and the work after it gets another. */
#include "timeline.h"

#include "tool.h"
#include "wording.h"

/* In pixels; the track's width is the usual one, and only decides which bars get a label. */
static const double SLOT_HEIGHT = 22, MOST_ROW_HEIGHT = 264, TRACK_WIDTH = 900;
static const double LETTER_WIDTH = 7, WIDE_BAR = 5, LABELLED_SLOT = 14, SPACED_SLOT = 6;

enum {
    MOST_TICKS = 8,
    MOST_DEPENDENCIES_NAMED = 3,
    LEAST_PAUSE = 2 * JOBLOG_SECOND,
    PAUSE_SHARE = 4
};

typedef struct {
    int64_t start, span;
} scale_t;

typedef struct {
    const attempt_t *attempt;
    size_t slot;
    bool pale; /* every other one in a slot, to tell narrow neighbours apart */
} bar_t;

typedef struct {
    int64_t free_from;
    bool pale;
} slot_t;

static double percent(scale_t scale, int64_t span)
{
    return 100.0 * (double)span / (double)scale.span;
}

/* The least round interval that gives few enough ticks. */
static int64_t tick_interval(scale_t scale)
{
    static const int milliseconds[] = {
        1,    2,     5,     10,    20,    50,     100,    200,    500,    1000,    2000,
        5000, 10000, 15000, 30000, 60000, 120000, 300000, 600000, 900000, 1800000, 3600000};
    int64_t interval = 0;
    for (size_t i = 0; interval * MOST_TICKS < scale.span; i++)
        interval = i < TBOX_COUNT(milliseconds) ? (int64_t)milliseconds[i] * 1000 : interval * 2;
    return interval;
}

static void print_axis(scale_t scale)
{
    int64_t interval = tick_interval(scale);
    printf("<div class=\"timeline\" style=\"--tick:%.4f%%\">\n<div></div><div class=\"axis\">",
           percent(scale, interval));
    for (int64_t tick = 0; percent(scale, tick) < 94; tick += interval) /* leaves room for text */
        printf("<span style=\"left:%.3f%%\">%s</span>", percent(scale, tick),
               tick > 0 ? phrase_duration(tick).text : "0");
    puts("</div>");
}

/* Returns the number of slots. */
static size_t choose_slots(bar_t bars[], size_t count)
{
    slot_t *slots = tool_need(tbox_new(count, sizeof *slots));
    size_t used = 0;
    for (bar_t *bar = bars; bar < bars + count; bar++) {
        while (bar->slot < used && slots[bar->slot].free_from > bar->attempt->start)
            bar->slot++;
        bar->pale = slots[bar->slot].pale;
        slots[bar->slot] = (slot_t){bar->attempt->end, !bar->pale};
        used = tbox_max(used, bar->slot + 1);
    }
    free(slots);
    return used;
}

static void print_bar(const bar_t *bar, scale_t scale, double slot_height)
{
    const attempt_t *attempt = bar->attempt;
    double share = percent(scale, attempt_duration(attempt)), width = share / 100 * TRACK_WIDTH;
    bool wide = width >= WIDE_BAR && slot_height >= SPACED_SLOT;
    bool pale = !wide && bar->pale && attempt->state == DONE;
    printf("<div class=\"%s%s%s\" style=\"left:%.3f%%;width:%.3f%%;top:%.1fpx\" title=\"",
           STATE_NAMES[attempt->state], wide ? " wide" : "", pale ? " pale" : "",
           percent(scale, attempt->start - scale.start), share, (double)bar->slot * slot_height);
    print_html(attempt->partition);
    printf("%s%s, %s from %s\">", attempt->partition[0] != '\0' ? ": " : "",
           phrase_result(attempt).text, phrase_duration(attempt_duration(attempt)).text,
           phrase_date(attempt->start).text);
    if (slot_height >= LABELLED_SLOT &&
        width >= LETTER_WIDTH * (double)(name_width(attempt->partition) + 1))
        print_html(attempt->partition);
    puts("</div>");
}

static void print_label(const summary_t *summary, const step_t *step)
{
    printf("<div class=\"step%s\">", step->is_critical ? " critical" : "");
    print_html(step->name);
    for (size_t i = 0; i < tbox_min(step->after_count, MOST_DEPENDENCIES_NAMED); i++) {
        fputs(i > 0 ? ", " : "<small>after ", stdout);
        print_html(summary->steps[step->after[i]].name);
    }
    if (step->after_count > MOST_DEPENDENCIES_NAMED)
        printf(" and %zu more", step->after_count - MOST_DEPENDENCIES_NAMED);
    fputs(step->after_count > 0 ? "</small></div>" : "</div>", stdout);
}

static void print_row(const summary_t *summary, const step_t *step, bar_t bars[], size_t count,
                      scale_t scale)
{
    double slots = (double)choose_slots(bars, count);
    double height = slots * SLOT_HEIGHT < MOST_ROW_HEIGHT ? SLOT_HEIGHT : MOST_ROW_HEIGHT / slots;
    double bar_height = height >= SPACED_SLOT ? height - 2 : height > 1 ? height : 1;
    print_label(summary, step);
    printf("<div class=\"track%s\">"
           "<div class=\"slots\" style=\"height:%.0fpx;--bar:%.1fpx\">\n",
           step->is_critical ? " critical" : "", slots * height, bar_height);
    for (size_t i = 0; i < count; i++)
        print_bar(&bars[i], scale, height);
    puts("</div></div>");
}

/* The attempts lie in one array, in order of their start. */
static int by_step(const void *left, const void *right)
{
    const attempt_t *a = ((const bar_t *)left)->attempt, *b = ((const bar_t *)right)->attempt;
    if (a->step != b->step)
        return a->step < b->step ? -1 : 1;
    return (a > b) - (a < b);
}

static void print_timeline(const summary_t *summary, const attempt_t attempts[], size_t count,
                           int64_t end)
{
    scale_t scale = {attempts[0].start, end > attempts[0].start ? end - attempts[0].start : 1};
    bar_t *bars = tool_need(tbox_new(count, sizeof *bars));
    for (size_t i = 0; i < count; i++)
        bars[i].attempt = &attempts[i];
    qsort(bars, count, sizeof *bars, by_step);

    print_axis(scale);
    for (size_t first = 0, next = 0; first < count; first = next) {
        size_t step = bars[first].attempt->step;
        while (next < count && bars[next].attempt->step == step)
            next++;
        print_row(summary, &summary->steps[step], bars + first, next - first, scale);
    }
    puts("</div>");
    free(bars);
}

void print_timelines(const summary_t *summary, const job_t *job)
{
    const attempt_t *attempts = job->attempts;
    int64_t long_pause = LEAST_PAUSE + job->totals.elapsed.total / PAUSE_SHARE, end = 0;
    for (size_t first = 0, next = 0; first < job->attempt_count; first = next) {
        int64_t start = attempts[first].start;
        if (first == 0)
            puts("<h3>Timeline</h3>");
        else
            printf("<h3>Resumed <small>%s, after %s</small></h3>\n", phrase_date(start).text,
                   phrase_duration(start - end).text);
        for (end = start; next < job->attempt_count && attempts[next].start - end < long_pause;
             next++)
            if (attempts[next].end > end)
                end = attempts[next].end;
        print_timeline(summary, attempts + first, next - first, end);
    }
}
