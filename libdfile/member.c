/* What comes before a file's records: a byte-order mark, title lines and a header. */
#include "member.h"

#include <inttypes.h>

#include "format/format.h"
#include "tbox/text.h"

enum { FIRST_LOOK = 4096 };

static tbox_slice_t unread(const dfile_member_t *member)
{
    return tbox_slice_from(tbox_buffer_slice(&member->ahead), member->taken);
}

static void take(dfile_member_t *member, size_t size)
{
    member->taken += size;
    member->offset += size;
}

/* Doubles what has been read ahead, unless the file ends. */
static int look_further(dfile_member_t *member)
{
    tbox_buffer_t *ahead = &member->ahead;
    tbox_slice_t kept = unread(member);
    if (kept.size > DFILE_LONGEST_RECORD)
        return tbox_fail("the header or a title line is longer than the limit of %d MiB; check "
                         "the record separator, and for an unclosed quote",
                         DFILE_LONGEST_RECORD >> 20);
    if (member->taken > 0)
        memmove(ahead->data, kept.data, kept.size);
    ahead->size = kept.size;
    member->taken = 0;

    size_t goal = tbox_min(tbox_max(2 * kept.size, FIRST_LOOK), DFILE_LONGEST_RECORD + 2);
    if (tbox_buffer_reserve(ahead, goal - ahead->size) < 0)
        return -1;
    while (ahead->size < goal && !member->exhausted) {
        ssize_t size =
            member->source->read(member->source, ahead->data + ahead->size, goal - ahead->size);
        if (size < 0)
            return -1;
        ahead->size += (size_t)size;
        member->exhausted = size == 0;
    }
    return 0;
}

/* Supplies the last record separator of a file that ends in its title or header. */
static int terminate(dfile_member_t *member, const dfile_format_t *format)
{
    if (member->unterminated || member->unchecked || format->syntax == DFILE_PACKED)
        return tbox_fail("the file ends in the middle of its header");
    member->unterminated = true;
    return tbox_buffer_add(&member->ahead, (tbox_slice_t){&format->record_separator, 1});
}

static int pass_mark(dfile_member_t *member, const dfile_entry_t *entry)
{
    if (entry->format.syntax == DFILE_PACKED || entry->raw)
        return 0;
    if (tbox_starts_utf16(unread(member)))
        return tbox_fail("the file starts with a UTF-16 byte-order mark; %s",
                         entry->format.syntax == DFILE_FIXED
                             ? "convert it with iconv, or give --raw if it is binary"
                             : "give the dfile the option encoding=UTF-16");
    if (entry->format.tolerant && tbox_slice_starts(unread(member), TBOX_UTF8_BOM))
        take(member, strlen(TBOX_UTF8_BOM));
    return 0;
}

static int pass_titles(dfile_member_t *member, const dfile_entry_t *entry)
{
    while (member->line_count < entry->skip) {
        tbox_slice_t rest = unread(member);
        const char *end = memchr(rest.data, entry->format.record_separator, rest.size);
        int status = 0;
        if (end != NULL) {
            take(member, (size_t)(end - rest.data) + 1);
            member->line_count++;
        } else if (!member->exhausted) {
            status = look_further(member);
        } else if (rest.size > 0) {
            status = terminate(member, &entry->format);
        } else if (member->line_count > 0) {
            status = tbox_fail("the file has fewer lines than skip=%" PRIu64, entry->skip);
        } else {
            break;
        }
        if (status < 0)
            return -1;
    }
    return 0;
}

static int inspect_fixed(dfile_member_t *member, const dfile_format_t *format)
{
    size_t length = dfile_record_length(format);
    if (length == 0 || !format->tolerant)
        return 0;
    while (unread(member).size < tbox_min(3 * length, DFILE_LONGEST_RECORD) && !member->exhausted)
        if (look_further(member) < 0)
            return -1;
    ssize_t size = dfile_fixed_inspect(format->fixed, unread(member));
    member->line_end_size = (size_t)size;
    return size < 0 ? -1 : 0;
}

