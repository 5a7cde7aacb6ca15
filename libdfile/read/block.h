/* A block: a stretch of one file on its way to being a batch. */
#ifndef DFILE_BLOCK_H
#define DFILE_BLOCK_H

#include <pthread.h>

#include "../format/format.h"
#include "../layout/feed.h"
#include "dfile/key.h"
#include "dfile/rejects.h"
#include "member.h"
#include "total_record.h"

/* Room before a block's own bytes, for the part of a record that the one before left over. */
enum { DFILE_HEADROOM = 32 << 10 };

typedef struct dfile_block {
    dfile_member_t *member; /* NULL in a pause or past the end; the member's last block owns it */
    bool last_of_member, last_of_all;
    bool paused; /* the file kept us waiting, so these bytes are passed on at once */
    uint64_t offset;
    size_t size_to_load;      /* from that offset, if the bytes are not here yet */
    dfile_gzip_claim_t claim; /* or from this */

    /* In a columnar format, in place of bytes; see columns.c. */
    dfile_stretch_t stretch;
    bool gives_columns;
    tbox_stack_t stack;
    dfile_chunk_t lines;

    tbox_buffer_t raw;
    dfile_index_t index;
    const dfile_parser_t *parser; /* once it has been parsed */
    dfile_flaw_t fault;           /* of what follows the records */
    uint64_t records_before, lines_before;

    dfile_batch_t batch;
    size_t rows_capacity;
    dfile_builder_t reordered;
    dfile_sums_t sums;
    dfile_check_t check; /* against the entry's schema, if it has one */
    size_t filtered, first_disorder;

    /* See dfile_block_postpone. */
    bool has_failed;
    size_t blamed_row; /* the lowest that a failure has named, or SIZE_MAX */
    char failure[TBOX_ERROR_SIZE];

    bool takes_rejects;
    dfile_reject_list_t rejects;

    /* See dfile_batch_keep. Several threads may then have it, so blaming takes the lock. */
    size_t keepers;
    bool is_detached; /* from its reader's ring */
    pthread_mutex_t blame_lock;
    struct dfile_block *next_spare, *older;
} dfile_block_t;

/* The part of a record that each block leaves for the next. */
typedef struct {
    tbox_buffer_t bytes;
    size_t next_try; /* a size to reach before looking for the record's end again */
} dfile_carry_t;

/* The steps, in order. Cutting and numbering must go block after block. */
int dfile_block_load(dfile_block_t *block);
int dfile_block_cut(dfile_block_t *block, dfile_carry_t *carry);
int dfile_block_parse(dfile_block_t *block);
void dfile_block_number(dfile_block_t *block);

/* What parsing is, for a stretch. */
int dfile_block_decode(dfile_block_t *block);

/* Keeps the current reason, and ends the batch before `row`, which is not past an earlier call's.
 * The records that remain go on their way, as a later stage may find one of them at fault. */
void dfile_block_postpone(dfile_block_t *block, size_t row);

void dfile_block_free(dfile_block_t *block);

/* Lists where its sound records lie, unless that has been done. Any thread may call it. */
int dfile_block_describe(dfile_block_t *block);

/* A reject for one of the block's records, with the current reason. It may point into `room`. */
dfile_reject_t dfile_reject_for(const dfile_block_t *block, const dfile_span_t *span,
                                const char *field, char room[TBOX_ERROR_SIZE]);

/* Sets the record aside for the current reason, or fails with its place. */
int dfile_blame(dfile_block_t *block, const dfile_span_t *span, const char *field, bool may_reject);

#endif
