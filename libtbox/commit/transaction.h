/* The inside of a transaction, shared by the files of this module. */
#ifndef TBOX_TRANSACTION_H
#define TBOX_TRANSACTION_H

#include "guard.h"
#include "lock.h"
#include "receipt.h"
#include "tbox/commit.h"
#include "tbox/table.h"

/* An input. One that is only opened, or no longer declared, is remembered too. */
typedef struct {
    tbox_input_t shown;
    char *target;       /* the path with links followed, once it is declared */
    struct stat opened; /* the version first opened before the run began; the mode is 0 if none */
    int pin;            /* holds the snapshot's version open, or -1 */
    int reader;         /* the descriptor through which a pipe is being read, or -1 */
    tbox_piped_t piped;
    bool is_declared, is_in_snapshot;
} tbox_source_t;

typedef struct {
    tbox_claim_t *at;
    size_t count, capacity;
} tbox_claims_t;

struct tbox_transaction {
    tbox_arena_t arena;
    bool has_begun, is_updating, hashes_pipes;
    tbox_table_t source_of, output_of; /* the indexes, by path */
    tbox_source_t **sources, **inputs; /* all that are known, and those that are declared */
    size_t source_count, source_capacity, input_count, input_capacity;
    tbox_output_t *outputs;
    size_t output_count, output_capacity;
    tbox_strings_t foreseen; /* outputs */
    bool foresees_update;
    struct stat *streams;
    size_t stream_count, stream_capacity;

    tbox_place_t place;    /* of the last input, until the run has begun */
    tbox_claims_t turn;    /* an updating run's locks */
    tbox_claims_t readers; /* on those inputs of the snapshot that are not pinned */
    tbox_wait_t wait;
    bool lost_turn;

    const char *id, *job;
    tbox_strings_t retracted;
};

static inline bool tbox_is_pattern(const char *path)
{
    return strchr(path, TBOX_PARTITION[0]) != NULL;
}

static inline bool tbox_is_pipe(const struct stat *file)
{
    return S_ISFIFO(file->st_mode) || S_ISSOCK(file->st_mode);
}

/* Whether the input is a regular file that we open by its name, and not standard input. */
static inline bool tbox_is_named_file(const tbox_source_t *source)
{
    return S_ISREG(source->shown.file.st_mode) && strcmp(source->shown.path, "-") != 0;
}

/* Finding returns 1 with the source, 0 or -1. It adds a source that is new if `add` is set. */
int tbox_find_source(tbox_transaction_t *transaction, const char *path, bool add,
                     tbox_source_t **source);

int tbox_claims_add(tbox_claims_t *claims, const char *path, unsigned bytes);
void tbox_claims_free(tbox_claims_t *claims);

/* turn.c. Finds out whether the run is an updating one, and if so waits for its turn, unless it
 * has begun already. */
int tbox_take_turn(tbox_transaction_t *transaction);

/* snapshot.c */
int tbox_take_snapshot(tbox_transaction_t *transaction);
void tbox_end_snapshot(tbox_transaction_t *transaction);

/* Fails if any input has changed since the snapshot. */
int tbox_check_snapshot(const tbox_transaction_t *transaction);

/* pipes.c. Has the run's waits drain the input pipes that it was started with. */
int tbox_drain_while_waiting(tbox_transaction_t *transaction);

/* once.c. What the receipts say of the transaction's id: 0, TBOX_ALREADY_PUBLISHED or -1. */
int tbox_consult_receipts(const tbox_transaction_t *transaction);

/* As tbox_receipt_load, but without the ids that the transaction has retracted. */
int tbox_load_postings(const tbox_transaction_t *transaction, tbox_receipt_t *receipt,
                       const char *target);

#endif
