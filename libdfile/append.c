/* Appending, all or nothing.
 *
 * Bytes added to a file in place can be seen half-written, by any program, after a kill -9. So the
 * new records are finished apart; then, under a lock on the old file, the two are copied into a
 * third, which takes the old one's name. The old file is read first, for new records after a
 * cut-off one would be misread. */
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "dfile/reader.h"
#include "member.h"
#include "output.h"
#include "tbox/file.h"

enum { NO_FILE = -2 };

/* The layout that the file's header gives, or NULL if it has none. */
static int read_header(const dfile_part_t *part, dfile_layout_t **layout)
{
    const dfile_entry_t *entry = part->writer->entry;
    *layout = NULL;
    struct stat old;
    if (!entry->header || stat(part->path, &old) < 0 || old.st_size == 0)
        return 0;
    const atomic_bool never = false;
    dfile_member_t *member = dfile_member_open(
        entry, part->path, &(dfile_source_options_t){NULL, entry->encoding, &never});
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
    dfile_layout_free(same_fields ? writer->layout : header);
    if (!same_fields)
        return refuse_header(part);
    writer->layout = header;
    return 0;
}

/* Decides what must come between the old bytes and the new. */
static int inspect_old(const dfile_part_t *part, tbox_slice_t *joint)
{
    const dfile_writer_t *writer = part->writer;
    dfile_layout_t *header;
    if (read_header(part, &header) < 0)
        return -1;
    bool headed = header != NULL, agrees = !headed || dfile_layout_equal(header, writer->layout);
    dfile_layout_free(header);
    if (!agrees)
        return refuse_header(part);

    dfile_entry_t entry = *writer->entry;
    entry.layout = writer->layout;
    dfile_reader_t *reader = dfile_reader_open(
        &entry, &part->path, 1, &(dfile_reader_options_t){.threads = writer->threads});
    int status = reader != NULL ? 1 : -1;
    for (dfile_batch_t *batch; status > 0;)
        status = dfile_reader_next(reader, &batch);
    if (status == 0 && (headed || !entry.header))
        *joint = (tbox_slice_t){&writer->entry->format.record_separator,
                                dfile_reader_was_unterminated(reader)};
    else if (status == 0)
        *joint = tbox_slice_from(tbox_buffer_slice(&writer->preamble), entry.skip);
    dfile_reader_close(reader);
    return status < 0 ? tbox_fail_within("cannot append") : 0;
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

/* Returns 1 if there was no old file, but another appender has made one meanwhile. */
static int publish_joined(const dfile_part_t *part, int old, bool old_is_empty)
{
    tbox_slice_t joint = tbox_buffer_slice(&part->writer->preamble);
    tbox_outfile_t *whole = tbox_outfile_open(part->path);
    int status = -1;
    if (whole != NULL &&
        (old_is_empty || (inspect_old(part, &joint) == 0 && copy_into(whole, old) == 0)) &&
        write_joint(part, whole, joint) == 0 &&
        copy_into(whole, tbox_outfile_fd(part->file)) == 0 && tbox_outfile_seal(whole) == 0 &&
        (old == NO_FILE || dfile_archive(part) == 0))
        status = old == NO_FILE ? tbox_outfile_publish_new(whole) : tbox_outfile_publish(&whole, 1);
    tbox_outfile_close(whole);
    return status;
}

/* The appender that held the lock before has replaced the file, so the name is checked again. */
static int lock_current(const char *path, struct stat *locked)
{
    for (;;) {
        int fd = open(path, O_RDWR | O_CLOEXEC);
        if (fd < 0)
            return errno == ENOENT ? NO_FILE : tbox_fail_errno("%s: cannot open", path);
        bool held = flock(fd, LOCK_EX) == 0 && fstat(fd, locked) == 0;
        if (!held && errno != EINTR) {
            tbox_set_error_errno("%s: cannot lock", path);
            close(fd);
            return -1;
        }
        struct stat named;
        if (held && stat(path, &named) == 0 && named.st_dev == locked->st_dev &&
            named.st_ino == locked->st_ino)
            return fd;
        close(fd);
    }
}

int dfile_append(const dfile_part_t *part)
{
    int status = 1;
    while (status == 1) {
        struct stat locked;
        int old = lock_current(part->path, &locked);
        if (old == -1)
            return -1;
        status = publish_joined(part, old, old == NO_FILE || locked.st_size == 0);
        if (old >= 0)
            close(old);
    }
    return status;
}
