/* How far a flow's text has been bound. */
#ifndef FLOW_PARSER_H
#define FLOW_PARSER_H

#include "definitions.h"
#include "syntax.h"
#include "tbox/text.h"

enum { FLOW_MOST_STEPS = 10000 };

/* A named stream, or the bare steps. */
typedef struct {
    const char *name;
    const sexpr_t *steps;
    size_t count;
    bool is_included, is_wanted;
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
    sexpr_t forms; /* of the flow's own text */
    flow_definitions_t definitions;
    chain_t *chains;
    size_t chain_count, chain_capacity;
    size_t chain, step;              /* the next to bind */
    flow_stream_t *input;            /* what streams read that do not say, once one has */
    size_t first_input, input_count; /* its dfiles, among those of the run */
    const shared_read_t *reads;
    bool is_reading; /* a ( read ) is being bound */

    /* For inspecting a flow. The functions may be NULL. */
    bool shows_last; /* the last stream goes to the output, even if it ends in a write */
    int (*stream_bound)(void *context, const chain_t *chain);
    flow_stream_t *(*bind)(flow_parser_t *parser, const flow_syntax_t *syntax,
                           const sexpr_t *clause, flow_stream_t *input);
    flow_stream_t *(*stack)(flow_parser_t *parser, flow_stream_t *streams[], size_t count);
    flow_stream_t *next_source; /* what the next name of a source stands for; or NULL */
    size_t traced_count;
};

static inline bool same_name(const char *a, const char *b)
{
    return tbox_equal_ignoring_case(tbox_slice_of(a), tbox_slice_of(b));
}

/* Binds on, as far as it can without data. */
int flow_bind_phase(flow_parser_t *parser);

/* Fails if the flow as written does, in so many phases of binding and running; see recheck.c. */
int flow_recheck(const flow_parser_t *parser, size_t phases);

/* Sets the run's named_fields, which the caller clears, for a dfile that the text names; or with
 * NULL, for those that bare steps read. */
int flow_foresee_fields(flow_parser_t *parser, const char *dfile);

/* The stream of this name among the first `count`, or NULL. */
const chain_t *flow_find_chain(const flow_parser_t *parser, size_t count, const char *name);

/* Makes the named stream the only one that is wanted. */
int flow_want_only(flow_parser_t *parser, const char *name);

/* Drops the streams that no wanted one needs, and expands the others' steps. */
int flow_keep_wanted(flow_parser_t *parser);

/* The words that name the dfiles and the streams that a step reads, as a list. */
sexpr_t flow_sources_of(const sexpr_t *step);

bool flow_ends_in_write(const flow_parser_t *parser);

/* Returns the stream. If that is NULL, and the reason names no place in this text yet, the reason
 * is given the node's. */
flow_stream_t *flow_placed(const sexpr_t *node, flow_stream_t *stream);

#endif
