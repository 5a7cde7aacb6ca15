/* Entries in a scratch file, from which those of any range of partitions can be read back in their
 * first order. A key's partition is some bits of its hash.
 *
 * Each section of entries is sorted by partition and written whole, and only a list of where its
 * partitions start stays in memory. So there can be many partitions, with one file and no buffer
 * for each; and how many to read together need not be settled until all have been written. */
#ifndef FLOW_JOIN_PARTITIONS_H
#define FLOW_JOIN_PARTITIONS_H

#include "entries.h"

/* Start with the step, and a count of 4096 at most. */
typedef struct {
    flow_step_t *step;
    size_t count;

    bool has_file;
    int fd;
    uint64_t size, entry_count;
    struct section {
        uint64_t start;
        uint32_t *offsets; /* of each partition, and of the end */
    } * sections;
    size_t section_count, section_capacity;

    struct sorting *sortings; /* one for each thread */
} partitions_t;

/* Writes the entries, on all the run's threads, and clears them. */
int flow_partitions_add(partitions_t *partitions, entries_t *entries);

/* Frees what only adding needs. */
void flow_partitions_settle(partitions_t *partitions);

/* The partitions from `first` up to `end`. */
typedef struct {
    size_t first, end;
} partition_range_t;

static inline size_t range_size(const partitions_t *partitions, size_t section,
                                partition_range_t range)
{
    const uint32_t *offsets = partitions->sections[section].offsets;
    return offsets[range.end] - offsets[range.first];
}

/* Reads range_size bytes. Any thread may call it. */
int flow_partitions_read(const partitions_t *partitions, size_t section, partition_range_t range,
                         char *to);

void flow_partitions_free(partitions_t *partitions);

#endif
