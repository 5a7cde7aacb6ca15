/* A reader's state, for the files that make it up. */
#ifndef DFILE_READING_H
#define DFILE_READING_H

#include "block.h"
#include "dfile/order.h"
#include "dfile/reader.h"
#include "multifile.h"

struct dfile_reader {
    dfile_entry_t *entry;
    dfile_multifile_t members;
    dfile_member_t *fetching;
    size_t block_size;
    dfile_carry_t carry;

    const bool *used;
    dfile_filter_t filter;
    dfile_range_test_t range_test;
    dfile_range_t *ranges; /* for that, by field */
    bool allows_columns;
    size_t memory;
    const dfile_key_t *key; /* that the records must be in order of, or NULL */
    dfile_order_t order;

    bool refuses_totals;
    bool is_rereading; /* one member, only for its sums */
    dfile_total_watch_t watch;
    const dfile_tags_t *tags;

    dfile_rejects_t *rejects;
    size_t rejects_turn;
    dfile_read_counts_t counts;
    bool finished;
    const dfile_block_t *failed;       /* if the last batch was cut short by a failure */
    const dfile_member_t *last_member; /* if the last batch ended one; its block still owns it */

    tbox_pipeline_t *pipeline;
    unsigned threads;
    uint64_t submitted;
    dfile_block_t *given;           /* to the caller, last */
    dfile_block_t *newest, *spares; /* lists: of all the blocks, and of those in no use */
    size_t depth;
    dfile_block_t *ring[];
};

/* The first stage. Its context is the reader, and its item a block. */
int dfile_reader_fetch(void *context, void *item, unsigned worker);

#endif
