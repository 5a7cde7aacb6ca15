/* Choosing a partition by hash, range, map or value. */
#include "scheme.h"

#include <inttypes.h>

#include "spelling.h"
#include "tbox/control.h"
#include "tbox/text.h"

enum { VALUE_COLUMN, NAME_COLUMN, FLAG_COLUMN, COLUMN_COUNT };

/* For a value in a file of bounds or a map. It has the field's dates= and zone=, and a point. */
static int respell(const flow_scheme_t *scheme, tbox_slice_t *value, char room[FLOW_SPELLING_SIZE])
{
    if (!flow_respells(&scheme->how) || scheme->how.period != FLOW_NO_PERIOD)
        return 0;
    tbox_time_t time;
    if (scheme->how.method == FLOW_BY_RANGE && tbox_read_time(*value, &time) != TBOX_NOT_A_TIME &&
        time.has_offset)
        return tbox_fail("the bound %s has an offset; leave that out, as ranges go by the clock as "
                         "it is written",
                         tbox_show(*value).text);
    dfile_type_t type = {scheme->is_numeric ? DFILE_NUMBER : DFILE_UNTYPED, '.',
                         .notation = scheme->type.notation};
    tbox_arena_t arena = {0};
    tbox_buffer_t padded = {0};
    int status = dfile_derive_notation(&type, &arena) < 0 ? -1 : tbox_buffer_add(&padded, *value);
    dfile_interpreter_t interpreter = dfile_interpreter(type, NULL);
    *value = tbox_buffer_slice(&padded);
    if (status == 0 && flow_respell(&scheme->how, &interpreter, 0, value, room) != DFILE_ACCEPTED)
        status = -1;
    tbox_buffer_free(&padded);
    tbox_arena_free(&arena);
    return status;
}

static int create(flow_files_t *files, tbox_slice_t name)
{
    flow_partition_t *partition = flow_files_name(files, name, "");
    return partition != NULL ? flow_files_create(files, partition) : -1;
}

static int create_numbered(const flow_scheme_t *scheme)
{
    for (uint64_t i = 0; i < scheme->how.count; i++) {
        char name[TBOX_DECIMAL_TEXT_SIZE];
        snprintf(name, sizeof name, "%0*" PRIu64, scheme->how.width, i);
        if (create(scheme->files, tbox_slice_of(name)) < 0)
            return -1;
    }
    return 0;
}

/* Numbers are known to be sound. An empty one is lowest. */
static int compare(const flow_scheme_t *scheme, tbox_slice_t a, tbox_slice_t b)
{
    tbox_decimal_t left, right;
    if (!scheme->is_numeric || tbox_decimal_parse(a, '.', &left) != TBOX_NUMBER ||
        tbox_decimal_parse(b, '.', &right) != TBOX_NUMBER)
        return tbox_slice_compare(a, b);
    return tbox_decimal_compare(left, right);
}

static int add_bound(flow_scheme_t *scheme, tbox_slice_t line)
{
    const tbox_strings_t *bounds = &scheme->bounds;
    const tbox_slice_t previous =
        tbox_slice_of(bounds->count > 0 ? bounds->items[bounds->count - 1] : "");
    tbox_slice_t bound = tbox_slice_trim(line);
    char room[FLOW_SPELLING_SIZE];
    if (respell(scheme, &bound, room) < 0)
        return -1;
    if (compare(scheme, previous, bound) >= 0)
        return tbox_fail("the bound %s is not above %s; list the bounds in rising %s",
                         tbox_show(bound).text, tbox_show(previous).text,
                         flow_respells(&scheme->how)
                             ? "order"
                             : "byte order, or end the field with .n for numbers or .t for times");
    return tbox_strings_add(&scheme->bounds, bound) < 0
               ? -1
               : create(scheme->files, tbox_slice_trim(line));
}

