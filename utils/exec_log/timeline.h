/* The timeline of the page. */
#ifndef TIMELINE_H
#define TIMELINE_H

#include "summary.h"

void print_timelines(const summary_t *summary, const job_t *job);

#endif
