/* Writing a dfile, all or nothing.
 *
 *     open -> encoder -> (encode, on any thread -> write, in order)... -> publish -> close
 *
 * An encoder takes batches in some layout, fills the output's fields from them by name, applies
 * the output filter, and makes a chunk of bytes in the output's format. Closing a writer that was
 * not published leaves the old files as they were. */
#ifndef DFILE_WRITER_H
#define DFILE_WRITER_H

#include "dfile/builder.h"
#include "tbox/commit.h"

typedef struct dfile_writer dfile_writer_t;
typedef struct dfile_encoder dfile_encoder_t;
typedef struct dfile_part dfile_part_t;

/* What publishing does about stale partitions: see dfile_writer_spare. */
typedef enum { DFILE_REFUSE_STALE, DFILE_KEEP_STALE, DFILE_REMOVE_STALE } dfile_stale_t;

typedef struct {
    const dfile_tags_t *tags;
    const dfile_layout_t *natural; /* the fields of an entry that has no layout file */
    unsigned threads;              /* for compressing, or copying to the file */
    bool append;
    bool partitioned; /* it has no file but those from dfile_writer_add_part */
    dfile_stale_t stale;
    tbox_transaction_t *transaction; /* to declare the output to; or NULL */
} dfile_writer_options_t;

/* The entry must outlive the writer. */
dfile_writer_t *dfile_writer_open(const dfile_entry_t *entry,
                                  const dfile_writer_options_t *options);
void dfile_writer_close(dfile_writer_t *writer);

const dfile_layout_t *dfile_writer_layout(const dfile_writer_t *writer);
bool dfile_writer_appends(const dfile_writer_t *writer);

/* About what its buffers will take, unless it is partitioned. Economizing, before the first write,
 * cuts that to the least, at some cost in speed; the bytes are the same. */
size_t dfile_writer_memory(const dfile_writer_t *writer);
void dfile_writer_economize(dfile_writer_t *writer);

/* Set it before making any encoder. */
void dfile_writer_set_filter(dfile_writer_t *writer, dfile_filter_t filter);

/* Fails if `from` lacks a field of the output and has one that the output lacks, as one name is
 * then likely a mistake for the other; unless the entry has fill-empty. */
int dfile_writer_check_filled(const dfile_writer_t *writer, const dfile_layout_t *from);
bool dfile_writer_fills_empty(const dfile_writer_t *writer);

/* Belongs to the writer, and makes that check. Batches that are in the writer's own layout are
 * encoded without a copy. */
const dfile_encoder_t *dfile_writer_encoder(dfile_writer_t *writer, const dfile_layout_t *from);

/* Encoded records. A zeroed chunk is ready, and keeps its memory from one use to the next. */
typedef struct {
    tbox_slice_t bytes; /* padded; they may be the batch's own, so they last no longer than it */
    size_t count;
    uint32_t *offsets;         /* of each record in `bytes`, and of the end */
    const uint32_t *positions; /* of each in the batch; NULL if none was left out */

    /* If the caller sets this, a record that the format cannot hold is left out and is no failure.
     * It is called with the record's position, for the current reason. */
    void (*refuse)(void *context, size_t position, const char *field);
    void *context;

    size_t offsets_capacity;
    tbox_buffer_t storage;
    dfile_builder_t projected;
    struct dfile_converter *converters; /* for before the filter and after it; or NULL */
    bool was_awkward; /* the last batch had values to quote or escape; so, likely, has this */
} dfile_chunk_t;

int dfile_encode(const dfile_encoder_t *encoder, const dfile_batch_t *batch, dfile_chunk_t *chunk);
void dfile_chunk_free(dfile_chunk_t *chunk);

static inline size_t dfile_chunk_position(const dfile_chunk_t *chunk, size_t record)
{
    return chunk->positions != NULL ? chunk->positions[record] : record;
}

static inline tbox_slice_t dfile_chunk_record(const dfile_chunk_t *chunk, size_t record)
{
    uint32_t start = chunk->offsets[record];
    return (tbox_slice_t){chunk->bytes.data + start, chunk->offsets[record + 1] - start};
}

/* Writes `count` encoded records. It is not buffered, so give it many at once. */
int dfile_writer_write(dfile_writer_t *writer, tbox_slice_t bytes, size_t count);

/* The same, but it may keep the buffer until another thread has copied it, and leave another in its
 * place. Either way that is then empty. */
int dfile_writer_give(dfile_writer_t *writer, tbox_buffer_t *bytes, size_t count);

/* Encodes and writes, for a caller that has nothing to gain from doing so apart. */
int dfile_write_batch(const dfile_encoder_t *encoder, const dfile_batch_t *batch);

/* A file of a partitioned writer, which owns it. Different parts may be written and parked on
 * different threads at once. A part holds up to three descriptors, and its compressor's memory,
 * until it is parked; writing takes them again. */
dfile_part_t *dfile_writer_add_part(dfile_writer_t *writer, const dfile_tags_t *tags);
int dfile_part_write(dfile_part_t *part, tbox_slice_t bytes, size_t count);
int dfile_part_park(dfile_part_t *part);

/* Files that fit a partitioned writer's path, but that the run does not write, are stale, unless it
 * appends or they are -READONLY. This says that a file is not: give it all that the run reads. It
 * does nothing for other writers. */
int dfile_writer_spare(dfile_writer_t *writer, const char *path);

/* Has DFILE_REFUSE_STALE pass over the partitions whose names this accepts. */
typedef bool dfile_partition_test_t(const void *context, tbox_slice_t name);
void dfile_writer_tolerate(dfile_writer_t *writer, dfile_partition_test_t *test,
                           const void *context);

/* Counts the files among `paths` that the writer replaces or appends to, and gives the first. "-"
 * is standard input. */
ssize_t dfile_writer_count_own(const dfile_writer_t *writer, const tbox_strings_t *paths,
                               const char **first);

/* Returns 1 if publishing would replace or remove a file that has records, and adds its path. */
int dfile_writer_find_records(dfile_writer_t *writer, tbox_buffer_t *path);

typedef struct {
    uint64_t written, filtered;
} dfile_write_counts_t;

dfile_write_counts_t dfile_writer_counts(const dfile_writer_t *writer);

/* Completes every file of these writers, and commits them with the other files. Before that it
 * refuses stale partitions, or has them removed. The transaction and the result are tbox_commit's.
 */
int dfile_publish(tbox_transaction_t *transaction, dfile_writer_t *const writers[],
                  size_t writer_count, tbox_outfile_t *const others[], size_t other_count);

#endif
