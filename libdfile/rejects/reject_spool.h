/* The inside of dfile_rejects_t, shared by the files that collect rejects and write them out. */
#ifndef DFILE_REJECT_SPOOL_H
#define DFILE_REJECT_SPOOL_H

#include <pthread.h>

#include "reject_list.h"

/* Where one batch's rejects lie in the scratch file. */
typedef struct {
    size_t turn, size;
    uint64_t offset;
    uint64_t batch; /* its number, if it is a reader's */
    bool is_late;
} extent_t;

/* The counts of all the inputs that have these fields. A layout of NULL stands for the steps. */
typedef struct {
    dfile_layout_t *layout;
    uint64_t read, rejected;
} tally_t;

typedef struct {
    size_t tally;
    const dfile_layout_t *layout; /* it may be gone, and is only compared */
    uint64_t late_count;
} turn_t;

struct dfile_rejects {
    tbox_outfile_t *file;
    dfile_entry_t *entry;
    dfile_layout_t *fields;
    dfile_writer_t *table;
    uint64_t count, most;

    pthread_mutex_t lock;
    int spool;
    uint64_t spool_size;
    extent_t *extents;
    size_t extent_count, extent_capacity;
    tally_t *tallies;
    size_t tally_count, tally_capacity;
    turn_t *turns;
    size_t turn_count, turn_capacity;
};

#endif
