/* Reading and writing receipts, and taking the fingerprints of their files. */
#include "receipt.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <unistd.h>

#include "tbox/commit.h"
#include "tbox/glob.h"

enum { PAGE = 4096 };

static const char KIND[] = "dfile-receipt";

/* The text with each of the characters `from` replaced by the string in the same place of `to`. */
static tbox_path_t translate(const char *text, const char *from, const char *const to[])
{
    tbox_path_t result = {""};
    for (size_t size = 0; *text != '\0' && size < PATH_MAX; text++) {
        const char *special = strchr(from, *text);
        size += (size_t)snprintf(result.text + size, sizeof result.text - size, "%s",
                                 special != NULL ? to[special - from] : (char[]){*text, '\0'});
    }
    return result;
}

/* That of out/%p/calls.csv is out/.%p%2Fcalls.csv.dfile-receipt. */
tbox_path_t tbox_receipt_path(const char *target)
{
    const char *name = strchr(target, TBOX_PARTITION[0]);
    if (name == NULL)
        return tbox_sidecar(target, TBOX_RECEIPT_SUFFIX);
    while (name > target && name[-1] != '/')
        name--;
    const tbox_path_t spelled = translate(name, TBOX_PARTITION "/", (const char *[]){"%p", "%2F"});
    return tbox_sidecar(tbox_path("%.*s%s", (int)(name - target), target, spelled.text).text,
                        TBOX_RECEIPT_SUFFIX);
}

static tbox_path_t glob_of(const char *pattern)
{
    return translate(pattern, TBOX_PARTITION "[*?", (const char *[]){"*", "[[]", "[*]", "[?]"});
}

int tbox_list_partitions(const char *pattern, tbox_strings_t *paths)
{
    return tbox_glob(glob_of(pattern).text, paths);
}

bool tbox_is_partition(const char *pattern, const char *path)
{
    return fnmatch(glob_of(pattern).text, path, FNM_PATHNAME | FNM_PERIOD | FNM_NOESCAPE) == 0;
}

int tbox_receipt_add(tbox_receipt_t *receipt, tbox_posting_t posting)
{
    if (TBOX_RESERVE(receipt->postings, receipt->capacity, receipt->count + 1) < 0)
        return -1;
    receipt->postings[receipt->count++] = posting;
    return 0;
}

tbox_posting_t *tbox_receipt_find(const tbox_receipt_t *receipt, const char *id, const char *job)
{
    for (size_t i = receipt->count; i-- > 0;) {
        tbox_posting_t *posting = &receipt->postings[i];
        if (strcmp(posting->id, id) == 0 &&
            (job == NULL || posting->job == NULL ? job == posting->job
                                                 : strcmp(posting->job, job) == 0))
            return posting;
    }
    return NULL;
}

static int parse_line(tbox_receipt_t *receipt, const tbox_words_t *words)
{
    if (tbox_words_are(words, "file", 4)) {
        uint64_t mtime = 0;
        receipt->has_fingerprint =
            tbox_word_to_number(words->at[1], 10, &receipt->fingerprint.size) &&
            tbox_word_to_number(words->at[2], 10, &mtime) &&
            tbox_word_to_number(words->at[3], 16, &receipt->fingerprint.checksum);
        receipt->fingerprint.mtime = (int64_t)mtime;
        return receipt->has_fingerprint ? 0 : tbox_damaged();
    }
    tbox_posting_t posting = {.is_doubtful = strcmp(words->at[0], "doubtful") == 0};
    if ((!posting.is_doubtful && strcmp(words->at[0], "published") != 0) || words->count < 3 ||
        words->count > 4 || !tbox_word_to_number(words->at[1], 10, &posting.files))
        return tbox_damaged();
    posting.id = words->at[2];
    posting.job = words->count == 4 ? words->at[3] : NULL;
    return tbox_receipt_add(receipt, posting);
}

int tbox_receipt_parse(tbox_receipt_t *receipt)
{
    int status = 0;
    tbox_words_t words;
    for (char *rest = receipt->text.data; *rest != '\0' && status == 0;)
        status = tbox_take_words(&rest, &words) ? parse_line(receipt, &words) : tbox_damaged();
    return status;
}

