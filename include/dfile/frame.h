/* A frame: a batch seen as columns, so that it can gain, lose and reorder fields with no copying.
 *
 * Each field is a vector with a value for each row. Only the rows listed in `rows` are selected,
 * and only theirs may be looked at. A field that was read stays offsets into the reader's block.
 * A computed number stays an integer, and is printed only if somebody asks for its text. Once a
 * vector has a form it keeps it, so a field is parsed once however many expressions use it.
 *
 * A bad record does not stop the work on a frame. It is refused and left out, and the origin keeps
 * the earliest such fault for whoever made the frame to report. So the record that is blamed is
 * always the first bad one, whichever field or step finds it. */
#ifndef DFILE_FRAME_H
#define DFILE_FRAME_H

#include "dfile/rejects.h"
#include "tbox/calendar.h"
#include "tbox/decimal.h"
#include "tbox/stack.h"

/* Values in padded text. That of a row runs from starts[row * stride] up to the byte before the
 * next offset, as in a batch. A stride of 0 gives every row the same value. */
typedef struct {
    const char *text; /* NULL if there is no such form yet */
    const uint32_t *starts;
    size_t stride;
} dfile_texts_t;

#define DFILE_EMPTY_UNITS INT64_MIN
#define DFILE_EMPTY_SCALE (-1)

/* Numbers, by row. If they all fit in 64 bits at one scale they are `units`, or else `wide`. Both
 * are NULL if there is no such form yet. */
typedef struct {
    const int64_t *units;       /* DFILE_EMPTY_UNITS for an empty value */
    const tbox_decimal_t *wide; /* DFILE_EMPTY_SCALE for an empty value */
    int scale;                  /* of the units */
    bool keeps_zeros;           /* each prints with all the places of its scale */
    bool keeps_point;           /* or with one place at least, as a float does */
} dfile_numbers_t;

/* By row, a number below `bound`. Rows that have the same code have the same value, so the codes of
 * a dictionary can stand for its values; see dfile/distinct.h. Zeroed, there are none. */
typedef struct {
    const uint32_t *at;
    uint32_t bound;
    uint64_t dictionary; /* unless it is 0, the codes of all frames that have it agree */
} dfile_codes_t;

/* It has one of the first two forms or both; or, if no step uses the field, perhaps neither. */
typedef struct dfile_vector {
    dfile_texts_t texts;
    dfile_numbers_t numbers;
    const tbox_instant_t *times;    /* by row, beside its texts; or NULL */
    const struct dfile_rank *ranks; /* likewise; see dfile/rank.h */
    dfile_codes_t codes;
    bool lacks_empty_strings; /* it is known to: any empty value is a null */
} dfile_vector_t;

typedef struct {
    const char *file; /* NULL if the record has no place */
    uint64_t record;  /* from 1 */
} dfile_place_t;

/* What has been set aside from some frames. The lists have those that no reader's block took: the
 * second if their originals were kept. */
typedef struct {
    uint64_t count;
    dfile_reject_list_t list, late;
} dfile_refused_t;

/* Records as they stood in their file. */
typedef struct {
    dfile_reject_source_t source;
    const char *file;
    dfile_texts_t texts; /* by row */
} dfile_originals_t;

/* Where a frame's records came from. The frames made from one batch share it. */
typedef struct {
    const dfile_batch_t *records; /* or NULL */
    const dfile_place_t *places;  /* by row, if they are not a reader's and have any; or NULL */
    uint64_t number;              /* of the batch in its stream, from 0 */
    const dfile_originals_t *originals; /* if a step has held the records and kept those; or NULL */
    dfile_refused_t *refused; /* or NULL, and then only a reader's block can take rejects */

    bool failed;
    uint32_t failed_row;
    char reason[TBOX_ERROR_SIZE];
} dfile_origin_t;

typedef struct {
    const dfile_layout_t *layout;
    dfile_vector_t *vectors; /* one for each field */
    uint32_t *rows;          /* the selected ones, rising */
    size_t count;
    size_t extent; /* above every row, and so the length of an array by row */

    tbox_stack_t *stack; /* for new vectors, which last as long as the frame */
    dfile_origin_t *origin;
    const uint32_t *origin_rows; /* for each row, its row there; NULL if they are the same */
    const char *step;            /* what is working on it, for messages; or NULL */
    bool rejects_none;           /* that step may set no record aside */
    bool is_tentative;           /* its values may never be used, so they must leave no trace */
} dfile_frame_t;

