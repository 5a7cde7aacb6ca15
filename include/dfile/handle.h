/* What libwhere needs of the handles of dfile.h. These report their failures, which stick. */
#ifndef DFILE_HANDLE_H
#define DFILE_HANDLE_H

#include "dfile.h"
#include "dfile/batch.h"

/* Fails the handle for the current reason, unless it has failed already. Returns -1. */
int dfile_handle_fail(dfile_t *dfile);

/* The layout of the batches that filters get; NULL if the handle has failed or is NULL. */
const dfile_layout_t *dfile_handle_layout(const dfile_t *dfile);

/* Gives the handle a filter, whose context it releases on closing, or at once on failure. */
int dfile_handle_keep(dfile_t *dfile, dfile_filter_t filter, void (*release)(void *context));

/* Each takes the context of a kept filter, and does as its namesake in where.h. */
int dfile_handle_apply(dfile_t *dfile, const void *context);
int dfile_handle_test(dfile_t *dfile, const void *context);

#endif
