/* The sample of an input: the first 10,000 records or 16 MiB of each of its files, before any
 * filter, and whatever part= says. Nothing is held for a file, which is read again when it is
 * asked about. A pipe's first bytes are kept as they pass; see replay.h. */
#ifndef DFILE_SAMPLE_H
#define DFILE_SAMPLE_H

#include "../read/member.h"
#include "../stream/replay.h"
#include "dfile/reader.h"

enum { DFILE_SAMPLE_RECORDS = 10000, DFILE_SAMPLE_SIZE = 16 << 20 };

typedef struct dfile_sample dfile_sample_t;

/* Gives the entry a sample of these files, unless it has one. `member` is the name within each tar
 * archive, or NULL. */
int dfile_sample_start(dfile_entry_t *entry, char *const paths[], size_t path_count,
                       const char *member, tbox_transaction_t *transaction);

/* Has the sample be of these files instead, before any record is read. None of its own is a pipe
 * that has been opened. */
int dfile_sample_set_files(dfile_sample_t *sample, char *const paths[], size_t path_count);

/* Gives each field of the entry's layout a notation, unless it has one or there is no sample. */
int dfile_sample_attach(dfile_entry_t *entry);

/* What makes a reader one of a sample. */
typedef struct dfile_sampling {
    const char *member;
    dfile_replay_t *replay; /* or NULL */
    bool is_cut_off;
    bool converts; /* typed values get their standard spelling, as for any reader */
} dfile_sampling_t;

/* Opens one of the entry's files for its own reader. If that is a pipe, its start is kept. */
dfile_member_t *dfile_sample_open_member(const dfile_entry_t *entry, size_t file, const char *path,
                                         dfile_source_options_t options);

/* Takes such a reader's next block through its stages, here and now, so that no more of a pipe is
 * waited for than is used. Records with a flaw are dropped. End the batch before the next. */
const dfile_batch_t *dfile_sample_next_block(dfile_reader_t *reader);

const char *dfile_sample_member(const dfile_sample_t *sample);
size_t dfile_sample_file_count(const dfile_sample_t *sample);

/* Shows `visit` one field's values as the file has them, until it returns false. Records with a
 * flaw are passed over. Any thread may call this. */
int dfile_sample_visit(dfile_sample_t *sample, size_t file, size_t field,
                       bool (*visit)(void *context, tbox_slice_t text, dfile_place_t place),
                       void *context);

void dfile_sample_free(dfile_sample_t *sample);

#endif
