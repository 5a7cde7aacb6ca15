/* What is to be sorted, as the command line or a control file says. */
#ifndef REQUEST_H
#define REQUEST_H

#include "front.h"

typedef struct {
    flow_dfile_t dfile;
    bool in_order; /* it is only to be merged */
} request_input_t;

typedef struct {
    flow_run_t *run;
    const char *key;         /* as for -k; or else */
    const sexpr_t *order_by; /* the clause */
    tbox_algorithm_t algorithm;
    request_input_t *inputs; /* in the order named */
    size_t input_count, input_capacity;
    flow_dfile_t output;
} request_t;

void request_add_input(request_t *request, flow_dfile_t dfile, bool in_order);
void request_read_control(request_t *request, const char *path);

/* The key, in the fields of one input. */
dfile_key_t *request_key(const request_t *request, const dfile_layout_t *layout);

#endif
