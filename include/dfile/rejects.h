/* Where bad records are set aside: a text file, a dfile, or both.
 *
 *     open -> (readers and steps hand in lists, each under its turn)... -> publish -> close
 *
 * The text file has PLACE, TAB, REASON, TAB, and the record as it stood. The dfile has the fields
 * file, record, line, field, reason and text. Each turn's rejects come together, in the order in
 * which the turns were taken, whatever the timing of the threads. */
#ifndef DFILE_REJECTS_H
#define DFILE_REJECTS_H

#include "dfile/writer.h"

typedef struct {
    const char *file;      /* or the name of the step that made the record */
    uint64_t record, line; /* each from 1, or 0 if there is none */
    const char *field;     /* or NULL */
    const char *reason;
    tbox_slice_t text;
} dfile_reject_t;

/* Which batch of which reader some records are from. */
typedef struct {
    bool is_known;
    size_t turn;
    uint64_t batch;
} dfile_reject_source_t;

/* The rejects of one batch. A zeroed list is ready. */
typedef struct {
    dfile_reject_source_t source;
    struct dfile_listed_reject *items;
    size_t count, capacity;
    tbox_buffer_t bytes;
} dfile_reject_list_t;

/* Copies the reject. */
int dfile_reject_list_add(dfile_reject_list_t *list, const dfile_reject_t *reject);
void dfile_reject_list_free(dfile_reject_list_t *list);

/* Puts the reject's place and field before its reason, as the current reason. Yields -1. */
int dfile_reject_fail(const dfile_reject_t *reject);

typedef struct dfile_rejects dfile_rejects_t;

typedef struct {
    const char *path, *table;        /* the text file, and the dfile's name; one may be NULL */
    const dfile_tags_t *tags;        /* for the dfile */
    uint64_t most;                   /* handing in one more than this fails */
    tbox_transaction_t *transaction; /* to declare the outputs to; or NULL */
} dfile_rejects_options_t;

dfile_rejects_t *dfile_rejects_open(const dfile_rejects_options_t *options);
void dfile_rejects_close(dfile_rejects_t *rejects);

/* Fails if the rejects would replace this file, which the run reads. "-" is standard input. */
int dfile_rejects_check_input(const dfile_rejects_t *rejects, const char *path);

/* The same for a file whose records may be rejected; and the rejects will be no more open than it.
 */
int dfile_rejects_add_source(dfile_rejects_t *rejects, const char *path);

/* A turn, or -1. A reader gives its layout, and a step that rejects records of its own gives NULL.
 */
ssize_t dfile_rejects_take_turn(dfile_rejects_t *rejects, const dfile_layout_t *layout);

/* Takes a batch's rejects and empties the list; a turn's batches must come in order. The rejects
 * are put in the order of their records, and of several for one record the first is kept; those
 * with no number stay as they came. `read` counts the batch's records, for a reader, and is
 * otherwise 0. Returns how many were kept, or -1. */
ssize_t dfile_rejects_hand_in(dfile_rejects_t *rejects, size_t turn, dfile_reject_list_t *list,
                              uint64_t read);

/* For records that a step has held, and rejects after their reader has handed their batch in. They
 * will stand among that batch's. Each call empties the list, whose source is known. Those of one
 * batch are gathered in `pending`, until another's come or `list` is NULL. */
int dfile_rejects_hand_in_late(dfile_rejects_t *rejects, dfile_reject_list_t *pending,
                               dfile_reject_list_t *list);

/* How many such have come from the readers that were given this very layout. */
uint64_t dfile_rejects_late_count(const dfile_rejects_t *rejects, const dfile_layout_t *layout);

/* Fails if every record of this input was rejected. It is for inputs that play different parts,
 * though they have the same fields. */
int dfile_refuse_all_rejected(const char *name, uint64_t read, uint64_t rejected);

/* dfile_publish, with the rejects among the outputs unless they are NULL. It fails if every record
 * was rejected: of all the inputs that have the same fields, so of either side of a join. */
int dfile_rejects_publish(tbox_transaction_t *transaction, dfile_rejects_t *rejects,
                          dfile_writer_t *const writers[], size_t writer_count,
                          tbox_outfile_t *const others[], size_t other_count);

#endif
