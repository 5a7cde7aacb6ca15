/* From a date to the name of its year, month or day. */
#ifndef FLOW_DATE_H
#define FLOW_DATE_H

#include "flow/partition.h"
#include "tbox/calendar.h"

/* Writes the value's date, whose first bytes are the name of its period. */
int flow_name_period(tbox_slice_t value, const char *format, flow_period_t period,
                     char name[TBOX_TIME_SIZE]);

#endif
