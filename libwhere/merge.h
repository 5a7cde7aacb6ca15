/* Joining the values of branches into one vector. */
#ifndef WHERE_MERGE_H
#define WHERE_MERGE_H

#include "numbers.h"

/* Some of the run's selected rows, with their values in one of the two forms. */
typedef struct {
    const uint32_t *rows;
    size_t count;
    where_numbers_t numbers;
    dfile_texts_t texts;
} where_branch_t;

/* No row is in two branches. One that is in none gets an empty value. */
int where_merge_numbers(where_run_t *run, const where_branch_t branches[], size_t count,
                        where_numbers_t *result);
int where_merge_texts(where_run_t *run, const where_branch_t branches[], size_t count,
                      dfile_texts_t *result);

#endif
