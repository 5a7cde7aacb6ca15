/* Transactions: a run's outputs change together or not at all, and runs take turns.
 *
 *     new -> reads, writes... -> begin -> once -> open... -> tbox_commit -> free
 *
 * A run says which files it reads and writes. Beginning takes a snapshot of the inputs, after
 * waiting for the run's turn if it reads a file that it also writes. The run then writes its
 * outputs beside their targets (outfile.h), and commits them. Whatever stops it before the commit
 * point, kill -9 and power cuts included, the next process that opens one of the files finds them
 * all as they were. libtbox/commit/commit.c has the protocol.
 *
 * This module knows files and bytes, not formats. Reasons start with a path. The calls on one
 * transaction are for one thread, but for tbox_transaction_open once it has begun. */
#ifndef TBOX_COMMIT_H
#define TBOX_COMMIT_H

#include <stdint.h>

#include "tbox/digest.h"
#include "tbox/memory.h"
#include "tbox/outfile.h"

typedef struct tbox_transaction tbox_transaction_t;

tbox_transaction_t *tbox_transaction_new(void);

/* Lets go of every lock. It takes NULL too. */
void tbox_transaction_free(tbox_transaction_t *transaction);

/* In the path of a partitioned output, this stands for the partition's name. */
#define TBOX_PARTITION "\x01"

/* Declare the run's files; saying so twice does no harm. An input "-" is standard input. An output
 * that is written directly, such as a pipe, is no part of a transaction: the last passes it over.
 */
int tbox_transaction_reads(tbox_transaction_t *transaction, const char *path);
int tbox_transaction_writes(tbox_transaction_t *transaction, const char *path, bool appends);
int tbox_transaction_writes_file(tbox_transaction_t *transaction, const tbox_outfile_t *file,
                                 bool appends);

/* For a run that must begin before it can declare all its files: has it take its turn as if it
 * wrote this one, and perhaps read it too. */
int tbox_transaction_foresee(tbox_transaction_t *transaction, const char *path, bool reads);

/* Waits for the run's turn if it needs one, and takes the snapshot. A run that must lock first
 * reads its input pipes to their ends, or `a | b` on one file could deadlock. Files that are
 * declared afterwards are neither in the snapshot nor locked, and only the guard (see tbox_commit)
 * covers them; calling this again just finds out which inputs are outputs. */
int tbox_transaction_begin(tbox_transaction_t *transaction);

/* Undoes that, and forgets the inputs, for a run whose patterns now match other files. */
void tbox_transaction_restart(tbox_transaction_t *transaction);

/* The transaction if it has begun, and so may be opened from on any thread; otherwise NULL. */
tbox_transaction_t *tbox_transaction_if_begun(tbox_transaction_t *transaction);

/* Returns 1 if the snapshot has another version of the file than was opened before the run began.
 */
int tbox_transaction_has_moved(tbox_transaction_t *transaction, const char *path);

/* Opens a file to read, and returns a descriptor with a position of its own. The file is the
 * snapshot's, if it is in that, or else as last committed. Of a regular file, read no more than
 * file->st_size bytes: those after them belong to a later run. The transaction may be NULL, for a
 * look that no output depends on. Reasons give the cause alone. */
int tbox_transaction_open(tbox_transaction_t *transaction, const char *path, struct stat *file);

/* What has been read from a pipe. Its reader adds to the digest, until that is closed. */
typedef struct {
    tbox_digest_t digest;
    bool is_closed;
} tbox_piped_t;

/* Says that the pipe at `path` is being read through `fd`; or, with -1, that it no longer is. If
 * the transaction saves the rest of the pipe, the saved copy takes that descriptor's number. The
 * result is NULL unless pipes are being hashed. */
tbox_piped_t *tbox_transaction_track_pipe(tbox_transaction_t *transaction, const char *path,
                                          int fd);

/* Read the declared pipes to their ends: into scratch files, where the run will find them; or to
 * throw them away, so that the programs that write them may finish. */
int tbox_transaction_save_pipes(tbox_transaction_t *transaction);
int tbox_transaction_drain_pipes(tbox_transaction_t *transaction);

/* How many descriptors the process's snapshots now hold. */
size_t tbox_snapshot_descriptors(void);

/* What a run that has begun reads and writes. */
typedef struct {
    const char *path;
    struct stat file; /* as in the snapshot; the mode is 0 if it was not there */
    bool is_output;   /* the run writes it too, or has a partitioned output that could name it */
    int saved;        /* the scratch file that has the unread part of a pipe, or -1 */
} tbox_input_t;

typedef struct {
    const char *path; /* it may hold TBOX_PARTITION */
    bool appends;
} tbox_output_t;

