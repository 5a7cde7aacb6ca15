/* Reading what comes before a file's first record. */
#include "preamble.h"

#include <inttypes.h>

#include "header.h"
#include "lookahead.h"
#include "settle.h"
#include "tbox/text.h"
#include "titles.h"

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

static int pass_skipped(dfile_member_t *member, const dfile_entry_t *entry)
{
    while (member->line_count < entry->skip) {
        tbox_slice_t rest = dfile_unread(member);
        const char *end = memchr(rest.data, dfile_line_end_of(member), rest.size);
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
            status = dfile_terminate_head(member);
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

static int pass_titles(dfile_member_t *member, const dfile_entry_t *entry)
{
    if (!has_saved_header(entry) || entry->stated.skip)
        return 0;
    dfile_titles_t titles;
    while (dfile_find_titles(dfile_head_of(member), dfile_separator_is_unknown(member, entry),
                             &titles) < 0)
        if (dfile_look_further(member) < 0)
            return -1;
    dfile_take_lines(member, titles.size);
    member->has_titles = titles.size > 0;
    if (member->has_titles && tbox_is_strict())
        return tbox_fail("the header seems to be on line %" PRIu64 ", and a strict run passes over "
                         "no line; give the option skip=%" PRIu64 ", or skip=0 if it is the first",
                         member->line_count + 1, member->line_count);
    if (!titles.is_doubtful || entry->layout_path != NULL)
        return 0;
    member->header_fault =
        tbox_format("the first line may be a title; give the option skip=%" PRIu64
                    " if it is, or skip=0 if it names the only column",
                    member->line_count);
    return member->header_fault != NULL ? 0 : -1;
}

/* Decides what the first record has to say, if it has come. */
static void inspect_first_record(dfile_member_t *member)
{
    int closed = dfile_guess_closed(dfile_head_of(member), member->header.count);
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
    return entry->schema != NULL && dfile_open_feed(member, entry->schema) < 0
               ? -1
               : dfile_take_fields(member, entry);
}

int dfile_read_preamble(dfile_member_t *member, const dfile_entry_t *entry,
                        const dfile_source_options_t *options)
{
    if (dfile_look_further(member) < 0 || pass_mark(member, entry, options) < 0 ||
        refuse_workbook(member, entry) < 0 || dfile_settle_line_ends(member, entry) < 0)
        return -1;
    dfile_pass_separator_line(member, entry);
    if (pass_skipped(member, entry) < 0 || pass_titles(member, entry) < 0 ||
        dfile_inspect_fixed(member, &member->format) < 0 ||
        dfile_settle_separator(member, entry) < 0 ||
        (has_saved_header(entry) && dfile_settle_style(member, entry) < 0) ||
        (entry->schema != NULL && dfile_open_feed(member, entry->schema) < 0) ||
        (entry->header && may_guess(entry) && dfile_review_header(member, entry) < 0) ||
        (member->fields != NULL ? dfile_take_fields(member, entry)
                                : dfile_read_header(member, entry)) < 0)
        return -1;
    return member->awaits_record ? dfile_await_record(member) : 0;
}
