/* One entry of a copybook: a level number, a name and clauses. */
#ifndef DFILE_COPYBOOK_ITEM_H
#define DFILE_COPYBOOK_ITEM_H

#include "copybook.h"
#include "copybook_words.h"

enum { DFILE_CONDITION_LEVEL = 88 };

/* What a group passes on to its items. */
typedef struct {
    const char *usage; /* the word, or NULL */
    bool has_sign, sign_leads, sign_is_separate;
} dfile_storage_t;

typedef struct {
    unsigned level;
    size_t line;
    const char *name;                /* NULL for FILLER */
    const char *picture, *redefines; /* or NULL */
    size_t occurs;                   /* 0 without that clause */
    dfile_storage_t storage;
} dfile_item_t;

/* Reads the entry at *word, and moves past its period. On failure *word is the one at fault. */
int dfile_item_read(const dfile_word_t **word, dfile_item_t *item);

/* Reads clauses in the same way, up to a period or the last word. */
int dfile_item_read_clauses(const dfile_word_t **word, dfile_item_t *item);

/* How an item with a picture is stored. The column's start is left 0. */
int dfile_item_column(const dfile_item_t *item, const dfile_copybook_options_t *options,
                      dfile_column_t *column);

#endif
