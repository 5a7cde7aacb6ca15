/* Reading zip archives through minizip. */
#include "engine_workbook.h"

#ifdef HAVE_XLSX
#include <unzip.h>

#include "engine_loading.h"
#include "tbox/file.h"

#define MINIZIP(X)             \
    X(unzOpen2_64)             \
    X(unzClose)                \
    X(unzLocateFile)           \
    X(unzGetCurrentFileInfo64) \
    X(unzOpenCurrentFile)      \
    X(unzReadCurrentFile)      \
    X(unzCloseCurrentFile)
ENGINE_LIBRARY(minizip, "libminizip.so.1", MINIZIP);

enum { IGNORING_CASE = 2, ENCRYPTED = 1, STORED = 0, WINDOW_SIZE = 32 << 10 };

/* Several files of an archive are read at once, so each has a position of its own. minizip reads
 * the directory byte by byte, so each has a window too. */
typedef struct {
    unzFile archive;
    int fd;
    uint64_t file_size, position, window_offset, left_to_give;
    size_t window_size;
    bool has_failed; /* to read, and the reason has been left */
    char window[WINDOW_SIZE];
} unzipping_t;

int engine_load_minizip(void)
{
    return engine_load(&minizip.library);
}

static void *open_file(void *opaque, const void *name, int mode)
{
    (void)name, (void)mode;
    return opaque;
}

static uLong read_file(void *opaque, void *stream, void *bytes, uLong room)
{
    (void)stream;
    unzipping_t *self = opaque;
    size_t given = 0;
    while (given < room && self->position < self->file_size && !self->has_failed) {
        if (self->position - self->window_offset >= self->window_size) {
            self->window_offset = self->position;
            self->window_size = tbox_min(WINDOW_SIZE, self->file_size - self->position);
            self->has_failed =
                tbox_read_at(self->fd, self->window, self->window_size, self->position) < 0;
            continue;
        }
        const size_t start = self->position - self->window_offset;
        const size_t size = tbox_min(room - given, self->window_size - start);
        memcpy((char *)bytes + given, self->window + start, size);
        given += size;
        self->position += size;
    }
    return given;
}

static ZPOS64_T tell_file(void *opaque, void *stream)
{
    (void)stream;
    return ((unzipping_t *)opaque)->position;
}

static long seek_file(void *opaque, void *stream, ZPOS64_T offset, int origin)
{
    (void)stream;
    unzipping_t *self = opaque;
    self->position = offset + (origin == ZLIB_FILEFUNC_SEEK_CUR   ? self->position
                               : origin == ZLIB_FILEFUNC_SEEK_END ? self->file_size
                                                                  : 0);
    return 0;
}

/* It serves for closing too, whose result minizip ignores. */
static int has_failed(void *opaque, void *stream)
{
    (void)stream;
    return ((unzipping_t *)opaque)->has_failed;
}

static int refuse(const unzipping_t *self, const char *detail)
{
    return self->has_failed ? -1 : tbox_fail("the workbook is truncated or damaged (%s)", detail);
}

static int find(unzipping_t *self, const char *name, dfile_zipped_t *zipped)
{
    zlib_filefunc64_def functions = {open_file, read_file,  NULL,       tell_file,
                                     seek_file, has_failed, has_failed, self};
    if ((self->archive = minizip.unzOpen2_64("", &functions)) == NULL)
        return refuse(self, "its zip directory is missing");
    const int status = minizip.unzLocateFile(self->archive, name, IGNORING_CASE);
    if (status == UNZ_END_OF_LIST_OF_FILE && !self->has_failed)
        return 0;
    unz_file_info64 file;
    if (status != UNZ_OK ||
        minizip.unzGetCurrentFileInfo64(self->archive, &file, NULL, 0, NULL, 0, NULL, 0) != UNZ_OK)
        return refuse(self, "bad zip directory");
    if (file.flag & ENCRYPTED)
        return tbox_fail("the workbook is encrypted; save it without a password");
    if (file.compression_method != STORED && file.compression_method != Z_DEFLATED)
        return tbox_fail("the workbook is compressed by zip's method %lu, and not by deflate; "
                         "save it again",
                         file.compression_method);
    if (minizip.unzOpenCurrentFile(self->archive) != UNZ_OK)
        return refuse(self, "bad zip header");
    zipped->size = self->left_to_give = file.uncompressed_size;
    zipped->compressed_size = file.compressed_size;
    return 1;
}

int engine_open_zipped(int fd, uint64_t file_size, const char *name, dfile_zipped_t *zipped)
{
    unzipping_t *self = tbox_new(1, sizeof *self);
    *zipped = (dfile_zipped_t){.state = self};
    if (self == NULL)
        return -1;
    self->fd = fd;
    self->file_size = file_size;
    const int found = find(self, name, zipped);
    if (found <= 0)
        engine_close_zipped(zipped);
    return found;
}

/* minizip compares the checksum only of a file that has reached its stated size. */
ssize_t engine_read_zipped(dfile_zipped_t *zipped, char *bytes, size_t room)
{
    unzipping_t *self = zipped->state;
    if (self->left_to_give == 0)
        return minizip.unzCloseCurrentFile(self->archive) == UNZ_OK
                   ? 0
                   : refuse(self, "incorrect checksum");
    const int size = minizip.unzReadCurrentFile(self->archive, bytes,
                                                (unsigned)tbox_min(room, self->left_to_give));
    if (size <= 0)
        return refuse(self, "bad compressed data");
    self->left_to_give -= (uint64_t)size;
    return size;
}

void engine_close_zipped(dfile_zipped_t *zipped)
{
    unzipping_t *self = zipped->state;
    if (self->archive != NULL)
        minizip.unzClose(self->archive);
    free(self);
    zipped->state = NULL;
}
#endif
