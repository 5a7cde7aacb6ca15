/* Appending, all or nothing.
 *
 * Bytes added to a file in place could be seen half-written, or be left so by a kill -9. So an
 * append makes a whole new file, and renames it over the old one:
 *
 * 1. The new records are written to a temporary file, with no lock held.
 * 2. The old file is locked, and read to its end. If its last record is cut off, the append is
 *    refused, as new records after it would be misread.
 * 3. A second temporary file, `joined`, gets the old bytes, a joint, and the new bytes. The joint
 *    is what the old file lacks: if it holds "a\nb" and the new record is "c\n", the joint is
 *    "\n"; and if it is empty, the joint is the header.
 * 4. `joined` is published with the run's other outputs. It is locked as well, so that nobody
 *    appends to it while a failure of those could still undo it. */
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include "dfile/reader.h"
#include "layout/feed_output.h"
#include "member.h"
#include "output.h"
#include "tbox/file.h"

enum { BUSY = 1, CHANGED = 2 };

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

/* Returns a reader that has come to the end of the old file. `entry` is for the reader to use. */
static dfile_reader_t *read_old(const dfile_part_t *part, dfile_entry_t *entry, bool *headed)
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
    dfile_reader_t *reader = dfile_reader_open(
        entry, &part->path, 1, &(dfile_reader_options_t){.threads = writer->threads});
    int status = reader != NULL ? 1 : -1;
    for (dfile_batch_t *batch; status > 0;)
        status = dfile_reader_next(reader, &batch);
    if (status == 0)
        return reader;
    dfile_reader_close(reader);
    tbox_prefix_error("cannot append");
    return NULL;
}

/* Decides what must come between the old bytes and the new. */
static int inspect_old(const dfile_part_t *part, tbox_slice_t *joint)
{
    const dfile_writer_t *writer = part->writer;
    dfile_entry_t entry;
    bool headed;
    dfile_reader_t *reader = read_old(part, &entry, &headed);
    if (reader == NULL)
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
static int rewrite(const dfile_part_t *part)
{
    dfile_entry_t entry;
    bool headed;
    dfile_reader_t *old = NULL;
    if (part->old_lock != NULL && part->old.st_size > 0 &&
        (old = read_old(part, &entry, &headed)) == NULL)
        return -1;
    dfile_sink_t *sink = dfile_part_open_sink(part, part->joined, false);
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

static int copy_old(const dfile_part_t *part)
{
    int old = open(part->path, O_RDONLY | O_CLOEXEC);
    if (old < 0)
        return tbox_fail_errno("%s: cannot open", part->path);
    int status = copy_into(part->joined, old);
    close(old);
    return status;
}

/* Over SMB a lock on a whole file keeps every other descriptor, ours too, from reading it. */
static bool bars_reading(const char *path)
{
    char byte;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool barred = fd >= 0 && read(fd, &byte, 1) < 0 && errno == EACCES;
    if (fd >= 0)
        close(fd);
    return barred;
}

/* Exchanges such a lock for one on a byte far past the end, which bars appenders but no reader. */
static int narrow_lock(int fd, bool wait)
{
#ifdef F_OFD_SETLK
    struct flock byte = {.l_type = F_WRLCK, .l_start = (off_t)1 << 62, .l_len = 1};
    return flock(fd, LOCK_UN) < 0 ? -1 : fcntl(fd, wait ? F_OFD_SETLKW : F_OFD_SETLK, &byte);
#else
    (void)fd, (void)wait;
    return 0;
#endif
}

/* A lock lasts until its file is closed, and a mapping keeps the file open. So there may be more
 * locks than a process has descriptors. */
static int lock(const char *path, int fd, bool is_old, bool wait, void **held)
{
    while (flock(fd, wait ? LOCK_EX : LOCK_EX | LOCK_NB) < 0 ||
           (is_old && bars_reading(path) && narrow_lock(fd, wait) < 0))
        if (errno != EINTR)
            return errno == EWOULDBLOCK ? BUSY : tbox_fail_errno("%s: cannot lock", path);
    void *mapping = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);
    if (mapping == MAP_FAILED)
        return tbox_fail_errno("%s: cannot lock", path);
    *held = mapping;
    return 0;
}

static void unlock(void **held)
{
    if (*held != NULL)
        munmap(*held, 1);
    *held = NULL;
}

/* The appender that held the lock before has replaced the file, so the name is checked again. */
static int lock_old(dfile_part_t *part, bool wait)
{
    int fd = open(part->path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return errno == ENOENT ? 0 : tbox_fail_errno("%s: cannot open", part->path);
    int status = fstat(fd, &part->old) < 0 ? tbox_fail_errno("%s: cannot open", part->path)
                                           : lock(part->path, fd, true, wait, &part->old_lock);
    close(fd);
    struct stat named;
    if (status != 0)
        return status;
    int exists = tbox_stat(part->path, &named);
    if (exists < 0)
        return tbox_fail_within("%s", part->path);
    return exists && tbox_same_file(&named, &part->old) ? 0 : CHANGED;
}

/* Only the first lock is waited for. If another is busy, all are let go and it becomes the first:
 * so runs that append to the same files cannot wait for each other. */
static int lock_all(dfile_part_t *parts[], size_t count)
{
    for (size_t next = 0; next < count;) {
        dfile_part_t *part = parts[next];
        int status = lock_old(part, next == 0);
        if (status < 0)
            return -1;
        if (status == 0) {
            next++;
            continue;
        }
        for (size_t i = 0; i < next; i++)
            if (parts[i]->old_lock != NULL && tbox_same_file(&parts[i]->old, &part->old))
                return tbox_fail("%s: two outputs are this same file", part->path);
        dfile_append_end(parts, next + 1);
        parts[next] = parts[0];
        parts[0] = part;
        next = 0;
    }
    return 0;
}

static int join(dfile_part_t *part)
{
    assert(part->appending && part->joined == NULL && part->new_lock == NULL);
    if ((part->joined = tbox_outfile_open(part->path)) == NULL ||
        lock(part->path, tbox_outfile_fd(part->joined), false, true, &part->new_lock) != 0)
        return -1;
    tbox_slice_t joint = tbox_buffer_slice(&part->writer->preamble);
    if (part->old_lock == NULL)
        tbox_outfile_require_new(part->joined);
    if (part->writer->feed != NULL)
        return rewrite(part) < 0 ? -1 : tbox_outfile_seal(part->joined);
    if (part->old_lock != NULL && part->old.st_size > 0 &&
        (inspect_old(part, &joint) < 0 || copy_old(part) < 0))
        return -1;
    if (write_joint(part, part->joined, joint) < 0 ||
        copy_into(part->joined, tbox_outfile_fd(part->file)) < 0)
        return -1;
    return tbox_outfile_seal(part->joined);
}

int dfile_append_begin(dfile_part_t *parts[], size_t count)
{
    if (lock_all(parts, count) < 0)
        return -1;
    for (size_t i = 0; i < count; i++)
        if (join(parts[i]) < 0 || (count > 1 && tbox_outfile_park(parts[i]->file) < 0))
            return -1;
    return 0;
}

void dfile_append_end(dfile_part_t *const parts[], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        tbox_outfile_close(parts[i]->joined);
        parts[i]->joined = NULL;
        unlock(&parts[i]->old_lock);
        unlock(&parts[i]->new_lock);
    }
}
