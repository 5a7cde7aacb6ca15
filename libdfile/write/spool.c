/* A part's spool: a temporary file in which its records wait until the end. A workbook's sheets
 * have one. So has a partition whose format has a sink of its own, which is large and cannot be
 * resumed. */
#include <unistd.h>

#include "output.h"
#include "tbox/file.h"

enum { COPY_SIZE = 256 << 10 };

static int within_spool(const dfile_part_t *part, int status)
{
    return status < 0 ? tbox_fail_within("%s: its records in %s", tbox_outfile_name(part->file),
                                         tbox_scratch_directory())
                      : 0;
}

int dfile_spool_open(dfile_part_t *part)
{
    if ((part->spool = tbox_new(1, sizeof *part->spool)) == NULL)
        return -1;
    return within_spool(part, tbox_tempfile_open(part->spool, tbox_scratch_directory(), 0600));
}

int dfile_spool_write(dfile_part_t *part, tbox_slice_t bytes)
{
    if (within_spool(part, tbox_tempfile_reopen(part->spool)) < 0)
        return -1;
    return within_spool(part, tbox_write(part->spool->fd, bytes.data, bytes.size));
}

int dfile_spool_park(dfile_part_t *part)
{
    return within_spool(part, tbox_tempfile_close(part->spool));
}

static int copy_to_sink(const dfile_part_t *part, char bytes[COPY_SIZE])
{
    if (lseek(part->spool->fd, 0, SEEK_SET) < 0)
        return within_spool(part, tbox_fail_errno("cannot read them back"));
    ssize_t size;
    while ((size = tbox_read(part->spool->fd, bytes, COPY_SIZE)) > 0)
        if (part->sink->write(part->sink, (tbox_slice_t){bytes, (size_t)size}) < 0)
            return tbox_fail_within("%s", tbox_outfile_name(part->file));
    return within_spool(part, (int)size);
}

int dfile_spool_empty(dfile_part_t *part)
{
    if (within_spool(part, tbox_tempfile_reopen(part->spool)) < 0)
        return -1;
    char *bytes = tbox_new(1, COPY_SIZE);
    const int status = bytes != NULL ? copy_to_sink(part, bytes) : -1;
    free(bytes);
    dfile_spool_close(part);
    return status;
}

void dfile_spool_close(dfile_part_t *part)
{
    if (part->spool != NULL)
        tbox_tempfile_discard(part->spool);
    free(part->spool);
    part->spool = NULL;
}
