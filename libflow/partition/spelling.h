/* One spelling for all the ways to write a number or a time, so that they share a partition. Stored
 * records lie where these spellings put them, so they may never change. */
#ifndef FLOW_SPELLING_H
#define FLOW_SPELLING_H

#include "dfile/value.h"
#include "flow/partition.h"

enum { FLOW_SPELLING_SIZE = TBOX_DECIMAL_TEXT_SIZE };

/* Whether values decide by another spelling than their own. */
static inline bool flow_respells(const flow_partitioning_t *how)
{
    return how->period != FLOW_NO_PERIOD || how->key.method == DFILE_BY_NUMBER ||
           how->key.method == DFILE_BY_TIME;
}

/* Replaces a padded value by the name of its period, or by its one spelling, in `room`. */
dfile_verdict_t flow_respell(const flow_partitioning_t *how, dfile_interpreter_t *interpreter,
                             uint32_t row, tbox_slice_t *value, char room[FLOW_SPELLING_SIZE]);

#endif
