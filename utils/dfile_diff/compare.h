/* The comparison of two dfiles that are in key order. */
#ifndef COMPARE_H
#define COMPARE_H

#include "report.h"

typedef struct {
    dfile_key_t key;
    dfile_cursor_t cursor;
    bool has_layout_file, fill_empty;
} side_t;

/* Stands for a field that a side with fill-empty lacks. */
#define LACKING SIZE_MAX

/* A field that is compared, and so is not in the key. */
typedef struct {
    const char *name;
    size_t old_field, new_field;
    bool numeric;
} pair_t;

enum { ADDED, DELETED, UPSERTS, SELECTION_COUNT };

typedef struct {
    flow_run_t *run;
    side_t old, new;
    bool same_fields; /* in the same order, and none of them numeric */
    pair_t *pairs;
    size_t pair_count;
    uint64_t change_count;
    selection_t selections[SELECTION_COUNT];
    changes_t changed, changed_fields;
} diff_t;

/* Reads both sides to their ends, and writes the outputs. */
int diff_compare(diff_t *diff);

#endif
