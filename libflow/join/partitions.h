/* Entries in scratch files, from which those of any range of partitions can be read back in their
 * first order. A key's partition is some bits of its hash.
 *
 * Each section of entries is sorted by partition and then written, and only a list of where its
 * partitions start stays in memory. So there can be many partitions, with few files and no buffer
 * for each; and how many to read together need not be settled until all have been written.
 * Each file has an equal run of the partitions. It is closed as soon as they have been read, so
 * that what they give rise to can take its room.
 *
 * When the lists outgrow their memory, each two partitions become one. A partition that is too
 * large to match is written again, as the partitions of the next *level*, which hashes with another
 * seed.
 *
 * In a file an entry is about half as large, since nothing is aligned and its three numbers are
 * in LEB128: the size of its key, the size of the rest of its value, and its value's first word.
 * The key and that rest follow. */
#ifndef FLOW_JOIN_PARTITIONS_H
#define FLOW_JOIN_PARTITIONS_H

#include "entries.h"
#include "leb128.h"

/* File systems let one thread at a time write to a file, so more threads have more files. */
enum { FEWEST_PARTITION_FILES = 4, MOST_PARTITION_FILES = 32 };

typedef struct {
    flow_step_t *step;
    size_t memory, section_size;
    size_t count, file_count; /* powers of two */
    unsigned level;

    struct partition_file {
        bool is_open;
        int fd;
        _Atomic uint64_t size;
    } files[MOST_PARTITION_FILES];
    _Atomic uint64_t size, entry_count; /* as entries in memory */
    struct section {
        uint64_t starts[MOST_PARTITION_FILES];
        uint32_t *offsets; /* of each partition, and of the end */
    } * sections;
    size_t section_count, section_capacity;

    struct sorting *sortings; /* one for each thread */
} partitions_t;

/* Empty partitions, for a join that has this memory. */
partitions_t flow_partitions_plan(flow_step_t *step, size_t memory, unsigned level);

/* Writes the entries, on all the run's threads, and clears them. */
int flow_partitions_add(partitions_t *partitions, entries_t *entries);

/* Frees what only adding needs. */
void flow_partitions_settle(partitions_t *partitions);

/* Joins neighbours until there are at most `count` partitions. */
void flow_partitions_coarsen(partitions_t *partitions, size_t count);

static inline size_t file_of_partition(const partitions_t *partitions, size_t partition)
{
    return partition / (partitions->count / partitions->file_count);
}

/* Any thread may call it, once none will read that file again. */
void flow_partitions_close(partitions_t *partitions, size_t file);

/* The partitions from `first` up to `end`, all in one file. */
typedef struct {
    size_t first, end;
} partition_range_t;

static inline size_t range_size(const partitions_t *partitions, size_t section,
                                partition_range_t range)
{
    const uint32_t *offsets = partitions->sections[section].offsets;
    return offsets[range.end] - offsets[range.first];
}

/* Replaces the bytes by the section's entries in the range. Any thread may call it. */
int flow_partitions_read(const partitions_t *partitions, size_t section, partition_range_t range,
                         tbox_buffer_t *bytes);

typedef struct {
    tbox_slice_t key, rest;
    uint64_t word;
} spilled_entry_t;

/* Takes the next entry from bytes that have been read. */
static inline spilled_entry_t take_spilled(const char **at)
{
    const size_t key_size = take_leb128(at), rest_size = take_leb128(at);
    const uint64_t word = take_leb128(at);
    const char *key = *at;
    *at += key_size + rest_size;
    return (spilled_entry_t){{key, key_size}, {key + key_size, rest_size}, word};
}

int flow_add_spilled(tbox_buffer_t *bytes, spilled_entry_t entry);

/* One of the values of an input record's entry. */
static inline tbox_slice_t probe_value(spilled_entry_t entry, size_t index)
{
    for (; index > 0; index--)
        take_value(&entry.rest.data);
    return take_value(&entry.rest.data);
}

/* Some ranges of both sides' partitions. */
typedef struct {
    const partitions_t *sides; /* by side */
    const partition_range_t *ranges;
    size_t count;
} partition_list_t;

typedef int entry_visitor_t(void *context, spilled_entry_t entry);

/* Visits one side's entries in the list. Those of each key come in order, or in its reverse. */
int flow_partitions_visit(const partition_list_t *list, join_side_t side, bool reverses,
                          entry_visitor_t *visit, void *context);

/* Appends all the entries in bytes that have been read. */
int flow_partitions_restore(tbox_slice_t bytes, entries_t *entries);

/* Makes the next level of a range. `finer` is to be freed even after a failure. */
int flow_partitions_divide(const partitions_t *partitions, partition_range_t range,
                           partitions_t *finer);

void flow_partitions_free(partitions_t *partitions);

#endif
