/* POSIX regular expressions, for many threads at once.
 *
 * They work on UTF-8 characters, whatever the locale, and a range goes by code point. In a text,
 * a byte that is part of no character counts as one, which is in no class. A pattern that is itself
 * not UTF-8 takes every text a byte at a time. Offsets are always in bytes.
 *
 * regexec(3) locks its pattern, so a thread borrows a matcher of its own, uses it for a batch of
 * values, and gives it back. regexec is also slow, so it is the last resort: a plain string,
 * anchored or not, is simply searched for, and any other pattern is offered to the engine first. */
#ifndef TBOX_REGEX_H
#define TBOX_REGEX_H

#include <regex.h>

#include "tbox/slice.h"

typedef struct tbox_regex tbox_regex_t;
typedef struct tbox_matcher tbox_matcher_t;

tbox_regex_t *tbox_regex_new(const char *pattern, bool extended);
void tbox_regex_free(tbox_regex_t *regex);

/* How many groups the pattern has in parentheses. */
size_t tbox_regex_groups(const tbox_regex_t *regex);
bool tbox_regex_is_extended(const tbox_regex_t *regex);

tbox_matcher_t *tbox_regex_borrow(tbox_regex_t *regex);
void tbox_regex_give_back(tbox_regex_t *regex, tbox_matcher_t *matcher);

/* Returns 1 if the pattern is found in the text, 0 if not, or -1. Fills `groups` as regexec does;
 * asking for none is quicker. `count` is at most one more than the pattern has. */
int tbox_match(tbox_matcher_t *matcher, tbox_slice_t text, regmatch_t groups[], size_t count);

/* The same for a further match in the text that was last given, at `start` or after it. */
int tbox_match_from(tbox_matcher_t *matcher, tbox_slice_t text, size_t start, regmatch_t groups[],
                    size_t count);

/* The size of the bracket expression that `pattern` starts with, or 0 if it starts with none. */
size_t tbox_bracket_size(const char *pattern);

/* The size of the bracket expression, the escape, or else the byte that `pattern` starts with. */
size_t tbox_pattern_item_size(const char *pattern);

/* A quicker matcher that a program may install before it makes any pattern. It is given only valid
 * patterns. It may decline one with NULL, or one text with TBOX_UNSURE; any answer that it does
 * give must be regexec's. With `is_utf8`, the pattern and every text are valid UTF-8. */
enum { TBOX_UNSURE = 2 };

typedef struct {
    void *(*compile)(const char *pattern, bool extended, bool is_utf8);
    void (*release)(void *program);
    int (*match)(void *program, tbox_slice_t text, regmatch_t groups[], size_t count);
} tbox_regex_engine_t;

extern const tbox_regex_engine_t *tbox_regex_engine;

#endif
