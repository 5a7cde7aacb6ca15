/* From a batch in any layout to a chunk of the output: fields by name, the filter, each field's
 * own spelling, the format. */
#include "../format/delimited.h"
#include "../format/format.h"
#include "../layout/converter.h"
#include "../layout/schema.h"
#include "output.h"
#include "readback.h"

/* A filter sees values as the output's layout types them, which is not always as they are written.
 */
enum { BEFORE_FILTER, AFTER_FILTER, PASS_COUNT };

struct dfile_encoder {
    dfile_writer_t *writer;
    dfile_map_t map;
    bool projects;
    dfile_conversions_t conversions[PASS_COUNT];

    dfile_readback_t *readback;

    /* The writer's layout, with types of its own that say what the input knows of nulls and
     * nesting. */
    dfile_layout_t written;

    dfile_encoder_t *next;
};

void dfile_writer_set_filter(dfile_writer_t *writer, dfile_filter_t filter)
{
    writer->filter = filter;
}

/* The first of the fields of `from` that the output lacks; or of those that some input lacks too.
 */
static const char *find_left_out(const dfile_layout_t *from, const dfile_layout_t *to, bool partial)
{
    for (size_t field = 0; field < from->count; field++) {
        const dfile_type_t *type = &from->types[field];
        if (!type->is_hidden && (!partial || type->lacked_by != NULL) &&
            dfile_layout_find(to, tbox_slice_of(from->names[field])) < 0)
            return from->names[field];
    }
    return NULL;
}

bool dfile_writer_fills_empty(const dfile_writer_t *writer)
{
    return writer->entry->fill_empty;
}

int dfile_writer_check_filled(const dfile_writer_t *writer, const dfile_layout_t *from)
{
    const dfile_layout_t *to = writer->layout;
    const char *any = find_left_out(from, to, false), *partial = find_left_out(from, to, true);
    for (size_t field = 0; field < to->count && any != NULL && !writer->entry->fill_empty;
         field++) {
        const char *name = to->names[field];
        const dfile_field_t *rules = dfile_schema_field(writer->entry->schema, name);
        if (rules != NULL && rules->selects && rules->value_count == 1)
            continue; /* it fills itself */
        const ssize_t source = dfile_layout_find(from, tbox_slice_of(name));
        if (source < 0 || (from->types[source].lacked_by != NULL && partial != NULL))
            return tbox_fail("%s: nothing in %s fills the field %s, while the field %s is left "
                             "out; rename one, or give the output the option fill-empty",
                             to->owner, source < 0 ? from->owner : from->types[source].lacked_by,
                             tbox_show(tbox_slice_of(name)).text,
                             tbox_show(tbox_slice_of(source < 0 ? any : partial)).text);
    }
    return 0;
}

static int plan_written(dfile_encoder_t *encoder, const dfile_layout_t *from)
{
    const dfile_layout_t *to = encoder->writer->layout;
    dfile_type_t *types = tbox_new(to->count, sizeof *types);
    if (types == NULL)
        return -1;
    encoder->written = *to;
    encoder->written.types = memcpy(types, to->types, to->count * sizeof *types);
    for (size_t field = 0; field < to->count; field++) {
        const ssize_t found = dfile_layout_find(from, tbox_slice_of(to->names[field]));
        const dfile_type_t source = found >= 0 ? from->types[found] : (dfile_type_t){0};
        types[field].nulls = source.kind >= DFILE_NUMBER ? DFILE_EMPTY_IS_NULL : source.nulls;
        types[field].nesting = source.nesting;
    }
    return 0;
}

