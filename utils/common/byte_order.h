/* The classic tools order by bytes. Where nobody has described a field, and that order decides a
 * result, they fail if it misplaces numbers or dates. A failure here ends the program. */
#ifndef COMMON_BYTE_ORDER_H
#define COMMON_BYTE_ORDER_H

#include "flow/steps.h"

/* Whether a part of the input's key goes by bytes for want of any word on it. */
bool byte_order_is_assumed(const flow_input_t *input, const dfile_key_part_t *part);

/* A plan whose advice names the suffixes of a key. */
dfile_misorder_plan_t byte_order_plan(const flow_input_t *input, const dfile_key_part_t *part);

/* It lasts as long as the run. */
dfile_misorder_t *byte_order_start(flow_run_t *run, dfile_misorder_plan_t plan);

#endif