int tbox_receipt_load(tbox_receipt_t *receipt, const char *target)
{
    const tbox_path_t path = tbox_receipt_path(target);
    int status = tbox_look(path.text, &receipt->file);
    if (status <= 0)
        return status;
    if (!S_ISREG(receipt->file.st_mode))
        return tbox_damaged();
    if (!tbox_sidecar_is_trusted(path.text, target, receipt->file.st_uid)) {
        tbox_set_error("it is another user's, in a sticky directory");
        return TBOX_DAMAGED;
    }
    const int fd = open(path.text, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return errno == ENOENT ? 0 : tbox_fail_errno("%s: cannot open", path.text);
    uint64_t end;
    if ((status = tbox_envelope_read(fd, KIND, &receipt->text, &end)) == 0)
        status = tbox_receipt_parse(receipt);
    close(fd);
    return status == 0 ? 1 : status < 0 ? tbox_fail_within("%s", path.text) : status;
}

static int add_posting(tbox_buffer_t *body, const tbox_posting_t *posting)
{
    if (tbox_buffer_format(body, "%s %" PRIu64, posting->is_doubtful ? "doubtful" : "published",
                           posting->files) < 0 ||
        tbox_add_word(body, posting->id) < 0 ||
        (posting->job != NULL && tbox_add_word(body, posting->job) < 0))
        return -1;
    return tbox_buffer_add(body, tbox_slice_of("\n"));
}

int tbox_receipt_write(const tbox_receipt_t *receipt, int fd)
{
    const tbox_fingerprint_t *print = &receipt->fingerprint;
    tbox_buffer_t body = {0};
    int status = !receipt->has_fingerprint
                     ? 0
                     : tbox_buffer_format(&body, "file %" PRIu64 " %" PRIu64 " %016" PRIx64 "\n",
                                          print->size, (uint64_t)print->mtime, print->checksum);
    for (size_t i = 0; i < receipt->count && status == 0; i++)
        status = add_posting(&body, &receipt->postings[i]);
    uint64_t end;
    if (status == 0)
        status = tbox_envelope_write(fd, KIND, tbox_buffer_slice(&body), &end);
    tbox_buffer_free(&body);
    return status;
}

void tbox_receipt_free(tbox_receipt_t *receipt)
{
    free(receipt->postings);
    tbox_buffer_free(&receipt->text);
    *receipt = (tbox_receipt_t){0};
}

/* A stretch of a file that is, or will be, a whole file's bytes from `start` on. */
typedef struct {
    int fd;
    uint64_t start, size;
} piece_t;

static int add_page(uint64_t *sum, const piece_t pieces[], size_t count, uint64_t offset)
{
    for (const piece_t *piece = pieces; piece < pieces + count; piece++) {
        char bytes[PAGE];
        const uint64_t from = tbox_max(offset, piece->start),
                       to = tbox_min(offset + PAGE, piece->start + piece->size);
        if (from >= to)
            continue;
        if (tbox_read_at(piece->fd, bytes, to - from, from - piece->start) < 0)
            return -1;
        *sum = tbox_checksum(*sum, (tbox_slice_t){bytes, to - from});
    }
    return 0;
}

int tbox_take_fingerprint(tbox_fingerprint_t *fingerprint, const char *path, const char *added)
{
    const char *const paths[] = {path, added};
    piece_t pieces[TBOX_COUNT(paths)] = {{0}};
    *fingerprint = (tbox_fingerprint_t){.checksum = TBOX_CHECKSUM_START};
    size_t count = 0;
    int status = 0;
    for (; count < TBOX_COUNT(paths) && paths[count] != NULL && status == 0; count++) {
        struct stat file = {0};
        const int fd = open(paths[count], O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        if (fd < 0 || fstat(fd, &file) < 0)
            status = tbox_fail_errno("cannot open");
        pieces[count] = (piece_t){fd, fingerprint->size, (uint64_t)file.st_size};
        fingerprint->size += pieces[count].size;
        fingerprint->mtime = tbox_version_of(&file).mtime;
    }
    const uint64_t last_page = fingerprint->size - tbox_min(fingerprint->size, PAGE);
    if (status == 0 && (status = add_page(&fingerprint->checksum, pieces, count, 0)) == 0)
        status = add_page(&fingerprint->checksum, pieces, count, last_page);
    while (count-- > 0)
        if (pieces[count].fd >= 0)
            close(pieces[count].fd);
    return status;
}

int tbox_receipt_fits(const tbox_receipt_t *receipt, const char *target)
{
    const tbox_fingerprint_t *vouched = &receipt->fingerprint;
    tbox_fingerprint_t found;
    struct stat file;
    const int exists = tbox_look(target, &file);
    if (exists <= 0 || !S_ISREG(file.st_mode) || !receipt->has_fingerprint)
        return exists < 0 ? -1 : 0;
    if (tbox_take_fingerprint(&found, target, NULL) < 0)
        return tbox_fail_within("%s", target);
    return found.size == vouched->size && found.checksum == vouched->checksum &&
           (vouched->mtime == 0 || found.mtime == vouched->mtime);
}
