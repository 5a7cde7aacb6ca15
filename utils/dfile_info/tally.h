/* Counting each field's distinct and commonest values, in bounded memory.
 *
 *     start -> add... -> finish -> read `fields` -> free
 *
 * All of these end the program on failure. */
#ifndef TALLY_H
#define TALLY_H

#include "tbox/table.h"

enum { COMMONEST_SHOWN = 3 };

typedef struct {
    bool is_estimate; /* `distinct` is near the truth, and the counts may be below it */
    uint64_t distinct;
    struct common_value {
        tbox_slice_t value;
        uint64_t count; /* 0 if there are no more */
    } commonest[COMMONEST_SHOWN];

    uint64_t *least_hashes; /* in rising order; only for an estimate */
    size_t hash_count;
} field_tally_t;

typedef struct {
    field_tally_t *fields;
    size_t field_count, memory, most_hashes;
    tbox_table_t table;
} tally_t;

void tally_start(tally_t *tally, size_t field_count, size_t memory);
void tally_add(tally_t *tally, size_t field, tbox_slice_t padded_value);
void tally_finish(tally_t *tally);
void tally_free(tally_t *tally);

#endif
