/* Tracing a flow, for --why. Each step is bound with more fields, which say where its records came
 * from and what each value was made of. They travel with the records like any others. A stream's
 * *trail* lists them, from its last step back to the read or the group that made its records. */
#ifndef FLOW_TRAIL_H
#define FLOW_TRAIL_H

#include "../language/parser.h"
#include "visit.h"

/* No field of a user's is likely to start so. */
#define FLOW_TRACED "why~"

/* A part of an expression whose value is kept: a field, or a call such as an aggregate. */
typedef struct flow_operand {
    const sexpr_t *text;
    const char *field;
    const struct flow_operand *next;
} flow_operand_t;

typedef struct flow_trail {
    enum { FLOW_SOURCE, FLOW_VALUE, FLOW_NESTED, FLOW_GROUPED } kind;
    const struct flow_trail *before;

    /* SOURCE: the record's number. VALUE: the value. GROUPED: the count, or NULL. NESTED: not empty
     * where there is such a record, whose fields' names all start with this one's. */
    const char *field;
    const char *file; /* SOURCE: the field that has its name */
    const char *name; /* VALUE: the user's. NESTED: a join's side; NULL for a part of a stack */

    const sexpr_t *text;            /* VALUE: the expression. GROUPED: the step */
    const flow_operand_t *operands; /* VALUE */
    const struct flow_trail *inner; /* NESTED */
    flow_stream_t *members;         /* GROUPED: the step's input */
    const dfile_key_t *key;         /* GROUPED: of the members */
    const char **key_fields;        /* GROUPED: that hold a copy of the group's key */
} flow_trail_t;

static inline bool flow_is_traced(const char *field)
{
    return strncmp(field, FLOW_TRACED, strlen(FLOW_TRACED)) == 0;
}

/* These are a parser's `bind` and `stack`. */
flow_stream_t *flow_bind_traced(flow_parser_t *parser, const flow_syntax_t *syntax,
                                const sexpr_t *clause, flow_stream_t *input);
flow_stream_t *flow_stack_traced(flow_parser_t *parser, flow_stream_t *streams[], size_t count);

/* The records at one distance from the result: the results, or the members of a group in another
 * level. Each has these numbers: its result's, that of the record whose member it is, and its own.
 */
#define FLOW_RESULT FLOW_TRACED "result"
#define FLOW_PARENT FLOW_TRACED "parent"
#define FLOW_NUMBER FLOW_TRACED "number"

enum { FLOW_MOST_RESULTS = 1000, FLOW_MOST_SOURCES = 20 }; /* that are shown */

typedef struct flow_level {
    const flow_trail_t *trail;
    const flow_collection_t *shown; /* in the order of their numbers */
    const flow_trail_t *group;      /* in the level above, whose members these are */
    const char *prefix;             /* of that group's fields there */
    const struct flow_level *first_below, *next;
} flow_level_t;

/* `counts` has the number of each result, and how many source records it has. */
int flow_report_derivations(const flow_level_t *results, const flow_collection_t *counts,
                            tbox_buffer_t *report);

#endif