static void take_lines(dfile_member_t *member, const dfile_format_t *format, size_t size)
{
    for (size_t i = 0; i < size && format->syntax != DFILE_PACKED; i++)
        member->line_count += unread(member).data[i] == format->record_separator;
    take(member, size);
}

/* Leaves the first record parsed in the index, and taken. Returns 0 if there is none. */
static int parse_header(dfile_member_t *member, dfile_index_t *index)
{
    const dfile_parser_t *parser = dfile_parser_of(index->format);
    for (;;) {
        index->base = member->ahead.data;
        index->begin = member->taken;
        index->end = member->ahead.size;
        ssize_t whole = parser->cut(index);
        int status = whole < 0 ? -1 : 0;
        if (whole > 0) {
            index->end = index->begin + (size_t)whole;
            status = parser->parse_first(index);
            take_lines(member, index->format, index->end - member->taken);
        } else if (whole == 0 && !member->exhausted) {
            status = look_further(member);
        } else if (whole == 0 && unread(member).size > 0) {
            status = terminate(member, index->format);
        } else {
            return status;
        }
        if (status != 0)
            return status;
    }
}

static int keep_names(dfile_member_t *member, const dfile_index_t *index)
{
    if (index->flawed.count > 0) {
        dfile_explain_flaw(index, &index->flawed.items[0]);
        return tbox_fail_within("the header");
    }
    for (size_t field = 0; field < index->field_count; field++) {
        tbox_slice_t name = dfile_record_value((dfile_record_t){index->text, index->starts}, field);
        if (field == DFILE_MOST_FIELDS)
            return tbox_fail("the header has more fields than the limit of %d", DFILE_MOST_FIELDS);
        if (memchr(name.data, '\0', name.size) != NULL)
            return tbox_fail("the header holds a NUL byte; if the file is UTF-16, give the option "
                             "encoding=UTF-16LE, and if compressed, its suffix");
        if (index->format->tolerant && memchr(name.data, '\r', name.size) != NULL &&
            memchr(name.data, '\n', name.size) == NULL)
            return tbox_fail("the header holds a CR with no newline; if lines end in CR alone, "
                             "catalog the file with 13 as its record separator");
        if (tbox_strings_add(&member->header, tbox_slice_trim(name)) < 0)
            return -1;
    }
    return 0;
}

static int read_header(dfile_member_t *member, const dfile_entry_t *entry)
{
    dfile_index_t index = {.format = &entry->format,
                           .field_count = entry->layout != NULL ? entry->layout->count : 0};
    int status = parse_header(member, &index);
    if (status > 0)
        status = keep_names(member, &index);
    dfile_index_free(&index);
    return status;
}

dfile_member_t *dfile_member_open(const dfile_entry_t *entry, const char *path,
                                  const dfile_source_options_t *options)
{
    dfile_member_t *member = tbox_new(1, sizeof *member);
    if (member == NULL)
        return NULL;
    const char *file = strcmp(path, "-") == 0 ? "standard input" : path;
    member->name = options->member != NULL ? tbox_format("%s(%s)", file, options->member)
                                           : tbox_format("%s", file);
    if (member->name != NULL && (member->source = dfile_source_open(path, options)) != NULL) {
        member->unchecked = member->source->unchecked;
        if (look_further(member) == 0 && pass_mark(member, entry) == 0 &&
            pass_titles(member, entry) == 0 && inspect_fixed(member, &entry->format) == 0 &&
            (!entry->header || read_header(member, entry) == 0))
            return member;
    }
    tbox_prefix_error("%s", member->name != NULL ? member->name : file);
    dfile_member_free(member);
    return NULL;
}

/* A header read with the wrong separator is one long name. */
static int check_separator(const dfile_member_t *member, const dfile_entry_t *entry)
{
    const char *name = member->header.items[0], *found = strpbrk(name, ";\t,|");
    if (member->header.count > 1 || found == NULL || *found == entry->format.field_separator)
        return 0;
    return tbox_fail("%s: the header is one column, %s; name its separator with the option sep=%c",
                     member->name, tbox_show(tbox_slice_of(name)).text,
                     *found == '\t' ? '9' : *found);
}

