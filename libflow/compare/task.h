/* A task of a comparison: a stretch of records from each side, which any thread can compare. */
#ifndef FLOW_COMPARE_TASK_H
#define FLOW_COMPARE_TASK_H

#include "dfile/value.h"
#include "flow/compare.h"
#include "side.h"

/* The outputs of whole records. */
enum { ADDED, DELETED, UPSERTS, SELECTION_COUNT };

/* What all the tasks share. */
typedef struct {
    flow_comparison_t plan;
    bool same_fields; /* in the same order, and none of them numeric */
    const dfile_encoder_t *encoders[SELECTION_COUNT]; /* NULL for one that is not wanted */
} comparer_t;

typedef struct {
    uint32_t *rows;
    size_t count, capacity;
    dfile_chunk_t chunk;
} picked_t;

/* A field that differs, in the records at these positions. */
typedef struct {
    uint32_t old, new, field;
} change_t;

/* A zeroed one is ready, and keeps its memory. */
typedef struct {
    stretch_t old, new;
    picked_t picked[SELECTION_COUNT];
    change_t *changes;
    size_t change_count, change_capacity;
    dfile_interpreter_t (*interpreters)[2]; /* for each compared field: the old, and the new */
} task_t;

static inline tbox_slice_t compared_value(dfile_record_t record, size_t field)
{
    return field != FLOW_LACKING ? dfile_record_value(record, field)
                                 : (tbox_slice_t){record.text, 0};
}

/* Lists the changes, picks the whole records, and encodes those that are wanted. */
int flow_task_run(const comparer_t *comparer, task_t *task);
void flow_task_free(task_t *task);

#endif
