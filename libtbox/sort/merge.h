/* Merging runs. Of equal keys, the earlier run's go first. */
#ifndef TBOX_SORT_MERGE_H
#define TBOX_SORT_MERGE_H

#include "run.h"

/* How many of the runs, from the first on, can be merged at once. It is at least two, whatever the
 * memory, unless there are fewer. */
size_t tbox_merge_width(const run_t runs[], size_t count, const tbox_sort_plan_t *plan);

/* The runs must outlast the stream. */
stream_t *tbox_merge_open(run_t runs[], size_t count, const tbox_sort_plan_t *plan,
                          tbox_delivery_t delivery);

#endif
