/* Scans: the window functions that go through a key's records in order, and remember some of them.
 *
 * Each record is remembered once and forgotten once, so the time does not depend on how far a scan
 * reaches. One that looks ahead first surveys the whole stream, to remember what it will need. */
#ifndef FLOW_SCAN_H
#define FLOW_SCAN_H

#include "deque.h"
#include "dfile/rank.h"
#include "window.h"

/* What a scan keeps from frame to frame. */
typedef struct {
    flow_deque_t deque;
    uint64_t key, record; /* numbers, from 1: of the key in the stream, and of the record in it */
    uint64_t count;
    tbox_decimal_t number, place;
    tbox_buffer_t text; /* its last result */
} flow_memory_t;

/* Its work on one frame. The arrays are by row. */
typedef struct {
    const flow_window_t *window;
    const flow_operation_t *operation;
    dfile_frame_t *frame;
    const bool *starts; /* by position */
    dfile_vector_t argument;

    /* Along the first order key, if it goes by that. */
    const dfile_rank_t *places;
    const __int128_t *cutoffs; /* the last place that is out of the record's reach */

    /* Its results: numbers, or else pairs of offsets into the text. */
    tbox_decimal_t *numbers, *divisors;
    uint32_t *pairs, last[2];
    tbox_buffer_t text;
} flow_scan_t;

typedef int flow_scan_pass_t(flow_scan_t *scan, flow_memory_t *memory);

struct flow_scanner {
    bool gives_text;
    int (*prepare)(flow_scan_t *scan); /* on any thread; it may refuse records. Or NULL */
    flow_scan_pass_t *survey;          /* NULL unless it looks ahead */
    flow_scan_pass_t *advance;
};

extern const flow_scanner_t flow_earlier, flow_later, flow_fill_down, flow_interpolation;
extern const flow_scanner_t flow_rolling_total, flow_rolling_extreme;

/* Evaluates the argument, and prepares. Records may be refused. */
int flow_scan_prepare(flow_scan_t *scan);

/* Counts the record at this position, and returns whether it starts a key. */
static inline bool flow_scan_enter(const flow_scan_t *scan, flow_memory_t *memory, size_t position)
{
    const bool starts = scan->starts[position];
    memory->key += starts;
    memory->record = starts ? 1 : memory->record + 1;
    return starts;
}

/* A text that is set is given to each record from then on, until another is. `after` is for its
 * spare byte (dfile/indicator.h). */
static inline int flow_scan_set(flow_scan_t *scan, tbox_slice_t value, char after)
{
    tbox_buffer_t *text = &scan->text;
    if (tbox_buffer_reserve(text, value.size + 1) < 0)
        return -1;
    memcpy(text->data + text->size, value.data, value.size);
    text->data[text->size + value.size] = after;
    scan->last[0] = (uint32_t)text->size;
    scan->last[1] = (uint32_t)(text->size += value.size + 1);
    return text->size > DFILE_LONGEST_RECORD ? dfile_check_text_size(text->size) : 0;
}

static inline tbox_slice_t flow_scan_last(const flow_scan_t *scan)
{
    return dfile_text_at((dfile_texts_t){scan->text.data, scan->last, 0}, 0);
}

static inline void flow_scan_clear(flow_scan_t *scan)
{
    scan->last[0] = 0;
    scan->last[1] = 1;
}

static inline void flow_scan_give(flow_scan_t *scan, uint32_t row)
{
    memcpy(&scan->pairs[2 * (size_t)row], scan->last, sizeof scan->last);
}

/* The two ends of an in-order stage that gives text. The first sets what the second has kept. */
int flow_scan_start_text(flow_scan_t *scan, const tbox_buffer_t *kept);
int flow_scan_keep_text(const flow_scan_t *scan, tbox_buffer_t *kept);

/* Makes a vector of the text, or of numbers. */
int flow_scan_result(const flow_scan_t *scan, tbox_decimal_t numbers[], dfile_vector_t *vector);

/* The record is at fault for the current reason, and the frame ends before it. Returns 0. */
int flow_scan_fault(flow_scan_t *scan, size_t position);

#endif
