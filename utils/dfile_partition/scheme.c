#include "scheme.h"

#include "tbox/text.h"

enum { VALUE_COLUMN, NAME_COLUMN, FLAG_COLUMN, COLUMN_COUNT };

static void create(files_t *files, tbox_slice_t name)
{
    tool_check(files_create(files, tool_need(files_name(files, name, ""))));
}

void scheme_by_hash(scheme_t *scheme, files_t *files, size_t count, int width)
{
    scheme->method = BY_HASH;
    scheme->files = files;
    for (size_t i = 0; i < count; i++) {
        char *name = tool_need(tbox_format("%0*zu", width, i));
        create(files, tbox_slice_of(name));
        free(name);
    }
}

void scheme_by_range(scheme_t *scheme, files_t *files, const char *path)
{
    *scheme = (scheme_t){.method = BY_RANGE, .files = files, .path = path};
    tbox_buffer_t text = {0};
    tool_check(tbox_text_load(path, &text));
    tbox_lines_t lines = {.rest = tbox_buffer_slice(&text)};
    for (tbox_slice_t bound, previous = {"", 0}; tbox_next_line(&lines, &bound); previous = bound) {
        bound = tbox_slice_trim(bound);
        if (tbox_slice_compare(previous, bound) >= 0)
            tool_fail("%s:%zu: the bound %s is not above %s; list the bounds in rising byte order",
                      path, lines.number, tbox_show(bound).text, tbox_show(previous).text);
        tool_check(tbox_strings_add(&scheme->bounds, bound));
        create(files, bound);
    }
    tbox_buffer_free(&text);
    if (scheme->bounds.count == 0)
        tool_fail("%s: there is no bound; list each partition's lowest value", path);
}

/* The partition that a table holds under this key; if there is none, one that is named now. */
static partition_t *find_or_name(tbox_table_t *table, files_t *files, tbox_slice_t value,
                                 const char *suffix)
{
    bool added;
    void *slot;
    if (tbox_table_lookup(table, value, sizeof(partition_t *), &added, &slot) < 0)
        return NULL;
    if (added)
        *(partition_t **)slot = files_name(files, value, suffix);
    return *(partition_t **)slot;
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
static int map_value(scheme_t *scheme, tbox_table_t names[2], const tbox_strings_t *columns)
{
    tbox_slice_t parts[COLUMN_COUNT];
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        parts[i] = tbox_slice_trim(tbox_slice_of(i < columns->count ? columns->items[i] : ""));
    bool read_only = tbox_equal_ignoring_case(parts[FLAG_COLUMN], tbox_slice_of("readonly"));
    if (columns->count > COLUMN_COUNT || parts[NAME_COLUMN].size == 0 ||
        (parts[FLAG_COLUMN].size > 0 && !read_only))
        return tbox_fail("expected VALUE:NAME or VALUE:NAME:readonly");

    partition_t *partition = find_or_name(&names[read_only], scheme->files, parts[NAME_COLUMN],
                                          read_only ? "-READONLY" : "");
    bool added;
    void *slot;
    if (partition == NULL || tbox_table_lookup(&scheme->by_value, parts[VALUE_COLUMN],
                                               sizeof(partition_t *), &added, &slot) < 0)
        return -1;
    if (!added && *(partition_t **)slot != partition)
        return tbox_fail("%s is mapped to %s already", tbox_show(parts[VALUE_COLUMN]).text,
                         (*(partition_t **)slot)->name);
    *(partition_t **)slot = partition;
    return 0;
}

void scheme_by_map(scheme_t *scheme, files_t *files, const char *path)
{
    scheme_by_value(scheme, files);
    scheme->method = BY_MAP;
    scheme->path = path;

    tbox_table_t names[2];
    tbox_buffer_t text = {0};
    tool_check(tbox_table_init(&names[0]));
    tool_check(tbox_table_init(&names[1]));
    tool_check(tbox_text_load(path, &text));
    tbox_lines_t lines = {.rest = tbox_buffer_slice(&text)};
    for (tbox_slice_t line; tbox_next_line(&lines, &line);) {
        tbox_strings_t columns = {0};
        if (split_columns(line, &columns) < 0 || map_value(scheme, names, &columns) < 0)
            tool_fail("%s:%zu: %s", path, lines.number, tbox_error());
        tbox_strings_free(&columns);
    }
    tbox_buffer_free(&text);
    tbox_table_free(&names[0]);
    tbox_table_free(&names[1]);
}

void scheme_by_value(scheme_t *scheme, files_t *files)
{
    scheme->method = BY_VALUE;
    scheme->files = files;
    tool_check(tbox_table_init(&scheme->by_value));
}

void scheme_free(scheme_t *scheme)
{
    tbox_strings_free(&scheme->bounds);
    tbox_table_free(&scheme->by_value);
}

static partition_t *find_range(const scheme_t *scheme, tbox_slice_t value)
{
    size_t low = 0, high = scheme->bounds.count; /* the first bound above the value is in there */
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (tbox_slice_compare(tbox_slice_of(scheme->bounds.items[middle]), value) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    if (low > 0)
        return scheme->files->created[low - 1];
    tbox_set_error("%s is below the first bound, %s; add a lower one to %s", tbox_show(value).text,
                   tbox_show(tbox_slice_of(scheme->bounds.items[0])).text, scheme->path);
    return NULL;
}

static partition_t *find_value(const tbox_table_t *table, tbox_slice_t value)
{
    const tbox_entry_t *entry = tbox_table_find(table, value, tbox_hash(table->seed, value));
    return entry != NULL ? *(partition_t **)tbox_entry_value(entry) : NULL;
}

partition_t *scheme_find(const scheme_t *scheme, tbox_slice_t value)
{
    if (scheme->method == BY_RANGE)
        return find_range(scheme, value);
    partition_t *partition = find_value(&scheme->by_value, value);
    if (partition == NULL)
        tbox_set_error("%s has no partition; map it in %s", tbox_show(value).text, scheme->path);
    return partition;
}

partition_t *scheme_find_or_name(scheme_t *scheme, tbox_slice_t value)
{
    partition_t *partition = find_value(&scheme->by_value, value);
    return partition != NULL ? partition
                             : find_or_name(&scheme->by_value, scheme->files, value, "");
}
