/* A trailer is known only by being last. So each block leaves its last record to the next, and the
 * last block's is set aside, unparsed, until all the others have been counted. */
#include "feed.h"

#include "../format/delimited.h"
#include "../format/fixed_format.h"

dfile_feed_t *dfile_feed_new(const dfile_schema_t *schema)
{
    dfile_feed_t *feed =
        dfile_controls_check_variables(schema) == 0 ? tbox_new(1, sizeof *feed) : NULL;
    if (feed != NULL)
        feed->schema = schema;
    return feed;
}

void dfile_feed_free(dfile_feed_t *feed)
{
    if (feed == NULL)
        return;
    dfile_conversions_free(&feed->conversions);
    dfile_conversions_free(&feed->selections);
    tbox_strings_free(&feed->header);
    tbox_strings_free(&feed->trailer);
    tbox_buffer_free(&feed->trailer_bytes);
    free(feed);
}

/* A selection has no notation: it sees records of other kinds, and it decides what the sample is.
 * A file that is being appended to has none either, but its dates still follow the options. */
static int bind_field(dfile_feed_t *feed, const dfile_layout_t *layout, size_t index,
                      const dfile_field_t *field)
{
    const dfile_schema_t *schema = feed->schema;
    const dfile_kind_t kind = field->type.kind;
    dfile_conversion_t conversion = {index,
                                     layout->names[index],
                                     dfile_field_source(schema, field, NULL),
                                     {field->type, NULL, .zone = schema->zone},
                                     .rules = field};
    if (field->selects && dfile_conversions_add(&feed->selections, conversion) < 0)
        return -1;
    if (field->selects && (kind == DFILE_UNTYPED || kind == DFILE_TEXT))
        return 0;
    conversion.from = dfile_field_source(schema, field, layout->types[index].notation);
    dfile_type_t *source = &conversion.from.type;
    if (kind >= DFILE_DATE && source->notation == NULL &&
        dfile_state_notation(source, schema->dates, schema->zone, &feed->conversions.arena) < 0)
        return -1;
    if (kind == DFILE_TIME && field->format == NULL)
        conversion.clock = source->notation;
    return dfile_conversions_add(&feed->conversions, conversion);
}

int dfile_feed_bind(dfile_feed_t *feed, const dfile_layout_t *layout, const dfile_map_t *to_layout)
{
    const dfile_schema_t *schema = feed->schema;
    feed->to_layout = to_layout;
    for (size_t i = 0; i < schema->data.layout->count; i++)
        if (schema->data.fields[i].selects &&
            dfile_layout_require(layout, tbox_slice_of(schema->data.layout->names[i])) < 0)
            return -1;
    for (size_t i = 0; i < layout->count; i++) {
        const dfile_field_t *field = dfile_schema_field(schema, layout->names[i]);
        if (field != NULL && bind_field(feed, layout, i, field) < 0)
            return -1;
    }
    return dfile_totals_bind(schema, layout, true, feed->summed);
}

/* Packed records do not show where they end, so enough of them stay to hold a trailer's values. */
static size_t before_packed_trailer(dfile_index_t *index, size_t value_count)
{
    const size_t kept = (value_count + index->field_count - 1) / index->field_count;
    index->record_count -= tbox_min(kept, index->record_count);
    return index->starts[index->record_count * index->field_count] - 1 - index->begin;
}

static bool is_empty_line(const dfile_index_t *index, tbox_slice_t record)
{
    if (!index->format->tolerant || dfile_counts_bytes(index->format))
        return false;
    record.size -= record.size > 1 && record.data[record.size - 2] == '\r' ? 2 : 1;
    return tbox_slice_trim(record).size == 0;
}

/* Without its last byte, the last record is no longer whole. */
static size_t before_last_record(const dfile_index_t *index, size_t whole)
{
    dfile_index_t shorter = {index->format, index->field_count, index->base, .begin = index->begin};
    while (whole > 0) {
        shorter.end = shorter.begin + whole - 1;
        const size_t start = (size_t)dfile_parser_of(index->format)->cut(&shorter);
        if (!is_empty_line(index,
                           (tbox_slice_t){index->base + index->begin + start, whole - start}))
            return start;
        whole = start;
    }
    return 0;
}

