/* Reading the text of a POSIX regular expression. */
#ifndef REGEX_SYNTAX_H
#define REGEX_SYNTAX_H

#include "tbox/memory.h"

/* Refuses an escape of other languages, such as \d, which POSIX would take for the letter. */
int tbox_check_escapes(const char *pattern);

/* Whether an ASCII pattern can tell characters from bytes, as . and [^a] can, and [0-9]+ cannot. */
bool tbox_pattern_sees_characters(const char *pattern);

/* Whether the pattern may have the anchor ^. */
bool tbox_pattern_looks_back(const char *pattern);

/* Appends a UTF-8 pattern with each range beyond ASCII spelt out: [à-ã] as [àáâã]. */
int tbox_spell_ranges(const char *pattern, tbox_buffer_t *result);

#endif
