/* Holding and completing partial upserts. A held one is, for each of its fields, the size of the
 * value, its bytes and the spare byte after them. */
#include "patch.h"

struct flow_patcher {
    const dfile_layout_t *upserts;
    dfile_layout_t *layout; /* the upserts' fields, and then those that the master gives */
    size_t *sources;        /* by field there: the master's field */
    const dfile_encoder_t *encoder;
    dfile_builder_t builder;
    dfile_chunk_t chunk;
};

static bool is_kept(const char *field, const dfile_layout_t *upserts, const dfile_writer_t *writer)
{
    const tbox_slice_t name = tbox_slice_of(field);
    return dfile_layout_find(upserts, name) < 0 &&
           dfile_layout_find(dfile_writer_layout(writer), name) >= 0;
}

bool flow_needs_patching(const dfile_layout_t *upserts, const dfile_layout_t *master,
                         const dfile_writer_t *writer)
{
    for (size_t field = 0; field < master->count; field++)
        if (is_kept(master->names[field], upserts, writer))
            return true;
    return false;
}

static void release(void *object)
{
    flow_patcher_t *self = object;
    dfile_builder_free(&self->builder);
    dfile_chunk_free(&self->chunk);
}

/* The upserts are checked alone, or a field with a wrong name would quietly change nothing. */
flow_patcher_t *flow_patcher_new(flow_run_t *run, const dfile_layout_t *upserts,
                                 const dfile_layout_t *master, dfile_writer_t *writer)
{
    flow_patcher_t *self = flow_own(run, flow_allocate(run, 1, sizeof *self), release);
    if (self == NULL || dfile_writer_check_filled(writer, upserts) < 0 ||
        (self->layout = flow_new_layout(run, upserts)) == NULL ||
        dfile_layout_add_all(self->layout, upserts) < 0 ||
        !(self->sources = flow_allocate(run, upserts->count + master->count, sizeof(size_t))))
        return NULL;
    self->upserts = upserts;
    for (size_t field = 0; field < master->count; field++) {
        if (!is_kept(master->names[field], upserts, writer))
            continue;
        self->sources[self->layout->count] = field;
        if (flow_copy_field(self->layout, NULL, master, field) < 0)
            return NULL;
    }
    return (self->encoder = dfile_writer_encoder(writer, self->layout)) != NULL ? self : NULL;
}

static int get_value(dfile_frame_t *frame, size_t position, size_t field, tbox_slice_t *value)
{
    if (dfile_vector_print(&frame->vectors[field], frame) < 0)
        return -1;
    *value = dfile_text_at(frame->vectors[field].texts, frame->rows[position]);
    return 0;
}

int flow_patch_hold(dfile_frame_t *upserts, size_t position, tbox_buffer_t *held)
{
    for (size_t field = 0; field < upserts->layout->count; field++) {
        tbox_slice_t value;
        if (get_value(upserts, position, field, &value) < 0)
            return -1;
        const uint32_t size = (uint32_t)value.size;
        if (tbox_buffer_add(held, (tbox_slice_t){(const char *)&size, sizeof size}) < 0 ||
            tbox_buffer_add(held, (tbox_slice_t){value.data, value.size + 1}) < 0)
            return -1;
    }
    return 0;
}

static tbox_slice_t take_value(tbox_slice_t *held)
{
    uint32_t size;
    memcpy(&size, held->data, sizeof size);
    const tbox_slice_t value = {held->data + sizeof size, size};
    *held = tbox_slice_from(*held, sizeof size + size + 1);
    return value;
}

int flow_patch(flow_patcher_t *self, tbox_slice_t *record, dfile_frame_t *master, size_t position)
{
    if (dfile_builder_start(&self->builder, self->layout->count, NULL) < 0)
        return -1;
    for (size_t field = 0; field < self->layout->count; field++) {
        tbox_slice_t value = tbox_slice_of("");
        if (field < self->upserts->count)
            value = take_value(record);
        else if (master != NULL && get_value(master, position, self->sources[field], &value) < 0)
            return -1;
        if (dfile_builder_add_indicated(&self->builder, value, dfile_indicator_after(value)) < 0)
            return -1;
    }
    if (dfile_builder_end_record(&self->builder, 0) < 0)
        return -1;
    if (dfile_encode(self->encoder, dfile_builder_batch(&self->builder), &self->chunk) < 0)
        return tbox_fail_within("an upsert from %s", self->upserts->owner);
    *record = self->chunk.bytes;
    return 0;
}
