/* One table serves both ways: from a schema's annotations to a meaning, and back. The numbers of
 * fields are those of parquet.thrift. */
#include "types.h"

#include "tbox/decimal.h"

/* The members of the union LogicalType. */
typedef enum {
    NO_LOGICAL,
    STRING,
    MAP,
    LIST,
    ENUM,
    DECIMAL,
    DATE,
    CLOCK,
    TIMESTAMP,
    INTEGER = 10,
    ALWAYS_NULL,
    JSON,
    BSON,
    UUID,
    FLOAT16,
    VARIANT,
    GEOMETRY,
    GEOGRAPHY,
} logical_t;

/* A ConvertedType is the older annotation. The table has the rest. */
enum { NOT_CONVERTED = -1, CONVERTED_KEY_VALUE = 2, CONVERTED_ENUM = 4, CONVERTED_DECIMAL = 5 };

enum { INT32_DIGITS = 9, INT64_DIGITS = 18, UINT64_DIGITS = 20, WIDE_SIZE = 16 };
enum { UNKNOWN_PLACES = 15, PLACES_A_UNIT = 3, LONGEST_FIXED_ARRAY = 64 << 20 };

typedef struct {
    dfile_kind_t kind;
    parquet_physical_t physical;
    size_t size;
    logical_t logical;
    int converted;
    int bits, places;
} row_t;

static const row_t rows[] = {
    [PARQUET_UNSTATED] = {.converted = NOT_CONVERTED},
    [PARQUET_STRING] = {DFILE_UNTYPED, PARQUET_BYTE_ARRAY, 0, STRING, .converted = 0},
    [PARQUET_JSON] = {DFILE_UNTYPED, PARQUET_BYTE_ARRAY, 0, JSON, .converted = 19},
    [PARQUET_BYTES] = {DFILE_UNTYPED, PARQUET_BYTE_ARRAY, 0, .converted = NOT_CONVERTED},
    [PARQUET_BOOLEAN] = {DFILE_UNTYPED, PARQUET_BIT, 1, .converted = NOT_CONVERTED},
    [PARQUET_UUID] = {DFILE_UNTYPED, PARQUET_FIXED_ARRAY, 16, UUID, .converted = NOT_CONVERTED},
    [PARQUET_INTERVAL] = {DFILE_UNTYPED, PARQUET_FIXED_ARRAY, 12, .converted = 21},
    [PARQUET_CLOCK_MILLIS] = {DFILE_UNTYPED, PARQUET_INT32, 4, CLOCK, 7, .places = 3},
    [PARQUET_CLOCK_MICROS] = {DFILE_UNTYPED, PARQUET_INT64, 8, CLOCK, 8, .places = 6},
    [PARQUET_CLOCK_NANOS] = {DFILE_UNTYPED, PARQUET_INT64, 8, CLOCK, NOT_CONVERTED, .places = 9},
    [PARQUET_SIGNED_8] = {DFILE_NUMBER, PARQUET_INT32, 4, INTEGER, 15, .bits = 8},
    [PARQUET_SIGNED_16] = {DFILE_NUMBER, PARQUET_INT32, 4, INTEGER, 16, .bits = 16},
    [PARQUET_SIGNED_32] = {DFILE_NUMBER, PARQUET_INT32, 4, INTEGER, 17, .bits = 32},
    [PARQUET_SIGNED_64] = {DFILE_NUMBER, PARQUET_INT64, 8, INTEGER, 18, .bits = 64},
    [PARQUET_UNSIGNED_8] = {DFILE_NUMBER, PARQUET_INT32, 4, INTEGER, 11, .bits = 8},
    [PARQUET_UNSIGNED_16] = {DFILE_NUMBER, PARQUET_INT32, 4, INTEGER, 12, .bits = 16},
    [PARQUET_UNSIGNED_32] = {DFILE_NUMBER, PARQUET_INT32, 4, INTEGER, 13, .bits = 32},
    [PARQUET_UNSIGNED_64] = {DFILE_NUMBER, PARQUET_INT64, 8, INTEGER, 14, .bits = 64},
    [PARQUET_DECIMAL] = {DFILE_NUMBER, PARQUET_FIXED_ARRAY, WIDE_SIZE, DECIMAL,
                         .converted = CONVERTED_DECIMAL},
    [PARQUET_HALF] = {DFILE_NUMBER, PARQUET_FIXED_ARRAY, 2, FLOAT16, .converted = NOT_CONVERTED},
    [PARQUET_FLOAT] = {DFILE_NUMBER, PARQUET_IEEE32, 4, .converted = NOT_CONVERTED},
    [PARQUET_DOUBLE] = {DFILE_NUMBER, PARQUET_IEEE64, 8, .converted = NOT_CONVERTED},
    [PARQUET_DATE] = {DFILE_DATE, PARQUET_INT32, 4, DATE, .converted = 6},
    [PARQUET_TIME_MILLIS] = {DFILE_TIME, PARQUET_INT64, 8, TIMESTAMP, 9, .places = 3},
    [PARQUET_TIME_MICROS] = {DFILE_TIME, PARQUET_INT64, 8, TIMESTAMP, 10, .places = 6},
    [PARQUET_TIME_NANOS] = {DFILE_TIME, PARQUET_INT64, 8, TIMESTAMP, NOT_CONVERTED, .places = 9},
    [PARQUET_TIME_INT96] = {DFILE_TIME, PARQUET_INT96, 12, .converted = NOT_CONVERTED, .places = 9},
    [PARQUET_LIST] = {.logical = LIST, .converted = 3},
    [PARQUET_MAP] = {.logical = MAP, .converted = 1},
};

