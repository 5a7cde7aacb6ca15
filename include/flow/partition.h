/* Writing a stream to many files, by hash, range, value or date. See dfile_partition(1). */
#ifndef FLOW_PARTITION_H
#define FLOW_PARTITION_H

#include "flow/steps.h"

enum { FLOW_MOST_PARTITIONS = 1000000 };

/* Each is the size of its name: 2026, 2026-03, 2026-03-09. */
typedef enum { FLOW_NO_PERIOD = 0, FLOW_YEAR = 4, FLOW_MONTH = 7, FLOW_DAY = 10 } flow_period_t;

/* Its strings must outlive the run. */
typedef struct {
    enum { FLOW_BY_HASH, FLOW_BY_RANGE, FLOW_BY_MAP, FLOW_BY_VALUE } method;
    dfile_key_part_t key; /* if it goes by number, equal numbers meet however they are spelt */

    uint64_t count;             /* by hash; and the names are padded with zeros to... */
    int width;                  /* ...so many digits */
    const char *path;           /* of the bounds or the map */
    dfile_misorder_t *misorder; /* is given the bounds; or NULL */

    flow_period_t period;    /* if set, the name of a date's period stands for its value */
    const char *date_format; /* for strptime; NULL for the spellings that cannot be mistaken */
    const char *list;        /* a file for the partitions' names; or NULL */
} flow_partitioning_t;

/* Opens the output, in whose path %p stands for a partition's name. The stream goes on. */
flow_stream_t *flow_partition(flow_stream_t *input, const flow_dfile_t *output,
                              const flow_partitioning_t *how);

#endif
