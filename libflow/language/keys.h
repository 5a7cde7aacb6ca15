/* Expressions as keys. They are computed ahead of the step, which then sees only fields:
 *
 *     ( sort ( descending ( length $name ) ) )
 *
 * is bound as a compute of a field that is named for the expression, a sort by that, and a drop. */
#ifndef FLOW_KEYS_H
#define FLOW_KEYS_H

#include "flow/parse.h"

/* Start with {input, is_shown}. */
typedef struct {
    flow_stream_t *stream; /* the input, and then with the keys that have been computed */
    bool is_shown;         /* the step gives its keys as fields, so each needs a name */

    struct flow_hidden_key {
        const char *field, *name; /* the second is the user's, which the input has too; or NULL */
        struct flow_hidden_key *next;
    } * hidden;
} flow_computed_keys_t;

bool flow_is_key_expression(const sexpr_t *item);

/* The list, with a word for each expression among its items from the second to before `end`. Those
 * of an order have no names. */
const sexpr_t *flow_compute_keys(flow_computed_keys_t *keys, const sexpr_t *list, size_t end,
                                 bool is_order);

/* The same for a step's ( by ), ( order ) and ( on ). */
const sexpr_t *flow_compute_key_clauses(flow_computed_keys_t *keys, const sexpr_t *step);

/* By field of the keys' stream: the name under which to show it, or NULL for its own. */
const char *const *flow_shown_names(const flow_computed_keys_t *keys);

/* Takes the hidden keys off a stream that the step gives. It passes NULL on. */
flow_stream_t *flow_drop_keys(const flow_computed_keys_t *keys, flow_stream_t *stream);

#endif
