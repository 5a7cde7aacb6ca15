/* How far a flow's text has been bound. */
#ifndef FLOW_PARSER_H
#define FLOW_PARSER_H

#include "syntax.h"
#include "tbox/text.h"

/* A named stream, or the bare steps. */
typedef struct {
    const char *name;
    const sexpr_t *steps;
    size_t count;
    flow_stream_t *end;
} chain_t;

typedef struct shared_read {
    const char *name, *filter;
    flow_stream_t *stream;
    const struct shared_read *next;
} shared_read_t;

struct flow_parser {
    flow_run_t *run;
    flow_ends_t ends;
    chain_t *chains;
    size_t chain_count;
    size_t chain, step;   /* the next to bind */
    flow_stream_t *input; /* what streams read that do not say, once one has */
    const shared_read_t *reads;
    bool is_reading; /* a ( read ) is being bound */
};

static inline bool same_name(const char *a, const char *b)
{
    return tbox_equal_ignoring_case(tbox_slice_of(a), tbox_slice_of(b));
}

/* The stream of this name among the first `count`, or NULL. */
const chain_t *flow_find_chain(const flow_parser_t *parser, size_t count, const char *name);

/* Returns the stream. If that is NULL, and the reason names no place in this text yet, the reason
 * is given the node's. */
flow_stream_t *flow_placed(const sexpr_t *node, flow_stream_t *stream);

#endif
