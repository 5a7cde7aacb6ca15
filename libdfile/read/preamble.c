/* Reading what comes before a file's first record. */
#include "preamble.h"

#include <inttypes.h>

#include "../format/fixed_format.h"
#include "../layout/feed.h"
#include "../workbook/sheet.h"
#include "guess.h"
#include "lookahead.h"
#include "tbox/text.h"
#include "titles.h"

enum {
    LARGEST_HEAD = 1 << 20,
    PAUSES_OF_A_STALL = 10, /* about half a second */
};

static dfile_head_t head_of(const dfile_member_t *member)
{
    tbox_slice_t text = dfile_unread(member);
    if (text.size >= LARGEST_HEAD)
        return (dfile_head_t){&member->format, {text.data, LARGEST_HEAD}, .final = true};
    text.size -= member->exhausted && dfile_ends_in_ctrl_z(&member->format, text);
    return (dfile_head_t){&member->format, text, member->exhausted,
                          .stalled = member->pauses >= PAUSES_OF_A_STALL};
}

/* Reads on until the guess is decided. Returns it, or -1 for a failure. */
static int decide(dfile_member_t *member, int (*guess)(dfile_head_t head))
{
    int answer;
    while ((answer = guess(head_of(member))) == DFILE_UNDECIDED)
        if (dfile_look_further(member) < 0)
            return -1;
    return answer;
}

/* Supplies the last record separator of a file that ends in its title or header. */
static int terminate(dfile_member_t *member)
{
    const dfile_format_t *format = &member->format;
    if (member->unterminated || member->unchecked || format->syntax == DFILE_PACKED ||
        dfile_counts_bytes(format))
        return tbox_fail("the file ends in the middle of its header");
    member->unterminated = true;
    member->ahead.size -= !member->literal && dfile_ends_in_ctrl_z(format, dfile_unread(member));
    return dfile_unread(member).size == 0
               ? 0
               : tbox_buffer_add(&member->ahead, (tbox_slice_t){&format->record_separator, 1});
}

static bool may_start_mark(tbox_slice_t text)
{
    return text.size == 0 ||
           (text.size < strlen(TBOX_UTF8_BOM) && (unsigned char)text.data[0] >= 0xef);
}

/* The bytes that have been read go through the converter too. */
static int convert_from_utf16(dfile_member_t *member, dfile_source_options_t options)
{
    const tbox_slice_t read = dfile_unread(member);
    options.encoding = read.data[0] == '\xff' ? "UTF-16LE" : "UTF-16BE";
    member->source = dfile_iconv_source_after(member->source, &options, read, member->exhausted);
    member->ahead.size = 0;
    member->exhausted = false;
    return member->source != NULL ? 0 : -1;
}

/* With no header and no path, a catalog entry may be for any bytes at all. */
static bool is_saved_text(const dfile_entry_t *entry)
{
    return entry->format.tolerant && entry->format.syntax != DFILE_FIXED && !entry->literal &&
           (entry->header || entry->origin == NULL);
}

static int pass_mark(dfile_member_t *member, const dfile_entry_t *entry,
                     const dfile_source_options_t *options)
{
    if (entry->format.syntax == DFILE_PACKED || entry->raw)
        return 0;
    while (may_start_mark(dfile_unread(member)) && !member->exhausted)
        if (dfile_look_further(member) < 0)
            return -1;
    if (tbox_starts_utf16(dfile_unread(member))) {
        if (is_saved_text(entry) && entry->encoding == NULL)
            return convert_from_utf16(member, *options) < 0 ? -1
                                                            : pass_mark(member, entry, options);
        return tbox_fail(
            "the file starts with a UTF-16 byte-order mark; %s",
            entry->format.syntax == DFILE_FIXED
                ? "convert it with iconv, or give --raw or the option raw if it is binary"
                : "give the dfile the option encoding=UTF-16");
    }
    if (entry->format.tolerant && tbox_slice_starts(dfile_unread(member), TBOX_UTF8_BOM))
        dfile_take(member, strlen(TBOX_UTF8_BOM));
    return 0;
}

