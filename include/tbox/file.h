/* Whole reads and writes on descriptors. Reasons give the cause; the caller adds the name. */
#ifndef TBOX_FILE_H
#define TBOX_FILE_H

#include <sys/stat.h>

#include "tbox/memory.h"

/* One read(2), tried again if a signal interrupts it. Returns 0 at the end of the file. */
ssize_t tbox_read(int fd, void *bytes, size_t size);

/* Appends the rest of the file, unless that comes to more than `limit`; a NUL follows it. */
int tbox_read_all(int fd, size_t limit, tbox_buffer_t *buffer);

/* Exactly `size` bytes: a file that ends early is a failure. */
int tbox_read_at(int fd, void *bytes, size_t size, uint64_t offset);

int tbox_write(int fd, const void *bytes, size_t size);
int tbox_write_at(int fd, const void *bytes, size_t size, uint64_t offset);

/* Writes to a socket. If its reader has gone, that is a failure, and no SIGPIPE. */
int tbox_send(int socket, const void *bytes, size_t size);

/* Write all or part of the regular file `from`, whatever its position, at the position of `to`. */
int tbox_copy_file(int from, int to);
int tbox_copy_range(int from, uint64_t start, uint64_t size, int to);

/* fsync(2), unless DFILE_SYNC is 0. */
int tbox_sync(int fd);

/* Returns 1 with the file's status, 0 if there is surely no such file, or -1. */
int tbox_stat(const char *path, struct stat *file);

static inline bool tbox_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* What tells a file from all others, as a key for a table. It lies in `room`. */
typedef struct {
    uint64_t device, inode;
} tbox_file_key_t;

static inline tbox_slice_t tbox_file_key(tbox_file_key_t *room, const struct stat *file)
{
    *room = (tbox_file_key_t){file->st_dev, file->st_ino};
    return (tbox_slice_t){(const char *)room, sizeof *room};
}

/* Makes the directories that `path` lies in. */
int tbox_make_parents(const char *path);

/* The directory that `path` lies in ("." for a bare name), to free. */
char *tbox_parent(const char *path);

#endif