dfile_layout_t *dfile_member_layout(const dfile_member_t *member, const dfile_entry_t *entry)
{
    if (check_separator(member, entry) < 0)
        return NULL;
    dfile_layout_t *layout = dfile_layout_new(entry->name, entry->point);
    for (size_t i = 0; layout != NULL && i < member->header.count; i++) {
        tbox_slice_t name = tbox_slice_of(member->header.items[i]);
        if (dfile_layout_add(layout, name) == 0)
            continue;
        if (name.size == 0 && dfile_layout_find(layout, name) >= 0)
            tbox_set_error("several columns have no name; name them, or if this line is a title, "
                           "give the option skip=N");
        tbox_prefix_error("%s: the header", member->name);
        dfile_layout_free(layout);
        return NULL;
    }
    return layout;
}

/* Sets columns[field] to one more than the column that holds it. */
static int find_columns(const dfile_member_t *member, const dfile_entry_t *entry, size_t columns[])
{
    const dfile_layout_t *layout = entry->layout;
    const tbox_strings_t *header = &member->header;
    const char *extra = NULL;
    for (size_t column = 0; column < header->count; column++) {
        ssize_t field = dfile_layout_find(layout, tbox_slice_of(header->items[column]));
        if (field < 0)
            extra = header->items[column];
        else if (columns[field] != 0)
            return tbox_fail("%s: the header names the field '%s' twice", member->name,
                             header->items[column]);
        else
            columns[field] = column + 1;
    }
    for (size_t field = 0; field < layout->count; field++) {
        if (columns[field] != 0)
            continue;
        if (check_separator(member, entry) < 0)
            return -1;
        tbox_fail_unknown("column", tbox_slice_of(layout->names[field]),
                          (const char *const *)header->items, header->count);
        return tbox_fail_within("%s: the header lacks a field of %s", member->name, entry->name);
    }
    /* A layout file chooses the fields it wants; a first member's header does not. */
    if (extra != NULL && entry->layout_path == NULL)
        return tbox_fail("%s: the header has a field '%s' that the first file lacks; give the "
                         "dfile a layout file",
                         member->name, extra);
    return 0;
}

int dfile_member_match(dfile_member_t *member, const dfile_entry_t *entry)
{
    const size_t count = entry->layout->count;
    member->field_count = member->header.count > 0 ? member->header.count : count;
    if (member->header.count == 0)
        return 0;

    size_t *columns = tbox_new(count, sizeof *columns);
    int status = columns != NULL ? find_columns(member, entry, columns) : -1;
    for (size_t field = 0; field < count && status == 0; field++)
        status = dfile_map_add(&member->to_layout, 0, columns[field] - 1);
    free(columns);
    if (member->to_layout.count == 1 && member->field_count == count)
        dfile_map_free(&member->to_layout);
    return status;
}

ssize_t dfile_member_read(dfile_member_t *member, char *bytes, size_t room)
{
    size_t filled = tbox_min(room, unread(member).size);
    memcpy(bytes, unread(member).data, filled);
    member->taken += filled;
    while (filled < room && !member->exhausted) {
        ssize_t size = member->source->read(member->source, bytes + filled, room - filled);
        if (size < 0)
            return tbox_fail_within("%s", member->name);
        filled += (size_t)size;
        member->exhausted = size == 0;
    }
    member->offset += filled;
    return (ssize_t)filled;
}

void dfile_member_close_source(dfile_member_t *member)
{
    if (member->source != NULL)
        member->source->close(member->source);
    member->source = NULL;
}

void dfile_member_free(dfile_member_t *member)
{
    if (member == NULL)
        return;
    dfile_member_close_source(member);
    tbox_strings_free(&member->header);
    dfile_map_free(&member->to_layout);
    tbox_buffer_free(&member->ahead);
    free(member->name);
    free(member);
}
