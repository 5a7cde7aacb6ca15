#include "flow/encode.h"

#include "state.h"

/* An output with no layout file has the fields of the first stream that was written to it. */
static void warn_of_lost_field(flow_opened_t *output, const dfile_layout_t *from)
{
    for (size_t field = 0; field < from->count && output->entry->layout == NULL; field++) {
        const tbox_slice_t name = tbox_slice_of(from->names[field]);
        if (output->has_lost_fields || dfile_layout_find(output->input.layout, name) >= 0)
            continue;
        output->has_lost_fields = true;
        tbox_warn("%s: the field %s is left out, as the first input lacks it; keep it with dcat "
                  "--all-fields, or choose the fields with -f or a layout file",
                  from->owner, tbox_show(name).text);
    }
}

int flow_encoding_init(flow_encoding_t *encoding, flow_run_t *run, dfile_writer_t *writer,
                       const dfile_layout_t *from)
{
    const dfile_layout_t *to = dfile_writer_layout(writer);
    dfile_layout_t *filled = flow_new_layout(run, from);
    *encoding = (flow_encoding_t){writer, .fields = flow_allocate(run, to->count, sizeof(size_t))};
    if (filled == NULL || encoding->fields == NULL)
        return -1;
    for (size_t i = 0; i < to->count; i++) {
        const ssize_t field = dfile_layout_find(from, tbox_slice_of(to->names[i]));
        if (field < 0)
            continue;
        encoding->fields[encoding->count++] = (size_t)field;
        if (flow_copy_field(filled, NULL, from, (size_t)field) < 0)
            return -1;
    }
    if (encoding->count < from->count)
        warn_of_lost_field(flow_find_output(run, writer), from);
    return (encoding->encoder = dfile_writer_encoder(writer, filled)) != NULL ? 0 : -1;
}

void flow_use_encoding(flow_stream_t *stream, const flow_encoding_t *encoding)
{
    for (size_t i = 0; i < encoding->count; i++)
        stream->used[encoding->fields[i]] = true;
    stream->rest_used |=
        flow_find_output(stream->step->run, encoding->writer)->entry->layout == NULL;
}

int flow_encode(const flow_encoding_t *encoding, dfile_frame_t *frame, flow_encoded_t *encoded)
{
    encoded->batch = dfile_frame_batch(frame, encoding->fields, encoding->count, &encoded->builder,
                                       &encoded->view);
    if (encoded->batch == NULL)
        return -1;
    return dfile_encode(encoding->encoder, encoded->batch, &encoded->chunk);
}

void flow_encoded_free(flow_encoded_t *encoded)
{
    dfile_chunk_free(&encoded->chunk);
    dfile_builder_free(&encoded->builder);
}
