/* Values as parts of keys: the class, and then the value, so that memcmp gives their order.
 *
 *     empty     0
 *     number    as tbox_decimal_key has it, with a first byte from 0x3f to 0xc0
 *     time      0xe0, five bytes of seconds in UTC, and then 0 or four bytes of fraction
 *     text      0xf0, and then as a part that goes by bytes
 *
 * A value is encoded alone, but some have no order beside some others: a local time beside one with
 * an offset, say. So the parts that will be compared share an *ordering*, which notes the kinds of
 * value that they have met, and fails the run once two of those clash. */
#ifndef DFILE_ORDERING_H
#define DFILE_ORDERING_H

#include "dfile/key.h"
#include "dfile/value.h"

typedef enum {
    DFILE_MET_NUMBER,
    DFILE_MET_EIGHT_DIGITS, /* these two were taken for numbers, though they may be times */
    DFILE_MET_FOURTEEN_DIGITS,
    DFILE_MET_DATE,
    DFILE_MET_LOCAL_TIME,
    DFILE_MET_UTC_TIME,
    DFILE_MET_OFFSET_TIME,
    DFILE_MET_STRAY_TIME, /* in a field that was thought to have only dates */
    DFILE_MET_TEXT,
    DFILE_MET_COUNT,
} dfile_met_t;

/* Encodes one part of a key, for one frame. */
typedef struct {
    dfile_key_part_t part;
    dfile_interpreter_t interpreter;
    dfile_texts_t texts;
    dfile_verdict_t verdict; /* of a value that could not be encoded */

    unsigned met; /* a bit for each dfile_met_t */
    uint32_t first_rows[DFILE_MET_COUNT];
    unsigned plain_sizes; /* a bit for each size, up to 16, at which digits are simply a number */
    unsigned time_sizes;  /* and for each at which they are a time */
} dfile_part_encoder_t;

enum { DFILE_MOST_ORDERED = 4 };

/* The first `sought` types are those of the values sought, and the rest those of the bounds. */
dfile_ordering_t *dfile_ordering_new(const dfile_type_t types[], size_t count, size_t sought,
                                     tbox_arena_t *arena);

dfile_part_encoder_t dfile_part_encoder(const dfile_key_t *key, size_t part,
                                        const dfile_frame_t *frame);

/* These return the end of what they wrote, or NULL with a verdict. For text, the last writes only
 * the tag. */
char *dfile_put_number(dfile_part_encoder_t *encoder, char *to, tbox_slice_t text, uint32_t row);
char *dfile_put_time(dfile_part_encoder_t *encoder, char *to, tbox_slice_t text, uint32_t row);
char *dfile_put_value(dfile_part_encoder_t *encoder, char *to, tbox_slice_t text, uint32_t row);

/* The size of an encoded time, each of whose bytes has been XORed with `inverted`. */
size_t dfile_time_key_size(const char *encoded, unsigned char inverted);

/* After a frame: tells the ordering what was met. Returns -1 for a clash, with the row to blame. */
int dfile_ordering_check(const dfile_part_encoder_t *encoder, uint32_t *row);

#endif
