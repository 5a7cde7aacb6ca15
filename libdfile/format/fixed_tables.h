/* Tables whose size a field of the record gives. Each unused entry is a gap: a stretch of the full
 * record, and of its fields, that the stored one lacks. */
#ifndef DFILE_FIXED_TABLES_H
#define DFILE_FIXED_TABLES_H

#include "dfile/fixed.h"
#include "tbox/slice.h"

typedef struct {
    size_t start, end;
    size_t first_field, end_field;
    const dfile_table_t *table;
} dfile_gap_t;

/* A walk through one record's gaps, in the order of their places. */
typedef struct {
    const dfile_fixed_t *fixed;
    size_t next_table, passed, depth;
    dfile_gap_t waiting[50]; /* one for each level of a copybook */
} dfile_gaps_t;

static inline void dfile_gaps_start(dfile_gaps_t *gaps, const dfile_fixed_t *fixed)
{
    gaps->fixed = fixed;
    gaps->next_table = gaps->passed = gaps->depth = 0;
}

typedef enum { DFILE_NO_MORE_GAPS, DFILE_GAP, DFILE_TABLE } dfile_gap_event_t;

/* Gives the next gap; or else, in gap->table, a table that is in use, for which dfile_gaps_count
 * must be called. Its counter lies after no gap that is still to come. */
dfile_gap_event_t dfile_gaps_next(dfile_gaps_t *gaps, dfile_gap_t *gap);

/* Takes the counter's value, in standard spelling. Fails if the table cannot have so many entries.
 */
int dfile_gaps_count(dfile_gaps_t *gaps, const dfile_table_t *table, tbox_slice_t value);

#endif
