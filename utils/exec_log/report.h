/* The forms of output. All print on stdout, whose errors are found at the end. */
#ifndef REPORT_H
#define REPORT_H

#include "summary.h"

/* The events of one run, or of all if `run` is NULL. */
void print_csv(joblog_t *log, const char *run);
void print_table(const summary_t *summary);
void print_page(const summary_t *summary, const char *path);
void print_json(const summary_t *summary);

#endif
