/* What is known of some records before they are read, from a file's folders or a row group's
 * statistics. If a filter can pass none of them, they need not be read at all. */
#ifndef DFILE_RANGES_H
#define DFILE_RANGES_H

#include "tbox/slice.h"

/* Of one field. The texts are padded. */
typedef struct {
    enum {
        DFILE_ANY_VALUES,
        DFILE_ONE_VALUE,      /* each is `least`, which may be empty */
        DFILE_BETWEEN_VALUES, /* each is empty, or a number or a time between the two */
        DFILE_BETWEEN_BYTES,  /* each is empty, or between the two as bytes are ordered */
    } kind;
    tbox_slice_t least, greatest;
} dfile_range_t;

typedef struct {
    /* It is given a range for each field. Returns 1, 0 if no such record can pass, or -1. */
    int (*may_pass)(void *context, const dfile_range_t ranges[]);
    void *context;
    const bool *fields; /* those whose ranges it looks at */
} dfile_range_test_t;

#endif
