/* COBOL's usages, and the column that each makes of a picture. */
#ifndef DFILE_COPYBOOK_USAGE_H
#define DFILE_COPYBOOK_USAGE_H

#include "copybook_item.h"

/* The usage that a word names, or NULL. */
const struct dfile_cobol_usage *dfile_find_usage(const char *word);

/* How an item with no others under it is stored. The column's start is left 0. */
int dfile_item_column(const dfile_item_t *item, const dfile_copybook_options_t *options,
                      dfile_column_t *column);

/* What the column's start must be a multiple of, under SYNC. */
size_t dfile_column_alignment(const dfile_column_t *column,
                              const dfile_copybook_options_t *options);

#endif
