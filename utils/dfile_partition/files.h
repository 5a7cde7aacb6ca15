/* The partitions' files: any number of them, in bounded memory and with few descriptors.
 *
 * Each belongs to a lane, which gathers its records and writes them in large pieces. The number of
 * lanes is fixed, so that when a file is written, and so how it is compressed, never depends on the
 * number of threads. */
#ifndef FILES_H
#define FILES_H

#include "job.h"

enum { LANE_COUNT = 8, MOST_PARTITIONS = 1000000 };

typedef struct {
    const char *name;   /* the value of %p */
    dfile_part_t *part; /* NULL until it is created */
    bool stays_open;
    struct lane *lane;
    tbox_buffer_t pending;
    size_t pending_count;
} partition_t;

typedef struct lane {
    size_t number, memory;
    partition_t **buffered; /* those that hold memory */
    size_t buffered_count, buffered_capacity;
} lane_t;

typedef struct {
    dfile_writer_t *writer;
    dfile_tags_t tags;
    lane_t lanes[LANE_COUNT];
    size_t may_stay_open;
    partition_t **created;
    size_t count, capacity;
    tbox_arena_t arena;
} files_t;

void files_open(files_t *files, const job_dfile_t *output, const dfile_layout_t *natural);

/* A partition that has no file yet. Its name is the value, made safe, and then the suffix. */
partition_t *files_name(files_t *files, tbox_slice_t value, const char *suffix);
int files_create(files_t *files, partition_t *partition);

int partition_make_room(partition_t *partition, size_t size);

/* Adds an encoded, padded record. For the partition's own lane alone. */
static inline int partition_add(partition_t *partition, tbox_slice_t record)
{
    tbox_buffer_t *pending = &partition->pending;
    if (record.size >= pending->capacity - pending->size &&
        partition_make_room(partition, record.size) < 0)
        return -1;
    tbox_padded_copy(pending->data + pending->size, record.data, record.size);
    pending->size += record.size;
    partition->pending_count++;
    return 0;
}

/* Writes what is pending, and the names to `list` unless it is NULL; frees the partitions. */
void files_finish(files_t *files, tbox_outfile_t *list, bool sort_list);

#endif
