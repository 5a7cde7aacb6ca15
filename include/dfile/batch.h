/* A batch: a few thousand records, in the one form that every format is read into.
 *
 * The values lie in one padded text, unquoted and unescaped, with exactly one spare byte after
 * each, whose only meaning is that of dfile/indicator.h. So one array of offsets locates them all:
 * value k runs from starts[k] up to the byte before starts[k + 1]. For plain and packed files that
 * text is the file's own bytes, uncopied.
 *
 * Filters do not move records; they shorten the list of those selected. Everything else goes by
 * "position": an index into that list, below `count`. */
#ifndef DFILE_BATCH_H
#define DFILE_BATCH_H

#include "dfile/catalog.h"
#include "dfile/indicator.h"

enum { DFILE_LONGEST_RECORD = 64 << 20 };

/* Both the text and the offsets are padded. */
typedef struct {
    const char *text;
    const uint32_t *starts;
} dfile_record_t;

/* Encoded keys, end to end, one for each position. See dfile/key.h. */
typedef struct dfile_keys {
    tbox_buffer_t bytes;
    uint32_t *offsets; /* one more than there are keys */
    size_t capacity;
    struct dfile_keys *parts; /* the encoder's own room; or NULL */
} dfile_keys_t;

typedef struct dfile_batch dfile_batch_t;

struct dfile_batch {
    char *text;
    const uint32_t *starts;
    size_t field_count;
    uint32_t *rows; /* the selected records, in rising order */
    size_t count;

    /* Set by a reader. */
    uint64_t number;   /* rises from batch to batch, with gaps */
    dfile_keys_t keys; /* if the reader has a key */
    void *state;       /* for whoever makes a batch, if that is not a reader */

    /* Where the records came from: a reader's block, or positions in another batch. */
    struct dfile_block *block;
    const dfile_batch_t *origin;
    const uint32_t *origins;
    const dfile_format_t *verbatim; /* if not NULL, the text is its records in this format */

    /* If not NULL, the values are these vectors, and there is no text. Only a reader that has been
     * allowed to gives such a batch, which is to be seen through dfile_frame_view. */
    const struct dfile_vector *columns;
};

/* Narrows a batch's selection. It may run on many threads at once. */
typedef struct {
    int (*narrow)(void *context, dfile_batch_t *batch);
    void *context;
} dfile_filter_t;

/* Lists the rows from 0 up to `count`. */
static inline void dfile_select_all(uint32_t rows[], size_t count)
{
    typedef uint32_t four_t __attribute__((vector_size(16), aligned(4), may_alias));
    size_t row = 0;
    for (four_t next = {0, 1, 2, 3}; row + 4 <= count; row += 4, next += 4)
        *(four_t *)(rows + row) = next;
    for (; row < count; row++)
        rows[row] = (uint32_t)row;
}

/* Whether no row is left out among so many positions, of which there is one at least. */
static inline bool dfile_batch_is_unbroken(const dfile_batch_t *batch, size_t first, size_t count)
{
    return batch->rows[first + count - 1] - batch->rows[first] == count - 1;
}

static inline dfile_record_t dfile_batch_row(const dfile_batch_t *batch, uint32_t row)
{
    return (dfile_record_t){batch->text, batch->starts + (size_t)row * batch->field_count};
}

static inline dfile_record_t dfile_batch_record(const dfile_batch_t *batch, size_t position)
{
    return dfile_batch_row(batch, batch->rows[position]);
}

static inline tbox_slice_t dfile_record_value(dfile_record_t record, size_t field)
{
    uint32_t start = record.starts[field];
    return (tbox_slice_t){record.text + start, record.starts[field + 1] - start - 1};
}

static inline tbox_slice_t dfile_batch_value(const dfile_batch_t *batch, size_t position,
                                             size_t field)
{
    return dfile_record_value(dfile_batch_record(batch, position), field);
}

static inline tbox_slice_t dfile_keys_at(const dfile_keys_t *keys, size_t position)
{
    uint32_t start = keys->offsets[position];
    return (tbox_slice_t){keys->bytes.data + start, keys->offsets[position + 1] - start};
}

/* Among keys that are in order, from `first` up to `end`: the first that is not below `key`; or, if
 * `past`, that is above it. */
static inline size_t dfile_keys_search(const dfile_keys_t *keys, size_t first, size_t end,
                                       tbox_slice_t key, bool past)
{
    while (first < end) {
        const size_t middle = first + (end - first) / 2;
        if (tbox_padded_compare(dfile_keys_at(keys, middle), key) < past)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

/* Puts the record's file and number, and a field's name unless that is NULL, before the current
 * reason. Yields -1. */
void dfile_prefix_place(const dfile_batch_t *batch, size_t position, const char *field);
#define dfile_fail_at(batch, position, field) \
    (dfile_prefix_place((batch), (position), (field)), tbox_failed())

/* Sets a record aside, for the current reason, if its reader takes rejects; or else fails as
 * dfile_fail_at does. For a reader's stages, which must then leave the record out. */
int dfile_batch_reject(const dfile_batch_t *batch, size_t position, const char *field);

#endif
