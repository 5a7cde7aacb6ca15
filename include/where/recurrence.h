/* A short cut for formulas of numbers that must be worked out one record at a time, because some of
 * the fields that they read come from the record before.
 *
 *     new -> (prepare, on any thread -> step for each record, in order)... -> free */
#ifndef WHERE_RECURRENCE_H
#define WHERE_RECURRENCE_H

#include "where/expression.h"

typedef struct where_recurrence where_recurrence_t;
typedef struct where_column where_column_t;

typedef struct {
    const where_expression_t *const *formulas; /* each may read the fields of those before it */
    const size_t *fields;                      /* that they set */
    size_t count;
    const size_t *inputs, *outputs; /* the fields that a step is given, and that it gives */
    size_t input_count, output_count;
    size_t field_count;
} where_formulas_t;

/* Leaves *recurrence NULL if these formulas have no short cut. They must outlive it. */
int where_recurrence_new(const where_formulas_t *formulas, where_recurrence_t **recurrence);

/* Works out all that does not depend on the inputs, on the frame's stack. It refuses no record. */
const where_column_t *where_recurrence_prepare(const where_recurrence_t *recurrence,
                                               dfile_frame_t *frame);

/* Gives what where_evaluate would. Or it returns false, and that must be asked: for a number beyond
 * 64 bits, or one that may be an error. An empty value has the scale DFILE_EMPTY_SCALE. */
bool where_recurrence_step(where_recurrence_t *recurrence, const where_column_t *columns,
                           uint32_t row, const tbox_decimal_t inputs[], tbox_decimal_t outputs[]);

void where_recurrence_free(where_recurrence_t *recurrence);

#endif