/* They are in the order first declared. Each returns NULL past the last. */
const tbox_input_t *tbox_transaction_input(const tbox_transaction_t *transaction, size_t index);
const tbox_output_t *tbox_transaction_output(const tbox_transaction_t *transaction, size_t index);

/* The outputs that are written directly, in the same way. */
const struct stat *tbox_transaction_stream(const tbox_transaction_t *transaction, size_t index);

/* An output's path for a message, with %p for the partition. */
tbox_shown_t tbox_show_output(const char *path);

/* Whether running it twice would differ from running it once: it appends, or replaces an input. */
bool tbox_transaction_accumulates(const tbox_transaction_t *transaction);

/* Hashes of contents, for a run that has begun. The first is of the inputs that are not outputs. It
 * saves the pipes, which must have been hashed since before they were opened. The second is of the
 * files that the run adds to or updates, as they are until it commits. */
void tbox_transaction_hash_pipes(tbox_transaction_t *transaction, bool hashes);
int tbox_hash_other_inputs(tbox_transaction_t *transaction, uint64_t *hash);
int tbox_hash_old_outputs(tbox_transaction_t *transaction, uint64_t *hash);

enum { TBOX_ALREADY_PUBLISHED = 1, TBOX_LONGEST_ID = 1024 };

/* Has the commit record `id` in a receipt beside each output. Returns TBOX_ALREADY_PUBLISHED if the
 * receipts have it already, and fails if they leave that in doubt. With a `job`, which is any text,
 * the id is temporary: it lasts until that job is forgotten, and falls into doubt if a run that
 * does not accumulate replaces the file. Both strings are copied. */
int tbox_transaction_once(tbox_transaction_t *transaction, const char *id, const char *job);

/* Adds a job's ids in the receipt of an output, oldest first. The path is as it was declared. */
int tbox_transaction_list_job(const tbox_transaction_t *transaction, const char *path,
                              const char *job, tbox_strings_t *ids);

/* Says that the records of a temporary id are gone. It counts as unpublished from now on, and the
 * commit takes it out of the receipts that it renews. */
int tbox_transaction_retract(tbox_transaction_t *transaction, const char *id);

/* Takes a job's ids out of the receipts of an output, whose path is as it was declared. A receipt
 * that has no other id is removed. */
int tbox_forget_job(const char *path, const char *job);

/* What an append is given, while its target is locked. */
typedef struct {
    const struct stat *old; /* NULL if there is no file yet */
    bool may_extend;        /* the old file is large, and may be added to in place */

    /* The answer. The commit closes the file, also after a failure. */
    tbox_outfile_t *joined; /* not sealed */
    bool extends;           /* it has only the bytes to add, and not the whole new file */
} tbox_append_t;

typedef struct {
    /* The new file, sealed or not; or a removal; or, for an append, any output for the target. */
    tbox_outfile_t *file;

    /* NULL unless it is an append. It may be called again, if another run gets in first. */
    int (*append)(void *context, tbox_append_t *append);

    /* NULL unless the old file is to be kept. It returns a path to free; attempts count from 0, and
     * go on until the path is not taken. */
    char *(*archive)(void *context, unsigned attempt);
    void *context;
} tbox_change_t;

/* Makes all the changes, or none. Outputs that are written directly are only sealed. A lone file is
 * quickest if it is not sealed yet. The transaction may be NULL; otherwise its snapshot ends here.
 * Returns TBOX_ALREADY_PUBLISHED, having changed nothing, if a run with the same id got in first.
 *
 * The guard: this fails if it would change a file that the process has opened with a transaction,
 * and that another process has changed since. */
int tbox_commit(tbox_transaction_t *transaction, const tbox_change_t changes[], size_t count);

/* The same, for a run that must remove files which it finds, such as stale partitions. `list` gives
 * all the changes, which last until it is next called. It is called again once their targets are
 * locked, with any partitioned output that is being replaced, and may then add some. */
typedef int tbox_lister_t(void *context, const tbox_change_t **changes, size_t *count);
int tbox_commit_listed(tbox_transaction_t *transaction, tbox_lister_t *list, void *context);

/* How many commit points the process has passed. No signal is handled between such a point and its
 * counting, so a handler may ask, once it has called tbox_tempfiles_remove_all. */
unsigned tbox_commit_count(void);

/* Waits for a commit that is changing the file, or undoes what a dead run did to it and to the rest
 * of its set, and removes what dead runs left beside it. Opening and committing do this themselves.
 * It fails if the file may be half-changed, and that cannot be mended. */
int tbox_recover(const char *path);

/* The same for every file in a directory. With `keep`, a set that cannot be put back is accepted as
 * it stands. Returns how many journals were found, or -1. */
int tbox_recover_directory(const char *directory, bool keep);

#endif
