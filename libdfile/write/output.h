/* The inside of a writer, shared by the files that encode, write, append and publish. */
#ifndef DFILE_OUTPUT_H
#define DFILE_OUTPUT_H

#include <stdatomic.h>
#include <sys/stat.h>

#include "../format/format.h"
#include "../stream/sink.h"
#include "dfile/writer.h"
#include "tbox/table.h"
#include "tbox/tempfile.h"

struct dfile_writer {
    const dfile_entry_t *entry;
    dfile_layout_t *layout;
    tbox_buffer_t preamble;         /* what starts a file: title lines and the header */
    size_t titles_size;             /* of all in that before the header */
    struct dfile_feed_writer *feed; /* NULL unless its files have a header or trailer record */
    unsigned threads;
    bool append, partitioned;

    dfile_filter_t filter;
    dfile_encoder_t *encoders;
    struct dfile_readback *readbacks;
    atomic_uint *signs;  /* for each field, what its values show; see value/copy.h */
    dfile_chunk_t chunk; /* for dfile_write_batch */
    _Atomic uint64_t written, filtered;

    dfile_part_t **parts;
    size_t part_count, part_capacity;

    /* For finding stale partitions. The strings are NULL where they do not apply. */
    char *pattern, *stale_archive;
    tbox_table_t spared;
    dfile_stale_t stale;
    dfile_partition_test_t *tolerates;
    const void *tolerance; /* its context */
};

struct dfile_part {
    dfile_writer_t *writer;
    char *path;
    char *archive;                /* a directory, or NULL */
    tbox_outfile_t *file;         /* when appending, the new records alone: it is never published */
    dfile_pipe_t *pipe;           /* if that is one */
    dfile_sink_t *sink;           /* NULL while parked */
    tbox_tempfile_t *spool;       /* its records, if they must wait; see spool.c */
    struct dfile_feed_part *feed; /* its totals, if the writer has a feed and it has records */
    bool started, appending, has_records;

    struct {
        uint64_t record_count;
        dfile_part_t *next; /* in the same workbook */
        bool is_later;      /* an earlier part writes that, so this one's file is not published */
    } sheet;
};

/* How many parts are finished at once. */
unsigned dfile_sealing_threads(const dfile_writer_t *writer);

/* Ends the stream, having begun it if nothing was ever written. */
int dfile_part_finish(dfile_part_t *part);
void dfile_part_free(dfile_part_t *part);

dfile_sink_t *dfile_part_open_sink(const dfile_part_t *part, tbox_outfile_t *file, bool resumed);

/* Emptying needs the part's sink to be open, and closes the spool. */
int dfile_spool_open(dfile_part_t *part);
int dfile_spool_write(dfile_part_t *part, tbox_slice_t bytes);
int dfile_spool_park(dfile_part_t *part);
int dfile_spool_empty(dfile_part_t *part);
void dfile_spool_close(dfile_part_t *part);

void dfile_encoders_free(dfile_encoder_t *encoders);

/* Gives the writer the field order of the file that it will append to, if that has a header. */
int dfile_adopt_header(dfile_writer_t *writer, const dfile_part_t *part);

/* A tbox_change_t's `append`, whose context is a finished part. */
int dfile_append(void *context, tbox_append_t *append);

/* For a partitioned writer as it opens; and for any, once its parts are sealed and all the run's
 * outputs spared: refuses stale partitions, or adds a part for the removal of each. */
int dfile_stale_prepare(dfile_writer_t *writer, const dfile_writer_options_t *options);
int dfile_stale_settle(dfile_writer_t *writer);

/* Adds the paths of the stale partitions that are to be refused or removed. */
int dfile_stale_find(dfile_writer_t *writer, tbox_strings_t *stale);

/* Returns 1 if the file is in the set, to which it is first added if `add` is set. */
int dfile_find_file(tbox_table_t *set, const struct stat *file, bool add);

/* A tbox_change_t's `archive`, whose context is a part that has a directory for it. */
char *dfile_archive_name(void *context, unsigned attempt);

#endif
