/* The names of sidecars, their envelope, and the small file operations that the module shares. */
#include "sidecar.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

/* With its suffix, a name must fit the 143 bytes of the least generous file system. */
enum { LONGEST_NAME = 120, KEPT_OF_LONG_NAME = 100, HASH_DIGITS = 16 };
enum { FORMAT_VERSION = 1, LONGEST_HEADING = 80, LARGEST_BODY = 1 << 30, MOST_LINKS = 40 };
enum { NANOSECONDS = 1000000000 };

tbox_path_t tbox_path(const char *format, ...)
{
    tbox_path_t path;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path.text, sizeof path.text, format, arguments);
    va_end(arguments);
    return path;
}

const char *tbox_name_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash != NULL ? slash + 1 : path;
}

tbox_path_t tbox_folder_of(const char *path)
{
    return tbox_path("%.*s", (int)(tbox_name_of(path) - path), path);
}

tbox_path_t tbox_follow_links(const char *path)
{
    tbox_path_t current = tbox_path("%s", path);
    for (int links = 0; links < MOST_LINKS; links++) {
        char link[PATH_MAX];
        const ssize_t size = readlink(current.text, link, sizeof link);
        if (size <= 0)
            break;
        current = tbox_path("%s%.*s", link[0] == '/' ? "" : tbox_folder_of(current.text).text,
                            (int)size, link);
    }
    return current;
}

/* realpath(3) must be able to enter every directory on the way, which the kernel's answer need not.
 */
int tbox_resolve_folder(const char *folder, tbox_path_t *resolved)
{
    char path[PATH_MAX] = "";
    if (realpath(tbox_or_here(folder), path) == NULL) {
        const int fd = open(tbox_or_here(folder), O_PATH | O_DIRECTORY | O_CLOEXEC);
        const ssize_t size =
            fd < 0 ? -1 : readlink(tbox_path("/proc/self/fd/%d", fd).text, path, sizeof path - 1);
        if (size < 0)
            tbox_set_error_errno("%s: cannot find its path", tbox_or_here(folder));
        if (fd >= 0)
            close(fd);
        if (size < 0)
            return -1;
        path[size] = '\0';
    }
    *resolved = tbox_path("%s%s", path, strcmp(path, "/") == 0 ? "" : "/");
    return 0;
}

tbox_path_t tbox_sidecar(const char *target, const char *suffix)
{
    const char *name = tbox_name_of(target);
    const int folder = (int)(name - target);
    if (strlen(name) <= LONGEST_NAME)
        return tbox_path("%.*s.%s%s", folder, target, name, suffix);
    int kept = KEPT_OF_LONG_NAME;
    while (kept > 0 && (name[kept] & 0xc0) == 0x80) /* some file systems take only whole UTF-8 */
        kept--;
    return tbox_path("%.*s.%.*s~%016" PRIx64 "%s", folder, target, kept, name,
                     tbox_checksum(TBOX_CHECKSUM_START, tbox_slice_of(name)), suffix);
}

size_t tbox_sidecar_subject(const char *name, const char *suffix)
{
    const size_t size = strlen(name), added = strlen(".") + strlen(suffix);
    return name[0] == '.' && size > added && strcmp(name + size - strlen(suffix), suffix) == 0
               ? size - added
               : 0;
}

size_t tbox_journal_subject(const char *name, bool *is_whole)
{
    const size_t size = name[0] == '.' ? tbox_sidecar_subject(name, TBOX_JOURNAL_SUFFIX) : 0;
    *is_whole = size <= HASH_DIGITS || name[size - HASH_DIGITS] != '~';
    return size;
}

bool tbox_sidecar_is_trusted(const char *sidecar, const char *target, uid_t owner)
{
    struct stat file;
    if (owner == 0 || owner == geteuid() ||
        (target != NULL && lstat(target, &file) == 0 && file.st_uid == owner))
        return true;
    return stat(tbox_or_here(tbox_folder_of(sidecar).text), &file) < 0 || !(file.st_mode & S_ISVTX);
}

int tbox_look(const char *path, struct stat *file)
{
    if (lstat(path, file) == 0)
        return 1;
    *file = (struct stat){0};
    return errno == ENOENT || errno == ENOTDIR ? 0 : tbox_fail_errno("%s: cannot examine", path);
}

int tbox_remove(const char *path)
{
    return unlink(path) < 0 && errno != ENOENT ? tbox_fail_errno("%s: cannot remove", path) : 0;
}

int tbox_sync_folder(const char *folder)
{
    const char *path = tbox_or_here(folder);
    const int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return errno == EACCES ? 0 : tbox_fail_errno("%s: cannot sync", path);
    const int status = tbox_sync(fd) < 0 ? tbox_fail_within("%s", path) : 0;
    close(fd);
    return status;
}

tbox_version_t tbox_version_of(const struct stat *file)
{
    const uint64_t mtime =
        (uint64_t)file->st_mtim.tv_sec * NANOSECONDS + (uint64_t)file->st_mtim.tv_nsec;
    return (tbox_version_t){file->st_ino, (uint64_t)file->st_size, (int64_t)mtime};
}

bool tbox_same_version(const struct stat *a, const struct stat *b)
{
    return tbox_same_file(a, b) && a->st_size == b->st_size &&
           tbox_version_of(a).mtime == tbox_version_of(b).mtime;
}

