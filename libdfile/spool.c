/* The spool of a part whose format is converted: its records wait in a temporary file, and only
 * the finished conversion reaches the output. */
#include <unistd.h>

#include "format/format.h"
#include "output.h"
#include "tbox/file.h"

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

int dfile_spool_convert(dfile_part_t *part)
{
    const dfile_writer_t *writer = part->writer;
    if (within_spool(part, tbox_tempfile_reopen(part->spool)) < 0)
        return -1;
    const int status =
        lseek(part->spool->fd, 0, SEEK_SET) < 0
            ? tbox_fail_errno("cannot read its records back")
            : dfile_codec_of(&writer->entry->format)
                  ->convert(writer->layout, writer->digits, part->spool->fd, part->sink);
    dfile_spool_close(part);
    return status < 0 ? tbox_fail_within("%s", tbox_outfile_name(part->file)) : 0;
}

void dfile_spool_close(dfile_part_t *part)
{
    if (part->spool != NULL)
        tbox_tempfile_discard(part->spool);
    free(part->spool);
    part->spool = NULL;
}
