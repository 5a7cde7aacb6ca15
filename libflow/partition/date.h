/* From a date to the name of its year, month or day. */
#ifndef FLOW_DATE_H
#define FLOW_DATE_H

#include "dfile/value.h"
#include "flow/partition.h"

/* Writes the value's date, whose first bytes are the name of its period. */
dfile_verdict_t flow_name_period(const flow_partitioning_t *how, dfile_interpreter_t *interpreter,
                                 uint32_t row, tbox_slice_t value, char name[TBOX_TIME_SIZE]);

#endif
