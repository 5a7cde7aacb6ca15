/* What is to be joined, as the command line or a control file says. */
#ifndef REQUEST_H
#define REQUEST_H

#include <sys/ipc.h>

#include "flow/join.h"
#include "front.h"

typedef enum { BY_MERGE, BY_HASH, BY_CACHE } method_t;
typedef enum { INPUT_SIDE, JOIN_SIDE, OUTPUT_SIDE, SIDE_COUNT } side_t;

/* The names that one field has on two of the sides; on the third, NULL. */
typedef struct {
    const char *names[SIDE_COUNT];
    const sexpr_t *clause;
} mapping_t;

typedef struct {
    mapping_t *items;
    size_t count;
} mappings_t;

typedef struct {
    flow_dfile_t dfile;
    tbox_strings_t keys, copies;
    mappings_t mappings;
    const char *status_field; /* or NULL */
    flow_join_mode_t mode;
    flow_join_choice_t choice;
    method_t method;
    key_t ipc_key;
} join_request_t;

typedef struct {
    flow_dfile_t input, output;
    mappings_t mappings; /* from the input to the output */
    join_request_t *joins;
    size_t join_count;
} request_t;

/* `join_filter` is for every join dfile. */
void request_read_control(request_t *request, const char *path, const char *join_filter);
void request_free(request_t *request);

#endif
