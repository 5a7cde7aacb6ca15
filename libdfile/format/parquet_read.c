/* Reading Parquet. duckdb is asked once for the columns and their types, and then for the rows as
 * CSV, each value in its standard spelling. */
#include <unistd.h>

#include "codecs.h"
#include "duckdb.h"
#include "tbox/decimal.h"
#include "tbox/file.h"
#include "tbox/tempfile.h"
#include "tbox/text.h"

enum { COPY_SIZE = 64 << 10 };

#define INPUT "read_parquet('/dev/stdin')"

/* A type of duckdb's, by the start of its name; and the SQL on either side of such a column. */
typedef struct {
    const char *name;
    dfile_kind_t kind;
    const char *before, *after;
} column_type_t;

static const column_type_t column_types[] = {
    {"DECIMAL", DFILE_NUMBER, "", ""},
    {"DOUBLE", DFILE_NUMBER, "nullif(", ", 'NaN')"}, /* many programs write that for no value */
    {"FLOAT", DFILE_NUMBER, "nullif(", ", 'NaN')"},
    {"DATE", DFILE_DATE, "", ""},
    {"TIMESTAMP WITH TIME ZONE", DFILE_TIME, "make_timestamp(epoch_us(", "))"}, /* in UTC */
    {"TIMESTAMP", DFILE_TIME, "", ""},
};

/* Text is left untyped, as in a file with a header: it is what we write for such fields. */
static const column_type_t text = {"", DFILE_UNTYPED, "", ""}, integer = {"", DFILE_NUMBER, "", ""},
                           nested = {"", DFILE_UNTYPED, "to_json(", ")"};

static const column_type_t *find_column_type(tbox_slice_t name)
{
    if (tbox_ends_ignoring_case(name, "]") || tbox_slice_starts(name, "STRUCT") ||
        tbox_slice_starts(name, "MAP"))
        return &nested;
    if (tbox_ends_ignoring_case(name, "INT") || tbox_ends_ignoring_case(name, "INTEGER"))
        return &integer;
    for (size_t i = 0; i < TBOX_COUNT(column_types); i++)
        if (tbox_slice_starts(name, column_types[i].name))
            return &column_types[i];
    return &text;
}

/* The places of DECIMAL(WIDTH,PLACES), or -1 for any other type. */
static int decimal_places(tbox_slice_t type_name)
{
    const char *comma = memchr(type_name.data, ',', type_name.size);
    if (comma == NULL || find_column_type(type_name)->kind != DFILE_NUMBER)
        return -1;
    return (int)strtol(comma + 1, NULL, 10);
}

static int add_column(dfile_layout_t *fields, dfile_sql_t *query, dfile_record_t description)
{
    const tbox_slice_t type_name = dfile_record_value(description, 1);
    const column_type_t *column = find_column_type(type_name);
    const int places = column == &integer ? 0 : decimal_places(type_name);
    const dfile_type_t type = {column->kind, '.', .has_places = places >= 0,
                               .places = (unsigned char)(places >= 0 ? places : 0),
                               .is_in_utc = tbox_ends_ignoring_case(type_name, "WITH TIME ZONE")};
    if (dfile_layout_add_typed(fields, dfile_record_value(description, 0), type) < 0)
        return -1;
    dfile_sql_add(query, "%s%sc%zu%s", fields->count > 1 ? ", " : "", column->before, fields->count,
                  column->after);

    /* A decimal with no room for a whole part would be written without its 0. */
    char narrowest[sizeof "DECIMAL(-2147483648,"];
    snprintf(narrowest, sizeof narrowest, "DECIMAL(%d,", places);
    if (tbox_slice_starts(type_name, narrowest) && places < TBOX_DECIMAL_DIGITS)
        dfile_sql_add(query, "::DECIMAL(%d,%d)", places + 1, places);
    return 0;
}

static int parse(dfile_index_t *index)
{
    const dfile_format_t *format = index->format;
    index->format = &dfile_duckdb_csv;
    const int status = dfile_delimited_parser.parse(index);
    index->format = format;
    index->verbatim = false;
    return status;
}

