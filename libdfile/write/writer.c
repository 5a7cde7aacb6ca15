/* Opening and closing a writer, and making the preamble that starts each of its files. */
#include "../format/format.h"
#include "../layout/feed_output.h"
#include "../layout/headings.h"
#include "../parquet/compression.h"
#include "../workbook/sheet.h"
#include "readback.h"
#include "tbox/text.h"

static int encode_header(dfile_writer_t *writer, dfile_builder_t *names)
{
    const dfile_layout_t *layout = writer->layout;
    tbox_strings_t headings = {0};
    int status = dfile_layout_headings(layout, &headings) < 0
                     ? -1
                     : dfile_builder_start(names, layout->count, NULL);
    for (size_t field = 0; field < layout->count && status == 0; field++)
        status = dfile_builder_add(names, tbox_slice_of(headings.items[field]));
    tbox_strings_free(&headings);

    dfile_format_t format = writer->entry->format;
    format.dialect.null_count = format.dialect.nulls[0].size = 0; /* a heading is never null */
    /* A lone name that holds a usual separator needs quotes, or a reader would split it there. */
    const char *usual = strpbrk(layout->names[0], DFILE_USUAL_SEPARATORS);
    if (layout->count == 1 && usual != NULL && writer->entry->separator_is_open)
        format.field_separator = *usual;
    if (status < 0 || dfile_builder_end_record(names, 0) < 0)
        return -1;
    if (dfile_encode_records(&format, layout, dfile_builder_batch(names), &writer->chunk) < 0)
        return tbox_fail_within("the header");
    return tbox_buffer_add(&writer->preamble, writer->chunk.bytes);
}

/* Title lines are left empty: without them, reading the file back would skip records. A spreadsheet
 * knows UTF-8 by its mark; iconv writes that of an encoding which has its own. */
static int make_titles(dfile_writer_t *writer)
{
    const dfile_entry_t *entry = writer->entry;
    const dfile_format_t *format = &entry->format;
    const tbox_slice_t encoding = tbox_slice_of(entry->encoding ? entry->encoding : "UTF-8");
    const bool marked = format->dialect.excel &&
                        (tbox_is_keyword(encoding, "utf-8") || tbox_is_keyword(encoding, "utf8"));
    const tbox_slice_t line_end =
        format->dialect.crlf ? tbox_slice_of("\r\n") : (tbox_slice_t){&format->record_separator, 1};
    int status = marked ? tbox_buffer_add(&writer->preamble, tbox_slice_of(TBOX_UTF8_BOM)) : 0;
    for (uint64_t line = 0; line < entry->skip && status == 0; line++)
        status = tbox_buffer_add(&writer->preamble, line_end);
    writer->titles_size = writer->preamble.size;
    return status;
}

static int make_preamble(dfile_writer_t *writer)
{
    const dfile_entry_t *entry = writer->entry;
    if (entry->format.dialect.is_sheet)
        return dfile_sheet_check(writer) < 0 ? tbox_fail_within("%s", entry->name) : 0;
    int status = make_titles(writer) < 0 ? -1 : dfile_feed_output_open(writer);
    dfile_builder_t names = {0};
    if (status == 0 && entry->header)
        status = encode_header(writer, &names);
    dfile_builder_free(&names);
    const dfile_codec_t *codec = dfile_codec_of(&entry->format);
    if (status == 0 && codec->open != NULL && codec->open(writer->layout, &writer->preamble) < 0)
        return tbox_fail_within("%s", entry->name);
    return status;
}

static int declare(const dfile_writer_t *writer, const dfile_writer_options_t *options)
{
    if (options->transaction == NULL)
        return 0;
    if (!options->partitioned)
        return tbox_transaction_writes_file(options->transaction, writer->parts[0]->file,
                                            writer->append);
    dfile_tags_t tags = options->tags != NULL ? *options->tags : (dfile_tags_t){0};
    tags.of['p'] = TBOX_PARTITION;
    char *pattern = dfile_expand(writer->entry->path, &tags);
    const int status = pattern != NULL
                           ? tbox_transaction_writes(options->transaction, pattern, writer->append)
                           : -1;
    free(pattern);
    return status;
}