/* What a column that has no annotation means. */
static const parquet_meaning_t bare_meanings[] = {
    PARQUET_BOOLEAN, PARQUET_SIGNED_32, PARQUET_SIGNED_64, PARQUET_TIME_INT96,
    PARQUET_FLOAT,   PARQUET_DOUBLE,    PARQUET_BYTES,     PARQUET_BYTES,
};

typedef struct {
    uint64_t physical, size, scale, precision;
    int64_t converted, bits;
    int logical, places;
    bool is_signed, is_in_utc;
} annotations_t;

/* Reads a union whose members say all by their ids. */
static int read_choice(thrift_input_t *input, thrift_field_t outer)
{
    int choice = 0;
    for (thrift_field_t field = dfile_thrift_enter(input, outer); dfile_thrift_next(input, &field);
         dfile_thrift_skip(input, field))
        choice = field.id;
    return choice;
}

static void read_parameters(thrift_input_t *input, thrift_field_t outer, annotations_t *said)
{
    const bool is_time = outer.id == CLOCK || outer.id == TIMESTAMP;
    said->logical = outer.id;
    for (thrift_field_t field = dfile_thrift_enter(input, outer);
         dfile_thrift_next(input, &field);) {
        if (outer.id == DECIMAL && field.id == 1)
            said->scale = dfile_thrift_count(input, field);
        else if (outer.id == DECIMAL && field.id == 2)
            said->precision = dfile_thrift_count(input, field);
        else if (is_time && field.id == 1)
            said->is_in_utc = dfile_thrift_boolean(input, field);
        else if (is_time && field.id == 2)
            said->places = PLACES_A_UNIT * read_choice(input, field);
        else if (outer.id == INTEGER && field.id == 1)
            said->bits = dfile_thrift_integer(input, field);
        else if (outer.id == INTEGER && field.id == 2)
            said->is_signed = dfile_thrift_boolean(input, field);
        else
            dfile_thrift_skip(input, field);
    }
}

static bool is_described(parquet_meaning_t meaning, const annotations_t *said)
{
    const row_t *row = &rows[meaning];
    if (said->logical == NO_LOGICAL)
        return row->converted == said->converted;
    return (int)row->logical == said->logical && row->bits == said->bits &&
           row->places == said->places &&
           (row->logical != INTEGER || said->is_signed == (meaning < PARQUET_UNSIGNED_8));
}

static parquet_meaning_t find_meaning(const annotations_t *said)
{
    if (said->logical == ENUM || said->converted == CONVERTED_ENUM)
        return PARQUET_STRING;
    if (said->converted == CONVERTED_KEY_VALUE)
        return PARQUET_MAP;
    for (parquet_meaning_t meaning = 0; meaning < TBOX_COUNT(rows); meaning++)
        if (is_described(meaning, said))
            return meaning;
    return PARQUET_UNSTATED;
}

static const char *refuse_logical(int logical, parquet_meaning_t meaning)
{
    if (meaning != PARQUET_UNSTATED || logical == NO_LOGICAL || logical == ALWAYS_NULL ||
        logical == BSON)
        return NULL;
    return logical == VARIANT     ? "its type is VARIANT, which cannot be read"
           : logical == GEOMETRY  ? "its type is GEOMETRY, which cannot be read"
           : logical == GEOGRAPHY ? "its type is GEOGRAPHY, which cannot be read"
                                  : "its logical type is not known";
}

