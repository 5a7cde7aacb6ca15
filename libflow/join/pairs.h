/* Pairs of an input record and a join record, and making a frame of them. */
#ifndef FLOW_JOIN_PAIRS_H
#define FLOW_JOIN_PAIRS_H

#include "binding.h"

typedef struct {
    uint32_t *rows;       /* in the input's frame; they never fall */
    const char **records; /* held ones; the join's blank for no match */
    size_t count;
    size_t size;      /* no less than that of all the held records */
    bool has_repeats; /* a row may be in several */
} pairs_t;

/* Turns the input's frame into one with the paired layout, and a selected row for each pair. It
 * changes none of the arrays that the frame had, and may keep the pairs' rows as its own. If no row
 * repeats, the input's fields stay where they are; or else those marked in `used` are copied. */
int flow_pairs_frame(const join_t *join, const pairs_t *pairs, const bool used[],
                     dfile_frame_t *frame);

/* What a copy of those fields of the row adds to a frame. */
size_t flow_repeat_size(const join_t *join, const dfile_frame_t *frame, uint32_t row,
                        const bool used[]);

typedef enum { FAILS, PASSES, REFUSED } verdict_t;

/* Tries `match` on each pair, of which none is blank. It spoils their rows. */
int flow_pairs_test(const join_t *join, const pairs_t *pairs, const bool used[],
                    dfile_frame_t frame, verdict_t verdicts[]);

/* Each leaves the reason why a row of the input's frame is at fault. */
void flow_explain_no_match(const join_t *join, const dfile_frame_t *frame, uint32_t row);
void flow_explain_two_matches(const join_t *join, const dfile_frame_t *frame, uint32_t row,
                              const char *first, const char *second);

#endif
