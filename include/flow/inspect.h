/* Trying a flow without publishing its outputs. Each call takes a flow that is loaded and not yet
 * bound, rewrites it, and runs that. What it finds is appended to `report`, for people to read. */
#ifndef FLOW_INSPECT_H
#define FLOW_INSPECT_H

#include "flow/parse.h"

/* Runs each of the flow's tests in a run of its own, and reports as TAP. The text and its name are
 * those that the flow was loaded from. Returns how many failed, or -1. */
int flow_test(flow_parser_t *parser, const char *text, const char *source, tbox_buffer_t *report);

/* Makes the named stream, or else the last, the one that goes to the ends' `write`, and leaves out
 * every other output. The flow is still to be bound and run. */
int flow_show(flow_parser_t *parser, const char *stream);

/* Runs all but the commit. */
int flow_dry_run(flow_parser_t *parser, tbox_buffer_t *report);

/* Compares what each output would get with what it has. If the flow's last stream ends in a write,
 * `changes`, unless NULL, gets every change. */
int flow_diff(flow_parser_t *parser, const flow_dfile_t *changes, tbox_buffer_t *report);

/* Derives each record that passes the condition, of the named stream or else the last. `sources`,
 * unless NULL, gets every source record once the run is published. */
int flow_why(flow_parser_t *parser, const char *stream, const char *condition,
             const flow_dfile_t *sources, tbox_buffer_t *report);

#endif
