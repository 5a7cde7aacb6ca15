/* An output file that appears whole or not at all.
 *
 *     open -> write to its descriptor -> seal -> tbox_commit -> close
 *
 * The bytes go to a temporary file beside the target. Sealing does all that can run out of space,
 * and syncs the file; a program with many outputs seals each as it is finished, and the commit
 * (commit.h) seals the rest. Closing an output that was not committed leaves the old file as it
 * was.
 *
 * A symbolic link is followed and stays; the old file's mode, ACL and extended attributes, and its
 * owner where allowed, carry over; missing directories are made on sealing. "-" (standard output),
 * /dev/stdout, /dev/fd/N, pipes and devices are written directly. Reasons start with the path. */
#ifndef TBOX_OUTFILE_H
#define TBOX_OUTFILE_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

typedef struct tbox_outfile tbox_outfile_t;

/* The descriptor that an output's path stands for, or -1. Going through it keeps a >> intact. */
int tbox_named_descriptor(const char *path);

tbox_outfile_t *tbox_outfile_open(const char *path);

/* An output whose commit removes the file or link at `path`. It is not written or sealed. */
tbox_outfile_t *tbox_outfile_removal(const char *path);

/* The descriptor to write to, or -1. It is good until the file is parked or sealed. */
int tbox_outfile_fd(tbox_outfile_t *file);
int tbox_outfile_write(tbox_outfile_t *file, const void *bytes, size_t size);

/* Gives up the descriptor until it is next needed, for programs with very many outputs. */
int tbox_outfile_park(tbox_outfile_t *file);

/* The path with links followed, or NULL if it is written directly. */
const char *tbox_outfile_target(const tbox_outfile_t *file);

/* The file that is written directly or will be replaced, as it was on opening; NULL if none. */
const struct stat *tbox_outfile_present(const tbox_outfile_t *file);

/* The name for messages. */
const char *tbox_outfile_name(const tbox_outfile_t *file);

/* Has sealing leave it no more open to a group or to others than this file, if that is a regular
 * one. "-" is standard input. */
int tbox_outfile_restrict(tbox_outfile_t *file, const char *path);

/* Sealing it again does nothing. */
int tbox_outfile_seal(tbox_outfile_t *file);

void tbox_outfile_close(tbox_outfile_t *file);

#endif
