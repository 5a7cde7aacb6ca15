/* Filters over batches. The language is in dfile_filter(5). */
#ifndef WHERE_FILTER_H
#define WHERE_FILTER_H

#include "dfile/batch.h"
#include "where.h"

/* Reads a filter as users give it: the text itself if it starts with '(', or else a file's name. */
sexpr_t *where_load(const char *filter);

/* Compiles ( where CONDITION ) for records of this layout, which must outlive it. The expression
 * need not. Likely mistakes are errors. */
where_t *where_new(const sexpr_t *expression, const dfile_layout_t *layout);

/* Keeps only the records that pass. It may run on many threads at once. */
int where_narrow(where_t *where, dfile_batch_t *batch);

/* Its condition, as where/expression.h has those. */
const struct where_expression *where_condition(const where_t *where);

/* Sets used[field] for each field that it reads. */
void where_uses(const where_t *where, bool used[]);

/* Whether it has source-file or record-number. */
bool where_needs_places(const where_t *where);

void where_free(where_t *where);

#endif
