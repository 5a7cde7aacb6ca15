/* The guard beneath the locks, and all that a program gets which opens its files one at a time.
 *
 * The process notes the version of each file that it opens to read. A commit that would change a
 * noted file which another process has changed since would lose that change, and so it fails. A
 * note is kept by the file's place, not its inode, and the latest opening counts. Any thread may
 * call these. */
#ifndef TBOX_GUARD_H
#define TBOX_GUARD_H

#include "sidecar.h"

/* A name in a folder, whatever path leads there: a key for a table. Start with it zeroed, and use
 * it again for the next target, which is often in the same folder. */
typedef struct {
    bool is_set;
    tbox_path_t folder;
    uint64_t route; /* the checksum of the folder's path from the root; 0 until it is needed */
    struct {
        tbox_file_key_t folder;
        char name[NAME_MAX + 1];
    } key;
} tbox_place_t;

/* Returns 1, 0 if there is no such folder that we may enter, or -1. The target has its links
 * followed. */
int tbox_find_place(tbox_place_t *place, const char *target);
tbox_slice_t tbox_place_key(const tbox_place_t *place);

int tbox_guard_note(tbox_place_t *place, const struct stat *file);

/* Fails if the file, which is as `file` now, has changed; one that is gone has nothing to lose.
 * *note is 0 if it was never read. */
int tbox_guard_check(tbox_place_t *place, const char *name, const struct stat *file, size_t *note);

/* Sets that reason, and yields -1. */
int tbox_guard_refuse(const char *name);

/* For a change that is the process's own. */
void tbox_guard_renew(size_t note, const struct stat *file);

#endif
