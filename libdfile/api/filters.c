/* A handle's filters. It sees them only as functions, for libdfile does not depend on libwhere. */
#include "api.h"

int dfile_handle_keep(dfile_t *dfile, dfile_filter_t filter, void (*release)(void *context))
{
    dfile_handle_t *self = dfile_handle_of(dfile);
    dfile_kept_filter_t *kept = tbox_new(1, sizeof *kept);
    if (kept == NULL) {
        release(filter.context);
        return dfile_handle_fail(dfile);
    }
    *kept = (dfile_kept_filter_t){filter, release, .next_kept = self->kept};
    self->kept = kept;
    return 0;
}

static dfile_kept_filter_t *find_kept(dfile_handle_t *self, const void *context)
{
    if (self == NULL || self->shown.error == Dfile_failed)
        return NULL;
    for (dfile_kept_filter_t *kept = self->kept; kept != NULL; kept = kept->next_kept)
        if (kept->filter.context == context)
            return kept;
    tbox_set_error("%s: the filter was not compiled for this handle", self->entry->name);
    return NULL;
}

static int narrow_by_all(void *context, dfile_batch_t *batch)
{
    const dfile_handle_t *self = context;
    for (const dfile_kept_filter_t *kept = self->applied; kept != NULL; kept = kept->next_applied)
        if (kept->filter.narrow(kept->filter.context, batch) < 0)
            return -1;
    return 0;
}

int dfile_handle_apply(dfile_t *dfile, const void *context)
{
    dfile_handle_t *self = dfile_handle_of(dfile);
    dfile_kept_filter_t *kept = find_kept(self, context);
    if (kept == NULL)
        return dfile_handle_fail(dfile);
    if (dfile->file_rec_cnt > 0 || dfile->error != Dfile_ok) {
        tbox_set_error("%s: a filter must be applied before the first record", self->entry->name);
        return dfile_handle_fail(dfile);
    }

    dfile_kept_filter_t **link = &self->applied;
    while (*link != NULL && *link != kept)
        link = &(*link)->next_applied;
    *link = kept;
    const dfile_filter_t all = {narrow_by_all, self};
    if (self->reader != NULL)
        dfile_reader_set_filter(self->reader, all);
    else
        dfile_writer_set_filter(self->writer, all);
    return 0;
}

int dfile_handle_test(dfile_t *dfile, const void *context)
{
    dfile_handle_t *self = dfile_handle_of(dfile);
    const dfile_kept_filter_t *kept = find_kept(self, context);
    if (kept == NULL)
        return dfile_handle_fail(dfile);
    if (self->batch == NULL) {
        tbox_set_error("%s: no record has just been read, so none can be tested",
                       self->entry->name);
        return dfile_handle_fail(dfile);
    }

    /* Not tied to its block, where NULs now stand for the separators that would place it. */
    uint32_t row = self->next_row[-1];
    dfile_batch_t record = {self->batch->text, self->batch->starts, self->batch->field_count, &row,
                            .count = 1};
    if (kept->filter.narrow(kept->filter.context, &record) == 0)
        return (int)record.count;
    tbox_prefix_error("%s: record %lu", self->entry->name, dfile->file_rec_cnt);
    return dfile_handle_fail(dfile);
}
