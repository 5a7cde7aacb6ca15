/* dfile_write: records gather in a builder, and go to a writer a batch at a time. */
#include <limits.h>

#include "api.h"

/* A dfile with no layout file takes its fields from the binds. */
static int name_fields(dfile_entry_t *entry, const dfile_bind_t binds[], size_t count)
{
    if (binds == NULL || count == 0)
        return tbox_fail("%s: it has no layout file, so binds must name its fields", entry->name);
    if ((entry->layout = dfile_layout_new(entry->name, entry->point)) == NULL)
        return -1;
    for (size_t i = 0; i < count; i++)
        if (binds[i].field_name != NULL &&
            dfile_layout_add(entry->layout, tbox_slice_of(binds[i].field_name)) < 0)
            return tbox_fail_within("%s", entry->name);
    return 0;
}

static bool is_of_library(const dfile_variables_t *variables, const dfile_bind_t *bind)
{
    return variables != NULL && (uintptr_t)bind->field_buffer - (uintptr_t)variables->of <
                                    variables->count * sizeof variables->of[0];
}

static int arrange_binds(dfile_handle_t *self)
{
    const dfile_t *dfile = &self->shown;
    if ((self->bind_of = tbox_new(self->entry->layout->count, sizeof *self->bind_of)) == NULL)
        return -1;
    for (const dfile_bind_t *bind = dfile->bind; bind < dfile->bind + dfile->bind_cnt; bind++) {
        if (self->bind_of[bind->field_offset] != NULL)
            return tbox_fail("%s: the field %s is bound twice", self->entry->name,
                             bind->field_name);
        self->bind_of[bind->field_offset] = bind;
        self->has_values |= !is_of_library(self->variables, bind);
    }
    return 0;
}

static int open_writer(dfile_handle_t *self, const dfile_request_t *request)
{
    dfile_entry_t *entry = self->entry;
    const dfile_bind_t *binds = request->binds != NULL ? request->binds : request->cfg->bind;
    size_t count = request->binds != NULL ? request->bind_count : request->cfg->bind_cnt;
    if ((entry->layout == NULL && name_fields(entry, binds, count) < 0) ||
        dfile_handle_bind(self, binds, count) < 0 || arrange_binds(self) < 0)
        return -1;
    const dfile_writer_options_t options = {&request->tags, .threads = request->threads,
                                            .append = request->append};
    if ((self->writer = dfile_writer_open(entry, &options)) == NULL)
        return -1;
    return dfile_builder_start(&self->builder, entry->layout->count, NULL);
}

dfile_t *dfile_write_open(const dfile_cfg_t *cfg, const dfile_bind_t *program_bind,
                          unsigned short program_bind_count, const dfile_tag_t *file_name_tag,
                          unsigned short file_name_tag_count,
                          unsigned short blocks_per_buffer_count, unsigned short buffer_count,
                          dfile_open_mode_t open_mode)
{
    (void)blocks_per_buffer_count;
    if (open_mode != Dfile_trunc && open_mode != Dfile_append) {
        tbox_set_error("cannot open: the mode is neither Dfile_trunc nor Dfile_append");
        tbox_report();
        return NULL;
    }
    dfile_request_t request = {cfg,           program_bind,        program_bind_count,
                               file_name_tag, file_name_tag_count, .buffer_count = buffer_count};
    request.append = open_mode == Dfile_append;
    return dfile_handle_open(&request, open_writer);
}

dfile_t *dfile_create(const char *dfile_name, const dfile_bind_t *binds, unsigned short bind_count,
                      dfile_open_mode_t open_mode)
{
    dfile_cfg_t cfg;
    if (dfile_cfg(&cfg, dfile_name) < 0)
        return NULL;
    dfile_t *dfile = dfile_write_open(&cfg, binds, bind_count, NULL, 0, 1, 1, open_mode);
    dfile_cfg_free(&cfg);
    return dfile;
}

/* The records came from no file, so the encoder cannot say which it refused: each is tried alone
 * to find out. */
