/* The archive= option: the file being replaced stays, as DIRECTORY/NAME.TIME[.N][.SUFFIX]. */
#include <time.h>

#include "dfile/compression.h"
#include "output.h"

/* The compression suffix stays last, so that the file can still be read. */
char *dfile_archive_name(void *context, unsigned attempt)
{
    const dfile_part_t *part = context;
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
