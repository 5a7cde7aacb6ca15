/* What comes before a file's records: a byte-order mark, title lines and a header; and what they
 * and the first record show of the file's dialect. */
#include "member.h"

#include <inttypes.h>

#include "format/fixed_format.h"
#include "guess.h"
#include "layout/feed.h"
#include "lookahead.h"
#include "tbox/text.h"

enum { LARGEST_SAMPLE = 1 << 20 };

static dfile_sample_t sample_of(const dfile_member_t *member)
{
    tbox_slice_t text = dfile_unread(member);
    if (text.size >= LARGEST_SAMPLE)
        return (dfile_sample_t){&member->format, {text.data, LARGEST_SAMPLE}, true};
    text.size -= member->exhausted && dfile_ends_in_ctrl_z(&member->format, text);
    return (dfile_sample_t){&member->format, text, member->exhausted};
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

static int pass_mark(dfile_member_t *member, const dfile_entry_t *entry)
{
    if (entry->format.syntax == DFILE_PACKED || entry->raw)
        return 0;
    while (may_start_mark(dfile_unread(member)) && !member->exhausted)
        if (dfile_look_further(member) < 0)
            return -1;
    if (tbox_starts_utf16(dfile_unread(member)))
        return tbox_fail(
            "the file starts with a UTF-16 byte-order mark; %s",
            entry->format.syntax == DFILE_FIXED
                ? "convert it with iconv, or give --raw or the option raw if it is binary"
                : "give the dfile the option encoding=UTF-16");
    if (entry->format.tolerant && tbox_slice_starts(dfile_unread(member), TBOX_UTF8_BOM))
        dfile_take(member, strlen(TBOX_UTF8_BOM));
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
    while ((guess = dfile_guess_cr_ends_lines(sample_of(member),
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

static int pass_titles(dfile_member_t *member, const dfile_entry_t *entry)
{
    while (member->line_count < entry->skip) {
        tbox_slice_t rest = dfile_unread(member);
        const char *end = memchr(rest.data, line_end_of(member), rest.size);
        if (end == NULL)
            end = memchr(rest.data, member->format.record_separator, rest.size);
        int status = 0;
        if (end != NULL) {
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

/* A catalog entry states its format, so only a path is guessed at. */
static int guess_separator(dfile_member_t *member, const dfile_entry_t *entry)
{
    if (!entry->separator_is_open || entry->origin != NULL || member->guessed_separator ||
        !may_guess(entry) || !shows_its_own_fields(entry))
        return 0;
    char rival;
    int guess;
    while ((guess = dfile_guess_separator(sample_of(member), &rival)) == DFILE_UNDECIDED)
        if (dfile_look_further(member) < 0)
            return -1;
    member->format.field_separator = (char)guess;
    member->guessed_separator = true;
    if (rival != '\0' && dfile_should_warn(&member->format, DFILE_WARN_SEPARATOR))
        tbox_warn("%s: the separator is taken to be %s, though %s fits as well; give the option "
                  "sep=%c or sep=%c",
                  member->name, tbox_show(dfile_separator_of(&member->format)).text,
                  tbox_show((tbox_slice_t){&rival, 1}).text, dfile_spell_separator((char)guess),
                  dfile_spell_separator(rival));
    return 0;
}

static int inspect_fixed(dfile_member_t *member, const dfile_format_t *format)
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

static void take_lines(dfile_member_t *member, size_t size)
{
    const bool is_counted =
        member->format.syntax == DFILE_FIXED; /* as one line, whatever it holds */
    member->line_count += is_counted && size > 0;
    for (size_t i = 0; i < size && member->format.syntax != DFILE_PACKED && !is_counted; i++)
        member->line_count += dfile_unread(member).data[i] == line_end_of(member);
    dfile_take(member, size);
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

static int take_fields(dfile_member_t *member, const dfile_entry_t *entry)
{
    const dfile_parser_t *parser = dfile_parser_of(&member->format);
    int status = 0;
    while (entry->layout == NULL && parser->find_fields != NULL &&
           (status = parser->find_fields(&member->format, dfile_unread(member), member->exhausted,
                                         member->fields)) > 0)
        if (dfile_look_further(member) < 0)
            return -1;
    for (size_t field = 0; field < member->fields->count && status == 0; field++)
        status = tbox_strings_add(&member->header, tbox_slice_of(member->fields->names[field]));
    return status;
}

static int read_header(dfile_member_t *member, const dfile_entry_t *entry)
{
    if (member->fields != NULL)
        return take_fields(member, entry);
    if (!entry->header && !(entry->no_header && entry->layout == NULL))
        return 0;
    dfile_index_t index = {.format = &member->format,
                           .field_count = entry->layout != NULL ? entry->layout->count : 0};
    int status = parse_first(member, &index);
    if (status > 0 && entry->header) {
        status = keep_headings(member, &index);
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
    const dfile_sample_t sample = sample_of(member);
    int closed = dfile_guess_closed(sample, member->header.count);
    if (closed == DFILE_UNDECIDED)
        return;
    member->awaits_record = false;
    member->format.dialect.closed = closed && member->format.syntax != DFILE_UNLOAD;
    member->likely_skip = dfile_review_header(sample, &member->header, member->name,
                                              member->line_count, member->guessed_separator);
}

/* The header of a pipe that pauses is passed on, and its first record is left for later. */
static int await_record(dfile_member_t *member)
{
    inspect_first_record(member);
    while (member->awaits_record && !member->patience.paused) {
        if (dfile_look_further(member) < 0)
            return -1;
        inspect_first_record(member);
    }
    return 0;
}

static int read_preamble(dfile_member_t *member, const dfile_entry_t *entry)
{
    if (dfile_look_further(member) < 0 || pass_mark(member, entry) < 0 ||
        guess_line_ends(member, entry) < 0)
        return -1;
    pass_separator_line(member, entry);
    if (pass_titles(member, entry) < 0 || inspect_fixed(member, &entry->format) < 0 ||
        guess_separator(member, entry) < 0 ||
        (entry->schema != NULL && open_feed(member, entry->schema) < 0) ||
        read_header(member, entry) < 0)
        return -1;
    return member->awaits_record ? await_record(member) : 0;
}

static int open_source(dfile_member_t *member, const char *path,
                       const dfile_source_options_t *options)
{
    const dfile_codec_t *codec = dfile_codec_of(&member->format);
    if (codec->parser == NULL)
        return tbox_fail("the format %s can be written, but not read", codec->name);
    if (codec->header == DFILE_HEADER_INNATE &&
        (member->fields = dfile_layout_new(member->name, '.')) == NULL)
        return -1;
    member->source = dfile_source_open(path, options);
    if (member->source != NULL && codec->open_source != NULL)
        member->source = codec->open_source(member->source, member->fields);
    return member->source != NULL ? 0 : -1;
}

dfile_member_t *dfile_member_open(const dfile_entry_t *entry, const char *path,
                                  const dfile_source_options_t *options)
{
    dfile_member_t *member = tbox_new(1, sizeof *member);
    if (member == NULL)
        return NULL;
    member->format = entry->format;
    member->headed = entry->header;
    member->literal = entry->literal;
    dfile_source_options_t own = *options;
    own.patience = &member->patience;
    own.nl_ends_lines = entry->format.tolerant && dfile_record_length(&entry->format) == 0;

    const char *file = strcmp(path, "-") == 0 ? "standard input" : path;
    member->name = options->member != NULL ? tbox_format("%s(%s)", file, options->member)
                                           : tbox_format("%s", file);
    if (member->name != NULL && open_source(member, path, &own) == 0) {
        member->unchecked = member->source->unchecked;
        if (read_preamble(member, entry) == 0)
            return member;
    }
    tbox_prefix_error("%s", member->name != NULL ? member->name : file);
    dfile_member_free(member);
    return NULL;
}

ssize_t dfile_member_read(dfile_member_t *member, char *bytes, size_t room)
{
    member->patience.paused = false;
    if (member->awaits_record && await_record(member) < 0)
        return tbox_fail_within("%s", member->name);
    if (member->awaits_record)
        return 0;
    ssize_t size = dfile_take_into(member, bytes, room);
    return size < 0 ? tbox_fail_within("%s", member->name) : size;
}

void dfile_member_close_source(dfile_member_t *member)
{
    if (member->source != NULL)
        member->source->close(member->source);
    member->source = NULL;
}

void dfile_member_free(dfile_member_t *member)
{
    if (member == NULL || member->sharers-- > 0)
        return;
    dfile_member_close_source(member);
    tbox_strings_free(&member->header);
    dfile_layout_free(member->fields);
    dfile_map_free(&member->to_layout);
    dfile_feed_free(member->feed);
    tbox_buffer_free(&member->ahead);
    free(member->name);
    free(member);
}
