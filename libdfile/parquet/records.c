/* From a batch or a frame to the records of records.h. */
#include "records.h"

#include "../format/codecs.h"
#include "../format/encode.h"
#include "spelling.h"

enum { VALUE_ROOM = 32, WIDE_SIZE = sizeof(__int128_t) };

typedef struct {
    enum { STRING, UNITS, NUMBER, SPELLED } way;
    dfile_vector_t vector;
    __int128_t least, greatest; /* of a number's units */
    parquet_type_t type;
    dfile_type_t field;
} column_t;

typedef struct {
    column_t *columns;
    size_t column_count;
    const uint32_t *rows;
    size_t count;
    tbox_buffer_t *storage;
    uint32_t *offsets;
    size_t failed_position, failed_field;
} job_t;

static column_t plan_column(dfile_type_t field, dfile_vector_t vector)
{
    column_t column = {SPELLED, vector, .type = dfile_parquet_column_type(field), .field = field};
    const parquet_type_t *type = &column.type;
    if (parquet_is_string(type))
        column.way = STRING;
    if (!parquet_is_exact(type))
        return column;
    if (type->meaning == PARQUET_DECIMAL) {
        column.greatest = tbox_power_of_ten(type->digits) - 1;
        column.least = -column.greatest;
    } else {
        column.greatest = ((__int128_t)1 << (type->digits - !parquet_is_unsigned(type))) - 1;
        column.least = parquet_is_unsigned(type) ? 0 : -column.greatest - 1;
    }
    const bool has_units = field.kind == DFILE_NUMBER && vector.numbers.units != NULL &&
                           vector.numbers.wide == NULL && vector.numbers.scale == type->places;
    column.way = has_units ? UNITS : NUMBER;
    return column;
}

static int refuse_number(const column_t *column, tbox_decimal_t number, bool has_more_places)
{
    const parquet_type_t *type = &column->type;
    char text[TBOX_DECIMAL_TEXT_SIZE];
    const int size = (int)tbox_decimal_print(number, '.', text);
    if (has_more_places)
        return tbox_fail("%.*s has more than the %d decimal places of its column; give the field "
                         "places of its own, with the function round",
                         size, text, type->places);
    if (type->meaning == PARQUET_DECIMAL)
        return tbox_fail("%.*s is too large for its column, a DECIMAL(%d,%d); give the field fewer "
                         "places, with the function round",
                         size, text, type->digits, type->places);
    return tbox_fail("%.*s is too large for its column, an integer of %d bits; give the output a "
                     "layout in which the field is ( decimal 0 )",
                     size, text, type->digits);
}

/* These write a value, and return its end; or NULL. */

static inline char *put_null(char *to)
{
    *to = (char)PARQUET_NULL;
    return to + 1;
}

static inline char *put_size(char *to, size_t size)
{
    tbox_store_word(to, size < PARQUET_LONG ? size : size << 8 | PARQUET_LONG);
    return to + (size < PARQUET_LONG ? 1 : 1 + PARQUET_SIZE_BYTES);
}

static inline char *put_units(char *to, const column_t *column, __int128_t units)
{
    if (units < column->least || units > column->greatest) {
        refuse_number(column, (tbox_decimal_t){units, column->type.places}, false);
        return NULL;
    }
    *to++ = (char)column->type.size;
    if (column->type.size == WIDE_SIZE) {
        tbox_store_word(to, __builtin_bswap64((uint64_t)(units >> 64)));
        tbox_store_word(to + 8, __builtin_bswap64((uint64_t)units));
    } else {
        tbox_store_word(to, (uint64_t)units);
    }
    return to + column->type.size;
}

static char *put_decimal(char *to, const column_t *column, tbox_decimal_t number)
{
    const int missing = column->type.places - number.scale;
    if (missing == 0)
        return put_units(to, column, number.units);
    const __int128_t power = tbox_power_of_ten(abs(missing));
    __int128_t units = number.units;
    if (missing < 0
            ? units % power == 0
            : tbox_decimal_whole_digits(number) + column->type.places <= TBOX_DECIMAL_DIGITS)
        return put_units(to, column, missing < 0 ? units / power : units * power);
    refuse_number(column, number, missing < 0);
    return NULL;
}

static char *put_number(char *to, const column_t *column, uint32_t row)
{
    tbox_decimal_t number;
    if (column->vector.texts.text == NULL)
        return dfile_number_at(&column->vector.numbers, row, &number)
                   ? put_decimal(to, column, number)
                   : put_null(to);
    const tbox_slice_t text = dfile_text_at(column->vector.texts, row);
    const tbox_reading_t reading = tbox_decimal_parse_padded(text, '.', &number);
    if (reading == TBOX_NUMBER || text.size == 0)
        return text.size > 0 ? put_decimal(to, column, number) : put_null(to);
    tbox_decimal_refuse(text, reading);
    (void)tbox_fail_remedy("to write the field as a string, use the function text");
    return NULL;
}

static inline char *put_string(char *to, tbox_slice_t text)
{
    to = put_size(to, text.size);
    uint64_t bits = 0;
    size_t at = 0;
    do {
        const uint64_t low = tbox_load_word(text.data + at),
                       high = tbox_load_word(text.data + at + 8);
        tbox_store_word(to + at, low);
        tbox_store_word(to + at + 8, high);
        bits |= low | high; /* bytes past the end can only cause a needless check */
    } while ((at += 16) < text.size);
    const bool is_ascii = (bits & tbox_repeat_byte(0x80)) == 0;
    return is_ascii || dfile_require_utf8(text, "Parquet") == 0 ? to + text.size : NULL;
}

