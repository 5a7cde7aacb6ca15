/* Writing Parquet. Records are encoded as CSV and kept in a spool, for a column's type must be
 * known before the first row, and the places of a computed number are known only after the last.
 * Then duckdb converts the spool, with types that hold every value exactly. */
#include <unistd.h>

#include "codecs.h"
#include "duckdb.h"
#include "encode.h"
#include "json.h"
#include "tbox/decimal.h"
#include "tbox/file.h"

enum { WORD_DIGITS = 18, MICROSECOND_PLACES = 6, COPY_SIZE = 64 << 10, LEAST_BUFFER = 8 << 20 };

static void raise_to(atomic_int *most, int count)
{
    int seen = atomic_load_explicit(most, memory_order_relaxed);
    while (seen < count && !atomic_compare_exchange_weak(most, &seen, count))
        continue;
}

static int measure_number(tbox_slice_t value, dfile_digits_t *digits)
{
    tbox_decimal_t number;
    const tbox_reading_t reading = tbox_decimal_parse_padded(value, '.', &number);
    if (reading != TBOX_NUMBER)
        return tbox_decimal_refuse(value, reading);
    raise_to(&digits->whole, tbox_decimal_whole_digits(number));
    raise_to(&digits->places, number.scale);
    return 0;
}

/* Times have lost their offsets by now. duckdb would refuse a bad value too, but could not say
 * which record of the input had it. */
static int measure_value(tbox_slice_t value, dfile_type_t type, dfile_digits_t *digits)
{
    if (value.size == 0)
        return 0;
    raise_to(&digits->size, (int)value.size);
    if (type.kind == DFILE_NUMBER)
        return measure_number(value, digits);
    if (type.was_json_number &&
        !(dfile_json_is_number(value) && measure_number(value, digits) == 0))
        raise_to(&digits->whole, TBOX_DECIMAL_DIGITS + 1); /* so it stays text */
    const char *point = type.kind == DFILE_TIME ? memchr(value.data, '.', value.size) : NULL;
    if (point != NULL)
        raise_to(&digits->places, (int)(value.data + value.size - point - 1));
    return dfile_require_utf8(value, "Parquet");
}

int dfile_parquet_measure(const dfile_layout_t *layout, const dfile_batch_t *batch,
                          dfile_digits_t digits[])
{
    for (size_t position = 0; position < batch->count; position++) {
        const dfile_record_t record = dfile_batch_record(batch, position);
        for (size_t field = 0; field < layout->count; field++)
            if (measure_value(dfile_record_value(record, field), layout->types[field],
                              &digits[field]) < 0)
                return dfile_fail_at(batch, position, layout->names[field]);
    }
    return 0;
}

ssize_t dfile_parquet_encode(dfile_encoding_t *self)
{
    self->format = dfile_duckdb_csv;
    self->format.tolerant = true; /* which puts a CR in quotes */
    return dfile_delimited_encode(self);
}

/* Nothing opens the spool. This is the time to learn that duckdb is missing, before the work. */
int dfile_parquet_open(const dfile_layout_t *layout, tbox_buffer_t *opening)
{
    for (size_t field = 0; field < layout->count; field++)
        if (dfile_require_utf8(tbox_slice_of(layout->names[field]), "Parquet") < 0)
            return tbox_fail_within("a field's name");
    dfile_sql_t sql = {0};
    dfile_sql_add(&sql, "SET preserve_insertion_order = true");
    return dfile_duckdb_ask(&sql, -1, opening);
}

/* A field of JSON's numbers is one of numbers here too, if a decimal can hold them all. */
static dfile_type_t stored_type(dfile_type_t type, const dfile_digits_t *digits)
{
    if (type.was_json_number && digits->whole + digits->places <= TBOX_DECIMAL_DIGITS)
        type.kind = DFILE_NUMBER;
    return type;
}

