/* The types of Parquet's columns: what a schema says of one, and the field that it is. */
#ifndef DFILE_PARQUET_TYPES_H
#define DFILE_PARQUET_TYPES_H

#include "dfile/layout.h"
#include "thrift.h"

/* How values lie in a page. The numbers are the format's. */
typedef enum {
    PARQUET_BIT,
    PARQUET_INT32,
    PARQUET_INT64,
    PARQUET_INT96,
    PARQUET_IEEE32,
    PARQUET_IEEE64,
    PARQUET_BYTE_ARRAY,
    PARQUET_FIXED_ARRAY,
} parquet_physical_t;

/* What they mean. A field keeps this as its `stored_as`. */
typedef enum {
    PARQUET_UNSTATED,
    PARQUET_STRING,
    PARQUET_JSON,
    PARQUET_BYTES,
    PARQUET_BOOLEAN,
    PARQUET_UUID,
    PARQUET_INTERVAL,
    PARQUET_CLOCK_MILLIS, /* a time of day */
    PARQUET_CLOCK_MICROS,
    PARQUET_CLOCK_NANOS,
    PARQUET_SIGNED_8, /* from here to the decimal they are exact numbers */
    PARQUET_SIGNED_16,
    PARQUET_SIGNED_32,
    PARQUET_SIGNED_64,
    PARQUET_UNSIGNED_8,
    PARQUET_UNSIGNED_16,
    PARQUET_UNSIGNED_32,
    PARQUET_UNSIGNED_64,
    PARQUET_DECIMAL,
    PARQUET_HALF,
    PARQUET_FLOAT,
    PARQUET_DOUBLE,
    PARQUET_DATE,
    PARQUET_TIME_MILLIS,
    PARQUET_TIME_MICROS,
    PARQUET_TIME_NANOS,
    PARQUET_TIME_INT96,
    PARQUET_LIST, /* these two are of groups */
    PARQUET_MAP,
} parquet_meaning_t;

typedef struct {
    parquet_meaning_t meaning;
    parquet_physical_t physical;
    size_t size; /* of each value; 0 for a byte array, and 1 for a bit */
    int digits;  /* of a decimal; or the bits of an integer */
    int places;  /* of a decimal, or of a second */
    bool is_in_utc;
    bool is_trimmed; /* a decimal whose last zeros mean nothing */
} parquet_type_t;

static inline bool parquet_is_exact(const parquet_type_t *type)
{
    return type->meaning >= PARQUET_SIGNED_8 && type->meaning <= PARQUET_DECIMAL;
}

static inline bool parquet_is_unsigned(const parquet_type_t *type)
{
    return type->meaning >= PARQUET_UNSIGNED_8 && type->meaning <= PARQUET_UNSIGNED_64;
}

static inline bool parquet_is_float(const parquet_type_t *type)
{
    return type->meaning >= PARQUET_HALF && type->meaning <= PARQUET_DOUBLE;
}

static inline bool parquet_is_string(const parquet_type_t *type)
{
    return type->meaning == PARQUET_STRING || type->meaning == PARQUET_JSON;
}

typedef enum { PARQUET_REQUIRED, PARQUET_OPTIONAL, PARQUET_REPEATED } parquet_repetition_t;

/* A SchemaElement. */
typedef struct {
    tbox_slice_t name;
    parquet_repetition_t repetition;
    size_t child_count;
    bool is_leaf;
    parquet_type_t type;
    const char *refusal; /* why its values cannot be read; or NULL */
} parquet_element_t;

parquet_element_t dfile_parquet_read_element(thrift_input_t *input);

/* Writes an optional column, as an element of a list. */
void dfile_parquet_put_element(thrift_output_t *output, const char *name,
                               const parquet_type_t *type);

/* The field that a column is read as; and the column that a field is written as, which depends on
 * its type alone and never on its values. */
dfile_type_t dfile_parquet_field_type(const parquet_type_t *type);
parquet_type_t dfile_parquet_column_type(dfile_type_t field);

enum { PARQUET_LENGTH_SIZE = 4 }; /* before a plain value of no fixed size */

/* Little-endian, from padded bytes. */
static inline uint32_t parquet_load_32(const char *bytes)
{
    return (uint32_t)tbox_load_word(bytes);
}

#endif