/* Times go onto the clock of the output's zone, or else of their own. */
static int plan_conversion(dfile_encoder_t *encoder, size_t field, dfile_type_t source)
{
    const dfile_writer_t *writer = encoder->writer;
    const dfile_entry_t *entry = writer->entry;
    const dfile_type_t inside = writer->layout->types[field];
    const tbox_zone_t *own_zone = dfile_field_zone(source);
    if (source.is_in_utc && entry->zone != NULL &&
        tbox_zone_find(tbox_slice_of("UTC"), &own_zone) <= 0)
        return -1;
    const tbox_zone_t *zone = entry->zone != NULL ? entry->zone : own_zone;
    dfile_conversion_t conversion = {
        field,
        writer->layout->names[field],
        {source, NULL, .zone = own_zone},
        {inside, NULL, .zone = zone},
        .writing = true,
        .drops_offsets = (entry->format.syntax == DFILE_PARQUET && source.stored_as == 0) ||
                         (own_zone && own_zone != zone)};
    if (inside.kind == DFILE_UNTYPED && source.kind >= DFILE_NUMBER)
        conversion.to.type = source;
    const dfile_type_t written = conversion.to.type;
    dfile_type_t clock = source;
    if (written.kind == DFILE_TIME) {
        if (dfile_derive_notation(&clock, &encoder->conversions[AFTER_FILTER].arena) < 0)
            return -1;
        conversion.clock = clock.notation;
    }

    if (writer->filter.narrow != NULL) {
        conversion.to.type.point = tbox_decimal_mark(inside.point);
        conversion.to.type.has_places = false;
        conversion.to.type.places = 0;
        if (dfile_conversions_add(&encoder->conversions[BEFORE_FILTER], conversion) < 0)
            return -1;
        if (dfile_conversion_is_needed(&conversion))
            conversion.clock = NULL;
        conversion.from = conversion.to;
    }
    conversion.rules = dfile_schema_field(entry->schema, conversion.name);
    conversion.to.type = written;
    conversion.to.type.point = entry->point;
    if (conversion.rules != NULL && conversion.rules->type.kind != DFILE_UNTYPED)
        conversion.to = dfile_field_spelling(entry->schema, conversion.rules);
    conversion.to.type.point = tbox_decimal_mark(conversion.to.type.point);
    conversion.to.zone = zone;
    conversion.to.shows_offset = entry->format.syntax == DFILE_PGCOPY &&
                                 conversion.to.format == NULL && (zone != NULL || source.is_in_utc);
    return dfile_conversions_add(&encoder->conversions[AFTER_FILTER], conversion);
}

static int plan_conversions(dfile_encoder_t *encoder, const dfile_layout_t *from)
{
    dfile_layout_t *layout = encoder->writer->layout;
    const bool takes_types =
        dfile_codec_of(&encoder->writer->entry->format)->keeps_types && encoder->next == NULL;
    for (size_t field = 0; field < layout->count; field++) {
        ssize_t found = dfile_layout_find(from, tbox_slice_of(layout->names[field]));
        dfile_type_t source =
            found >= 0 ? from->types[found] : (dfile_type_t){DFILE_TEXT, .point = '.'};
        if (takes_types && layout->types[field].kind == DFILE_UNTYPED && found >= 0)
            layout->types[field] = source;
        if (takes_types && layout->types[field].kind == DFILE_TIME)
            layout->types[field].is_in_utc =
                source.is_in_utc && encoder->writer->entry->zone == NULL;
        if (plan_conversion(encoder, field, source) < 0)
            return -1;
    }
    return 0;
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
    if (dfile_writer_check_filled(writer, from) < 0 ||
        dfile_map_by_name(&encoder->map, from, writer->layout) < 0 ||
        plan_conversions(encoder, from) < 0 || plan_written(encoder, from) < 0 ||
        (encoder->readback = dfile_readback_new(writer, from)) == NULL)
        return NULL;
    return encoder;
}

void dfile_encoders_free(dfile_encoder_t *encoders)
{
    while (encoders != NULL) {
        dfile_encoder_t *encoder = encoders;
        encoders = encoder->next;
        dfile_map_free(&encoder->map);
        for (size_t pass = 0; pass < PASS_COUNT; pass++)
            dfile_conversions_free(&encoder->conversions[pass]);
        free(encoder->written.types);
        free(encoder);
    }
}

static int convert(const dfile_encoder_t *encoder, size_t pass, dfile_batch_t *batch,
                   dfile_chunk_t *chunk)
{
    const dfile_conversions_t *conversions = &encoder->conversions[pass];
    if (conversions->count == 0)
        return 0;
    if (chunk->converters == NULL &&
        (chunk->converters = tbox_new(PASS_COUNT, sizeof *chunk->converters)) == NULL)
        return -1;
    const dfile_batch_t before = *batch;
    int status = dfile_convert_batch(&chunk->converters[pass], conversions, batch);
    if (status <= 0)
        return status;
    size_t position = 0;
    while (!chunk->converters[pass].refused[position])
        position++;
    const dfile_converting_t blamed =
        dfile_explain_refusal(conversions, dfile_batch_record(&before, position));
    tbox_prefix_error("cannot be written to %s", encoder->writer->layout->owner);
    return dfile_fail_at(&before, position, blamed.conversion->name);
}

