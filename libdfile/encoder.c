/* From a batch in any layout to a chunk of the output: fields by name, the filter, the format. */
#include "format/format.h"
#include "output.h"

struct dfile_encoder {
    dfile_writer_t *writer;
    dfile_map_t map;
    bool projects;
    dfile_encoder_t *next;
};

void dfile_writer_set_filter(dfile_writer_t *writer, dfile_filter_t filter)
{
    writer->filter = filter;
}

static int warn_of_unfilled(dfile_writer_t *writer, const dfile_layout_t *from)
{
    const dfile_layout_t *layout = writer->layout;
    tbox_buffer_t names = {0};
    size_t count = 0;
    int status = 0;
    for (size_t field = 0; field < layout->count && status == 0; field++) {
        const char *name = layout->names[field];
        if (writer->warned[field] || dfile_layout_find(from, tbox_slice_of(name)) >= 0)
            continue;
        writer->warned[field] = true;
        status = tbox_buffer_format(&names, "%s%s", count++ > 0 ? ", " : "", name);
    }
    if (status == 0 && count > 0)
        tbox_warn("%s: nothing fills the field%s %s, which will be empty", layout->owner,
                  tbox_plural(count), names.data);
    tbox_buffer_free(&names);
    return status;
}

const dfile_encoder_t *dfile_writer_encoder(dfile_writer_t *writer, const dfile_layout_t *from)
{
    dfile_encoder_t *encoder = tbox_new(1, sizeof *encoder);
    if (encoder == NULL)
        return NULL;
    encoder->writer = writer;
    encoder->next = writer->encoders;
    writer->encoders = encoder;
    /* A filter narrows what it is given, so it gets a copy even when the layouts agree. */
    encoder->projects = writer->filter.narrow != NULL || !dfile_layout_equal(from, writer->layout);
    if (dfile_map_by_name(&encoder->map, from, writer->layout) < 0 ||
        warn_of_unfilled(writer, from) < 0)
        return NULL;
    return encoder;
}

void dfile_encoders_free(dfile_encoder_t *encoders)
{
    while (encoders != NULL) {
        dfile_encoder_t *encoder = encoders;
        encoders = encoder->next;
        dfile_map_free(&encoder->map);
        free(encoder);
    }
}

int dfile_encode(const dfile_encoder_t *encoder, const dfile_batch_t *batch, dfile_chunk_t *chunk)
{
    dfile_writer_t *writer = encoder->writer;
    const dfile_filter_t filter = writer->filter;
    chunk->positions = NULL;
    if (encoder->projects) {
        dfile_batch_t *projected = dfile_project(&chunk->projected, &encoder->map, batch);
        if (projected == NULL)
            return -1;
        if (filter.narrow != NULL) {
            if (filter.narrow(filter.context, projected) < 0)
                return -1;
            writer->filtered += batch->count - projected->count;
            chunk->positions = projected->rows;
        }
        batch = projected;
    }
    size_t blanked = 0;
    if (dfile_encode_records(&writer->entry->format, writer->layout, batch, chunk, &blanked) < 0)
        return -1;
    writer->blanked += blanked;
    return 0;
}

int dfile_write_batch(const dfile_encoder_t *encoder, const dfile_batch_t *batch)
{
    dfile_chunk_t *chunk = &encoder->writer->chunk;
    if (dfile_encode(encoder, batch, chunk) < 0)
        return -1;
    return dfile_writer_write(encoder->writer, chunk->bytes, chunk->count);
}

void dfile_chunk_free(dfile_chunk_t *chunk)
{
    free(chunk->offsets);
    tbox_buffer_free(&chunk->storage);
    dfile_builder_free(&chunk->projected);
    *chunk = (dfile_chunk_t){0};
}
