/* Refusing a last record that is the total of those above it, as it would be counted with them.
 *
 *     for each block: add_up (on any thread) -> note (in order); at a member's end: judge
 */
#ifndef DFILE_TOTAL_RECORD_H
#define DFILE_TOTAL_RECORD_H

#include "cell.h"
#include "dfile/batch.h"

typedef struct {
    tbox_decimal_t sums[DFILE_MARK_COUNT];
    uint64_t empties;
    bool has_text;
    bool is_partial; /* some records were not looked at */
} dfile_column_sum_t;

/* One for each field. A zeroed one is ready, and is freed with its `columns`. */
typedef struct {
    dfile_column_sum_t *columns;
    size_t capacity;
} dfile_sums_t;

/* What one member has shown so far. A zeroed one is ready. */
typedef struct {
    dfile_sums_t sums;
    uint64_t records;
    uint64_t notes; /* the last records, which have one text and nothing else */

    /* Of the last record above those. Its cells are kept only if it is a suspect. */
    enum {
        DFILE_PLAIN_LABEL,
        DFILE_NO_LABEL,       /* it has only numbers, and an empty cell */
        DFILE_EMPTY_LABEL,    /* its first cell is empty */
        DFILE_LABEL_AS_TOTAL, /* as Summer is */
        DFILE_TOTAL_LABEL,
    } label;
    dfile_cell_t *cells;
    size_t cells_capacity;
} dfile_total_watch_t;

/* Whether the first word of the cell is Total, or the like. */
bool dfile_is_total_label(tbox_slice_t label);

/* Sums the batch's fields that are `wanted`, or all for NULL. */
int dfile_total_add_up(dfile_sums_t *sums, const dfile_batch_t *batch, const bool wanted[]);

/* `sums` are the batch's, or NULL if none are being kept. */
int dfile_total_note(dfile_total_watch_t *self, const dfile_batch_t *batch,
                     const dfile_sums_t *sums);

/* Whether the last record's label calls for a look at the sums. `footer` is the entry's. */
bool dfile_total_is_suspected(const dfile_total_watch_t *self, uint64_t footer);

/* Fails if the sums, which must have been kept, bear the suspicion out. */
int dfile_total_judge(const dfile_total_watch_t *self, const dfile_layout_t *layout,
                      uint64_t footer);

/* It is then ready for the next member. */
void dfile_total_watch_free(dfile_total_watch_t *self);

#endif