int tbox_set_mtime(int fd, int64_t mtime)
{
    const bool borrows = mtime % NANOSECONDS < 0;
    const struct timespec times[] = {
        {.tv_nsec = UTIME_OMIT},
        {mtime / NANOSECONDS - borrows, mtime % NANOSECONDS + (borrows ? NANOSECONDS : 0)}};
    return futimens(fd, times) < 0 ? tbox_fail_errno("cannot set the time") : 0;
}

uint64_t tbox_checksum(uint64_t sum, tbox_slice_t bytes)
{
    for (size_t i = 0; i < bytes.size; i++)
        sum = (sum ^ (unsigned char)bytes.data[i]) * UINT64_C(0x100000001b3);
    return sum;
}

uint64_t tbox_unique_number(void)
{
    static atomic_uint serial;
    uint64_t number;
    if (getentropy(&number, sizeof number) == 0)
        return number;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    const int64_t facts[] = {now.tv_sec, now.tv_nsec, getpid(), serial++};
    return tbox_checksum(TBOX_CHECKSUM_START, (tbox_slice_t){(const char *)facts, sizeof facts});
}

int tbox_envelope_write(int fd, const char *kind, tbox_slice_t body, uint64_t *end)
{
    if (body.size > LARGEST_BODY)
        return tbox_fail("it would be larger than the limit of %d MiB", LARGEST_BODY >> 20);
    char heading[LONGEST_HEADING];
    const size_t size =
        (size_t)snprintf(heading, sizeof heading, "%s %d %zu %016" PRIx64 "\n", kind,
                         FORMAT_VERSION, body.size, tbox_checksum(TBOX_CHECKSUM_START, body));
    *end = size + body.size;
    return tbox_write(fd, heading, size) < 0 ? -1 : tbox_write(fd, body.data, body.size);
}

int tbox_damaged(void)
{
    tbox_set_error("this file is damaged");
    return TBOX_DAMAGED;
}

int tbox_envelope_read(int fd, const char *kind, tbox_buffer_t *body, uint64_t *end)
{
    struct stat file;
    if (fstat(fd, &file) < 0)
        return tbox_fail_errno("cannot examine");
    if (!S_ISREG(file.st_mode))
        return tbox_damaged();
    char heading[LONGEST_HEADING + 1] = "", *rest = heading;
    if (tbox_read_at(fd, heading, tbox_min(LONGEST_HEADING, (size_t)file.st_size), 0) < 0)
        return -1;

    tbox_words_t words;
    uint64_t version, size, sum;
    if (!tbox_take_words(&rest, &words) || words.count < 2 || strcmp(words.at[0], kind) != 0 ||
        !tbox_word_to_number(words.at[1], 10, &version))
        return tbox_damaged();
    if (version > FORMAT_VERSION) {
        tbox_set_error("a later release wrote it, in format %" PRIu64, version);
        return TBOX_DAMAGED;
    }
    const uint64_t start = (uint64_t)(rest - heading);
    if (version == 0 || words.count != 4 || !tbox_word_to_number(words.at[2], 10, &size) ||
        !tbox_word_to_number(words.at[3], 16, &sum) || size > LARGEST_BODY ||
        start + size > (uint64_t)file.st_size)
        return tbox_damaged();

    if (tbox_buffer_reserve(body, size) < 0 || tbox_read_at(fd, body->data, size, start) < 0)
        return -1;
    body->data[body->size = size] = '\0';
    *end = start + size;
    const bool is_whole = strlen(body->data) == size &&
                          tbox_checksum(TBOX_CHECKSUM_START, tbox_buffer_slice(body)) == sum;
    return is_whole ? 0 : tbox_damaged();
}

int tbox_add_word(tbox_buffer_t *body, const char *word)
{
    if (tbox_buffer_reserve(body, 3 * strlen(word) + 1) < 0)
        return -1;
    body->data[body->size++] = ' ';
    for (const unsigned char *at = (const unsigned char *)word; *at != '\0'; at++) {
        if (*at <= ' ' || *at == '%' || *at == 0x7f)
            body->size += (size_t)snprintf(body->data + body->size, sizeof "%XX", "%%%02X", *at);
        else
            body->data[body->size++] = (char)*at;
    }
    return 0;
}

static bool unescape(char *word)
{
    char *to = word;
    for (const char *from = word; *from != '\0';) {
        uint64_t byte = (unsigned char)*from++;
        if (byte == '%') {
            if (from[0] == '\0' || from[1] == '\0' ||
                !tbox_word_to_number((char[]){from[0], from[1], '\0'}, 16, &byte) || byte == 0)
                return false;
            from += 2;
        }
        *to++ = (char)byte;
    }
    *to = '\0';
    return to > word;
}

bool tbox_take_words(char **rest, tbox_words_t *words)
{
    for (words->count = 0; words->count < TBOX_MOST_WORDS;) {
        char *word = words->at[words->count++] = *rest, *end = word + strcspn(word, " \n");
        const char after = *end;
        if (after == '\0')
            return false;
        *end = '\0';
        *rest = end + 1;
        if (!unescape(word))
            return false;
        if (after == '\n')
            return true;
    }
    return false;
}

bool tbox_word_to_number(const char *word, int base, uint64_t *number)
{
    char *end;
    errno = 0;
    *number = strtoull(word, &end, base);
    return isxdigit((unsigned char)word[0]) && *end == '\0' && errno == 0;
}