/* The partition that a table holds under this key; if there is none, one that is named now. */
static flow_partition_t *find_or_name(tbox_table_t *table, flow_files_t *files, tbox_slice_t value,
                                      const char *suffix)
{
    bool added;
    void *slot;
    if (tbox_table_lookup(table, value, sizeof(flow_partition_t *), &added, &slot) < 0)
        return NULL;
    if (added)
        *(flow_partition_t **)slot = flow_files_name(files, value, suffix);
    return *(flow_partition_t **)slot;
}

/* At colons, but for those written \:. */
static int split_columns(tbox_slice_t line, tbox_strings_t *columns)
{
    tbox_buffer_t column = {0};
    int status = 0;
    for (size_t i = 0; i <= line.size && status == 0; i++) {
        if (i == line.size || line.data[i] == ':') {
            status = tbox_strings_add(columns, tbox_buffer_slice(&column));
            column.size = 0;
        } else {
            i += tbox_slice_starts(tbox_slice_from(line, i), "\\:");
            status = tbox_buffer_add(&column, (tbox_slice_t){line.data + i, 1});
        }
    }
    tbox_buffer_free(&column);
    return status;
}

/* Writable and read-only partitions have a table of names each. */
static int map_value(flow_scheme_t *scheme, tbox_table_t names[2], const tbox_strings_t *columns)
{
    tbox_slice_t parts[COLUMN_COUNT];
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        parts[i] = tbox_slice_trim(tbox_slice_of(i < columns->count ? columns->items[i] : ""));
    bool read_only = tbox_equal_ignoring_case(parts[FLAG_COLUMN], tbox_slice_of("readonly"));
    if (columns->count > COLUMN_COUNT || parts[NAME_COLUMN].size == 0 ||
        (parts[FLAG_COLUMN].size > 0 && !read_only))
        return tbox_fail("expected VALUE:NAME or VALUE:NAME:readonly");

    char room[FLOW_SPELLING_SIZE + TBOX_PADDING];
    if (respell(scheme, &parts[VALUE_COLUMN], room) < 0)
        return -1;

    flow_partition_t *partition = find_or_name(&names[read_only], scheme->files, parts[NAME_COLUMN],
                                               read_only ? "-READONLY" : "");
    bool added;
    void *slot;
    if (partition == NULL || tbox_table_lookup(&scheme->by_value, parts[VALUE_COLUMN],
                                               sizeof(flow_partition_t *), &added, &slot) < 0)
        return -1;
    if (!added && *(flow_partition_t **)slot != partition)
        return tbox_fail("%s is mapped to %s already", tbox_show(parts[VALUE_COLUMN]).text,
                         (*(flow_partition_t **)slot)->name);
    *(flow_partition_t **)slot = partition;
    return 0;
}

static int add_mapping(flow_scheme_t *scheme, tbox_table_t names[2], tbox_slice_t line)
{
    tbox_strings_t columns = {0};
    const int status = split_columns(line, &columns) < 0 ? -1 : map_value(scheme, names, &columns);
    tbox_strings_free(&columns);
    return status;
}

static int load(flow_scheme_t *scheme, tbox_table_t names[2], tbox_buffer_t *text)
{
    const char *path = scheme->how.path;
    const bool by_range = scheme->how.method == FLOW_BY_RANGE;
    if (tbox_table_init(&names[0]) < 0 || tbox_table_init(&names[1]) < 0 ||
        tbox_control_load(path, text) < 0)
        return -1;
    tbox_lines_t lines = {.rest = tbox_buffer_slice(text)};
    for (tbox_slice_t line; tbox_next_line(&lines, &line);)
        if ((by_range ? add_bound(scheme, line) : add_mapping(scheme, names, line)) < 0)
            return tbox_fail_within("%s:%zu", path, lines.number);
    for (size_t i = 0; scheme->how.misorder != NULL && i < scheme->bounds.count; i++)
        if (dfile_misorder_add_bound(scheme->how.misorder, tbox_slice_of(scheme->bounds.items[i])) <
            0)
            return -1;
    if (by_range && scheme->bounds.count == 0)
        return tbox_fail("%s: there is no bound; list each partition's lowest value", path);
    return 0;
}

