/* Times, results and names as people read them. */
#ifndef WORDING_H
#define WORDING_H

#include "summary.h"

typedef struct {
    char text[48];
} phrase_t;

phrase_t phrase_date(int64_t time);     /* 2026-03-09 02:00:17, in local time */
phrase_t phrase_duration(int64_t span); /* 12ms, 3.40s, 5m07s, 2h05m07s */
phrase_t phrase_result(const attempt_t *attempt);
phrase_t phrase_figure(int64_t figure);          /* "-" for none */
phrase_t phrase_more_dfiles(const count_t *sum); /* " and 3 more", or "" */

/* Print a name with control characters, and bytes that are not UTF-8, as \xNN. The second also
 * escapes it for HTML, in text or in a quoted attribute. */
void print_name(const char *name);
void print_html(const char *name);

/* The same for text of several lines, each after `indent`. Tabs are kept. */
void print_lines(const char *text, const char *indent, bool as_html);

/* The columns that print_name fills, taking each UTF-8 character for one. */
size_t name_width(const char *name);

#endif
