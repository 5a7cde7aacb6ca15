/* From the text of a flow to its plan. The language is in dfile_flow(5). */
#ifndef FLOW_PARSE_H
#define FLOW_PARSE_H

#include "flow/steps.h"

/* Where a flow's open ends lead. */
typedef struct {
    /* Makes the stream that bare steps read. */
    flow_stream_t *(*read)(void *context);

    /* Takes the last stream. `written` says that it ends in a write step. */
    int (*write)(void *context, flow_stream_t *stream, bool written);

    /* Optional: in place of opening a dfile that the text names, and reading or writing it. */
    flow_stream_t *(*read_named)(void *context, const char *name);
    flow_stream_t *(*write_named)(void *context, flow_stream_t *stream, const char *name);

    /* Optional. It is shown the text's tree before any dfile is opened. */
    void (*preview)(const sexpr_t *tree, bool written);
    void *context;

    bool is_from_file;  /* the text's name is its path */
    bool as_written;    /* the planner is to rewrite nothing */
    const char *output; /* the dfile that `write` opens, if the stream is not written; or NULL */
    const char *input_filter; /* for the dfiles that ( read ) names; or NULL */
    const where_extension_t *extensions;
    size_t extension_count;
} flow_ends_t;

typedef struct flow_parser flow_parser_t;

/* Reads the text, and the files that it includes. The parser, like the text's tree, is the run's.
 */
flow_parser_t *flow_load(flow_run_t *run, const char *text, const char *source,
                         const flow_ends_t *ends);

/* Adds the flow's steps to the run. */
int flow_bind(flow_parser_t *parser);

/* Runs them. Where a step's fields depend on the data, what follows it is planned only now. */
int flow_parse_execute(flow_parser_t *parser);

/* The rest is for the steps' own parsers. Each is a row of the table in language/syntax.c, and is
 * given a clause whose number of arguments has been checked. Its failures name their place, or else
 * are given the clause's. */
typedef flow_stream_t *flow_step_parser_t(flow_parser_t *parser, const sexpr_t *clause,
                                          flow_stream_t *input);

/* The earlier stream, or else the dfile, that a word names. */
flow_stream_t *flow_parse_source(flow_parser_t *parser, const sexpr_t *word);

/* Writes the stream to the dfile that a word names. */
flow_stream_t *flow_parse_target(flow_parser_t *parser, const sexpr_t *word, flow_stream_t *stream);

/* A field's index, given its name with or without a $. */
ssize_t flow_parse_field(const dfile_layout_t *layout, const sexpr_t *word);

/* The same for a field whose values are not looked at, so that some input may lack it. */
ssize_t flow_parse_unused_field(const dfile_layout_t *layout, const sexpr_t *word);

/* The name for a new field. */
const char *flow_parse_name(const sexpr_t *word);

/* Reads ( NAME EXPRESSION ). */
int flow_parse_assignment(const sexpr_t *pair, flow_assignment_t *assignment);

int flow_parse_key_part(dfile_key_t *key, const sexpr_t *word);

/* The key whose parts are the items of `list` from `first` on. A NULL list has none. */
dfile_key_t *flow_parse_key(const flow_stream_t *stream, const sexpr_t *list, size_t first);

/* The same for ( KEYWORD KEY... ), where the parts go by value. See dfile_key_part_t for `ranks`.
 */
dfile_key_t *flow_parse_order(const flow_stream_t *stream, const sexpr_t *list, bool ranks);

int flow_parse_count(const sexpr_t *word, uint64_t least, uint64_t most, uint64_t *count);

#endif
