/* Reading and writing zip archives through minizip. */
#include "engine_workbook.h"

#ifdef HAVE_XLSX
#include <unzip.h>
#include <zip.h>

#include "dfile/gzip.h"
#include "engine_loading.h"
#include "tbox/file.h"

#define MINIZIP(X)             \
    X(unzOpen2_64)             \
    X(unzClose)                \
    X(unzLocateFile)           \
    X(unzGetCurrentFileInfo64) \
    X(unzOpenCurrentFile)      \
    X(unzReadCurrentFile)      \
    X(unzCloseCurrentFile)     \
    X(unzGoToFirstFile)        \
    X(unzGoToNextFile)         \
    X(zipOpen2_64)             \
    X(zipOpenNewFileInZip2_64) \
    X(zipWriteInFileInZip)     \
    X(zipCloseFileInZipRaw64)  \
    X(zipClose)
ENGINE_LIBRARY(minizip, "libminizip.so.1", MINIZIP);

enum {
    IGNORING_CASE = 2,
    ENCRYPTED = 1,
    STORED = 0,
    WINDOW_SIZE = 32 << 10,
    DEFLATED_AT_ONCE = 256 << 10
};

/* Several files of an archive are read at once, so each has a position of its own. minizip reads
 * the directory byte by byte, so each has a window too. */
typedef struct {
    unzFile archive;
    int fd;
    uint64_t file_size, position, window_offset, left_to_give;
    size_t window_size;
    bool has_failed; /* to read or write, and the reason has been left */
    char window[WINDOW_SIZE];
} archive_file_t;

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
    archive_file_t *self = opaque;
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

static uLong write_file(void *opaque, void *stream, const void *bytes, uLong size)
{
    (void)stream;
    archive_file_t *self = opaque;
    self->has_failed = self->has_failed || tbox_write_at(self->fd, bytes, size, self->position) < 0;
    self->position += size;
    return self->has_failed ? 0 : size;
}

static ZPOS64_T tell_file(void *opaque, void *stream)
{
    (void)stream;
    return ((archive_file_t *)opaque)->position;
}

static long seek_file(void *opaque, void *stream, ZPOS64_T offset, int origin)
{
    (void)stream;
    archive_file_t *self = opaque;
    self->position = offset + (origin == ZLIB_FILEFUNC_SEEK_CUR   ? self->position
                               : origin == ZLIB_FILEFUNC_SEEK_END ? self->file_size
                                                                  : 0);
    return 0;
}

/* It serves for closing too, whose result minizip ignores. */
static int has_failed(void *opaque, void *stream)
{
    (void)stream;
    return ((archive_file_t *)opaque)->has_failed;
}

static int refuse(const archive_file_t *self, const char *detail)
{
    return self->has_failed ? -1 : tbox_fail("the workbook is truncated or damaged (%s)", detail);
}

static zlib_filefunc64_def functions_for(archive_file_t *self)
{
    return (zlib_filefunc64_def){open_file, read_file,  write_file, tell_file,
                                 seek_file, has_failed, has_failed, self};
}

static int find(archive_file_t *self, const char *name, dfile_zipped_t *zipped)
{
    zlib_filefunc64_def functions = functions_for(self);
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
    archive_file_t *self = tbox_new(1, sizeof *self);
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
    archive_file_t *self = zipped->state;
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
    archive_file_t *self = zipped->state;
    if (self->archive != NULL)
        minizip.unzClose(self->archive);
    free(self);
    zipped->state = NULL;
}

int engine_list_zipped(int fd, uint64_t file_size, tbox_strings_t *names)
{
    archive_file_t self = {.fd = fd, .file_size = file_size};
    zlib_filefunc64_def functions = functions_for(&self);
    unzFile archive = minizip.unzOpen2_64("", &functions);
    if (archive == NULL)
        return refuse(&self, "its zip directory is missing");
    int status = minizip.unzGoToFirstFile(archive);
    for (char name[256] = ""; status == UNZ_OK; status = minizip.unzGoToNextFile(archive))
        if (minizip.unzGetCurrentFileInfo64(archive, NULL, name, sizeof name - 1, NULL, 0, NULL,
                                            0) != UNZ_OK ||
            tbox_strings_add(names, tbox_slice_of(name)) < 0)
            break;
    minizip.unzClose(archive);
    return status == UNZ_END_OF_LIST_OF_FILE ? 0 : refuse(&self, "bad zip directory");
}

typedef struct {
    archive_file_t file;
    zipFile archive;
    tbox_buffer_t plain, deflated;
    uLong crc; /* of the file that is being added */
} zipping_t;

static int check_zipping(const zipping_t *self, int status)
{
    if (self->file.has_failed)
        return -1;
    return status == ZIP_OK ? 0 : tbox_fail("minizip failed, with the code %d", status);
}

static int add_deflated(zipping_t *self, tbox_slice_t bytes)
{
    return check_zipping(
        self, minizip.zipWriteInFileInZip(self->archive, bytes.data, (unsigned)bytes.size));
}

static int add_plain(zipping_t *self, tbox_slice_t bytes)
{
    uint32_t crc;
    self->deflated.size = 0;
    if (bytes.size == 0)
        return 0;
    if (dfile_gzip_engine->deflate(bytes, &self->deflated, &crc) < 0)
        return -1;
    self->crc = crc32_combine(self->crc, crc, (z_off_t)bytes.size);
    return add_deflated(self, tbox_buffer_slice(&self->deflated));
}

static int add_file(zipping_t *self, const engine_spliced_t *file)
{
    static const zip_fileinfo dated = {.tmz_date = {.tm_mday = 1, .tm_year = 1980}};
    static const tbox_slice_t final_block = {"\3\0", 2};
    const uint64_t size = file->head.size + file->size + file->tail.size;
    self->crc = 0;
    if (check_zipping(self, minizip.zipOpenNewFileInZip2_64(
                                self->archive, file->name, &dated, NULL, 0, NULL, 0, NULL,
                                Z_DEFLATED, Z_DEFAULT_COMPRESSION, true, size >= UINT32_MAX)) < 0 ||
        add_plain(self, file->head) < 0)
        return -1;
    for (uint64_t at = 0; at < file->size; at += DEFLATED_AT_ONCE) {
        const tbox_slice_t bytes = {self->plain.data, tbox_min(DEFLATED_AT_ONCE, file->size - at)};
        if (tbox_read_at(file->fd, self->plain.data, bytes.size, at) < 0 ||
            add_plain(self, bytes) < 0)
            return -1;
    }
    if (add_plain(self, file->tail) < 0 || add_deflated(self, final_block) < 0)
        return -1;
    return check_zipping(self, minizip.zipCloseFileInZipRaw64(self->archive, size, self->crc));
}

int engine_zip(int fd, const engine_spliced_t files[], size_t count)
{
    zipping_t self = {.file.fd = fd};
    zlib_filefunc64_def functions = functions_for(&self.file);
    if ((self.archive = minizip.zipOpen2_64("", APPEND_STATUS_CREATE, NULL, &functions)) == NULL)
        return tbox_fail("out of memory");
    int status = tbox_buffer_reserve(&self.plain, DEFLATED_AT_ONCE);
    for (size_t i = 0; i < count && status == 0; i++)
        status = add_file(&self, &files[i]);
    self.file.has_failed |= status < 0;
    status = check_zipping(&self, minizip.zipClose(self.archive, NULL));
    tbox_buffer_free(&self.plain);
    tbox_buffer_free(&self.deflated);
    return status;
}
#endif
