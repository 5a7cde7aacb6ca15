/* Saving a source that is no regular file, so that it can be read in any order. */
#include <unistd.h>

#include "source.h"
#include "tbox/file.h"
#include "tbox/tempfile.h"

enum { COPY_SIZE = 64 << 10 };

int dfile_source_save(dfile_source_t *source, uint64_t *size)
{
    char *bytes = tbox_new(1, COPY_SIZE);
    const int fd = bytes != NULL ? tbox_scratch_file() : -1;
    ssize_t count = fd;
    *size = 0;
    while (count >= 0 && (count = source->read(source, bytes, COPY_SIZE)) > 0) {
        *size += (size_t)count;
        if (tbox_write(fd, bytes, (size_t)count) < 0)
            count = tbox_fail_within("a copy in %s", tbox_scratch_directory());
    }
    free(bytes);
    if (count < 0 && fd >= 0)
        close(fd);
    return count < 0 ? -1 : fd;
}