static int add_type(dfile_sql_t *sql, dfile_type_t type, const dfile_digits_t *digits)
{
    const int places = (int)tbox_max((size_t)digits->places, type.has_places ? type.places : 0);
    const int width = digits->whole + places;
    if (type.kind == DFILE_NUMBER && width > TBOX_DECIMAL_DIGITS)
        return tbox_fail("its values have up to %d digits before the point and %d after, and a "
                         "decimal holds %d in all; round them",
                         digits->whole, places, TBOX_DECIMAL_DIGITS);
    if (type.kind == DFILE_NUMBER && places == 0 && width <= WORD_DIGITS)
        dfile_sql_add(sql, "'BIGINT'");
    else if (type.kind == DFILE_NUMBER)
        dfile_sql_add(sql, "'DECIMAL(%d,%d)'",
                      width <= WORD_DIGITS && places < WORD_DIGITS ? WORD_DIGITS
                                                                   : TBOX_DECIMAL_DIGITS,
                      places);
    else if (type.kind == DFILE_TIME)
        dfile_sql_add(sql, places > MICROSECOND_PLACES ? "'TIMESTAMP_NS'" : "'TIMESTAMP'");
    else
        dfile_sql_add(sql, type.kind == DFILE_DATE ? "'DATE'" : "'VARCHAR'");
    return 0;
}

/* duckdb takes a buffer of this size for each of its threads, and a record must fit in one. */
static size_t buffer_size(const dfile_layout_t *layout, const dfile_digits_t digits[])
{
    size_t longest = 0;
    for (size_t field = 0; field < layout->count; field++)
        longest += 2 * (size_t)digits[field].size + sizeof "\"\",";
    return LEAST_BUFFER + tbox_min(longest, DFILE_LONGEST_RECORD);
}

/* An empty value is NULL if its field has a type, and else an empty string. */
static int write_statement(dfile_sql_t *sql, const dfile_layout_t *layout,
                           const dfile_digits_t digits[])
{
    dfile_sql_add(sql, "COPY (SELECT ");
    for (size_t field = 0; field < layout->count; field++) {
        const bool is_text = stored_type(layout->types[field], &digits[field]).kind < DFILE_NUMBER;
        dfile_sql_add(sql, is_text ? "%sifnull(c%zu,'') " : "%sc%zu ", field > 0 ? "," : "", field);
        dfile_sql_add_quoted(sql, layout->names[field], '"');
    }
    dfile_sql_add(sql,
                  " FROM read_csv('/dev/stdin', auto_detect = false, header = false, "
                  "delim = ',', quote = '\"', escape = '\"', new_line = '\\n', "
                  "max_line_size = %zu, buffer_size = %zu, columns = {",
                  buffer_size(layout, digits), buffer_size(layout, digits));
    for (size_t field = 0; field < layout->count; field++) {
        dfile_sql_add(sql, "%sc%zu:", field > 0 ? "," : "", field);
        if (add_type(sql, stored_type(layout->types[field], &digits[field]), &digits[field]) < 0)
            return tbox_fail_within("field %s", layout->names[field]);
    }
    dfile_sql_add(sql, "})) TO '/dev/stdout' (FORMAT parquet, USE_TMP_FILE false)");
    return 0;
}

static int copy_to_sink(int fd, dfile_sink_t *sink)
{
    char *bytes = tbox_new(1, COPY_SIZE);
    ssize_t size = bytes != NULL ? 1 : -1;
    while (size > 0 && (size = tbox_read(fd, bytes, COPY_SIZE)) > 0)
        if (sink->write(sink, (tbox_slice_t){bytes, (size_t)size}) < 0)
            size = -1;
    free(bytes);
    return (int)size;
}

int dfile_parquet_convert(const dfile_layout_t *layout, const dfile_digits_t digits[], int spool,
                          dfile_sink_t *sink)
{
    dfile_sql_t sql = {0};
    tbox_child_t duckdb = {0};
    if (write_statement(&sql, layout, digits) < 0) {
        tbox_buffer_free(&sql.text);
        return -1;
    }
    const int output = dfile_duckdb_start(&duckdb, &sql, spool);
    if (output < 0)
        return -1;
    const int status = copy_to_sink(output, sink) < 0 ? -1 : tbox_child_finish(&duckdb);
    tbox_child_abandon(&duckdb);
    close(output);
    return status;
}
