/* A copybook's text as words, whether it is in fixed or in free form. */
#ifndef DFILE_COPYBOOK_WORDS_H
#define DFILE_COPYBOOK_WORDS_H

#include "tbox/memory.h"

/* A literal keeps its quotes. The period that ends an entry is a word of its own. */
typedef struct {
    const char *text;
    size_t line;
} dfile_word_t;

/* A zeroed list is empty. */
typedef struct {
    dfile_word_t *items;
    size_t count, capacity;
    tbox_arena_t arena;
} dfile_words_t;

/* Both end the list with a word whose text is empty. The first takes a whole copybook, which does
 * not say whether its text ends at column 72: `is_likely` chooses the likelier guess, or the other.
 * The second takes one line with no margins. */
int dfile_words_read(dfile_words_t *words, tbox_slice_t text, bool is_likely);
int dfile_words_read_line(dfile_words_t *words, tbox_slice_t line);

void dfile_words_free(dfile_words_t *words);

#endif
