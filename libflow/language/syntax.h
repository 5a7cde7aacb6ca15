/* The steps of the language. To add one, write its parser, declare it here, and give it a row. */
#ifndef FLOW_SYNTAX_H
#define FLOW_SYNTAX_H

#include "flow/parse.h"

flow_step_parser_t flow_parse_read, flow_parse_from;
flow_step_parser_t flow_parse_where, flow_parse_check, flow_parse_divert;
flow_step_parser_t flow_parse_compute;
flow_step_parser_t flow_parse_keep, flow_parse_drop, flow_parse_rename;
flow_step_parser_t flow_parse_sort;
flow_step_parser_t flow_parse_unique, flow_parse_top;
flow_step_parser_t flow_parse_limit, flow_parse_last, flow_parse_sample;
flow_step_parser_t flow_parse_join;
flow_step_parser_t flow_parse_unpivot, flow_parse_series, flow_parse_explode;
flow_step_parser_t flow_parse_group, flow_parse_window, flow_parse_pivot;
flow_step_parser_t flow_parse_write;

typedef struct {
    sexpr_rule_t rule;
    flow_step_parser_t *parse;
    bool starts_stream; /* it is given no input */
} flow_syntax_t;

/* The row of a step, once its name and the number of its arguments are checked; or NULL. */
const flow_syntax_t *flow_find_syntax(const sexpr_t *clause);

/* Replaces each ${NAME} in the tree's words by that variable. What it gives is always data: never
 * the $ of a field, a tick, or the name of a step or a function. */
int flow_expand_variables(flow_run_t *run, sexpr_t *node);

/* As sexpr_atom, for a word whose variables have been filled in and that names a dfile. */
const char *flow_parse_dfile_name(const sexpr_t *word, const char *expected);

/* If the stream has the order of a sort, says that this order decides a result. */
void flow_rank_by_sort(const flow_stream_t *stream);

#endif
