/* Thrift's compact protocol, in which Parquet has its footer and its page headers.
 *
 * A failure sticks, in reading and in writing, so a caller checks once, at the end. */
#ifndef DFILE_THRIFT_H
#define DFILE_THRIFT_H

#include "tbox/memory.h"

typedef enum {
    THRIFT_STOP,
    THRIFT_TRUE,
    THRIFT_FALSE,
    THRIFT_I8,
    THRIFT_I16,
    THRIFT_I32,
    THRIFT_I64,
    THRIFT_DOUBLE,
    THRIFT_BINARY,
    THRIFT_LIST,
    THRIFT_SET,
    THRIFT_MAP,
    THRIFT_STRUCT,
    THRIFT_UUID,
} thrift_type_t;

/* Bytes that are being read. After a failure there are none left, and every value is 0. */
typedef struct {
    const unsigned char *at, *end;
    bool failed;
} thrift_input_t;

static inline thrift_input_t thrift_input(tbox_slice_t bytes)
{
    const unsigned char *start = (const unsigned char *)bytes.data;
    return (thrift_input_t){start, start + bytes.size, false};
}

static inline size_t thrift_left(const thrift_input_t *input)
{
    return (size_t)(input->end - input->at);
}

static inline void thrift_fail(thrift_input_t *input)
{
    input->at = input->end;
    input->failed = true;
}

/* Parquet's encodings use these three too. */
uint64_t dfile_thrift_varint(thrift_input_t *input);
int64_t dfile_thrift_zigzag(thrift_input_t *input);
tbox_slice_t dfile_thrift_take(thrift_input_t *input, uint64_t size);

typedef struct {
    int id;
    thrift_type_t type;
} thrift_field_t;

/* Steps to a struct's next field, whose value the caller must then read or skip. Start with a
 * zeroed field. */
bool dfile_thrift_next(thrift_input_t *input, thrift_field_t *field);

/* Each fails unless the field has that type. A count is an integer that is not negative. */
int64_t dfile_thrift_integer(thrift_input_t *input, thrift_field_t field);
uint64_t dfile_thrift_count(thrift_input_t *input, thrift_field_t field);
bool dfile_thrift_boolean(thrift_input_t *input, thrift_field_t field);
tbox_slice_t dfile_thrift_binary(thrift_input_t *input, thrift_field_t field);

/* Gives the zeroed field with which to step through a struct. */
thrift_field_t dfile_thrift_enter(thrift_input_t *input, thrift_field_t field);

/* The length of a list of structs, which is not more than the bytes that are left. */
size_t dfile_thrift_structs(thrift_input_t *input, thrift_field_t field);

void dfile_thrift_skip(thrift_input_t *input, thrift_field_t field);

enum { THRIFT_DEEPEST_OUTPUT = 8 };

/* A struct that is being added to a buffer. Its fields must come in the order of their ids. */
typedef struct {
    tbox_buffer_t *bytes;
    int last_ids[THRIFT_DEEPEST_OUTPUT];
    size_t depth;
    bool failed;
} thrift_output_t;

/* In place of a field's id, for an element of a list. */
enum { THRIFT_ELEMENT = 0 };

void dfile_thrift_put_integer(thrift_output_t *output, int id, thrift_type_t type, int64_t value);
void dfile_thrift_put_boolean(thrift_output_t *output, int id, bool value);
void dfile_thrift_put_binary(thrift_output_t *output, int id, tbox_slice_t value);
void dfile_thrift_put_list(thrift_output_t *output, int id, thrift_type_t type, size_t count);

/* Adds elements that have been encoded already. */
void dfile_thrift_put_encoded(thrift_output_t *output, tbox_slice_t bytes);

/* These begin and end a struct within the output's own; the last ends that. */
void dfile_thrift_begin(thrift_output_t *output, int id);
void dfile_thrift_end(thrift_output_t *output);
int dfile_thrift_finish(thrift_output_t *output);

enum { THRIFT_LONGEST_VARINT = 10 };

static inline char *thrift_put_varint(char *to, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *to++ = (char)(value | 0x80);
    *to++ = (char)value;
    return to;
}

#endif