/* The batch is a copy, whose rows are the positions in the batch that was given. */
static void leave_out_unwritable(const dfile_writer_t *writer, dfile_batch_t *batch,
                                 const dfile_chunk_t *chunk)
{
    const dfile_layout_t *layout = writer->layout;
    size_t kept = 0;
    for (size_t position = 0; position < batch->count; position++) {
        size_t field = 0;
        while (field < layout->count &&
               dfile_check_writable(&writer->entry->format, layout, field,
                                    dfile_batch_value(batch, position, field)) == 0)
            field++;
        if (field < layout->count)
            chunk->refuse(chunk->context, batch->rows[position], layout->names[field]);
        else
            batch->rows[kept++] = batch->rows[position];
    }
    batch->count = kept;
}

/* Gives the records the output's fields and spellings, and applies its filter. */
static int prepare(const dfile_encoder_t *encoder, const dfile_batch_t *batch, bool copies,
                   dfile_chunk_t *chunk, dfile_batch_t *prepared)
{
    const dfile_filter_t filter = encoder->writer->filter;
    const dfile_batch_t *copy =
        copies ? dfile_project(&chunk->projected, &encoder->map, batch) : batch;
    if (copy == NULL)
        return -1;
    *prepared = *copy;
    chunk->positions = NULL;
    if (filter.narrow != NULL) {
        if (convert(encoder, BEFORE_FILTER, prepared, chunk) < 0 ||
            filter.narrow(filter.context, prepared) < 0)
            return -1;
        encoder->writer->filtered += batch->count - prepared->count;
        chunk->positions = prepared->rows;
    }
    return convert(encoder, AFTER_FILTER, prepared, chunk);
}

int dfile_encode(const dfile_encoder_t *encoder, const dfile_batch_t *batch, dfile_chunk_t *chunk)
{
    dfile_writer_t *writer = encoder->writer;
    const dfile_format_t *format = &writer->entry->format;
    dfile_batch_t written;
    if (prepare(encoder, batch, encoder->projects, chunk, &written) < 0)
        return -1;
    if (dfile_readback_check(encoder->readback, &written) < 0)
        return -1;
    const int status = dfile_encode_records(format, &encoder->written, &written, chunk);
    if (status == 0 || chunk->refuse == NULL)
        return status;

    /* Only a batch that has failed is checked value by value; and only a copy may be narrowed. */
    if (!encoder->projects && prepare(encoder, batch, true, chunk, &written) < 0)
        return -1;
    leave_out_unwritable(writer, &written, chunk);
    chunk->positions = written.rows;
    return dfile_encode_records(format, &encoder->written, &written, chunk);
}

int dfile_write_batch(const dfile_encoder_t *encoder, const dfile_batch_t *batch)
{
    dfile_chunk_t *chunk = &encoder->writer->chunk;
    if (dfile_encode(encoder, batch, chunk) < 0)
        return -1;
    return dfile_writer_write(encoder->writer, chunk->bytes, chunk->count);
}

int dfile_encode_frame(const dfile_encoder_t *encoder, dfile_frame_t *frame, const size_t fields[],
                       size_t field_count, dfile_chunk_t *chunk)
{
    const dfile_writer_t *writer = encoder->writer;
    const dfile_format_t *format = &writer->entry->format;
    if (encoder->projects || writer->filter.narrow != NULL ||
        dfile_readback_is_watching(encoder->readback) ||
        encoder->conversions[AFTER_FILTER].count > 0)
        return 0;
    const dfile_codec_t *codec = dfile_codec_of(format);
    if (codec->encode_frame != NULL)
        return codec->encode_frame(&encoder->written, frame, fields, chunk);
    if (codec->encode != dfile_delimited_encode)
        return 0;
    return dfile_delimited_encode_frame(format, frame, fields, field_count, chunk);
}

void dfile_chunk_free(dfile_chunk_t *chunk)
{
    free(chunk->offsets);
    tbox_buffer_free(&chunk->storage);
    dfile_builder_free(&chunk->projected);
    for (size_t pass = 0; pass < PASS_COUNT && chunk->converters != NULL; pass++)
        dfile_converter_free(&chunk->converters[pass]);
    free(chunk->converters);
    *chunk = (dfile_chunk_t){0};
}
