/* A feed: one file that is being read under a schema.
 *
 *     new -> bind -> for each block (cut -> check -> count) -> finish -> free
 *
 * Only checking runs on several threads at once. Reasons do not name the file. */
#ifndef DFILE_FEED_H
#define DFILE_FEED_H

#include "control_record.h"
#include "converter.h"
#include "reparser.h"

typedef struct dfile_feed {
    const dfile_schema_t *schema;

    /* How the schema applies to the reader's layout. A column is a field as the file orders them.
     */
    dfile_conversions_t conversions, selections;
    dfile_summed_t summed[DFILE_MOST_SUMS];
    const dfile_map_t *to_layout;

    dfile_totals_t totals; /* so far */
    tbox_strings_t header, trailer;
    tbox_buffer_t trailer_bytes;

    /* Offsets in the file's text, for an append to copy by. */
    uint64_t header_start, header_end, records_start, records_size;
} dfile_feed_t;

/* What checking found in one block. A zeroed one is ready, and keeps its memory between blocks. */
typedef struct {
    dfile_totals_t totals;
    size_t passed_over; /* by select */

    dfile_batch_t unconverted;
    dfile_converter_t converter;
    dfile_reparser_t reparser;
    tbox_buffer_t value, standard;
} dfile_check_t;

dfile_feed_t *dfile_feed_new(const dfile_schema_t *schema);
void dfile_feed_free(dfile_feed_t *feed);

/* `to_layout` is the member's, and must outlive the feed. */
int dfile_feed_bind(dfile_feed_t *feed, const dfile_layout_t *layout, const dfile_map_t *to_layout);

/* Given an index just cut, returns the size of its `whole` records less any that the file's end
 * would make its trailer. */
size_t dfile_feed_before_trailer(const dfile_feed_t *feed, dfile_index_t *index, size_t whole);

/* Takes the trailer off a file's last records. `file_end` is where the index ended before it was
 * cut, and *fault is what the cut made of the bytes after its records. */
int dfile_feed_cut_trailer(dfile_feed_t *feed, dfile_index_t *index, size_t file_end,
                           dfile_flaw_t *fault);

/* Given a block just parsed: passes over the records that are not selected, totals the rest, and
 * gives the batch standard spellings. A record with a bad value leaves the batch, and joins the
 * index's flawed ones as DFILE_BAD_VALUE; `explain` leaves its reason, returns its field, and says
 * whether it may be rejected. */
int dfile_feed_check(const dfile_feed_t *feed, dfile_check_t *check, dfile_index_t *index,
                     dfile_batch_t *batch);
const char *dfile_feed_explain(const dfile_feed_t *feed, const dfile_check_t *check,
                               const dfile_index_t *index, const dfile_span_t *span,
                               bool *may_reject);

/* Only passes over the records that are not selected, as a sample must. */
void dfile_feed_select(const dfile_feed_t *feed, dfile_check_t *check, dfile_batch_t *batch);
void dfile_check_free(dfile_check_t *check);

/* Adds a block that has been checked, in the file's order. */
void dfile_feed_count(dfile_feed_t *feed, const dfile_check_t *check, const dfile_index_t *index);

/* After the last block, whose index this is: checks the trailer, and all totals. */
int dfile_feed_finish(dfile_feed_t *feed, const dfile_index_t *index);

#endif
