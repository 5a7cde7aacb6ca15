/* Where each field of the output comes from. */
#ifndef OUTPUT_H
#define OUTPUT_H

#include "joins.h"

/* Opens the output, and adds the steps that lead there from the input. */
void output_plan(const request_t *request, join_t joins[], flow_stream_t *input);

#endif
