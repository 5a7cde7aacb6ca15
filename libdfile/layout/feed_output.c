/* Records are encoded long before they are written. Between the two they may be sorted, split among
 * files, or dropped. So a file's totals are taken from the very bytes that it is given, which are
 * parsed again if there are sums to find.
 *
 * Most files are then written as they come, and the trailer last. Two kinds cannot be: one whose
 * header has totals, and one that is appended to, whose old trailer must go and may be compressed.
 * Their records are kept in one scratch file for all the writer's parts, and at the end each file
 * is written whole:
 *
 *     titles, header, names, the old records, the kept records, trailer */
#include "feed_output.h"

#include <assert.h>
#include <unistd.h>

#include "../stream/source.h"
#include "tbox/file.h"
#include "tbox/tempfile.h"

enum { COPY_SIZE = 256 << 10 };

typedef struct dfile_feed_writer {
    dfile_summed_t summed[DFILE_MOST_SUMS];
    size_t header_size; /* in the preamble, after the titles */
    int scratch;        /* or -1 if no records are kept */
    _Atomic uint64_t scratch_size;
} feed_writer_t;

typedef struct {
    uint64_t offset;
    size_t size;
} extent_t;

typedef struct dfile_feed_part {
    dfile_totals_t totals;
    extent_t *extents; /* of the scratch file */
    size_t extent_count, extents_capacity;
} feed_part_t;

int dfile_feed_output_open(dfile_writer_t *writer)
{
    const dfile_entry_t *entry = writer->entry;
    const dfile_schema_t *schema = entry->schema;
    if (!dfile_schema_has_controls(schema))
        return 0;
    feed_writer_t *self = writer->feed = tbox_new(1, sizeof *self);
    if (self == NULL)
        return -1;
    self->scratch = -1;

    /* A trailer that cannot be written should fail the run now, and not at its end. */
    const dfile_totals_t none = {0};
    tbox_buffer_t trailer = {0};
    const bool failed =
        dfile_totals_bind(schema, writer->layout, false, self->summed) < 0 ||
        dfile_control_write(schema, &schema->trailer, &entry->format, &none, NULL, &trailer) < 0 ||
        dfile_control_write(schema, &schema->header, &entry->format, &none, NULL,
                            &writer->preamble) < 0;
    tbox_buffer_free(&trailer);
    if (failed)
        return tbox_fail_within("%s", entry->name);
    self->header_size = writer->preamble.size - writer->titles_size;
    if (!writer->append && !dfile_section_has_totals(&schema->header))
        return 0;
    return (self->scratch = tbox_scratch_file()) < 0 ? -1 : 0;
}

void dfile_feed_output_close(dfile_writer_t *writer)
{
    if (writer->feed != NULL && writer->feed->scratch >= 0)
        close(writer->feed->scratch);
    free(writer->feed);
}

void dfile_feed_output_free_part(dfile_part_t *part)
{
    if (part->feed != NULL)
        free(part->feed->extents);
    free(part->feed);
}

bool dfile_feed_output_keeps(const dfile_part_t *part)
{
    const dfile_schema_t *schema = part->writer->entry->schema;
    return part->writer->feed != NULL &&
           (part->appending || dfile_section_has_totals(&schema->header));
}

static int add_parsed(const dfile_writer_t *writer, const dfile_index_t *index, size_t count,
                      dfile_totals_t *totals)
{
    const dfile_schema_t *schema = writer->entry->schema;
    if (index->record_count != count)
        return tbox_fail("a record would not be read back as it was written, so the totals could "
                         "not be checked");
    uint32_t *rows = tbox_new(count, sizeof *rows);
    if (rows == NULL)
        return -1;
    for (size_t row = 0; row < count; row++)
        rows[row] = (uint32_t)row;
    const dfile_batch_t batch = {index->text, index->starts, index->field_count, rows,
                                 .count = count};
    const size_t spoilt = dfile_totals_add_batch(totals, schema, writer->feed->summed, &batch);
    free(rows);
    if (spoilt == schema->sum_count)
        return 0;
    return tbox_fail("the field %s is summed, and holds a value that is not a number; give it a "
                     "type in the layout to have the record named",
                     schema->data.layout->names[schema->summed[spoilt]]);
}

static int add_totals(const dfile_writer_t *writer, tbox_slice_t bytes, size_t count,
                      dfile_totals_t *totals)
{
    if (writer->entry->schema->sum_count == 0) {
        totals->count += count;
        return 0;
    }
    dfile_reparser_t reparser = {
        .index = {&writer->entry->format, writer->layout->count, .wanted.layout = writer->layout}};
    int status = dfile_reparse(&reparser, bytes);
    if (status == 0)
        status = add_parsed(writer, &reparser.index, count, totals);
    dfile_reparser_free(&reparser);
    return status;
}

static int fail_in_scratch(void)
{
    return tbox_fail_within("a temporary file in %s", tbox_scratch_directory());
}

