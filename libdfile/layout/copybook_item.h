/* One entry of a copybook: a level number, a name and clauses. */
#ifndef DFILE_COPYBOOK_ITEM_H
#define DFILE_COPYBOOK_ITEM_H

#include "copybook.h"
#include "copybook_words.h"

/* Entries of the levels above this describe no bytes of the record. */
enum { DFILE_DEEPEST_LEVEL = 49 };

/* What a group passes on to its items. */
typedef struct {
    const struct dfile_cobol_usage *usage; /* or NULL */
    bool is_unsigned;                      /* for a usage that takes no picture */
    bool has_sign, sign_leads, sign_is_separate;
    bool is_synchronized;
} dfile_storage_t;

typedef struct {
    unsigned level;
    size_t line;
    const char *name;                /* NULL for FILLER */
    const char *picture, *redefines; /* or NULL */
    size_t occurs;                   /* the most; 0 without that clause */
    bool has_range;                  /* of occurrences */
    const dfile_word_t *counter;     /* the name after DEPENDING ON, or NULL; and then */
    size_t qualifier_count;          /* so many times OF and the name of a group */
    bool is_justified, blank_when_zero;
    dfile_storage_t storage;
} dfile_item_t;

/* Moves past whatever stands before the next entry and describes no data, such as EJECT or a file's
 * description. Returns false if there is no next entry. */
bool dfile_find_entry(const dfile_word_t **word);

/* Reads the entry at *word, and moves past its period. On failure *word is the one at fault. */
int dfile_item_read(const dfile_word_t **word, dfile_item_t *item);

/* Reads clauses in the same way, up to a period or the last word. */
int dfile_item_read_clauses(const dfile_word_t **word, dfile_item_t *item);

#endif
