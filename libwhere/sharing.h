/* A call that is repeated keeps its value in a memo, from which the repeats take it. */
#ifndef WHERE_SHARING_H
#define WHERE_SHARING_H

#include "numbers.h"
#include "run.h"

/* A form that is not there yet is zeroed. */
typedef struct {
    bool has_numbers;
    where_numbers_t numbers;
    dfile_texts_t texts;
    const tbox_instant_t *times;
} where_memo_t;

struct where_memos {
    uint64_t sharing;
    where_memo_t all[];
};

/* Gives the run its memos: those at *memos, if they are of its expression's sharing, or new ones.
 */
int where_take_memos(where_run_t *run, where_memos_t **memos);

/* By its number, from 1; NULL for 0. */
static inline where_memo_t *where_memo(const where_run_t *run, size_t number)
{
    return number > 0 ? &run->memos->all[number - 1] : NULL;
}

#endif
