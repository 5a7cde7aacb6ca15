/* Appending: what must be added to an old file, and whether it can be.
 *
 * The new records are written to a temporary file, with no lock held. The commit then locks the old
 * file, and calls dfile_append:
 *
 * 1. The old file is read. If its last record is cut off, the append is refused, as new records
 *    after it would be misread.
 * 2. A second temporary file, `joined`, gets the old bytes, a joint, and the new bytes. The joint
 *    is what the old file lacks: if it holds "a\nb" and the new record is "c\n", the joint is
 *    "\n"; and if it is empty, the joint is the header.
 *
 * A large file is extended in place. `joined` then has only the joint and the new bytes, and only
 * the header and the last share of the old file are read, as the option part= would. */
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "../layout/feed_output.h"
#include "../read/member.h"
#include "../value/sample.h"
#include "dfile/compression.h"
#include "dfile/reader.h"
#include "readback.h"
#include "tbox/file.h"

enum { TAIL_SIZE = 64 << 10 };

/* New records are written just as the entry says, so the old ones must be so too. */
static dfile_entry_t literal_entry(const dfile_writer_t *writer)
{
    dfile_entry_t entry = *writer->entry;
    entry.literal = true;
    return entry;
}

/* The layout that the file's header gives, or NULL if it has none. */
static int read_header(const dfile_part_t *part, dfile_layout_t **layout)
{
    const dfile_entry_t literal = literal_entry(part->writer), *entry = &literal;
    *layout = NULL;
    struct stat old;
    int exists = entry->header ? tbox_stat(part->path, &old) : 0;
    if (exists < 0)
        return tbox_fail_within("%s", part->path);
    if (!exists || old.st_size == 0)
        return 0;
    const atomic_bool never = false;
    dfile_member_t *member = dfile_member_open(
        entry, part->path, &(dfile_source_options_t){NULL, entry->encoding, .cancelled = &never});
    if (member == NULL)
        return -1;
    bool failed =
        member->header.count > 0 && (*layout = dfile_member_layout(member, entry)) == NULL;
    dfile_member_free(member);
    return failed ? -1 : 0;
}

static int refuse_header(const dfile_part_t *part)
{
    return tbox_fail("%s: cannot append: its header does not name the fields being written",
                     part->path);
}

int dfile_adopt_header(dfile_writer_t *writer, const dfile_part_t *part)
{
    dfile_layout_t *header;
    if (read_header(part, &header) < 0)
        return -1;
    if (header == NULL)
        return 0;
    bool same_fields = header->count == writer->layout->count;
    for (size_t i = 0; i < header->count && same_fields; i++)
        same_fields = dfile_layout_find(writer->layout, tbox_slice_of(header->names[i])) >= 0;
    for (size_t i = 0; i < header->count && same_fields; i++) {
        const dfile_type_t type =
            writer->layout
                ->types[dfile_layout_find(writer->layout, tbox_slice_of(header->names[i]))];
        if (type.kind != DFILE_UNTYPED)
            header->types[i] = type;
    }
    dfile_layout_free(same_fields ? writer->layout : header);
    if (!same_fields)
        return refuse_header(part);
    writer->layout = header;
    return 0;
}

/* Returns a reader that has come to the end of the old file. `entry` is for the reader to use.
 * `share` is as for part=, or NULL for all. */
static dfile_reader_t *read_old(const dfile_part_t *part, dfile_entry_t *entry, char *share,
                                bool *headed)
{
    const dfile_writer_t *writer = part->writer;
    dfile_layout_t *header;
    if (read_header(part, &header) < 0)
        return NULL;
    *headed = header != NULL;
    const bool agrees = header == NULL || dfile_layout_equal(header, writer->layout);
    dfile_layout_free(header);
    if (!agrees) {
        refuse_header(part);
        return NULL;
    }

    *entry = literal_entry(writer);
    entry->layout = writer->layout;
    entry->part = share;
    dfile_reader_t *reader = dfile_reader_open(
        entry, &part->path, 1, &(dfile_reader_options_t){.threads = tbox_max(writer->threads, 1)});
    int status = reader != NULL ? 1 : -1;
    dfile_batch_t *batch;
    for (size_t seen = 0; status > 0 && (status = dfile_reader_next(reader, &batch)) > 0;
         seen += batch->count)
        if (seen < DFILE_SAMPLE_RECORDS && dfile_check_appended(writer, batch) < 0)
            status = tbox_fail_within("%s", part->path);
    if (status == 0)
        return reader;
    dfile_reader_close(reader);
    tbox_prefix_error("cannot append");
    return NULL;
}

