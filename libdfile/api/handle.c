/* What reading and writing handles share: their start, their binds, failure, and their end. */
#include "api.h"
#include "tbox/machine.h"

static int settle_request(dfile_request_t *request)
{
    for (size_t i = 0; request->given_tags != NULL && i < request->tag_count; i++) {
        const dfile_tag_t *tag = &request->given_tags[i];
        if (tag->tag == NULL || tag->tag_value == NULL)
            return tbox_fail("tag %zu has a null pointer for its name or value", i);
        if (dfile_tags_set(&request->tags, tag->tag, tag->tag_value) < 0)
            return -1;
    }
    int most_threads = request->buffer_count > 1 ? tbox_default_threads() : 1;
    if (most_threads < 0)
        return -1;
    request->threads = (unsigned)tbox_min(tbox_max(request->buffer_count, 1), (size_t)most_threads);
    return 0;
}

dfile_t *dfile_handle_open(dfile_request_t *request,
                           int (*open)(dfile_handle_t *self, const dfile_request_t *request))
{
    bool takes_cfg_binds = request->binds == NULL && !request->dynamic;
    dfile_handle_t *self = tbox_new(1, sizeof *self);
    if (self != NULL && settle_request(request) == 0 &&
        (self->entry = dfile_cfg_entry(request->cfg, takes_cfg_binds)) != NULL) {
        self->variables = dfile_cfg_share_variables(request->cfg);
        if (open(self, request) == 0)
            return &self->shown;
    }
    if (self != NULL)
        dfile_handle_close(self);
    tbox_report();
    return NULL;
}

int dfile_handle_bind(dfile_handle_t *self, const dfile_bind_t binds[], size_t count)
{
    const dfile_layout_t *layout = self->entry->layout;
    self->shown.bind_cnt = (unsigned short)(binds != NULL ? count : layout->count);
    if (binds == NULL) {
        dfile_variables_release(self->variables);
        self->variables = dfile_variables_new(layout, &self->shown.bind);
        return self->variables != NULL ? 0 : -1;
    }

    if ((self->shown.bind = tbox_new(count, sizeof *binds)) == NULL)
        return -1;
    for (size_t i = 0; i < count; i++) {
        if (binds[i].field_name == NULL || binds[i].field_buffer == NULL)
            return tbox_fail("%s: bind %zu lacks its field_name or field_buffer", layout->owner, i);
        ssize_t field = dfile_layout_require(layout, tbox_slice_of(binds[i].field_name));
        if (field < 0)
            return -1;
        self->shown.bind[i] = (dfile_bind_t){layout->names[field], binds[i].field_buffer,
                                             binds[i].field_length, (unsigned short)field};
    }
    return 0;
}

const dfile_layout_t *dfile_handle_layout(const dfile_t *dfile)
{
    if (dfile == NULL || dfile->error == Dfile_failed)
        return NULL;
    return ((const dfile_handle_t *)dfile)->entry->layout;
}

const dfile_bind_t *dfile_find_field(const dfile_t *dfile, const char *field_name)
{
    if (dfile == NULL)
        return NULL;
    const dfile_layout_t *layout = ((const dfile_handle_t *)dfile)->entry->layout;
    ssize_t field = dfile_layout_require(layout, tbox_slice_of(field_name));
    if (field < 0)
        return NULL;
    /* Where every field is bound, the first place to look is the right one. */
    for (size_t i = 0; i < dfile->bind_cnt; i++) {
        const dfile_bind_t *bind = &dfile->bind[((size_t)field + i) % dfile->bind_cnt];
        if (bind->field_offset == field)
            return bind;
    }
    tbox_set_error("%s: the field %s is not bound", layout->owner, layout->names[field]);
    return NULL;
}

int dfile_field_info(const dfile_t *dfile, size_t index, dfile_field_info_t *info)
{
    static const dfile_value_type_t TYPE_OF_KIND[] = {
        [DFILE_UNTYPED] = Dfile_untyped, [DFILE_TEXT] = Dfile_text, [DFILE_NUMBER] = Dfile_number,
        [DFILE_DATE] = Dfile_date,       [DFILE_TIME] = Dfile_time,
    };
    const dfile_layout_t *layout = dfile_handle_layout(dfile);
    if (layout == NULL)
        return -1;
    if (index >= layout->count)
        return 0;
    const dfile_type_t type = layout->types[index];
    *info = (dfile_field_info_t){layout->names[index], TYPE_OF_KIND[type.kind],
                                 type.has_places ? type.places : -1};
    return 1;
}

int dfile_handle_fail(dfile_t *dfile)
{
    dfile_handle_t *self = dfile_handle_of(dfile);
    if (dfile == NULL) /* the open has failed, and said why */
        return -1;
    if (dfile->error == Dfile_failed)
        return tbox_fail("%s", self->reason);
    dfile->error = Dfile_failed;
    self->next_row = self->end_row;
    snprintf(self->reason, sizeof self->reason, "%s", tbox_error());
    tbox_report();
    return -1;
}

const char *dfile_error_text(const dfile_t *dfile)
{
    return dfile != NULL ? ((const dfile_handle_t *)dfile)->reason : tbox_error();
}

int dfile_handle_close(dfile_handle_t *self)
{
    dfile_reader_close(self->reader);
    tbox_transaction_free(self->transaction);
    dfile_rejects_close(self->rejects);
    tbox_strings_free(&self->paths);
    dfile_writer_close(self->writer);
    free(self->bind_of);
    dfile_builder_free(&self->builder);
    dfile_chunk_free(&self->chunk);

    while (self->kept != NULL) {
        dfile_kept_filter_t *kept = self->kept;
        self->kept = kept->next_kept;
        kept->release(kept->filter.context);
        free(kept);
    }
    if (self->fills_variables) {
        dfile_variables_clear(self->variables);
        self->variables->being_filled = false;
    }
    dfile_variables_release(self->variables);
    free(self->shown.bind);
    dfile_entry_free(self->entry);

    int status = self->shown.error == Dfile_failed ? tbox_fail("%s", self->reason) : 0;
    free(self);
    return status;
}
