/* Sidecars: the hidden files that stand beside a target, and are found from its name alone.
 *
 *     .NAME.dfile-journal   a commit is changing NAME, or died doing so
 *     .NAME.dfile-new       NAME's next contents, for the moment before a lone rename
 *     .NAME.dfile-receipt   the ids that have published NAME
 *
 * Journals and receipts share an envelope: the line "KIND VERSION SIZE CHECKSUM", and then SIZE
 * bytes of lines of words. In a word, spaces, control characters and % are written as %XX. */
#ifndef TBOX_SIDECAR_H
#define TBOX_SIDECAR_H

#include <limits.h>

#include "tbox/file.h"

#define TBOX_JOURNAL_SUFFIX ".dfile-journal"
#define TBOX_NEW_SUFFIX ".dfile-new"
#define TBOX_RECEIPT_SUFFIX ".dfile-receipt"

/* A path by value, so that undoing a commit needs no memory. One that does not fit is left too long
 * for any system call to accept. */
typedef struct {
    char text[PATH_MAX + 1];
} tbox_path_t;

tbox_path_t tbox_path(const char *format, ...) TBOX_PRINTF(1);

/* The two parts of a path. The folder is empty, or ends in a slash. */
tbox_path_t tbox_folder_of(const char *path);
const char *tbox_name_of(const char *path);

/* A folder as system calls take it. */
static inline const char *tbox_or_here(const char *folder)
{
    return folder[0] != '\0' ? folder : ".";
}

/* Unlike realpath(3), this also follows a link to a file that does not exist yet. */
tbox_path_t tbox_follow_links(const char *path);

/* The folder's path from the root, with no links, and with a final slash. */
int tbox_resolve_folder(const char *folder, tbox_path_t *resolved);

/* A long name is abbreviated to its start and a hash; an abbreviation is its own abbreviation. */
tbox_path_t tbox_sidecar(const char *target, const char *suffix);

/* Returns the size of NAME if `name` is .NAME and the suffix, or else 0. */
size_t tbox_sidecar_subject(const char *name, const char *suffix);

/* The same for a journal. *is_whole is false if NAME may be a long name's abbreviation. */
size_t tbox_journal_subject(const char *name, bool *is_whole);

/* Anyone can put a file in a sticky folder such as /tmp. There a sidecar is believed only if it
 * belongs to us, to root, or to the owner of its target, unless that is NULL. */
bool tbox_sidecar_is_trusted(const char *sidecar, const char *target, uid_t owner);

/* lstat(2). Returns 1, or 0 with a zeroed status if there is no such file, or -1. */
int tbox_look(const char *path, struct stat *file);

/* unlink(2), for a file that may have gone already. */
int tbox_remove(const char *path);

/* A folder that we may write but not read cannot be synced; that is no failure. */
int tbox_sync_folder(const char *folder);

/* One version of a file. The device is left out, as its number differs between boots and hosts. */
typedef struct {
    uint64_t inode, size;
    int64_t mtime; /* in nanoseconds */
} tbox_version_t;

tbox_version_t tbox_version_of(const struct stat *file);

/* Whether both are the same version of one file, or both are absent. */
bool tbox_same_version(const struct stat *a, const struct stat *b);

int tbox_set_mtime(int fd, int64_t mtime);

/* FNV-1a, which is part of the stored formats. Start with TBOX_CHECKSUM_START. */
#define TBOX_CHECKSUM_START UINT64_C(0xcbf29ce484222325)
uint64_t tbox_checksum(uint64_t sum, tbox_slice_t bytes);

/* A number that no other run will draw. */
uint64_t tbox_unique_number(void);

enum { TBOX_DAMAGED = 2 };

/* Reading leaves the body NUL-terminated, and *end just after it. It returns TBOX_DAMAGED, with a
 * reason, for anything but a whole envelope of this version. Reasons give the cause alone. */
int tbox_envelope_write(int fd, const char *kind, tbox_slice_t body, uint64_t *end);
int tbox_envelope_read(int fd, const char *kind, tbox_buffer_t *body, uint64_t *end);

/* Sets the reason, and yields TBOX_DAMAGED. */
int tbox_damaged(void);

/* Adds a space and the word, which is not empty. */
int tbox_add_word(tbox_buffer_t *body, const char *word);

enum { TBOX_MOST_WORDS = 8 };

typedef struct {
    char *at[TBOX_MOST_WORDS];
    size_t count;
} tbox_words_t;

/* Cuts the next line into words, in place. False if it is malformed. */
bool tbox_take_words(char **rest, tbox_words_t *words);

static inline bool tbox_words_are(const tbox_words_t *words, const char *keyword, size_t count)
{
    return words->count == count && strcmp(words->at[0], keyword) == 0;
}

bool tbox_word_to_number(const char *word, int base, uint64_t *number);

#endif