static int blame_record(dfile_handle_t *self, const dfile_batch_t *batch)
{
    dfile_batch_t record = *batch;
    record.count = 1;
    for (size_t i = 0; i < batch->count; i++, record.rows++)
        if (dfile_encode(self->encoder, &record, &self->chunk) < 0)
            return tbox_fail_within("%s: record %lu", self->entry->name, self->encoded + i + 1);
    return -1;
}

static int flush(dfile_handle_t *self)
{
    const dfile_layout_t *layout = self->entry->layout;
    /* Made only now, as filters come first. */
    if (self->encoder == NULL && !(self->encoder = dfile_writer_encoder(self->writer, layout)))
        return -1;
    const dfile_batch_t *batch = dfile_builder_batch(&self->builder);
    if (dfile_encode(self->encoder, batch, &self->chunk) < 0)
        return blame_record(self, batch);
    self->encoded += batch->count;
    if (dfile_writer_write(self->writer, self->chunk.bytes, self->chunk.count) < 0)
        return -1;
    return dfile_builder_start(&self->builder, layout->count, NULL);
}

static bool is_set(const dfile_bind_t *bind)
{
    return bind != NULL && *bind->field_buffer != NULL;
}

static tbox_slice_t value_of(const dfile_bind_t *bind)
{
    if (!is_set(bind))
        return (tbox_slice_t){"", 0};
    if (bind->field_length == NULL || *bind->field_length == DFILE_TERMINATED)
        return tbox_slice_of(*bind->field_buffer);
    return (tbox_slice_t){*bind->field_buffer, *bind->field_length};
}

static int add_record(dfile_handle_t *self)
{
    const dfile_entry_t *entry = self->entry;
    size_t longest = 0;
    for (size_t field = 0; field < entry->layout->count; field++) {
        tbox_slice_t value = value_of(self->bind_of[field]);
        self->has_values |= is_set(self->bind_of[field]);
        longest = tbox_max(longest, value.size);
        if (dfile_builder_add(&self->builder, value) < 0)
            return tbox_fail_within("%s: record %lu", entry->name, self->shown.file_rec_cnt + 1);
    }
    if (dfile_builder_end_record(&self->builder, 0) < 0)
        return -1;
    /* A value too long to pack should fail this call, not a later one. */
    bool doubtful = entry->format.syntax == DFILE_PACKED && longest > UCHAR_MAX;
    return doubtful || dfile_builder_is_full(&self->builder) ? flush(self) : 0;
}

static bool can_write(const dfile_handle_t *self)
{
    if (self->writer == NULL)
        tbox_set_error("%s: cannot write a handle that was opened for reading", self->entry->name);
    return self->writer != NULL && self->shown.error == Dfile_ok;
}

int dfile_write(dfile_t *dfile)
{
    dfile_handle_t *self = dfile_handle_of(dfile);
    if (self == NULL || !can_write(self) || add_record(self) < 0)
        return dfile_handle_fail(dfile);
    dfile->file_rec_cnt++;
    return 0;
}

/* The usual cause is a program that fills the variables of its input's cfg, and not its output's.
 */
static int refuse_blanks(const dfile_handle_t *self)
{
    if (self->has_values || self->shown.file_rec_cnt == 0)
        return 0;
    return tbox_fail(
        "%s: no field of any record was given a value; pass dfile_write_open the binds "
        "that the program fills",
        self->entry->name);
}

int dfile_write_close(dfile_t *dfile)
{
    dfile_handle_t *self = dfile_handle_of(dfile);
    if (self == NULL)
        return -1;
    if (!can_write(self) || refuse_blanks(self) < 0 || flush(self) < 0 ||
        dfile_publish(NULL, &self->writer, 1, NULL, 0) < 0)
        dfile_handle_fail(dfile);
    return dfile_handle_close(self);
}

void dfile_write_abort(dfile_t *dfile)
{
    if (dfile != NULL)
        dfile_handle_close(dfile_handle_of(dfile));
}