/* Returns why the column cannot be read, or NULL. */
static const char *settle_leaf(parquet_type_t *type, const annotations_t *said)
{
    const parquet_meaning_t bare = bare_meanings[said->physical];
    const bool is_array = said->physical >= PARQUET_BYTE_ARRAY;
    type->meaning = type->meaning != PARQUET_UNSTATED ? type->meaning : bare;
    const row_t *row = &rows[type->meaning];
    type->physical = (parquet_physical_t)said->physical;
    type->size = type->physical == PARQUET_FIXED_ARRAY ? (size_t)said->size : rows[bare].size;
    type->digits = row->bits;
    type->places = row->places;
    type->is_in_utc = said->logical == NO_LOGICAL ? row->logical == TIMESTAMP : said->is_in_utc;
    bool fits = row->physical == type->physical && row->size == type->size;
    if (type->meaning == PARQUET_DECIMAL) {
        if (said->precision > TBOX_DECIMAL_DIGITS)
            return "it has more digits than the limit of 38";
        type->digits = (int)said->precision;
        type->places = (int)tbox_min(said->scale, TBOX_DECIMAL_DIGITS);
        fits = said->precision > 0 && said->scale <= said->precision &&
               (is_array || type->physical == PARQUET_INT32 || type->physical == PARQUET_INT64);
    } else if (row->physical == PARQUET_BYTE_ARRAY) {
        fits = is_array;
    }
    if (type->physical == PARQUET_FIXED_ARRAY && said->size - 1 >= LONGEST_FIXED_ARRAY)
        fits = false;
    return fits ? NULL : "its logical type does not suit its physical type";
}

parquet_element_t dfile_parquet_read_element(thrift_input_t *input)
{
    parquet_element_t element = {.name.data = ""};
    annotations_t said = {.converted = NOT_CONVERTED};
    uint64_t repetition = PARQUET_REQUIRED;
    for (thrift_field_t field = {0}; dfile_thrift_next(input, &field);) {
        switch (field.id) {
        case 1:
            said.physical = dfile_thrift_count(input, field);
            element.is_leaf = true;
            break;
        case 2:
            said.size = (uint64_t)dfile_thrift_integer(input, field);
            break;
        case 3:
            repetition = dfile_thrift_count(input, field);
            break;
        case 4:
            element.name = dfile_thrift_binary(input, field);
            break;
        case 5:
            element.child_count = (size_t)dfile_thrift_count(input, field);
            break;
        case 6:
            said.converted = dfile_thrift_integer(input, field);
            break;
        case 7:
            said.scale = (uint64_t)dfile_thrift_integer(input, field);
            break;
        case 8:
            said.precision = (uint64_t)dfile_thrift_integer(input, field);
            break;
        case 10:
            for (thrift_field_t member = dfile_thrift_enter(input, field);
                 dfile_thrift_next(input, &member);)
                read_parameters(input, member, &said);
            break;
        default:
            dfile_thrift_skip(input, field);
        }
    }
    if (said.physical > PARQUET_FIXED_ARRAY || repetition > PARQUET_REPEATED) {
        thrift_fail(input);
        return element;
    }
    element.repetition = (parquet_repetition_t)repetition;
    element.is_leaf &= element.child_count == 0;
    element.type.meaning = find_meaning(&said);
    element.refusal = refuse_logical(said.logical, element.type.meaning);
    if (element.is_leaf && element.refusal == NULL)
        element.refusal = settle_leaf(&element.type, &said);
    if (element.refusal != NULL)
        element.type = (parquet_type_t){.meaning = PARQUET_UNSTATED};
    return element;
}

static void put_logical(thrift_output_t *output, const parquet_type_t *type)
{
    const logical_t logical = rows[type->meaning].logical;
    dfile_thrift_begin(output, 10);
    dfile_thrift_begin(output, (int)logical);
    if (logical == DECIMAL) {
        dfile_thrift_put_integer(output, 1, THRIFT_I32, type->places);
        dfile_thrift_put_integer(output, 2, THRIFT_I32, type->digits);
    } else if (logical == INTEGER) {
        dfile_thrift_put_integer(output, 1, THRIFT_I8, type->digits);
        dfile_thrift_put_boolean(output, 2, !parquet_is_unsigned(type));
    } else if (logical == CLOCK || logical == TIMESTAMP) {
        dfile_thrift_put_boolean(output, 1, type->is_in_utc);
        dfile_thrift_begin(output, 2);
        dfile_thrift_begin(output, type->places / PLACES_A_UNIT);
        dfile_thrift_end(output);
        dfile_thrift_end(output);
    }
    dfile_thrift_end(output);
    dfile_thrift_end(output);
}

