/* Replacing parts of a text: each occurrence of another, or the matches of a pattern. */
#ifndef TBOX_REPLACE_H
#define TBOX_REPLACE_H

#include "tbox/memory.h"
#include "tbox/regex.h"

enum { TBOX_MOST_GROUPS = 10 }; /* with the whole match */

typedef struct {
    struct tbox_replacement_part *parts;
    size_t part_count, groups_used;
    bool every_match; /* the caller's to set; or else only the first is replaced */
} tbox_replacement_t;

/* Reads a replacement as sed does: & is the match, \1 to \9 are groups, and \n, \t, \& and \\ are
 * what they are there. The result lives in the arena. */
int tbox_replacement_parse(tbox_replacement_t *replacement, const char *text,
                           const tbox_regex_t *regex, tbox_arena_t *arena);

/* All texts are padded. Both append the new text and return 1; or return 0, having appended
 * nothing, if there is nothing to replace; or -1; or, with a reason, this if it would pass
 * `longest` bytes. */
enum { TBOX_TOO_LONG = 2 };

int tbox_replace_text(tbox_slice_t text, tbox_slice_t old, tbox_slice_t new, size_t longest,
                      tbox_buffer_t *result);
int tbox_replace_matches(tbox_slice_t text, tbox_matcher_t *matcher,
                         const tbox_replacement_t *replacement, size_t longest,
                         tbox_buffer_t *result);

#endif
