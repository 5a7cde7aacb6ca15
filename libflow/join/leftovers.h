/* The end of a full join: the join records that nothing has matched. All the join side waits in a
 * spool, and a bit for each record says whether it has been matched. */
#ifndef FLOW_JOIN_LEFTOVERS_H
#define FLOW_JOIN_LEFTOVERS_H

#include "binding.h"
#include "flow/pack.h"
#include "flow/spill.h"

typedef struct {
    const join_t *join;
    flow_packing_t packing;
    flow_spool_t spool;
    uint64_t *marks;
    const where_expression_t **numbers; /* for each part of the key that must be made a number */
} leftovers_t;

/* The caller packs the join side into the spool, and then asks for the marks. */
int flow_leftovers_init(leftovers_t *leftovers, const join_t *join, size_t memory);
int flow_leftovers_make_marks(leftovers_t *leftovers);

/* Turns an unpacked frame of the join side, whose first record has this number, into the step's
 * output. */
int flow_leftovers_frame(const leftovers_t *leftovers, uint64_t number, dfile_frame_t *frame);

void flow_leftovers_free(leftovers_t *leftovers);

#endif
