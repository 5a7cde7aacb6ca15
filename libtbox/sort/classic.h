/* The comparison sorts: insertion, Shell, merge, quick and heap. All are made stable. */
#ifndef TBOX_SORT_CLASSIC_H
#define TBOX_SORT_CLASSIC_H

#include "pair.h"

#define CLASSIC_MOST_ENTRIES UINT32_MAX

/* Sorts entries whose keys agree in their first `shared` bytes, and spoils their prefixes. `spare`
 * has room for as many. */
void tbox_classic_sort(tbox_algorithm_t algorithm, entry_t entries[], entry_t spare[], size_t count,
                       size_t shared);

/* The same, by sorting a part on each thread and merging the parts. */
int tbox_classic_sort_parallel(tbox_algorithm_t algorithm, entry_t entries[], entry_t spare[],
                               size_t count, size_t shared, unsigned threads);

#endif