static inline tbox_slice_t dfile_text_at(dfile_texts_t texts, size_t row)
{
    const uint32_t *starts = texts.starts + row * texts.stride;
    return (tbox_slice_t){texts.text + starts[0], starts[1] - starts[0] - 1};
}

/* Returns false for an empty value. */
static inline bool dfile_number_at(const dfile_numbers_t *numbers, size_t row,
                                   tbox_decimal_t *number)
{
    if (numbers->wide != NULL) {
        *number = numbers->wide[row];
        return number->scale != DFILE_EMPTY_SCALE;
    }
    *number = (tbox_decimal_t){numbers->units[row], numbers->scale};
    return numbers->units[row] != DFILE_EMPTY_UNITS;
}

static inline dfile_texts_t dfile_batch_texts(const dfile_batch_t *batch, size_t field)
{
    return (dfile_texts_t){batch->text, batch->starts + field, batch->field_count};
}

/* A vector in which every value is empty. */
extern const dfile_vector_t dfile_empty_vector;

/* Makes the frame a view of the batch, whose `rows` it shares, and starts its origin afresh. The
 * frame's layout, stack, origin and step are set already. */
int dfile_frame_view(dfile_frame_t *frame, const dfile_batch_t *batch);

/* Gives a vector of this frame its text, if it has only numbers. */
int dfile_vector_print(dfile_vector_t *vector, const dfile_frame_t *frame);

/* Makes a vector of the frame's decimals, by row: of words, if they all fit. Where the type has so
 * many places, the decimals are given them. */
int dfile_vector_of_decimals(dfile_vector_t *vector, tbox_decimal_t wide[], dfile_type_t type,
                             const dfile_frame_t *frame);

/* Gives a vector of this type a copy of its text, in which each value has its indicator. Returns
 * that text, or NULL. */
char *dfile_vector_indicate(dfile_vector_t *vector, const dfile_type_t *type,
                            const dfile_frame_t *frame);

/* Fields that lie side by side in one text, and so move in one copy. */
typedef struct {
    dfile_texts_t first;
    size_t count;
} dfile_field_span_t;

/* Gives these fields, or all for NULL, their text, and lists them as spans. Returns how many. */
ssize_t dfile_frame_spans(dfile_frame_t *frame, const size_t fields[], size_t field_count,
                          dfile_field_span_t spans[]);

/* The selected records as a batch of these fields, or of all if `fields` is NULL. If they lie that
 * way already, it is `view` and nothing is copied; or else it is the builder's. Messages about it
 * name the frame's records. */
dfile_batch_t *dfile_frame_batch(dfile_frame_t *frame, const size_t fields[], size_t field_count,
                                 dfile_builder_t *builder, dfile_batch_t *view);

/* A short cut for the commonest outputs, which spares making that batch. Returns 1 having made the
 * chunk, 0 if that must be left to dfile_encode, or -1. */
int dfile_encode_frame(const dfile_encoder_t *encoder, dfile_frame_t *frame, const size_t fields[],
                       size_t field_count, dfile_chunk_t *chunk);

dfile_place_t dfile_frame_place(const dfile_frame_t *frame, uint32_t row);

/* Both are given a record that is bad for the current reason, and a field's name or NULL. The
 * first is for a value that is not the number or date that it should be: it sets the record aside
 * if rejects are taken. The second always counts it as a fault. The caller then leaves the record
 * out, and goes on. */
void dfile_frame_refuse(const dfile_frame_t *frame, uint32_t row, const char *field);
void dfile_frame_fault(const dfile_frame_t *frame, uint32_t row, const char *field);

/* As dfile_frame_fault, for a reason that dfile_fail_at has left. */
void dfile_frame_keep_fault(const dfile_frame_t *frame, uint32_t row);

/* For a step that holds records while rejects are taken, so that a later one is as it would have
 * been. The first appends the selected records' originals, if they have any. The second is given
 * all those bytes, aligned, for a frame that has those records as its rows. */
int dfile_frame_save_originals(const dfile_frame_t *frame, tbox_buffer_t *bytes);
int dfile_frame_restore_originals(dfile_frame_t *frame, tbox_slice_t bytes);

/* With no field or reason. */
dfile_reject_t dfile_original_reject(const dfile_originals_t *originals, uint32_t row);

/* Fails with the earliest fault, if there has been one. */
int dfile_origin_check(const dfile_origin_t *origin);

#endif
