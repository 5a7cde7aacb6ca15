/* A part: one of a writer's files, from its opening to the end of its stream. */
#include "../layout/feed_output.h"
#include "../workbook/sheet.h"
#include "output.h"

/* Sealing mostly waits for the disk, and each seal at once takes descriptors. */
enum { SEALING_THREADS = 4 };

unsigned dfile_sealing_threads(const dfile_writer_t *writer)
{
    return writer->threads == DFILE_FRUGAL ? 1 : SEALING_THREADS;
}

size_t dfile_writer_memory(const dfile_writer_t *writer)
{
    const dfile_codec_t *codec = dfile_codec_of(&writer->entry->format);
    const size_t own =
        codec->open_sink != NULL ? codec->sink_memory(writer->layout, writer->threads) : 0;
    if (writer->part_count != 1)
        return dfile_sealing_threads(writer) * own;
    return own + dfile_sink_memory(writer->parts[0]->path, writer->threads);
}

void dfile_writer_economize(dfile_writer_t *writer)
{
    if (writer->part_count == 1 || dfile_codec_of(&writer->entry->format)->open_sink != NULL)
        writer->threads = DFILE_FRUGAL;
}

dfile_sink_t *dfile_part_open_sink(const dfile_part_t *part, tbox_outfile_t *file, bool resumed)
{
    const dfile_writer_t *writer = part->writer;
    const dfile_sink_options_t options = {part->path, writer->entry->encoding,
                                          resumed,    writer->threads,
                                          part->pipe, tbox_outfile_target(file) != NULL};
    int fd = tbox_outfile_fd(file);
    if (fd < 0)
        return NULL;
    dfile_sink_t *sink = dfile_sink_open(fd, &options);
    const dfile_codec_t *codec = dfile_codec_of(&writer->entry->format);
    if (sink != NULL && codec->open_sink != NULL)
        sink = codec->open_sink(sink, writer->entry, writer->layout, writer->threads);
    if (sink == NULL)
        tbox_prefix_error("%s", tbox_outfile_name(file));
    return sink;
}

static int within(const dfile_part_t *part, int status)
{
    return status < 0 ? tbox_fail_within("%s", tbox_outfile_name(part->file)) : 0;
}

static bool is_sheet(const dfile_part_t *part)
{
    return part->writer->entry->format.dialect.is_sheet;
}

/* The header waits for the first write, so that a run that fails its checks prints nothing. */
static int wake(dfile_part_t *part)
{
    if (part->sink != NULL)
        return 0;
    bool resumed = part->started || part->appending;
    if ((part->sink = dfile_part_open_sink(part, part->file, resumed)) == NULL)
        return -1;
    part->started = true;
    tbox_slice_t preamble = tbox_buffer_slice(&part->writer->preamble);
    if (resumed || dfile_feed_output_keeps(part))
        return 0;
    return within(part, part->sink->write(part->sink, preamble));
}

static int end_stream(dfile_part_t *part)
{
    if (part->sink == NULL)
        return 0;
    int status = part->sink->finish(part->sink);
    part->sink->close(part->sink);
    part->sink = NULL;
    return within(part, status);
}

/* `owner` is the buffer that the bytes are, if the sink may have it. */
static int sink_write(dfile_part_t *part, tbox_slice_t bytes, tbox_buffer_t *owner)
{
    if (wake(part) < 0)
        return -1;
    dfile_sink_t *sink = part->sink;
    return within(part, owner != NULL && sink->give != NULL ? sink->give(sink, owner)
                                                            : sink->write(sink, bytes));
}

static int write_records(dfile_part_t *part, tbox_slice_t bytes, tbox_buffer_t *owner, size_t count)
{
    if (!part->has_records && count > 0) {
        bytes = tbox_slice_from(bytes, dfile_codec_of(&part->writer->entry->format)->joint_size);
        owner = NULL;
        part->has_records = true;
    }
    if (is_sheet(part) && within(part, dfile_sheet_count_rows(part, count)) < 0)
        return -1;
    const int kept = dfile_feed_output_take(part, bytes, count);
    if (kept < 0)
        return within(part, kept);
    if (!kept &&
        (part->spool != NULL ? dfile_spool_write(part, bytes) : sink_write(part, bytes, owner)) < 0)
        return -1;
    part->writer->written += count;
    return 0;
}

