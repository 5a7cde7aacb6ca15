/* Locks on the files themselves, so that they leave nothing behind and work across NFS.
 *
 * They are open file description locks (fcntl(2)) on three bytes far past the end of any file, and
 * so bar no reading or writing even where locks are mandatory.
 *
 *     byte     exclusive                              shared
 *     UPDATE   an updating run, on its outputs        an updating run, on its other inputs
 *     WRITE    an updating run; and every commit      -
 *     READ     every commit                           a reader that cannot hold the file open
 *
 * A journal, a lease and a file on its way in are locked for as long as their run lives. That, and
 * never a process id, is how a dead run is told from a live one.
 *
 * Why runs cannot deadlock: whoever takes several locks waits only while holding none of them. The
 * holder of a journal waits for nothing. An updating run keeps its turn while it waits to commit,
 * but gives it up if the run in its way is an updating one too. */
#ifndef TBOX_LOCK_H
#define TBOX_LOCK_H

#include "sidecar.h"

/* Bits, in the order of the bytes. A lock covers neighbouring ones. */
enum { TBOX_UPDATE = 1, TBOX_WRITE = 2, TBOX_READ = 4, TBOX_SHARED = 8 };

/* The `bytes` of a lock on a folder that stands for this name in it, which need be no file's. */
unsigned tbox_byte_for_name(const char *name);

typedef enum {
    TBOX_LOCKED,
    TBOX_BUSY,
    TBOX_GONE,     /* there is no regular file of that name, or not the one that was locked */
    TBOX_NO_LOCKS, /* the file system has none, or we may not open the file; errno says which */
} tbox_locking_t;

/* A zeroed one is not held. */
typedef struct {
    pid_t holder;
    void *mapping; /* it keeps the file open, and so locked, with no descriptor; or NULL */
    int fd;        /* otherwise */
} tbox_lock_t;

/* A run's waiting. Start with it zeroed. */
typedef struct {
    double since;
    bool reported;
    bool has_turn; /* so a long wait for an updating run is given up */
    int *pipes;    /* input that is read and thrown away meanwhile; each becomes -1 at its end */
    size_t pipe_count;
} tbox_wait_t;

/* Each returns a tbox_locking_t, or -1; and waits only if `wait` is not NULL. The first leaves the
 * lock with the descriptor, and needs `path` only for messages. The second leaves the file's status
 * in *file; it can exclude others from a file that we may only read, too. */
int tbox_lock_descriptor(int fd, const char *path, unsigned bytes, tbox_wait_t *wait);
int tbox_lock(tbox_lock_t *lock, const char *path, unsigned bytes, tbox_wait_t *wait,
              struct stat *file);

/* Makes the descriptor's lock outlast it. */
int tbox_lock_keep(tbox_lock_t *lock, int fd);

/* It is safe in a signal handler. */
void tbox_unlock(tbox_lock_t *lock);

/* Whether there is room to keep one more lock. Past some tens of thousands there is not. */
bool tbox_may_keep_lock(void);

/* A lock that is wanted on a target, as one of a set. */
typedef struct {
    const char *path; /* with links followed */
    unsigned bytes;
    bool is_vital;    /* fail, rather than go on without it */
    struct stat file; /* once it is locked and recovered; the mode is 0 if there is none */
    tbox_lock_t lock;
} tbox_claim_t;

/* Locks all those of the files that exist. Returns TBOX_BUSY, holding none, if the run must first
 * give up its turn. */
int tbox_claim_all(tbox_claim_t claims[], size_t count, tbox_wait_t *wait);

/* Returns 1 if every name still leads to the file that was claimed, or to none as before. */
int tbox_claims_hold(tbox_claim_t claims[], size_t count);
void tbox_release_all(tbox_claim_t claims[], size_t count);

#endif
