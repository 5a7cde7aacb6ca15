/* dfile_read: a cursor over a reader's batches. Nothing is copied: the spare byte after each bound
 * value becomes its NUL, and the program's variable points into the batch. */
#include "api.h"

/* Only one reader at a time fills a cfg's variables, so that handles never disturb each other. */
static int bind_as_cfg(dfile_handle_t *self, const dfile_cfg_t *cfg)
{
    if (self->variables != NULL) {
        if (atomic_exchange(&self->variables->being_filled, true))
            return dfile_handle_bind(self, NULL, 0);
        self->fills_variables = cfg->bind != NULL;
    }
    return dfile_handle_bind(self, cfg->bind, cfg->bind_cnt);
}

static int open_reader(dfile_handle_t *self, const dfile_request_t *request)
{
    dfile_entry_t *entry = self->entry;
    if ((self->transaction = tbox_transaction_new()) == NULL)
        return -1;
    const dfile_reader_options_t options = {&request->tags, .threads = request->threads,
                                            .transaction = self->transaction};
    bool fields_were_known = entry->layout != NULL;
    if (dfile_entry_inputs(entry, &request->tags, &self->paths) < 0 ||
        !(self->reader = dfile_reader_open(entry, self->paths.items, self->paths.count, &options)))
        return -1;
    if (request->binds != NULL || request->dynamic)
        return dfile_handle_bind(self, request->binds, request->bind_count);
    /* A program that went on would count its fields by the cfg, and miss them. */
    if (!fields_were_known)
        return tbox_fail("%s: dfile_cfg could not read the fields from the header; give the dfile "
                         "a layout file, bind fields by name, or use dfile_read_open_dynamic",
                         entry->name);
    return bind_as_cfg(self, request->cfg);
}

dfile_t *dfile_read_open(const dfile_cfg_t *cfg, dfile_bind_t *program_bind,
                         unsigned short program_bind_count, const dfile_tag_t *file_name_tag,
                         unsigned short file_name_tag_count, unsigned short blocks_per_buffer_count,
                         unsigned short buffer_count)
{
    (void)blocks_per_buffer_count;
    dfile_request_t request = {cfg,           program_bind,        program_bind_count,
                               file_name_tag, file_name_tag_count, .buffer_count = buffer_count};
    dfile_t *dfile = dfile_handle_open(&request, open_reader);
    for (size_t i = 0; dfile != NULL && program_bind != NULL && i < program_bind_count; i++)
        program_bind[i].field_offset = dfile->bind[i].field_offset;
    return dfile;
}

dfile_t *dfile_read_open_dynamic(const dfile_cfg_t *cfg, const dfile_tag_t *file_name_tag,
                                 unsigned short file_name_tag_count, unsigned short buffer_count)
{
    dfile_request_t request = {cfg, .given_tags = file_name_tag, .tag_count = file_name_tag_count,
                               .buffer_count = buffer_count, .dynamic = true};
    return dfile_handle_open(&request, open_reader);
}

dfile_t *dfile_open(const char *dfile_name, dfile_bind_t *binds, unsigned short bind_count)
{
    dfile_cfg_t cfg;
    if (dfile_cfg(&cfg, dfile_name) < 0)
        return NULL;
    dfile_t *dfile = binds != NULL ? dfile_read_open(&cfg, binds, bind_count, NULL, 0, 1, 1)
                                   : dfile_read_open_dynamic(&cfg, NULL, 0, 1);
    dfile_cfg_free(&cfg);
    return dfile;
}

static int open_rejects(dfile_handle_t *self, const dfile_rejects_options_t *options)
{
    const char *name = self->entry->name;
    if (self->reader == NULL)
        return tbox_fail("%s: only a handle that was opened for reading has rejects", name);
    if (self->rejects != NULL || self->shown.file_rec_cnt > 0 || self->shown.error != Dfile_ok)
        return tbox_fail("%s: the rejects must be set once, before the first read", name);
    if (options->path == NULL && options->table == NULL)
        return tbox_fail("%s: the rejects need a file or a dfile to go to", name);
    if ((self->rejects = dfile_rejects_open(options)) == NULL)
        return -1;
    return dfile_reader_set_rejects(self->reader, self->rejects, self->paths.items,
                                    self->paths.count);
}

int dfile_set_rejects(dfile_t *dfile, const char *path, const char *dfile_name, unsigned long most)
{
    static const dfile_tags_t no_tags;
    const dfile_rejects_options_t options = {path, dfile_name, &no_tags, most, NULL};
    if (dfile == NULL || dfile->error == Dfile_failed ||
        open_rejects(dfile_handle_of(dfile), &options) < 0)
        return dfile_handle_fail(dfile);
    return 0;
}

unsigned long dfile_reject_count(const dfile_t *dfile)
{
    const dfile_handle_t *self = (const dfile_handle_t *)dfile;
    return self != NULL && self->reader != NULL ? dfile_reader_counts(self->reader).rejected : 0;
}

__attribute__((noinline)) static int next_batch(dfile_handle_t *self)
{
    dfile_t *dfile = &self->shown;
    if (dfile->error == Dfile_all_data_processed)
        return -1;
    if (self->reader == NULL)
        tbox_set_error("%s: cannot read a handle that was opened for writing", self->entry->name);
    if (self->reader == NULL || dfile->error == Dfile_failed)
        return dfile_handle_fail(dfile);

    int status = dfile_reader_next(self->reader, &self->batch);
    if (status < 0)
        return dfile_handle_fail(dfile);
    if (status == 0) {
        dfile->error = Dfile_all_data_processed;
        return -1;
    }
    self->next_row = self->batch->rows;
    self->end_row = self->batch->rows + self->batch->count;
    return 0;
}

int dfile_read(dfile_t *dfile)
{
    dfile_handle_t *self = dfile_handle_of(dfile);
    if (self == NULL || (self->next_row == self->end_row && next_batch(self) < 0))
        return -1;
    char *const text = self->batch->text;
    const uint32_t *const starts = dfile_batch_row(self->batch, *self->next_row++).starts;
    dfile->file_rec_cnt++;

    for (const dfile_bind_t *bind = dfile->bind, *last = bind + dfile->bind_cnt; bind < last;
         bind++) {
        const dfile_bind_t to = *bind; /* a copy, which the stores below cannot change */
        const size_t start = starts[to.field_offset], end = starts[to.field_offset + 1] - 1;
        text[end] = '\0';
        *to.field_buffer = text + start;
        if (to.field_length != NULL)
            *to.field_length = end - start;
    }
    return 0;
}

int dfile_read_close(dfile_t *dfile)
{
    dfile_handle_t *self = dfile_handle_of(dfile);
    if (self == NULL)
        return -1;
    if (self->reader == NULL) {
        tbox_set_error("%s: nothing was written, as dfile_read_close closed it", self->entry->name);
        dfile_handle_fail(dfile);
    }
    if (self->rejects != NULL && dfile->error != Dfile_failed &&
        dfile_rejects_publish(NULL, self->rejects, NULL, 0, NULL, 0) < 0)
        dfile_handle_fail(dfile);
    return dfile_handle_close(self);
}