static char *put_spelled(char *to, const column_t *column, tbox_slice_t text)
{
    if (column->type.meaning == PARQUET_BYTES ? dfile_value_is_null(&column->field, text)
                                              : text.size == 0)
        return put_null(to);
    char *value = to + sizeof(uint64_t);
    const ssize_t size = dfile_parquet_read_spelling(&column->type, text, value);
    if (size < 0)
        return NULL;
    return (char *)memmove(put_size(to, (size_t)size), value, (size_t)size) + size;
}

/* Makes room after `to`, and returns where that now is. */
static char *make_room(tbox_buffer_t *storage, const char *to, size_t size)
{
    storage->size = (size_t)(to - storage->data);
    const bool failed =
        dfile_check_text_size(storage->size + size) < 0 || tbox_buffer_reserve(storage, size) < 0;
    return failed ? NULL : storage->data + storage->size;
}

static ssize_t put_records(job_t *job)
{
    tbox_buffer_t *const storage = job->storage;
    const column_t *const first = job->columns, *const end = first + job->column_count;
    const size_t least_room = VALUE_ROOM * (job->column_count + 1);
    storage->size = 0;
    if (tbox_buffer_reserve(storage, least_room) < 0)
        return -1;
    char *to = storage->data, *limit = to + storage->capacity;
    for (size_t position = 0; position < job->count; position++) {
        const uint32_t row = job->rows[position], start = (uint32_t)(to - storage->data);
        job->offsets[position] = start;
        to += PARQUET_SIZE_BYTES;
        for (const column_t *column = first; column < end; column++) {
            const tbox_slice_t text = column->way == STRING || column->way == SPELLED
                                          ? dfile_text_at(column->vector.texts, row)
                                          : (tbox_slice_t){"", 0};
            if (__builtin_expect(text.size + VALUE_ROOM > (size_t)(limit - to), 0)) {
                if ((to = make_room(storage, to, text.size + least_room)) == NULL)
                    return -1;
                limit = storage->data + storage->capacity;
            }
            if (column->way == STRING) {
                to =
                    dfile_value_is_null(&column->field, text) ? put_null(to) : put_string(to, text);
            } else if (column->way == UNITS) {
                const int64_t units = column->vector.numbers.units[row];
                to = units == DFILE_EMPTY_UNITS ? put_null(to) : put_units(to, column, units);
            } else {
                to = column->way == NUMBER ? put_number(to, column, row)
                                           : put_spelled(to, column, text);
            }
            if (to == NULL) {
                job->failed_position = position;
                job->failed_field = (size_t)(column - first);
                return -1;
            }
        }
        char size[sizeof(uint64_t)];
        tbox_store_word(size, (size_t)(to - storage->data) - start);
        memcpy(storage->data + start, size, PARQUET_SIZE_BYTES);
    }
    return to - storage->data;
}

/* Whoever has the chunk may count on its storage's size being 0. */
static ssize_t run_job(job_t *job)
{
    job->failed_position = SIZE_MAX;
    const ssize_t size = put_records(job);
    job->storage->size = 0;
    return size;
}

ssize_t dfile_parquet_encode(dfile_encoding_t *self)
{
    const dfile_batch_t *batch = &self->batch;
    job_t job = {tbox_new(batch->field_count, sizeof *job.columns),
                 batch->field_count,
                 batch->rows,
                 batch->count,
                 self->storage,
                 .offsets = self->offsets};
    if (job.columns == NULL)
        return -1;
    for (size_t field = 0; field < batch->field_count; field++)
        job.columns[field] = plan_column(
            self->layout->types[field], (dfile_vector_t){.texts = dfile_batch_texts(batch, field)});
    const ssize_t size = run_job(&job);
    free(job.columns);
    self->base = self->storage->data;
    if (job.failed_position == SIZE_MAX)
        return size;
    tbox_prefix_error("cannot be written to %s", self->layout->owner);
    return dfile_fail_at(batch, job.failed_position, self->layout->names[job.failed_field]);
}

/* A value at fault is left for dfile_parquet_encode to blame. */
int dfile_parquet_encode_frame(const dfile_layout_t *layout, dfile_frame_t *frame,
                               const size_t fields[], dfile_chunk_t *chunk)
{
    column_t *columns = tbox_stack_push(frame->stack, layout->count, sizeof *columns);
    if (columns == NULL ||
        TBOX_RESERVE(chunk->offsets, chunk->offsets_capacity, frame->count + 1) < 0)
        return -1;
    for (size_t i = 0; i < layout->count; i++) {
        dfile_vector_t *vector = &frame->vectors[fields != NULL ? fields[i] : i];
        columns[i] = plan_column(layout->types[i], *vector);
        if (!parquet_is_exact(&columns[i].type) && dfile_vector_print(vector, frame) < 0)
            return -1;
        columns[i].vector = *vector;
    }
    job_t job = {columns,      layout->count,   frame->rows,
                 frame->count, &chunk->storage, .offsets = chunk->offsets};
    const ssize_t size = run_job(&job);
    if (size < 0 || size > DFILE_LONGEST_RECORD)
        return 0;
    chunk->bytes = (tbox_slice_t){chunk->storage.data, (size_t)size};
    chunk->count = frame->count;
    chunk->offsets[frame->count] = (uint32_t)size;
    chunk->positions = NULL;
    return 1;
}

int dfile_parquet_open(const dfile_layout_t *layout, tbox_buffer_t *opening)
{
    (void)opening;
    for (size_t field = 0; field < layout->count; field++)
        if (dfile_require_utf8(tbox_slice_of(layout->names[field]), "Parquet") < 0)
            return tbox_fail_within("a field's name");
    return 0;
}