int dfile_feed_output_take(dfile_part_t *part, tbox_slice_t bytes, size_t count)
{
    feed_writer_t *writer = part->writer->feed;
    if (writer == NULL || count == 0)
        return dfile_feed_output_keeps(part);
    if (part->feed == NULL && (part->feed = tbox_new(1, sizeof *part->feed)) == NULL)
        return -1;
    feed_part_t *self = part->feed;
    if (add_totals(part->writer, bytes, count, &self->totals) < 0)
        return -1;
    if (!dfile_feed_output_keeps(part))
        return 0;

    assert(writer->scratch >= 0);
    const extent_t extent = {atomic_fetch_add(&writer->scratch_size, bytes.size), bytes.size};
    if (TBOX_RESERVE(self->extents, self->extents_capacity, self->extent_count + 1) < 0)
        return -1;
    self->extents[self->extent_count++] = extent;
    return tbox_write_at(writer->scratch, bytes.data, bytes.size, extent.offset) < 0
               ? fail_in_scratch()
               : 1;
}

/* A file on its way to the sink. */
typedef struct {
    const dfile_part_t *part;
    const dfile_entry_t *entry;
    const dfile_feed_t *old;
    dfile_totals_t totals;
    dfile_sink_t *sink;
    tbox_buffer_t room;
} assembly_t;

static int write_control(assembly_t *self, const dfile_section_t *section)
{
    const dfile_schema_t *schema = self->entry->schema;
    const tbox_strings_t *old = self->old == NULL            ? NULL
                                : section == &schema->header ? &self->old->header
                                                             : &self->old->trailer;
    self->room.size = 0;
    if (dfile_control_write(schema, section, &self->entry->format, &self->totals, old,
                            &self->room) < 0)
        return -1;
    return self->sink->write(self->sink, tbox_buffer_slice(&self->room));
}

static int write_preamble(assembly_t *self)
{
    const dfile_writer_t *writer = self->part->writer;
    const tbox_slice_t preamble = tbox_buffer_slice(&writer->preamble);
    if (self->sink->write(self->sink, (tbox_slice_t){preamble.data, writer->titles_size}) < 0 ||
        write_control(self, &self->entry->schema->header) < 0)
        return -1;
    return self->sink->write(
        self->sink, tbox_slice_from(preamble, writer->titles_size + writer->feed->header_size));
}

/* Passes over `size` bytes of the source, or copies them. The reader counted a line end that the
 * file lacked, if it did; that is supplied here too. */
static int move_old(assembly_t *self, dfile_source_t *source, uint64_t size, bool copies)
{
    self->room.size = 0;
    if (tbox_buffer_reserve(&self->room, COPY_SIZE) < 0)
        return -1;
    for (ssize_t got; size > 0; size -= (uint64_t)got) {
        if ((got = source->read(source, self->room.data, tbox_min(size, COPY_SIZE))) < 0)
            return -1;
        if (got == 0)
            break;
        if (copies &&
            self->sink->write(self->sink, (tbox_slice_t){self->room.data, (size_t)got}) < 0)
            return -1;
    }
    const char line_end[] = {'\r', self->entry->format.record_separator};
    if (size > sizeof line_end)
        return tbox_fail("the file changed while it was being appended to");
    return copies ? self->sink->write(self->sink, (tbox_slice_t){line_end + 2 - size, (size_t)size})
                  : 0;
}

static int copy_old(assembly_t *self)
{
    const dfile_feed_t *old = self->old;
    const dfile_section_t *header = &self->entry->schema->header;
    const bool renews_header = dfile_section_has_totals(header);
    const atomic_bool never = false;
    dfile_source_t *source = dfile_source_open(
        self->part->path, &(dfile_source_options_t){.encoding = self->entry->encoding,
                                                    .cancelled = &never,
                                                    .nl_ends_lines = self->entry->format.tolerant});
    if (source == NULL)
        return -1;
    const bool failed =
        move_old(self, source, old->header_start, true) < 0 ||
        move_old(self, source, old->header_end - old->header_start, !renews_header) < 0 ||
        (renews_header && write_control(self, header) < 0) ||
        move_old(self, source, old->records_start + old->records_size - old->header_end, true) < 0;
    source->close(source);
    return failed ? -1 : 0;
}

static int copy_kept(assembly_t *self)
{
    const feed_part_t *kept = self->part->feed;
    for (size_t i = 0; kept != NULL && i < kept->extent_count; i++) {
        const extent_t extent = kept->extents[i];
        self->room.size = 0;
        if (tbox_buffer_reserve(&self->room, extent.size) < 0)
            return -1;
        if (tbox_read_at(self->part->writer->feed->scratch, self->room.data, extent.size,
                         extent.offset) < 0)
            return fail_in_scratch();
        if (self->sink->write(self->sink, (tbox_slice_t){self->room.data, extent.size}) < 0)
            return -1;
    }
    return 0;
}

int dfile_feed_output_finish(const dfile_part_t *part, const dfile_feed_t *old, dfile_sink_t *sink)
{
    if (part->writer->feed == NULL)
        return 0;
    assembly_t self = {part, part->writer->entry, old, .sink = sink};
    const dfile_schema_t *schema = self.entry->schema;
    if (part->feed != NULL)
        self.totals = part->feed->totals;
    if (old != NULL)
        dfile_totals_add(&self.totals, schema, &old->totals);
    const bool failed =
        (dfile_feed_output_keeps(part) &&
         ((old != NULL ? copy_old : write_preamble)(&self) < 0 || copy_kept(&self) < 0)) ||
        write_control(&self, &schema->trailer) < 0;
    tbox_buffer_free(&self.room);
    return failed ? -1 : 0;
}
