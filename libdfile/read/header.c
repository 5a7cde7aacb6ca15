/* Reading a member's header, and the control record that may come before it. */
#include "header.h"

#include <inttypes.h>

#include "../layout/feed.h"
#include "../workbook/sheet.h"
#include "lookahead.h"
#include "settle.h"
#include "titles.h"

int dfile_review_header(dfile_member_t *member, const dfile_entry_t *entry)
{
    if (member->header_fault != NULL || entry->only_names)
        return 0;
    const bool is_open = !entry->stated.header && entry->layout_path == NULL;
    const int column = is_open ? dfile_decide(member, dfile_guess_data_column) : 0;
    if (column < 0)
        return -1;
    const dfile_rival_header_t rival =
        dfile_find_rival_header(dfile_head_of(member), member->guessed_separator);
    if (rival.lines_above > 0)
        member->likely_skip = member->line_count + rival.lines_above;

    if (column > 0)
        member->header_fault =
            tbox_format("the first line looks like a record, as its cell %d holds a "
                        "number or a time like those below it; give the option "
                        "no-header if it is one, or header if it has the names",
                        column);
    else if (is_open && rival.is_likelier && !entry->stated.skip)
        member->header_fault =
            tbox_format("the header looks like a title; give the option skip=%" PRIu64
                        " if the names are on line %" PRIu64 ", or else header",
                        member->likely_skip, member->likely_skip + 1);
    else
        return 0;
    return member->header_fault != NULL ? 0 : -1;
}

/* Leaves the first record parsed in the index, and untaken. Returns 0 if there is none. */
static int parse_first(dfile_member_t *member, dfile_index_t *index)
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
            dfile_take_lines(member, (status == 0 ? index->end : index->begin) - member->taken);
        } else if (whole == 0 && !member->exhausted) {
            status = dfile_look_further(member);
        } else if (whole == 0 && dfile_unread(member).size > 0) {
            status = dfile_terminate_head(member);
        } else {
            return status;
        }
        if (status != 0)
            return status;
    }
}

int dfile_open_feed(dfile_member_t *member, const dfile_schema_t *schema)
{
    dfile_feed_t *feed = member->feed = dfile_feed_new(schema);
    const dfile_section_t *header = &schema->header;
    if (feed == NULL || header->layout == NULL)
        return feed != NULL ? 0 : -1;
    const dfile_format_t format = dfile_control_format(header, &member->format);
    dfile_index_t index = {&format, header->layout->count, .line_end_size = member->line_end_size,
                           .wanted.layout = header->layout};
    int status = parse_first(member, &index);
    if (status >= 0)
        status = dfile_control_read(schema, header, status > 0 ? &index : NULL, &feed->header);
    feed->header_start = member->offset;
    if (status == 0)
        dfile_take_lines(member, index.end - member->taken);
    feed->header_end = member->offset;
    dfile_index_free(&index);
    return status;
}

static int keep_headings(dfile_member_t *member, const dfile_index_t *index)
{
    if (index->flawed.count > 0) {
        dfile_explain_flaw(index, &index->flawed.items[0]);
        return tbox_fail_within("the header");
    }
    if (index->format->dialect.is_sheet)
        dfile_sheet_restore_line_breaks(index->text, index->starts[index->field_count]);
    for (size_t field = 0; field < index->field_count; field++) {
        tbox_slice_t name = dfile_record_value((dfile_record_t){index->text, index->starts}, field);
        if (memchr(name.data, '\0', name.size) != NULL)
            return tbox_fail("the header holds a NUL byte; if the file is UTF-16, give the option "
                             "encoding=UTF-16%s, and if compressed, its suffix",
                             dfile_index_bytes(index).data[0] == '\0' ? "BE" : "LE");
        if (index->format->tolerant && !index->format->dialect.cr_ends_lines &&
            memchr(name.data, '\r', name.size) != NULL && !memchr(name.data, '\n', name.size))
            return tbox_fail("the header holds a CR with no newline; if lines end in CR alone, "
                             "catalog the file with 13 as its record separator");
        if (tbox_strings_add(&member->header, tbox_slice_trim(name)) < 0)
            return -1;
    }
    return 0;
}

static int number_columns(dfile_member_t *member, size_t count)
{
    for (size_t column = 1; column <= count; column++) {
        char name[32];
        snprintf(name, sizeof name, "column_%zu", column);
        if (tbox_strings_add(&member->header, tbox_slice_of(name)) < 0)
            return -1;
    }
    return 0;
}

static int find_first_fields(dfile_member_t *member, const dfile_parser_t *parser)
{
    int status;
    while ((status = parser->find_fields(&member->format, dfile_unread(member), member->exhausted,
                                         member->fields)) > 0)
        if (dfile_look_further(member) < 0)
            return -1;
    return status;
}

int dfile_take_fields(dfile_member_t *member, const dfile_entry_t *entry)
{
    const dfile_parser_t *parser = dfile_parser_of(&member->format);
    int status = 0;
    if ((entry->layout == NULL || member->folder_names.count > 0) && parser->find_fields != NULL)
        status = find_first_fields(member, parser);
    for (size_t field = 0; field < member->fields->count && status == 0; field++)
        status = tbox_strings_add(&member->header, tbox_slice_of(member->fields->names[field]));
    return status;
}

/* A spreadsheet may end every line, the header too, in cells that were never used. A value that
 * comes later in one of them is refused, so none is lost. */
static void drop_unused_columns(dfile_member_t *member, const dfile_entry_t *entry, size_t width)
{
    tbox_strings_t *header = &member->header;
    for (; width > 0 && header->count > width; member->format.dialect.unused_columns++) {
        char name[32];
        snprintf(name, sizeof name, "column_%zu", header->count);
        if (entry->layout != NULL && dfile_layout_find(entry->layout, tbox_slice_of(name)) >= 0)
            return;
        free(header->items[--header->count]);
        header->items[header->count] = NULL;
    }
}

int dfile_read_header(dfile_member_t *member, const dfile_entry_t *entry)
{
    const bool counts_columns =
        entry->layout == NULL || (entry->layout_path == NULL && member->folder_names.count > 0);
    if (!entry->header && !(entry->no_header && counts_columns))
        return 0;
    const bool may_narrow = member->format.dialect.saved && may_guess(entry) &&
                            !entry->stated.header && !tbox_is_strict();
    const int width = may_narrow ? dfile_decide(member, dfile_guess_width) : 0;
    if (width < 0)
        return -1;
    dfile_index_t index = {.format = &member->format,
                           .field_count = entry->layout != NULL ? entry->layout->count : 0};
    int status = parse_first(member, &index);
    if (status > 0 && entry->header) {
        status = keep_headings(member, &index);
        drop_unused_columns(member, entry, (size_t)width);
        dfile_take_lines(member, index.end - member->taken);
        member->awaits_record = may_guess(entry);
    } else if (status > 0) {
        status = number_columns(member, index.field_count);
    }
    dfile_index_free(&index);
    return status;
}