size_t dfile_feed_before_trailer(const dfile_feed_t *feed, dfile_index_t *index, size_t whole)
{
    enum { SEVERAL_FIELDS = 2 }; /* so that an empty line is never taken for the trailer */
    if (feed == NULL || feed->schema->trailer.layout == NULL || whole == 0)
        return whole;
    if (index->format->syntax == DFILE_PACKED)
        return before_packed_trailer(index, feed->schema->trailer.layout->count);
    if (!dfile_is_delimited(index->format))
        return before_last_record(index, whole);
    return dfile_delimited_cut_last(
        index->format, (tbox_slice_t){index->base + index->begin, whole}, 1, SEVERAL_FIELDS);
}

/* The file is cut again into single values, of which the last are the trailer's. */
static int cut_packed_trailer(dfile_feed_t *feed, dfile_index_t *index, size_t file_end,
                              dfile_flaw_t *fault)
{
    const size_t field_count = index->field_count,
                 value_count = feed->schema->trailer.layout->count;
    index->end = file_end;
    index->field_count = 1;
    const ssize_t whole = dfile_packed_parser.cut(index);
    index->field_count = field_count;
    if (whole < 0)
        return -1;
    const size_t before = index->record_count - tbox_min(value_count, index->record_count);
    const size_t start = index->starts[before] - 1;
    *fault = index->begin + (size_t)whole < file_end || before % field_count != 0 ? DFILE_CUT_OFF
                                                                                  : DFILE_SOUND;
    index->record_count = before / field_count;
    index->end = index->starts[index->record_count * field_count] - 1;
    return tbox_buffer_add(&feed->trailer_bytes,
                           (tbox_slice_t){index->base + start, file_end - start});
}

int dfile_feed_cut_trailer(dfile_feed_t *feed, dfile_index_t *index, size_t file_end,
                           dfile_flaw_t *fault)
{
    if (feed == NULL || feed->schema->trailer.layout == NULL)
        return 0;
    if (index->format->syntax == DFILE_PACKED)
        return cut_packed_trailer(feed, index, file_end, fault);
    const tbox_slice_t records = dfile_index_bytes(index);
    const size_t size = dfile_feed_before_trailer(feed, index, records.size);
    index->end = index->begin + size;
    return tbox_buffer_add(&feed->trailer_bytes, tbox_slice_from(records, size));
}

void dfile_feed_count(dfile_feed_t *feed, const dfile_check_t *check, const dfile_index_t *index)
{
    dfile_totals_add(&feed->totals, feed->schema, &check->totals);
    feed->records_size += index->end - index->begin;
}

static int read_trailer(dfile_feed_t *feed, const dfile_index_t *last)
{
    const dfile_section_t *section = &feed->schema->trailer;
    const dfile_format_t format = dfile_control_format(section, last->format);
    dfile_reparser_t reparser = {.index = {&format, section->layout->count,
                                           .line_end_size = last->line_end_size,
                                           .wanted.layout = section->layout}};
    int status = dfile_reparse_first(&reparser, tbox_buffer_slice(&feed->trailer_bytes));
    if (status >= 0)
        status = dfile_control_read(feed->schema, section, status > 0 ? &reparser.index : NULL,
                                    &feed->trailer);
    dfile_reparser_free(&reparser);
    return status;
}

int dfile_feed_finish(dfile_feed_t *feed, const dfile_index_t *index)
{
    const dfile_schema_t *schema = feed->schema;
    if ((schema->trailer.layout != NULL && read_trailer(feed, index) < 0) ||
        dfile_control_check_totals(schema, &schema->header, &feed->header, &feed->totals) < 0)
        return -1;
    return dfile_control_check_totals(schema, &schema->trailer, &feed->trailer, &feed->totals);
}
