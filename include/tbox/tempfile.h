/* Temporary files that do not outlive the process.
 *
 * Where the system allows, such a file has no name, and so vanishes even at kill -9. It gets a
 * hidden, private one only when it must: on other file systems, and to give up its descriptor. A
 * signal handler can remove those, and after kill -9 the next run in that directory does. */
#ifndef TBOX_TEMPFILE_H
#define TBOX_TEMPFILE_H

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

/* Must not move in memory between open and discard. */
typedef struct tbox_tempfile {
    int fd;      /* read and write; -1 while closed */
    mode_t mode; /* what the umask or the directory made of the mode that it was opened with */
    char *directory, *name;
    struct tbox_lease *lease;
    struct tbox_tempfile *next, **link;
} tbox_tempfile_t;

/* The file is private or, where the file system cannot change modes, has at most `mode`. On failure
 * too, it may be discarded. */
int tbox_tempfile_open(tbox_tempfile_t *file, const char *directory, mode_t mode);

/* In place of opening: gives the file at `path` a second, temporary name in the directory, and
 * leaves it closed. */
int tbox_tempfile_link(tbox_tempfile_t *file, const char *directory, const char *path);

/* Gives it a new hidden name, whether or not it has one. The descriptor may change. */
int tbox_tempfile_hide(tbox_tempfile_t *file);

/* Gives it this name instead; it is still temporary. Returns 1, and does nothing, if the name is
 * taken. On failure errno says why. */
int tbox_tempfile_rename(tbox_tempfile_t *file, const char *path);

/* Gives up the descriptor, and takes it again at the end of the file. */
int tbox_tempfile_close(tbox_tempfile_t *file);
int tbox_tempfile_reopen(tbox_tempfile_t *file);

/* Moves a closed file to `path`. Unless `replace` is set, it returns 1 and does nothing if that
 * name is taken. */
int tbox_tempfile_move(tbox_tempfile_t *file, const char *path, bool replace);

void tbox_tempfile_discard(tbox_tempfile_t *file);

/* Between these two no signal handler, on any thread, removes files: a set of moves is made whole.
 * They nest. */
void tbox_tempfiles_hold(void);
void tbox_tempfiles_release(void);

/* For a process about to end; safe in a signal handler. Other threads that touch a temporary file
 * afterwards wait for ever. */
void tbox_tempfiles_remove_all(void);

/* The descriptor of a new, private file in TMPDIR that has no name. */
int tbox_scratch_file(void);

/* Where scratch files go, for messages. */
const char *tbox_scratch_directory(void);

#endif