/* An .xlsx or .ods workbook is a zip archive, and an .xls one is a compound file. */
static int refuse_workbook(const dfile_member_t *member, const dfile_entry_t *entry)
{
    if (!is_saved_text(entry))
        return 0;
    if (tbox_slice_starts(dfile_unread(member), "PK\3\4"))
        return tbox_fail("this is a workbook or a zip archive; give the option xlsx if it is an "
                         ".xlsx workbook, or else unzip the file, and read that");
    if (tbox_slice_starts(dfile_unread(member), "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"))
        return tbox_fail("this is an .xls workbook or an encrypted one, which cannot be read; save "
                         "it as .xlsx, with no password");
    return 0;
}

static bool may_guess(const dfile_entry_t *entry)
{
    return dfile_is_delimited(&entry->format) && !entry->literal;
}

static bool starts_with_header(const dfile_entry_t *entry)
{
    return entry->header || (entry->schema != NULL && entry->schema->header.layout != NULL);
}

/* Whether the first record need not have the layout's fields, and so may show the dialect. */
static bool shows_its_own_fields(const dfile_entry_t *entry)
{
    return starts_with_header(entry) || (entry->no_header && entry->layout_path == NULL);
}

static int guess_line_ends(dfile_member_t *member, const dfile_entry_t *entry)
{
    if (!may_guess(entry) || !entry->format.tolerant)
        return 0;
    const bool counts_fields =
        entry->skip == 0 && !shows_its_own_fields(entry) && !entry->format.dialect.ragged;
    int guess;
    while ((guess = dfile_guess_cr_ends_lines(head_of(member),
                                              starts_with_header(entry) && entry->skip == 0,
                                              counts_fields ? entry->layout->count : 0)) < 0)
        if (dfile_look_further(member) < 0)
            return -1;
    member->format.dialect.cr_ends_lines = guess;
    return 0;
}

/* The line counts as a title line. A separator that the entry gives is not overruled. */
static void pass_separator_line(dfile_member_t *member, const dfile_entry_t *entry)
{
    char separator = '\0';
    size_t size = dfile_separator_line_size(dfile_unread(member), &separator);
    if (size == 0 || entry->format.syntax != DFILE_CSV || !entry->format.tolerant ||
        !shows_its_own_fields(entry))
        return;
    dfile_take(member, size);
    member->line_count++;
    member->guessed_separator = entry->separator_is_open && may_guess(entry);
    if (member->guessed_separator)
        member->format.field_separator = separator;
}

static char line_end_of(const dfile_member_t *member)
{
    return (char)(member->format.dialect.cr_ends_lines ? '\r' : member->format.record_separator);
}

