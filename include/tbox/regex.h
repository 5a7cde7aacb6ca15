/* POSIX regular expressions over bytes, for many threads at once.
 *
 * regexec(3) locks its pattern, so a thread borrows a matcher of its own, uses it for a batch of
 * values, and gives it back. */
#ifndef TBOX_REGEX_H
#define TBOX_REGEX_H

#include <regex.h>

#include "tbox/slice.h"

typedef struct tbox_regex tbox_regex_t;
typedef struct tbox_matcher tbox_matcher_t;

tbox_regex_t *tbox_regex_new(const char *pattern, bool extended);
void tbox_regex_free(tbox_regex_t *regex);

tbox_matcher_t *tbox_regex_borrow(tbox_regex_t *regex);
void tbox_regex_give_back(tbox_regex_t *regex, tbox_matcher_t *matcher);

/* Returns 1 if the pattern is found in the text, 0 if not, or -1. Fills `groups` as regexec does;
 * asking for none is quicker. */
int tbox_match(tbox_matcher_t *matcher, tbox_slice_t text, regmatch_t groups[], size_t count);

#endif