void dfile_parquet_put_element(thrift_output_t *output, const char *name,
                               const parquet_type_t *type)
{
    const row_t *row = &rows[type->meaning];
    dfile_thrift_begin(output, THRIFT_ELEMENT);
    dfile_thrift_put_integer(output, 1, THRIFT_I32, type->physical);
    if (type->physical == PARQUET_FIXED_ARRAY)
        dfile_thrift_put_integer(output, 2, THRIFT_I32, (int64_t)type->size);
    dfile_thrift_put_integer(output, 3, THRIFT_I32, PARQUET_OPTIONAL);
    dfile_thrift_put_binary(output, 4, tbox_slice_of(name));
    if (row->converted != NOT_CONVERTED)
        dfile_thrift_put_integer(output, 6, THRIFT_I32, row->converted);
    if (type->meaning == PARQUET_DECIMAL) {
        dfile_thrift_put_integer(output, 7, THRIFT_I32, type->places);
        dfile_thrift_put_integer(output, 8, THRIFT_I32, type->digits);
    }
    if (row->logical != NO_LOGICAL)
        put_logical(output, type);
    dfile_thrift_end(output);
}

/* Text is left untyped, as in a file with a header: it is what we write for such fields. */
dfile_type_t dfile_parquet_field_type(const parquet_type_t *type)
{
    const bool has_places = parquet_is_exact(type) && !type->is_trimmed;
    return (dfile_type_t){rows[type->meaning].kind,
                          '.',
                          .has_places = has_places,
                          .places = (unsigned char)(has_places ? type->places : 0),
                          .is_trimmed = type->is_trimmed,
                          .is_in_utc = type->is_in_utc,
                          .digits = (uint8_t)(type->meaning == PARQUET_DECIMAL       ? type->digits
                                              : type->meaning == PARQUET_UNSIGNED_64 ? UINT64_DIGITS
                                                                                     : 0),
                          .stored_as = (uint8_t)type->meaning};
}

static parquet_meaning_t choose_meaning(dfile_type_t field)
{
    const parquet_meaning_t stored = field.stored_as;
    if (stored == PARQUET_HALF && field.kind == DFILE_NUMBER)
        return PARQUET_FLOAT;
    if (stored != PARQUET_UNSTATED && stored != PARQUET_INTERVAL && stored < PARQUET_TIME_INT96 &&
        rows[stored].kind == field.kind)
        return stored;
    if (field.kind == DFILE_DATE || field.kind == DFILE_TIME)
        return field.kind == DFILE_DATE ? PARQUET_DATE : PARQUET_TIME_MICROS;
    if (field.kind != DFILE_NUMBER)
        return field.was_json_number ? PARQUET_DECIMAL : PARQUET_STRING;
    return field.has_places && field.places == 0 && field.digits <= INT64_DIGITS ? PARQUET_SIGNED_64
                                                                                 : PARQUET_DECIMAL;
}

parquet_type_t dfile_parquet_column_type(dfile_type_t field)
{
    const parquet_meaning_t meaning = choose_meaning(field);
    const row_t *row = &rows[meaning];
    parquet_type_t type = {meaning,   row->physical, row->size,
                           row->bits, row->places,   .is_in_utc = field.is_in_utc};
    if (meaning != PARQUET_DECIMAL)
        return type;
    type.is_trimmed = field.kind != DFILE_NUMBER || !field.has_places;
    type.places = type.is_trimmed ? UNKNOWN_PLACES : field.places;
    type.digits = type.is_trimmed || field.digits == 0 || field.digits < type.places
                      ? TBOX_DECIMAL_DIGITS
                  : field.stored_as == PARQUET_DECIMAL ? field.digits
                  : field.digits <= INT64_DIGITS       ? INT64_DIGITS
                                                       : TBOX_DECIMAL_DIGITS;
    if (type.digits <= INT64_DIGITS) {
        type.physical = type.digits <= INT32_DIGITS ? PARQUET_INT32 : PARQUET_INT64;
        type.size = type.digits <= INT32_DIGITS ? sizeof(int32_t) : sizeof(int64_t);
    }
    return type;
}