static int pass_skipped(dfile_member_t *member, const dfile_entry_t *entry)
{
    while (member->line_count < entry->skip) {
        tbox_slice_t rest = dfile_unread(member);
        const char *end = memchr(rest.data, line_end_of(member), rest.size);
        if (end == NULL)
            end = memchr(rest.data, member->format.record_separator, rest.size);
        int status = 0;
        if (end != NULL) {
            member->skips_text |= end > rest.data + (*rest.data == '\r');
            dfile_take(member, (size_t)(end - rest.data) + 1);
            member->line_count++;
        } else if (!member->exhausted) {
            status = dfile_look_further(member);
        } else if (rest.size > 0) {
            status = terminate(member);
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

static void take_lines(dfile_member_t *member, size_t size)
{
    const bool is_counted =
        member->format.syntax == DFILE_FIXED; /* as one line, whatever it holds */
    member->line_count += is_counted && size > 0;
    for (size_t i = 0; i < size && member->format.syntax != DFILE_PACKED && !is_counted; i++)
        member->line_count += dfile_unread(member).data[i] == line_end_of(member);
    dfile_take(member, size);
}

/* A catalog entry states its format, so only a path is guessed at. */
static bool separator_is_unknown(const dfile_member_t *member, const dfile_entry_t *entry)
{
    return entry->separator_is_open && entry->origin == NULL && !member->guessed_separator &&
           may_guess(entry) && shows_its_own_fields(entry);
}

/* Whether the file starts with names, in lines that a person or a spreadsheet may have shaped. */
static bool has_saved_header(const dfile_entry_t *entry)
{
    const dfile_syntax_t syntax = entry->format.syntax;
    return entry->header && is_saved_text(entry) &&
           (syntax == DFILE_CSV || syntax == DFILE_PLAIN) &&
           (entry->schema == NULL || entry->schema->header.layout == NULL);
}

static int pass_titles(dfile_member_t *member, const dfile_entry_t *entry)
{
    if (!has_saved_header(entry) || entry->stated.skip)
        return 0;
    dfile_titles_t titles;
    while (dfile_find_titles(head_of(member), separator_is_unknown(member, entry), &titles) < 0)
        if (dfile_look_further(member) < 0)
            return -1;
    take_lines(member, titles.size);
    member->has_titles = titles.size > 0;
    if (member->has_titles && tbox_is_strict())
        return tbox_fail("the header seems to be on line %" PRIu64 ", and a strict run passes over "
                         "no line; give the option skip=%" PRIu64 ", or skip=0 if it is the first",
                         member->line_count + 1, member->line_count);
    if (!titles.is_doubtful || entry->layout_path != NULL)
        return 0;
    member->doubt = tbox_format("the first line may be a title; give the option skip=%" PRIu64
                                " if it is, or skip=0 if it names the only column",
                                member->line_count);
    return member->doubt != NULL ? 0 : -1;
}

static int guess_separator(dfile_member_t *member, const dfile_entry_t *entry)
{
    if (!separator_is_unknown(member, entry))
        return 0;
    char rival;
    int guess;
    while ((guess = dfile_guess_separator(head_of(member), &rival)) == DFILE_UNDECIDED)
        if (dfile_look_further(member) < 0)
            return -1;
    member->format.field_separator = (char)guess;
    member->guessed_separator = true;
    if (rival == '\0')
        return 0;
    return tbox_fail("the separator may be %s or %s, as both fit the first records; give the "
                     "option sep=%c or sep=%c",
                     tbox_show(dfile_separator_of(&member->format)).text,
                     tbox_show((tbox_slice_t){&rival, 1}).text, dfile_spell_separator((char)guess),
                     dfile_spell_separator(rival));
}

/* What the header shows of the way in which the whole file is written. */
static int guess_style(dfile_member_t *member, const dfile_entry_t *entry)
{
    dfile_format_t *format = &member->format;
    const int quoted = format->syntax == DFILE_PLAIN ? decide(member, dfile_guess_quoted) : 0;
    if (quoted < 0)
        return -1;
    if (quoted)
        *format = dfile_with_quotes(format);

    const bool may_be_doubled = format->field_separator == '|' && !entry->stated.separator;
    const int doubled = may_be_doubled ? decide(member, dfile_guess_doubled) : 0;
    if (doubled < 0)
        return -1;
    if (doubled)
        *format = dfile_with_two_pipes(format);

    const int padded = decide(member, dfile_guess_padded);
    if (padded < 0)
        return -1;
    format->dialect.trim |= padded;
    return 0;
}

/* Notes what speaks against the line that is about to be taken for the header. */
static int review_header(dfile_member_t *member, const dfile_entry_t *entry)
{
    if (member->doubt != NULL || entry->only_names)
        return 0;
    const bool is_open = !entry->stated.header && entry->layout_path == NULL;
    const int column = is_open ? decide(member, dfile_guess_data_column) : 0;
    if (column < 0)
        return -1;
    const dfile_rival_header_t rival =
        dfile_find_rival_header(head_of(member), member->guessed_separator);
    if (rival.lines_above > 0)
        member->likely_skip = member->line_count + rival.lines_above;

    if (column > 0)
        member->doubt = tbox_format("the first line looks like a record, as its cell %d holds a "
                                    "number or a time like those below it; give the option "
                                    "no-header if it is one, or header if it has the names",
                                    column);
    else if (is_open && rival.is_likelier && !entry->stated.skip)
        member->doubt = tbox_format("the header looks like a title; give the option skip=%" PRIu64
                                    " if the names are on line %" PRIu64 ", or else header",
                                    member->likely_skip, member->likely_skip + 1);
    else
        return 0;
    return member->doubt != NULL ? 0 : -1;
}

static int inspect_fixed(dfile_member_t *member, dfile_format_t *format)
{
    size_t length = dfile_record_length(format);
    if (format->syntax != DFILE_FIXED || !format->tolerant)
        return 0;
    while (dfile_unread(member).size < tbox_min(3 * length, DFILE_LONGEST_RECORD) &&
           !member->exhausted)
        if (dfile_look_further(member) < 0)
            return -1;
    ssize_t size = dfile_fixed_inspect(format, dfile_unread(member));
    member->line_end_size = (size_t)size;
    return size < 0 ? -1 : 0;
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
            take_lines(member, (status == 0 ? index->end : index->begin) - member->taken);
        } else if (whole == 0 && !member->exhausted) {
            status = dfile_look_further(member);
        } else if (whole == 0 && dfile_unread(member).size > 0) {
            status = terminate(member);
        } else {
            return status;
        }
        if (status != 0)
            return status;
    }
}

static int open_feed(dfile_member_t *member, const dfile_schema_t *schema)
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
        take_lines(member, index.end - member->taken);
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

static int take_fields(dfile_member_t *member, const dfile_entry_t *entry)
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

static int read_header(dfile_member_t *member, const dfile_entry_t *entry)
{
    const bool counts_columns =
        entry->layout == NULL || (entry->layout_path == NULL && member->folder_names.count > 0);
    if (!entry->header && !(entry->no_header && counts_columns))
        return 0;
    const bool may_narrow = member->format.dialect.saved && may_guess(entry) &&
                            !entry->stated.header && !tbox_is_strict();
    const int width = may_narrow ? decide(member, dfile_guess_width) : 0;
    if (width < 0)
        return -1;
    dfile_index_t index = {.format = &member->format,
                           .field_count = entry->layout != NULL ? entry->layout->count : 0};
    int status = parse_first(member, &index);
    if (status > 0 && entry->header) {
        status = keep_headings(member, &index);
        drop_unused_columns(member, entry, (size_t)width);
        take_lines(member, index.end - member->taken);
        member->awaits_record = may_guess(entry);
    } else if (status > 0) {
        status = number_columns(member, index.field_count);
    }
    dfile_index_free(&index);
    return status;
}

/* Decides what the first record has to say, if it has come. */
static void inspect_first_record(dfile_member_t *member)
{
    int closed = dfile_guess_closed(head_of(member), member->header.count);
    if (closed == DFILE_UNDECIDED)
        return;
    member->awaits_record = false;
    member->format.dialect.closed = closed && member->format.syntax != DFILE_UNLOAD;
}

/* The header of a pipe that pauses is passed on, and its first record is left for later. */
int dfile_await_record(dfile_member_t *member)
{
    inspect_first_record(member);
    while (member->awaits_record && !member->patience.paused) {
        if (dfile_look_further(member) < 0)
            return -1;
        inspect_first_record(member);
    }
    return 0;
}

int dfile_read_head_of_columns(dfile_member_t *member, const dfile_entry_t *entry)
{
    return entry->schema != NULL && open_feed(member, entry->schema) < 0
               ? -1
               : take_fields(member, entry);
}

int dfile_read_preamble(dfile_member_t *member, const dfile_entry_t *entry,
                        const dfile_source_options_t *options)
{
    if (dfile_look_further(member) < 0 || pass_mark(member, entry, options) < 0 ||
        refuse_workbook(member, entry) < 0 || guess_line_ends(member, entry) < 0)
        return -1;
    pass_separator_line(member, entry);
    if (pass_skipped(member, entry) < 0 || pass_titles(member, entry) < 0 ||
        inspect_fixed(member, &member->format) < 0 || guess_separator(member, entry) < 0 ||
        (has_saved_header(entry) && guess_style(member, entry) < 0) ||
        (entry->schema != NULL && open_feed(member, entry->schema) < 0) ||
        (entry->header && may_guess(entry) && review_header(member, entry) < 0) ||
        (member->fields != NULL ? take_fields(member, entry) : read_header(member, entry)) < 0)
        return -1;
    return member->awaits_record ? dfile_await_record(member) : 0;
}
