/* Reading a dfile as batches, in order, with the work done ahead on other threads.
 *
 *     open -> set_filter, set_key -> next... -> close
 *
 * dfile_reader_next never gives a batch with nothing selected. */
#ifndef DFILE_READER_H
#define DFILE_READER_H

#include "dfile/key.h"
#include "dfile/ranges.h"
#include "dfile/rejects.h"
#include "tbox/pipeline.h"

typedef struct dfile_reader dfile_reader_t;

typedef struct {
    const dfile_tags_t *tags; /* for the entry's member= and part= options */
    unsigned threads;
    dfile_rejects_t *rejects;        /* or NULL: a bad record is a failure */
    bool only_header;                /* no record will be read */
    struct dfile_sampling *sampling; /* for reading a sample; or NULL */
    tbox_transaction_t *transaction; /* or NULL, if no output depends on what is read */
} dfile_reader_options_t;

/* Reads the files, from dfile_entry_inputs, one after another. Only a header is read now; it
 * becomes the layout of an entry that has none. The entry and paths must outlive the reader. */
dfile_reader_t *dfile_reader_open(dfile_entry_t *entry, char *const paths[], size_t path_count,
                                  const dfile_reader_options_t *options);

/* Gives an entry that has no layout its header's, if looking leaves no trace: its files are regular
 * ones, and no command lists them. Otherwise it succeeds, and there is still no layout. */
int dfile_entry_peek(dfile_entry_t *entry, const dfile_tags_t *tags);

/* Whether a file that a pattern matched has been removed since. */
bool dfile_has_vanished(const char *path);

/* Has an entry that failed to open forget what it had learned from its files. */
void dfile_entry_reset(dfile_entry_t *entry, bool fields_are_from_header);

/* For an entry that has been opened and closed, with no record read, and whose files are now these.
 * If its fields came from headers, it fails unless the new ones give the same. */
int dfile_entry_recheck(dfile_entry_t *entry, char *const paths[], size_t path_count,
                        bool fields_are_from_header, const dfile_reader_options_t *options);

/* Says that only these fields of the layout will be looked at, by the filter and the key too; the
 * rest may then read as empty. The array must outlive the reader. Without this call, or with NULL,
 * all fields are being passed on, and so a JSON key that the layout lacks is an error. */
void dfile_reader_use_fields(dfile_reader_t *reader, const bool used[]);

/* Says that the records are being totalled. The reader then fails at the end of a file with a
 * header whose last record is a total of the others, unless the entry has footer=0. The tags
 * that it was opened with must outlive it. */
void dfile_reader_refuse_totals(dfile_reader_t *reader);

/* Does as the option `rejects` would have, before the first batch. The paths are the reader's. */
int dfile_reader_set_rejects(dfile_reader_t *reader, dfile_rejects_t *rejects, char *const paths[],
                             size_t path_count);

void dfile_reader_set_filter(dfile_reader_t *reader, dfile_filter_t filter);

/* Lets it pass over the files and the row groups that the test rules out, before the first batch.
 * Their records are not counted. */
void dfile_reader_set_range_test(dfile_reader_t *reader, dfile_range_test_t test);

/* Whether such a test could have anything to go on. */
bool dfile_may_have_ranges(const dfile_entry_t *entry, char *const paths[], size_t path_count);

/* Lets it give batches that have only `columns`, if the format has those. */
void dfile_reader_allow_columns(dfile_reader_t *reader);

/* Bounds what it reads ahead of its batches, in a format that must. */
void dfile_reader_limit_memory(dfile_reader_t *reader, size_t memory);

/* Keeps batches to about this many records, for work that makes each much larger. */
void dfile_reader_limit_batches(dfile_reader_t *reader, size_t records);

/* Has each batch's `keys` filled in, and fails, as dfile_explain_disorder has it, at the first
 * selected record whose key is below the one before. The key must outlive the reader. */
void dfile_reader_require_order(dfile_reader_t *reader, const dfile_key_t *key,
                                const char *alternative);

/* Returns 1 with the next batch, which is good until the next call; 0 at the end; or -1. The
 * records before a bad one are given before it fails. */
int dfile_reader_next(dfile_reader_t *reader, dfile_batch_t **batch);

/* Keeps the batch last given, for any threads to read, until it has been released as many times;
 * which must be before the reader closes. These calls go one at a time with dfile_reader_next. */
void dfile_batch_keep(const dfile_batch_t *batch);
void dfile_reader_release(dfile_reader_t *reader, const dfile_batch_t *batch);

/* In place of dfile_reader_next, a caller may put the reader's stages at the head of a pipeline of
 * its own, with the depth for the reader's threads. It begins a batch, takes that batch's `block`
 * through the stages, and ends it; batches begin and end in order. One may come out with nothing
 * selected. Ending returns 1 if more will follow, 0 after the last, or -1.
 *
 * A bad record only cuts its batch short, so that the caller's own stages can find an earlier one.
 * The review, which must come before the end, fails for it. */
enum { DFILE_READER_STAGES = 10 };
size_t dfile_reader_stages(dfile_reader_t *reader, tbox_stage_t stages[DFILE_READER_STAGES]);
dfile_batch_t *dfile_reader_begin_batch(dfile_reader_t *reader);
int dfile_reader_review_batch(const dfile_batch_t *batch);
int dfile_reader_end_batch(dfile_reader_t *reader, const dfile_batch_t *batch);

/* Up to and including the batch last returned. read = passed + filtered + rejected. */
typedef struct {
    uint64_t read, filtered, rejected;
    bool met_empty_file;  /* one with no bytes at all */
    bool met_undescribed; /* data that the layout lacks, or a record that it does not select */
    bool met_remarks;     /* titles or comments, which have been passed over */
} dfile_read_counts_t;

dfile_read_counts_t dfile_reader_counts(const dfile_reader_t *reader);

/* At the end: whether the last file lacked its last record separator. */
bool dfile_reader_was_unterminated(const dfile_reader_t *reader);

/* At the end, and until it closes: the last file's header, trailer and totals; or NULL. */
const struct dfile_feed *dfile_reader_feed(const dfile_reader_t *reader);

/* Stops the stages. It may come before the end. */
void dfile_reader_close(dfile_reader_t *reader);

/* One record at a time: start with {.reader = reader}. */
typedef struct {
    dfile_reader_t *reader;
    dfile_batch_t *batch; /* NULL before the first record and after the last */
    size_t position;
} dfile_cursor_t;

/* Returns 1 on the next record, 0 at the end, or -1. */
static inline int dfile_cursor_next(dfile_cursor_t *cursor)
{
    if (cursor->batch != NULL && ++cursor->position < cursor->batch->count)
        return 1;
    cursor->position = 0;
    return dfile_reader_next(cursor->reader, &cursor->batch);
}

static inline dfile_record_t dfile_cursor_record(const dfile_cursor_t *cursor)
{
    return dfile_batch_record(cursor->batch, cursor->position);
}

static inline tbox_slice_t dfile_cursor_key(const dfile_cursor_t *cursor)
{
    return dfile_keys_at(&cursor->batch->keys, cursor->position);
}

#endif