/* Decides what must come between the old bytes and the new. A tail may fail only because the file
 * cannot be cut, and cannot say which record is bad; so then the whole file has the last word. */
static int inspect_old(const dfile_part_t *part, const tbox_append_t *append, tbox_slice_t *joint)
{
    const dfile_writer_t *writer = part->writer;
    dfile_entry_t entry;
    bool headed;
    const uint64_t shares = tbox_min((uint64_t)append->old->st_size / TAIL_SIZE, UINT32_MAX);
    char tail[sizeof "4294967295/4294967295"];
    snprintf(tail, sizeof tail, "%" PRIu32 "/%" PRIu32, (uint32_t)shares - 1, (uint32_t)shares);
    dfile_reader_t *reader =
        append->extends && shares > 1 ? read_old(part, &entry, tail, &headed) : NULL;
    if (reader == NULL && (reader = read_old(part, &entry, NULL, &headed)) == NULL)
        return -1;
    if (headed || !entry.header)
        *joint = (tbox_slice_t){&writer->entry->format.record_separator,
                                dfile_reader_was_unterminated(reader)};
    else
        *joint = tbox_slice_from(tbox_buffer_slice(&writer->preamble), writer->titles_size);
    dfile_reader_close(reader);
    return 0;
}

/* A file with a header or a trailer record is written anew, with the totals of old and new. */
static int rewrite(const dfile_part_t *part, const tbox_append_t *append)
{
    dfile_entry_t entry;
    bool headed;
    dfile_reader_t *old = NULL;
    if (append->old != NULL && append->old->st_size > 0 &&
        (old = read_old(part, &entry, NULL, &headed)) == NULL)
        return -1;
    dfile_sink_t *sink = dfile_part_open_sink(part, append->joined, false);
    int status = sink != NULL ? 0 : -1;
    if (sink != NULL) {
        if (dfile_feed_output_finish(part, old != NULL ? dfile_reader_feed(old) : NULL, sink) < 0 ||
            sink->finish(sink) < 0)
            status = tbox_fail_within("%s", part->path);
        sink->close(sink);
    }
    dfile_reader_close(old);
    return status;
}

static int write_joint(const dfile_part_t *part, tbox_outfile_t *whole, tbox_slice_t joint)
{
    if (joint.size == 0)
        return 0;
    dfile_sink_t *sink = dfile_part_open_sink(part, whole, true);
    if (sink == NULL)
        return -1;
    int status = sink->write(sink, joint) < 0 ? -1 : sink->finish(sink);
    sink->close(sink);
    return status < 0 ? tbox_fail_within("%s", part->path) : 0;
}

static int copy_into(tbox_outfile_t *whole, int from)
{
    if (from < 0)
        return -1;
    return tbox_copy_file(from, tbox_outfile_fd(whole)) < 0
               ? tbox_fail_within("%s", tbox_outfile_name(whole))
               : 0;
}

static int copy_old(const dfile_part_t *part, tbox_outfile_t *whole)
{
    int old = open(part->path, O_RDONLY | O_CLOEXEC);
    if (old < 0)
        return tbox_fail_errno("%s: cannot open", part->path);
    int status = copy_into(whole, old);
    close(old);
    return status;
}

/* A reader must be able to stop at the old size, which another program's decompressor would not. */
static bool can_be_extended(const dfile_part_t *part)
{
    const dfile_compression_t *compression = dfile_compression_of(tbox_slice_of(part->path));
    return compression == NULL || compression->reader == NULL;
}

int dfile_append(void *context, tbox_append_t *append)
{
    const dfile_part_t *part = context;
    tbox_outfile_t *joined = append->joined = tbox_outfile_open(part->path);
    if (joined == NULL)
        return -1;
    int status = 0;
    if (part->writer->feed != NULL) {
        status = rewrite(part, append);
    } else {
        tbox_slice_t joint = tbox_buffer_slice(&part->writer->preamble);
        append->extends = append->may_extend && can_be_extended(part);
        if (append->old != NULL && append->old->st_size > 0 &&
            (inspect_old(part, append, &joint) < 0 ||
             (!append->extends && copy_old(part, joined) < 0)))
            return -1;
        status = write_joint(part, joined, joint) < 0
                     ? -1
                     : copy_into(joined, tbox_outfile_fd(part->file));
    }
    return status == 0 && part->writer->part_count > 1 ? tbox_outfile_park(part->file) : status;
}
