/* The inside of the installed API's flow_t. */
#ifndef FLOW_HANDLE_H
#define FLOW_HANDLE_H

#include "flow.h"
#include "flow/parse.h"

/* An input that the program feeds, or an output that it catches. It is a CSV file in a private
 * directory: so the program never waits for the flow, nor the flow for the program, and results
 * can be read only once the whole run has succeeded. */
typedef struct flow_port {
    const char *name;
    const char *dfile; /* with the tag %d for the directory */
    const char *path;
    bool is_input, is_used;
    bool has_placeholder;
    int placeholder; /* open, so that the file that replaces it cannot have the same inode */
    struct flow_port *next;
} flow_port_t;

struct flow {
    enum { FLOW_NEW, FLOW_COMPILED, FLOW_FINISHED } phase;
    char error[TBOX_ERROR_SIZE];
    flow_settings_t settings;
    where_extension_t *extensions;
    size_t extension_count, extension_capacity;
    flow_port_t *ports;
    size_t port_count;
    char *directory;
    flow_run_t *run;
    flow_parser_t *parser;
    tbox_arena_t arena;
};

/* Passes on a status. A failure becomes the flow's, and is reported. */
int flow_handle_check(flow_t *flow, int status);

/* Fails unless the flow is sound and in that phase. `call` names the caller. */
int flow_handle_require(flow_t *flow, unsigned phase, const char *call);

const char *flow_handle_string(flow_t *flow, const char *text);

/* Fills in how a flow's text reaches the ports. */
void flow_ports_connect(flow_t *flow, flow_ends_t *ends);

/* Every port must be used, and before the run every input must be closed. */
int flow_ports_check_used(const flow_t *flow);
int flow_ports_check_fed(const flow_t *flow);

void flow_ports_remove(flow_t *flow);

#endif
