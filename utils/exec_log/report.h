/* The three forms of output, and the wording that they share. All print on stdout, whose errors
 * are found at the end. */
#ifndef REPORT_H
#define REPORT_H

#include "summary.h"

/* The events of one run, or of all if `run` is NULL. */
void print_csv(joblog_t *log, const char *run);
void print_table(const summary_t *summary);
void print_page(const summary_t *summary, const char *path);

/* For the page: one job's attempts, in order of their start. */
void print_timelines(const summary_t *summary, const job_t *job);
extern const char PAGE_STYLE[];

typedef struct {
    char text[48];
} phrase_t;

phrase_t phrase_date(int64_t time);     /* 2026-03-09 02:00:17, in local time */
phrase_t phrase_duration(int64_t span); /* 12ms, 3.40s, 5m07s, 2h05m07s */
phrase_t phrase_result(const attempt_t *attempt);

/* Print a name with its control characters as \xNN; the second also escapes it for HTML, in text
 * or in a quoted attribute. */
void print_name(const char *name);
void print_html(const char *name);

/* The columns that print_name fills, taking each UTF-8 character for one. */
size_t name_width(const char *name);

#endif
