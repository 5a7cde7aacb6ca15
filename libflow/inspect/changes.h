/* Counting how an output's new records differ from its old ones. */
#ifndef FLOW_CHANGES_H
#define FLOW_CHANGES_H

#include "visit.h"

/* Where every change is written. Its fields are those of all the outputs that are compared. */
typedef struct {
    dfile_layout_t *layout;
    const dfile_encoder_t *encoder; /* NULL if they are not wanted */
} flow_change_list_t;

typedef struct {
    const char *name;
    flow_stream_t *old, *new;  /* the first is NULL if there is no file yet */
    const tbox_strings_t *key; /* the fields' names; NULL to compare whole records */
    bool appends;
} flow_versions_t;

typedef struct flow_changes flow_changes_t;

/* Adds the steps that compare the two, and adds fields to the list's layout. */
flow_changes_t *flow_compare_versions(const flow_versions_t *versions, flow_change_list_t *list);

/* Once the run has been executed. */
int flow_report_changes(const flow_changes_t *changes, tbox_buffer_t *report);

#endif
