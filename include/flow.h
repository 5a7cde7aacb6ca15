/* Running a flow from a C program. See flow(3), and dfile_flow(5) for the language.
 *
 *     flow_new -> flow_set..., flow_define, flow_feed, flow_catch -> flow_compile -> flow_run
 *              -> flow_results, flow_counts -> flow_free
 *
 * A call that fails returns -1 or NULL and reports why: on stderr, or to the handler of tbox.h.
 * A flow that has failed stays failed, and must still be freed. One thread at a time may use a
 * flow. Link with -lflow -lwhere -lsexpr -ldfile -ltbox -lz -lpthread. */
#ifndef FLOW_H
#define FLOW_H

#include <stdint.h>

#include "dfile.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct flow flow_t;

flow_t *flow_new(void);
void flow_free(flow_t *flow);

/* These are the tools' --threads, --memory, -t and --rejects-table. */
int flow_set_threads(flow_t *flow, unsigned threads);
int flow_set_memory(flow_t *flow, size_t bytes);
int flow_set_tag(flow_t *flow, const char *tag, const char *value);
int flow_set_rejects(flow_t *flow, const char *dfile_name);

/* One call of a function of the program's own. */
typedef struct flow_call flow_call_t;

/* It is called for one record at a time, on any thread, with arguments that end in NUL. It returns
 * what flow_return or flow_refuse does; or 0, and then its result is empty. */
typedef int flow_function_t(void *context, flow_call_t *call, const char *const arguments[],
                            size_t count);

/* Each copies the text. The first adds to the result, and the second says what is wrong with the
 * record. */
int flow_return(flow_call_t *call, const char *text);
int flow_refuse(flow_call_t *call, const char *reason);

typedef enum { Flow_text, Flow_number } flow_result_t;

/* The function takes from `fewest` to `most` arguments. */
int flow_define(flow_t *flow, const char *name, size_t fewest, size_t most, flow_result_t result,
                flow_function_t *function, void *context);

/* An input that the flow reads by this name, with the binds' fields. Fill it with dfile_write, and
 * close it with dfile_write_close before flow_run. Bare steps read the input named "-". */
dfile_t *flow_feed(flow_t *flow, const char *name, const dfile_bind_t *binds,
                   unsigned short bind_count);

/* Keeps what the flow writes to this name for flow_results. The last stream goes to "-". */
int flow_catch(flow_t *flow, const char *name);

/* Finds every mistake that can be found without reading a record. */
int flow_compile(flow_t *flow, const char *text);

/* Runs it, once, and publishes its outputs together. */
int flow_run(flow_t *flow);

/* A caught output, for dfile_read; close it with dfile_read_close. With no binds, every field is
 * bound to the handle's own variables. */
dfile_t *flow_results(flow_t *flow, const char *name, dfile_bind_t *binds,
                      unsigned short bind_count);

/* A line of --stats: a dfile, or a step. */
typedef struct {
    const char *name;  /* the dfile's, or the step's keyword */
    const char *label; /* NULL for a dfile; for a step, the dfile that it names or else "" */
    uint64_t in, out;
    uint64_t unmatched, rejected;
    uint64_t spilled; /* bytes */
} flow_counts_t;

/* After flow_run: the dfiles in the order opened, and then the steps. Returns 1, or 0 past the
 * last, or -1. The strings last as long as the flow. */
int flow_counts(flow_t *flow, size_t index, flow_counts_t *counts);

/* Why the flow failed, as one line; "" if it has not. */
const char *flow_error(const flow_t *flow);

#ifdef __cplusplus
}
#endif

#endif
