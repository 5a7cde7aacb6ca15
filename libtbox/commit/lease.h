/* Leases: how the named temporary files of a dead process are found, and told from a live one's.
 *
 * While a process has such files in a folder, it holds a lock on an empty file there:
 *
 *     .dfile-UID.runs/LEASE         the lease; the last one out removes the directory
 *     .dfile-UID-LEASE-N.tmp        its files
 *
 * So a folder in which no process has died costs one failed opendir to sweep, however large it is.
 * All but sweeping is done under tbox_tempfiles_hold. */
#ifndef TBOX_LEASE_H
#define TBOX_LEASE_H

#include <stdbool.h>

typedef struct tbox_lease tbox_lease_t;

/* The files of one directory share a lease. It fails only for want of memory: where no lock can be
 * had, the files still get names, but may be left behind. */
tbox_lease_t *tbox_lease_take(const char *directory);
void tbox_lease_drop(tbox_lease_t *lease);

/* A path that has not been used, to free. */
char *tbox_lease_name(tbox_lease_t *lease);

/* For a process about to end; safe in a signal handler. */
void tbox_leases_drop_all(void);

/* Removes what this user's dead processes left in the folder, as far as it can, and returns whether
 * there were any. The thorough sweep lists the folder whether or not a lease leads to it, and takes
 * any user's files. */
bool tbox_sweep(const char *folder);
void tbox_sweep_thoroughly(const char *folder);

#endif
