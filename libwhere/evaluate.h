/* A node's result in the form that its parent needs, for the run's selected rows. */
#ifndef WHERE_EVALUATE_H
#define WHERE_EVALUATE_H

#include "numbers.h"
#include "run.h"

int where_numbers(where_run_t *run, const where_node_t *node, where_numbers_t *result);
int where_texts(where_run_t *run, const where_node_t *node, dfile_texts_t *result);
int where_times(where_run_t *run, const where_node_t *node, const tbox_instant_t **result);

/* Gives times, which are by row, their standard spelling. */
int where_print_times(where_run_t *run, const tbox_instant_t times[], dfile_texts_t *result);

/* Lists the rows that pass, of these. `passed` may be `rows`. Returns how many there are. */
ssize_t where_test_rows(where_run_t *run, const where_node_t *condition, const uint32_t rows[],
                        size_t count, uint32_t passed[]);

/* The body of a test: lists the rows for which `passes` is 1, and returns. It does not branch on
 * the outcome. A negative one is a failure. */
#define WHERE_PASS_IF(row, run, passed, passes) \
    do {                                        \
        size_t kept_ = 0;                       \
        WHERE_EACH (row, run) {                 \
            const int outcome_ = (passes);      \
            if (outcome_ < 0)                   \
                return -1;                      \
            (passed)[kept_] = row;              \
            kept_ += (size_t)outcome_;          \
        }                                       \
        return (ssize_t)kept_;                  \
    } while (0)

/* The leaves of the tree. */
extern const where_function_t where_field, where_constant;

#endif
