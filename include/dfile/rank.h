/* Ranks, for finding the least or the greatest of many values, each of which is read only once.
 *
 * Among values of one *kind*, the order is that of two numbers, or of the bytes. Between kinds it
 * may depend on the values, or be an error. So keep the best of each kind, and compare those last
 * with dfile_compare_in_order. The result is then the same in whatever order the values came. */
#ifndef DFILE_RANK_H
#define DFILE_RANK_H

#include "dfile/value.h"

typedef enum {
    DFILE_RANK_NUMBER,
    DFILE_RANK_EIGHT_DIGITS, /* these two may be times */
    DFILE_RANK_FOURTEEN_DIGITS,
    DFILE_RANK_DATE,
    DFILE_RANK_LOCAL_TIME,
    DFILE_RANK_UTC_TIME,
    DFILE_RANK_OFFSET_TIME,
    DFILE_RANK_TEXT,
    DFILE_RANK_EMPTY, /* it has no order, and so is also the count of kinds that have */
} dfile_rank_kind_t;

/* A number; or a time, in nanoseconds. It may lie wherever a word may. */
typedef struct __attribute__((packed, aligned(8))) dfile_rank {
    __int128_t units;
    int scale;
    dfile_rank_kind_t kind;
} dfile_rank_t;

/* Gives a vector that has texts its ranks. If `only` is the class of numbers or of times, any other
 * value is refused; TBOX_IS_TEXT takes all. Records that are refused leave the frame. `name` is the
 * field's, or NULL. */
int dfile_vector_rank(dfile_vector_t *vector, dfile_type_t type, tbox_class_t only,
                      dfile_frame_t *frame, const char *name);

/* For two of one kind that is not text. */
static inline int dfile_compare_ranks(const dfile_rank_t *a, const dfile_rank_t *b)
{
    return a->scale == b->scale ? (a->units > b->units) - (a->units < b->units)
                                : tbox_decimal_compare((tbox_decimal_t){a->units, a->scale},
                                                       (tbox_decimal_t){b->units, b->scale});
}

#endif
