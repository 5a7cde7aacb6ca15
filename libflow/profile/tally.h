/* Counting each field's distinct and commonest values, in bounded memory.
 *
 *     start -> add... -> report -> free */
#ifndef FLOW_TALLY_H
#define FLOW_TALLY_H

#include "flow/profile.h"
#include "tbox/table.h"

typedef struct {
    uint64_t *least_hashes; /* in rising order; NULL while the field's counts are exact */
    size_t hash_count;
} field_tally_t;

typedef struct {
    field_tally_t *fields;
    size_t field_count, memory, most_hashes;
    tbox_table_t table;
} tally_t;

int flow_tally_start(tally_t *tally, size_t field_count, size_t memory);

/* Adds the values of a field that has its text. */
int flow_tally_add(tally_t *tally, const dfile_frame_t *frame, size_t field);

/* Fills in its part of zeroed profiles. Their values last as long as the tally. */
void flow_tally_report(const tally_t *tally, flow_field_profile_t profiles[]);
void flow_tally_free(tally_t *tally);

#endif