int dfile_part_write(dfile_part_t *part, tbox_slice_t bytes, size_t count)
{
    return write_records(part, bytes, NULL, count);
}

int dfile_part_park(dfile_part_t *part)
{
    if (part->spool != NULL && dfile_spool_park(part) < 0)
        return -1;
    return end_stream(part) < 0 ? -1 : tbox_outfile_park(part->file);
}

int dfile_part_finish(dfile_part_t *part)
{
    if (is_sheet(part))
        return wake(part) < 0 || within(part, dfile_sheets_write(part)) < 0 ? -1 : end_stream(part);
    const char *closing = dfile_codec_of(&part->writer->entry->format)->closing;
    if (part->spool != NULL && (wake(part) < 0 || dfile_spool_empty(part) < 0))
        return -1;
    if (closing != NULL && dfile_part_write(part, tbox_slice_of(closing), 0) < 0)
        return -1;
    if (part->writer->feed != NULL && !part->appending &&
        (wake(part) < 0 || within(part, dfile_feed_output_finish(part, NULL, part->sink)) < 0))
        return -1;
    return !part->started && wake(part) < 0 ? -1 : end_stream(part);
}

void dfile_part_free(dfile_part_t *part)
{
    if (part->sink != NULL)
        part->sink->close(part->sink);
    dfile_spool_close(part);
    dfile_feed_output_free_part(part);
    dfile_pipe_close(part->pipe);
    tbox_outfile_close(part->file);
    free(part->archive);
    free(part->path);
    free(part);
}

static int open_part(dfile_part_t *part, const dfile_tags_t *tags)
{
    const dfile_entry_t *entry = part->writer->entry;
    if ((part->path = dfile_entry_output(entry, tags)) == NULL)
        return -1;
    const dfile_sink_options_t options = {.path = part->path, .encoding = entry->encoding};
    if ((entry->archive != NULL && (part->archive = dfile_expand(entry->archive, tags)) == NULL) ||
        dfile_sink_check(&options, part->writer->append) < 0)
        return tbox_fail_within("%s", part->path);
    if ((part->file = tbox_outfile_open(part->path)) == NULL)
        return -1;
    if (part->writer->partitioned && dfile_codec_of(&entry->format)->open_sink != NULL &&
        dfile_spool_open(part) < 0)
        return -1;
    if (is_sheet(part) && dfile_spool_open(part) < 0)
        return -1;
    if (tbox_outfile_target(part->file) == NULL)
        return within(part,
                      dfile_pipe_open(&part->pipe, tbox_outfile_fd(part->file), entry->encoding));
    part->appending = part->writer->append;
    return 0;
}

dfile_part_t *dfile_writer_add_part(dfile_writer_t *writer, const dfile_tags_t *tags)
{
    if (TBOX_RESERVE(writer->parts, writer->part_capacity, writer->part_count + 1) < 0)
        return NULL;
    dfile_part_t *part = tbox_new(1, sizeof *part);
    if (part == NULL)
        return NULL;
    part->writer = writer;
    if (open_part(part, tags) < 0) {
        dfile_part_free(part);
        return NULL;
    }
    return writer->parts[writer->part_count++] = part;
}

int dfile_writer_write(dfile_writer_t *writer, tbox_slice_t bytes, size_t count)
{
    return dfile_part_write(writer->parts[0], bytes, count);
}

int dfile_writer_give(dfile_writer_t *writer, tbox_buffer_t *bytes, size_t count)
{
    const int status = write_records(writer->parts[0], tbox_buffer_slice(bytes), bytes, count);
    bytes->size = 0;
    return status;
}
