/* A quick look at an input, for estimates: a few thousand records from all over it, and about how
 * many it has. Looking leaves no trace, so a pipe shows nothing. */
#ifndef DFILE_PREVIEW_H
#define DFILE_PREVIEW_H

#include "dfile/builder.h"

typedef struct {
    const bool *used;           /* given: the fields that will be looked at; or NULL for all */
    double record_count;        /* negative if it cannot be told */
    const dfile_batch_t *batch; /* it may be empty */
    bool is_whole;              /* it has every record that is sound */
    dfile_builder_t builder;
} dfile_preview_t;

/* Looks at no more than about `bytes`. The entry has been opened with these paths. A file that
 * cannot be read is no failure here. */
int dfile_preview(const dfile_entry_t *entry, char *const paths[], size_t path_count, size_t bytes,
                  dfile_preview_t *preview);

void dfile_preview_free(dfile_preview_t *preview);

#endif
