/* The compare step: what has been added, deleted and changed between two streams. dfile_diff(1)
 * says what it writes. Records pair off by key; those of one key, in the order that they come in.
 * Every output is in key order, whatever the order of the streams. */
#ifndef FLOW_COMPARE_H
#define FLOW_COMPARE_H

#include "flow/steps.h"

/* Stands for a field that one side lacks, and so is empty there. */
#define FLOW_LACKING SIZE_MAX

typedef struct {
    const char *name;
    size_t old_field, new_field;
    bool numeric;
} flow_compared_field_t;

/* The outputs, in the order that they are opened. */
typedef enum {
    FLOW_ADDED_RECORDS,
    FLOW_DELETED_RECORDS,
    FLOW_CHANGED_KEYS,
    FLOW_CHANGED_FIELDS,
    FLOW_UPSERTED_RECORDS,
    FLOW_COMPARISON_OUTPUTS
} flow_comparison_output_t;

/* What it points to must last as long as the run. The keys must agree. */
typedef struct {
    flow_keyed_t old, new;
    const flow_compared_field_t *fields;
    size_t field_count;
    flow_dfile_t outputs[FLOW_COMPARISON_OUTPUTS]; /* one with no name is not wanted */
} flow_comparison_t;

/* Of records, before any output's filter. */
typedef struct {
    uint64_t added, deleted, changed;
} flow_differences_t;

/* Returns counts that are the run's, and are complete once it has been executed; or NULL. */
const flow_differences_t *flow_compare(const flow_comparison_t *comparison);

#endif
