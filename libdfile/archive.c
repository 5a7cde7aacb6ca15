/* The archive= option: the file being replaced stays, as DIRECTORY/NAME.TIME[.N][.SUFFIX]. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "dfile/compression.h"
#include "output.h"
#include "tbox/file.h"

/* The compression suffix stays last, so that the file can still be read. */
static char *archive_name(const dfile_part_t *part, unsigned attempt)
{
    const char *slash = strrchr(part->path, '/');
    tbox_slice_t stem = tbox_slice_of(slash != NULL ? slash + 1 : part->path);
    const dfile_compression_t *compression = dfile_compression_of(stem);
    if (compression != NULL)
        stem.size -= strlen(compression->suffix);

    char stamp[32], serial[16] = "";
    time_t now = time(NULL);
    struct tm utc;
    strftime(stamp, sizeof stamp, "%Y%m%dT%H%M%SZ", gmtime_r(&now, &utc));
    if (attempt > 0)
        snprintf(serial, sizeof serial, "_%03u", attempt);
    return tbox_format("%s/%.*s.%s%s%s", part->archive, (int)stem.size, stem.data, stamp, serial,
                       stem.data + stem.size);
}

/* Each returns 1 if the name is taken. */
static int keep_copy(const char *old_path, const char *name)
{
    int old = open(old_path, O_RDONLY | O_CLOEXEC);
    if (old < 0)
        return tbox_fail_errno("cannot open");
    tbox_outfile_t *copy = tbox_outfile_open(name);
    int status = -1;
    if (copy != NULL && tbox_copy_file(old, tbox_outfile_fd(copy)) == 0) {
        tbox_outfile_set_model(copy, old_path);
        tbox_outfile_require_new(copy);
        status = tbox_outfile_seal(copy) < 0 ? -1 : tbox_outfile_publish(&copy, 1);
    }
    tbox_outfile_close(copy);
    close(old);
    return status;
}

static int keep(const char *old_path, const char *name)
{
    if (tbox_make_parents(name) < 0)
        return -1;
    if (linkat(AT_FDCWD, old_path, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0)
        return 0;
    return errno == EEXIST ? 1 : keep_copy(old_path, name);
}

int dfile_archive(dfile_part_t *part)
{
    const char *old_path = tbox_outfile_target(part->file);
    if (part->archive == NULL || old_path == NULL)
        return 0;
    struct stat old;
    int status = tbox_stat(old_path, &old);
    for (unsigned attempt = 0; status == 1; attempt++) {
        char *name = archive_name(part, attempt);
        status = name != NULL ? keep(old_path, name) : -1;
        if (status == 0)
            part->archived = name;
        else
            free(name);
    }
    return status < 0 ? tbox_fail_within("%s: cannot archive", part->path) : 0;
}

void dfile_unarchive(dfile_part_t *part)
{
    if (part->archived != NULL)
        unlink(part->archived);
    free(part->archived);
    part->archived = NULL;
}
