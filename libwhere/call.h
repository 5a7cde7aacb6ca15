/* Functions that work on one record at a time. Such a function has an `apply`, and one of the
 * loops here, which gathers its arguments and keeps its results. Where an argument is empty, so is
 * the result, and `apply` is not called; unless it is a condition, or the argument's letter is 'e'.
 */
#ifndef WHERE_CALL_H
#define WHERE_CALL_H

#include "node.h"
#include "tbox/calendar.h"

typedef struct {
    tbox_slice_t text;   /* padded; for any letter but these two */
    int64_t whole;       /* for 'w' */
    tbox_instant_t time; /* for 'd' */
} where_argument_t;

struct where_call {
    const where_node_t *node;
    const where_argument_t *arguments;
    tbox_matcher_t *matcher; /* if the node has a regex */
    const dfile_frame_t *frame;
    uint32_t row;

    /* The result is appended to the first, or is the second (a whole number, or true or false) or
     * the third. */
    tbox_buffer_t *text;
    int64_t whole;
    tbox_instant_t time;

    size_t culprit; /* the argument to blame for a failure; at first 0 */
};

/* `apply` returns 0, -1 for want of memory, or one of these with a reason. */
enum {
    WHERE_REFUSED = 1, /* a value is not what it should be */
    WHERE_FAULT,
};

#define where_call_fail(call, argument, status, ...) \
    ((call)->culprit = (argument), tbox_set_error(__VA_ARGS__), (status))

/* Returns WHERE_FAULT if a result of this size would be longer than a record may be. */
int where_check_size(size_t size);

/* Turns the outcome of a call of tbox/replace.h on the first argument into `apply`'s. */
int where_end_replacing(where_call_t *call, int outcome);

int where_each_text(where_run_t *run, const where_node_t *node, dfile_texts_t *result);
int where_each_whole(where_run_t *run, const where_node_t *node, where_numbers_t *result);
int where_each_time(where_run_t *run, const where_node_t *node, const tbox_instant_t **result);
ssize_t where_each_test(where_run_t *run, const where_node_t *node, uint32_t passed[]);

/* The ends of rows in a table of functions. */
#define WHERE_GIVES_TEXT(function) .texts = where_each_text, .apply = (function)
#define WHERE_GIVES_WHOLE(function) .numbers = where_each_whole, .apply = (function)
#define WHERE_GIVES_TIME(function) .times = where_each_time, .apply = (function)
#define WHERE_GIVES_TRUTH(function) .test = where_each_test, .apply = (function)

#endif