int flow_scheme_init(flow_scheme_t *scheme)
{
    if (scheme->how.method == FLOW_BY_HASH)
        return create_numbered(scheme);
    tbox_table_t names[2] = {0};
    tbox_buffer_t text = {0};
    int status = tbox_table_init(&scheme->by_value);
    if (status == 0 && scheme->how.method != FLOW_BY_VALUE)
        status = load(scheme, names, &text);
    tbox_buffer_free(&text);
    tbox_table_free(&names[0]);
    tbox_table_free(&names[1]);
    return status;
}

void flow_scheme_free(flow_scheme_t *scheme)
{
    tbox_strings_free(&scheme->bounds);
    tbox_table_free(&scheme->by_value);
}

static flow_partition_t *find_range(const flow_scheme_t *scheme, tbox_slice_t value)
{
    size_t low = 0, high = scheme->bounds.count; /* the first bound above the value is in there */
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare(scheme, tbox_slice_of(scheme->bounds.items[middle]), value) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    if (low > 0)
        return scheme->files->created[low - 1];
    const tbox_class_t class = tbox_classify(value);
    tbox_set_error(
        "%s is below the first bound, %s; add a lower one to %s%s", tbox_show(value).text,
        tbox_show(tbox_slice_of(scheme->bounds.items[0])).text, scheme->how.path,
        scheme->how.misorder != NULL && (class == TBOX_IS_NUMBER || class == TBOX_IS_TIME)
            ? ", or end the field with .n for numbers or .t for times"
            : "");
    return NULL;
}

static flow_partition_t *find_value(const tbox_table_t *table, tbox_slice_t value)
{
    const tbox_entry_t *entry = tbox_table_find(table, value, tbox_hash(table->seed, value));
    return entry != NULL ? *(flow_partition_t **)tbox_entry_value(entry) : NULL;
}

flow_partition_t *flow_scheme_find(const flow_scheme_t *scheme, tbox_slice_t value)
{
    if (scheme->how.method == FLOW_BY_RANGE)
        return find_range(scheme, value);
    flow_partition_t *partition = find_value(&scheme->by_value, value);
    if (partition == NULL)
        tbox_set_error("%s has no partition; map it in %s", tbox_show(value).text,
                       scheme->how.path);
    return partition;
}

flow_partition_t *flow_scheme_find_or_name(flow_scheme_t *scheme, tbox_slice_t value)
{
    flow_partition_t *partition = find_value(&scheme->by_value, value);
    return partition != NULL ? partition
                             : find_or_name(&scheme->by_value, scheme->files, value, "");
}

/* In the shape, 9 stands for any digit. */
static bool has_shape(tbox_slice_t name, const char *shape)
{
    for (size_t i = 0; i < name.size; i++)
        if (shape[i] == '9' ? name.data[i] < '0' || name.data[i] > '9' : name.data[i] != shape[i])
            return false;
    return true;
}

static bool is_numbered(tbox_slice_t name)
{
    for (size_t i = 0; i < name.size; i++)
        if (!has_shape((tbox_slice_t){name.data + i, 1}, "9"))
            return false;
    return true;
}

static bool has_numbered_bound(const flow_scheme_t *scheme)
{
    for (size_t i = 0; i < scheme->bounds.count; i++)
        if (is_numbered(tbox_slice_of(scheme->bounds.items[i])))
            return true;
    return false;
}

/* Each run brings its own periods; and the manual keeps ranges and numbered partitions together. */
bool flow_scheme_tolerates(const void *scheme, tbox_slice_t name)
{
    const flow_partitioning_t *how = &((const flow_scheme_t *)scheme)->how;
    if (how->period != FLOW_NO_PERIOD)
        return how->method == FLOW_BY_MAP ||
               (name.size == how->period && has_shape(name, "9999-99-99"));
    if (how->method == FLOW_BY_RANGE)
        return is_numbered(name) && !has_numbered_bound(scheme);
    return how->method == FLOW_BY_HASH && !is_numbered(name);
}
