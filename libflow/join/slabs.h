/* Matching the partitions of a spilled join that do not fit in memory, as those of one huge key do
 * not. It takes time and scratch space in proportion to the records, and not to their pairs. */
#ifndef FLOW_JOIN_SLABS_H
#define FLOW_JOIN_SLABS_H

#include "partitions.h"
#include "tbox/sorter.h"

/* Adds candidates to the sorter, as prober.h has them. An input record may get a few more than it
 * needs, of which the first are the ones to keep. */
int flow_match_in_slabs(const join_t *join, const partition_list_t *list, uint64_t marks[],
                        tbox_sorter_t *candidates, size_t memory);

#endif
