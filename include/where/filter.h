/* Filters over batches. The language is in dfile_filter(5). */
#ifndef WHERE_FILTER_H
#define WHERE_FILTER_H

#include "dfile/batch.h"
#include "sexpr.h"

typedef struct where where_t;

/* Compiles ( where CONDITION ) for records of this layout, which must outlive it. The expression
 * need not. Likely slips draw warnings. */
where_t *where_new(const sexpr_t *expression, const dfile_layout_t *layout);

/* Keeps only the records that pass. It may run on many threads at once. */
int where_narrow(where_t *where, dfile_batch_t *batch);

/* Warns, with a count, of values met so far that a numeric comparison could not read. */
void where_warn(where_t *where);

void where_free(where_t *where);

#endif