/* Adds the file's columns to the fields, and each to the query that will read them. */
static int list_columns(int file, dfile_layout_t *fields, dfile_sql_t *query)
{
    dfile_sql_t sql = {0};
    dfile_sql_add(&sql,
                  "COPY (SELECT error('the column ' || name || ' has more digits than the limit of "
                  "%d') FROM parquet_schema('/dev/stdin') WHERE precision > %d) TO '/dev/null' "
                  "(FORMAT csv, USE_TMP_FILE false); "
                  "COPY (SELECT column_name, column_type FROM (DESCRIBE FROM " INPUT ")) TO "
                  "'/dev/stdout' (FORMAT csv, HEADER false, USE_TMP_FILE false)",
                  TBOX_DECIMAL_DIGITS, TBOX_DECIMAL_DIGITS);
    tbox_buffer_t answer = {0};
    int status = dfile_duckdb_ask(&sql, file, &answer);
    dfile_index_t index = {&dfile_duckdb_csv, 2, answer.data, .end = answer.size};
    if (status == 0 && (!tbox_ends_ignoring_case(tbox_buffer_slice(&answer), "\n") ||
                        parse(&index) < 0 || index.flawed.count > 0))
        status = tbox_fail("duckdb did not list the columns");
    for (size_t i = 0; i < index.record_count && status == 0; i++)
        status = add_column(fields, query, (dfile_record_t){index.text, index.starts + 2 * i});
    dfile_index_free(&index);
    tbox_buffer_free(&answer);
    return status;
}

/* Parquet is read from its end, so anything but a regular file is copied to one first. */
static int copy_to_scratch(dfile_source_t *below, uint64_t *copied)
{
    char *bytes = tbox_new(1, COPY_SIZE);
    const int fd = bytes != NULL ? tbox_scratch_file() : -1;
    ssize_t size = fd;
    while (size >= 0 && (size = below->read(below, bytes, COPY_SIZE)) > 0) {
        *copied += (size_t)size;
        if (tbox_write(fd, bytes, (size_t)size) < 0)
            size = tbox_fail_within("a copy in %s", tbox_scratch_directory());
    }
    free(bytes);
    if (size < 0 && fd >= 0)
        close(fd);
    return size < 0 ? -1 : fd;
}

static int check_magic(int file, uint64_t size)
{
    static const char magic[4] = {'P', 'A', 'R', '1'};
    char first[sizeof magic] = "", last[sizeof magic] = "";
    if (size >= 2 * sizeof magic && (tbox_read_at(file, first, sizeof first, 0) < 0 ||
                                     tbox_read_at(file, last, sizeof last, size - sizeof last) < 0))
        return -1;
    if (memcmp(first, magic, sizeof magic) != 0)
        return tbox_fail("the file is not Parquet: it does not start with PAR1");
    if (memcmp(last, magic, sizeof magic) != 0)
        return tbox_fail("the file is truncated: it does not end with PAR1, as Parquet does");
    return 0;
}

typedef struct {
    dfile_source_t source;
    tbox_child_t duckdb;
} rows_t;

static int start_rows(rows_t *self, int file, dfile_layout_t *fields)
{
    dfile_sql_t query = {0};
    dfile_sql_add(&query, "COPY (SELECT ");
    if (list_columns(file, fields, &query) < 0) {
        tbox_buffer_free(&query.text);
        return -1;
    }
    dfile_sql_add(&query, " FROM " INPUT " AS numbered(c1");
    for (size_t column = 2; column <= fields->count; column++)
        dfile_sql_add(&query, ",c%zu", column);
    dfile_sql_add(&query, ")) TO '/dev/stdout' (FORMAT csv, HEADER false, USE_TMP_FILE false)");
    return self->source.fd = dfile_duckdb_start(&self->duckdb, &query, file);
}

static ssize_t read_rows(dfile_source_t *source, char *bytes, size_t room)
{
    const ssize_t size = tbox_read(source->fd, bytes, room);
    return size == 0 ? tbox_child_finish(&((rows_t *)source)->duckdb) : size;
}

static void close_rows(dfile_source_t *source)
{
    tbox_child_abandon(&((rows_t *)source)->duckdb);
    close(source->fd);
    free(source);
}

dfile_source_t *dfile_parquet_source(dfile_source_t *below, dfile_layout_t *fields)
{
    uint64_t size = below->file_size;
    const bool is_regular = size > 0;
    const int file = is_regular ? below->fd : copy_to_scratch(below, &size);
    rows_t *self = file >= 0 && check_magic(file, size) == 0 ? tbox_new(1, sizeof *self) : NULL;
    if (self != NULL) {
        self->source = (dfile_source_t){.read = read_rows, .close = close_rows};
        if (start_rows(self, file, fields) < 0) {
            free(self);
            self = NULL;
        }
    }
    if (!is_regular && file >= 0)
        close(file);
    below->close(below);
    return self != NULL ? &self->source : NULL;
}

static ssize_t cut(dfile_index_t *index)
{
    dfile_index_t as_csv = {&dfile_duckdb_csv, index->field_count, index->base, index->begin,
                            .end = index->end};
    return dfile_delimited_parser.cut(&as_csv);
}

static int describe(dfile_index_t *index)
{
    const dfile_format_t *format = index->format;
    index->format = &dfile_duckdb_csv;
    const int status = dfile_delimited_parser.describe(index);
    index->format = format;
    return status;
}

const dfile_parser_t dfile_parquet_parser = {.cut = cut, .parse = parse, .describe = describe};
