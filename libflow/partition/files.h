/* The partitions' files: any number of them, in bounded memory and with few descriptors.
 *
 * Each belongs to a stripe, which gathers its records and writes them in large pieces. The number
 * of stripes is fixed, so that when a file is written, and so how it is compressed, never depends
 * on the number of threads. */
#ifndef FLOW_FILES_H
#define FLOW_FILES_H

#include "flow/partition.h"

enum { FLOW_STRIPE_COUNT = 64 };

typedef struct {
    const char *name;   /* the value of %p */
    dfile_part_t *part; /* NULL until it is created */
    bool stays_open;
    struct stripe *stripe;
    tbox_buffer_t pending;
    size_t pending_count;
} flow_partition_t;

typedef struct stripe {
    size_t memory, most_memory;
    flow_partition_t **buffered; /* those that hold memory */
    size_t buffered_count, buffered_capacity;
} flow_stripe_t;

typedef struct {
    dfile_writer_t *writer;
    dfile_tags_t tags;
    flow_stripe_t stripes[FLOW_STRIPE_COUNT];
    size_t may_stay_open;
    flow_partition_t **created;
    size_t count, capacity;
    tbox_arena_t arena;
} flow_files_t;

void flow_files_open(flow_files_t *files, dfile_writer_t *writer, const dfile_tags_t *tags);

/* Has the stripes buffer less than they would, if they must to stay within `memory` bytes. */
void flow_files_limit(flow_files_t *files, size_t memory);

/* A partition that has no file yet. Its name is the value, made safe, and then the suffix. */
flow_partition_t *flow_files_name(flow_files_t *files, tbox_slice_t value, const char *suffix);
int flow_files_create(flow_files_t *files, flow_partition_t *partition);

int flow_partition_make_room(flow_partition_t *partition, size_t size);

/* Adds an encoded, padded record. For the partition's own stripe alone. */
static inline int flow_partition_add(flow_partition_t *partition, tbox_slice_t record)
{
    tbox_buffer_t *pending = &partition->pending;
    if (record.size >= pending->capacity - pending->size &&
        flow_partition_make_room(partition, record.size) < 0)
        return -1;
    tbox_padded_copy(pending->data + pending->size, record.data, record.size);
    pending->size += record.size;
    partition->pending_count++;
    return 0;
}

/* Writes what is pending, and the names to `list` unless it is NULL. */
int flow_files_finish(flow_files_t *files, unsigned threads, tbox_outfile_t *list, bool sort_list);
void flow_files_free(flow_files_t *files);

#endif