/* Some options pass over a part of a file, which could then not be written. */
static int refuse_unwritable(const dfile_entry_t *entry, bool appends)
{
    const dfile_framing_t framing =
        entry->format.fixed != NULL ? entry->format.fixed->framing : (dfile_framing_t){0};
    if (entry->format.dialect.footer > 0)
        return tbox_fail("%s: a dfile with footer= cannot be written, as its last records would "
                         "not be read back; give it a layout with a trailer",
                         entry->name);
    if (framing.skip_bytes > 0 || framing.footer_bytes > 0)
        return tbox_fail(
            "%s: a dfile with skip-bytes= or footer-bytes= cannot be written, as those "
            "bytes are not known; give it a layout with a header or a trailer",
            entry->name);
    if (entry->root != NULL)
        return tbox_fail("%s: a dfile with root= cannot be written, as what surrounds its array is "
                         "not known; leave that option out",
                         entry->name);
    if (appends && framing.has_blocks && dfile_entry_has_controls(entry))
        return tbox_fail("%s: cannot append to a file that has both blocks and a header or a "
                         "trailer; read it beside the new records, and write it anew",
                         entry->name);
    return 0;
}

static int open_writer(dfile_writer_t *writer, const dfile_writer_options_t *options)
{
    const dfile_entry_t *entry = writer->entry;
    const dfile_layout_t *fields = entry->layout != NULL ? entry->layout : options->natural;
    if (refuse_unwritable(entry, options->append) < 0)
        return -1;
    const dfile_codec_t *codec = dfile_codec_of(&entry->format);
    if (tbox_decimal_mark(entry->point) != '.' && codec->keeps_types)
        return tbox_fail("%s: the format %s has no decimal-comma to write", entry->name,
                         codec->name);
    if (options->append && codec->append_remedy != NULL)
        return tbox_fail("%s: cannot append in the format %s; %s", entry->name, codec->name,
                         codec->append_remedy);
    if (fields == NULL)
        return tbox_fail("dfile %s has no layout file to say which fields to write", entry->name);
    if ((writer->layout = dfile_layout_new(entry->name, entry->point)) == NULL ||
        dfile_layout_add_all(writer->layout, fields) < 0)
        return -1;
    if (entry->compression != NULL && !codec->is_columnar)
        return tbox_fail("%s: the option compression= is for Parquet; another format is compressed "
                         "by a suffix, such as .gz",
                         entry->name);
    if (entry->compression != NULL && dfile_parquet_choose_codec(entry->compression) < 0)
        return tbox_fail_within("%s", entry->name);
    if ((writer->signs = tbox_new(fields->count, sizeof *writer->signs)) == NULL)
        return -1;
    if (options->partitioned && dfile_stale_prepare(writer, options) < 0)
        return -1;
    if (!options->partitioned) {
        const dfile_part_t *part = dfile_writer_add_part(writer, options->tags);
        if (part == NULL || (part->appending && dfile_adopt_header(writer, part) < 0))
            return -1;
    }
    return declare(writer, options) < 0 ? -1 : make_preamble(writer);
}

dfile_writer_t *dfile_writer_open(const dfile_entry_t *entry, const dfile_writer_options_t *options)
{
    dfile_writer_t *writer = tbox_new(1, sizeof *writer);
    if (writer == NULL)
        return NULL;
    writer->entry = entry;
    writer->threads = options->threads;
    writer->append = options->append;
    writer->partitioned = options->partitioned;
    if (open_writer(writer, options) < 0) {
        dfile_writer_close(writer);
        return NULL;
    }
    return writer;
}

const dfile_layout_t *dfile_writer_layout(const dfile_writer_t *writer)
{
    return writer->layout;
}

dfile_write_counts_t dfile_writer_counts(const dfile_writer_t *writer)
{
    return (dfile_write_counts_t){writer->written, writer->filtered};
}

void dfile_writer_close(dfile_writer_t *writer)
{
    if (writer == NULL)
        return;
    for (size_t i = 0; i < writer->part_count; i++)
        dfile_part_free(writer->parts[i]);
    free(writer->parts);
    free(writer->pattern);
    free(writer->stale_archive);
    tbox_table_free(&writer->spared);
    dfile_feed_output_close(writer);
    dfile_encoders_free(writer->encoders);
    dfile_chunk_free(&writer->chunk);
    tbox_buffer_free(&writer->preamble);
    dfile_layout_free(writer->layout);
    dfile_readbacks_free(writer->readbacks);
    free(writer->signs);
    free(writer);
}
