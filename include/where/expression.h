/* Expressions over frames. The language is in dfile_expression(5).
 *
 *     where_expression_new -> (evaluate | select, on any threads)... -> free
 *
 * A compiled expression is read-only while it runs. A record for which it fails is refused, as
 * dfile/frame.h says, and taken out of the frame's selection; so the calls that run it return -1
 * only for want of memory. They may leave a field's numbers or text in its vector, on the frame's
 * stack, which must not be popped while the frame is in use. */
#ifndef WHERE_EXPRESSION_H
#define WHERE_EXPRESSION_H

#include "dfile/frame.h"
#include "dfile/ranges.h"
#include "sexpr.h"

typedef struct where_expression where_expression_t;

/* A function of the program's own. It is called for one record at a time, on any thread, with its
 * arguments' text, and appends its result's. */
typedef struct {
    const char *name;
    size_t fewest, most; /* arguments */
    dfile_kind_t kind;   /* of its result */
    int (*call)(void *context, const tbox_slice_t arguments[], size_t count, tbox_buffer_t *result);
    void *context;
} where_extension_t;

/* A call that a step works out itself, such as ( sum $charge ), has its value in a field. If
 * `divisor` is not negative, the value is the exact quotient of the two fields; the first is
 * to be empty where the second is 0. */
typedef struct {
    size_t field;
    ssize_t divisor;
} where_supplied_t;

/* What the names in an expression mean. Only the layout and the extensions must outlive it. */
typedef struct {
    const dfile_layout_t *layout;
    const where_extension_t *extensions;
    size_t extension_count;

    /* The step's own functions, ending with NULL; or NULL. `supply` is given each call of one, and
     * the index of its name. It may add fields to the layout. */
    const char *const *supplied_names;
    int (*supply)(void *context, const sexpr_t *call, size_t name, where_supplied_t *supplied);
    void *context;

    /* For a filter that the planner has moved. The first, unless NULL, says where each field of the
     * layout now is in a frame. With the second, a record that cannot be judged passes. */
    const size_t *places;
    bool is_tentative;

    /* Unless NULL, it keeps the time of ( now ) for later expressions. It starts zeroed. */
    tbox_instant_t *now;
} where_scope_t;

typedef enum {
    WHERE_VALUE,     /* of whatever kind it has */
    WHERE_NUMERIC,   /* text is read as a number */
    WHERE_CONDITION, /* for where_select */
} where_use_t;

/* Mistakes are failures that start with their line and column. The node need not outlive it. */
where_expression_t *where_expression_new(const sexpr_t *node, const where_scope_t *scope,
                                         where_use_t use);

/* A field's value, as the expression $NAME has it. */
where_expression_t *where_expression_of_field(const dfile_layout_t *layout, size_t field,
                                              where_use_t use);

dfile_type_t where_expression_type(const where_expression_t *expression);

/* Sets used[field], unless that is NULL, for each field that it reads. Returns whether it asks for
 * records' places. */
bool where_expression_uses(const where_expression_t *expression, bool used[]);

/* Whether some value could make it fail; and whether it calls a function of the program's own. */
bool where_expression_can_fail(const where_expression_t *expression);
bool where_expression_calls_out(const where_expression_t *expression);

/* Whether its text means, within another expression, just what a field that keeps its value does.
 * That is not so of a quotient, which a field rounds, or of a constant or a choice. */
bool where_expression_is_as_kept(const where_expression_t *expression);

/* About how many bytes it makes for a record whose fields are short. */
size_t where_expression_size(const where_expression_t *expression);

/* The result is on the frame's stack, or is a field's own vector. For WHERE_NUMERIC it has numbers;
 * otherwise it has one form or both. A quotient is rounded as it leaves. */
int where_evaluate(const where_expression_t *expression, dfile_frame_t *frame,
                   dfile_vector_t *result);

/* Has a call that these expressions repeat worked out once for a frame. That is for expressions
 * that are evaluated in turn, while no field that they read changes; and before any of them runs.
 * *memos starts as NULL for each frame. Repeats within one expression need neither call. */
typedef struct where_memos where_memos_t;
int where_share(const where_expression_t *const expressions[], size_t count);
int where_evaluate_shared(const where_expression_t *expression, dfile_frame_t *frame,
                          where_memos_t **memos, dfile_vector_t *result);

/* Narrows the frame's rows, in place, to those that pass. If `others` is not NULL it has room for
 * all the rows, and gets those that neither passed nor were refused. Returns how many those are. */
ssize_t where_select(const where_expression_t *condition, dfile_frame_t *frame, uint32_t others[]);

/* Whether an item of a call is a list that is no call itself, such as a branch of `case`. */
bool where_takes_list(const sexpr_t *call, size_t item);

/* Whether this names a function of the language whose result depends on its arguments alone. */
bool where_needs_only_arguments(const sexpr_t *name);

/* Returns 0 if no record whose fields are in these ranges can pass; or else 1, or -1. */
int where_may_pass(const where_expression_t *condition, const dfile_range_t ranges[]);

void where_expression_free(where_expression_t *expression);

#endif
