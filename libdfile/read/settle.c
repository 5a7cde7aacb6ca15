/* Applying the guesses of guess.c to a member's format, and refusing those that are ambiguous. */
#include "settle.h"

#include "../format/fixed_format.h"
#include "lookahead.h"

static bool starts_with_header(const dfile_entry_t *entry)
{
    return entry->header || (entry->schema != NULL && entry->schema->header.layout != NULL);
}

/* Whether the first record need not have the layout's fields, and so may show the dialect. */
static bool shows_its_own_fields(const dfile_entry_t *entry)
{
    return starts_with_header(entry) || (entry->no_header && entry->layout_path == NULL);
}

int dfile_settle_line_ends(dfile_member_t *member, const dfile_entry_t *entry)
{
    if (!may_guess(entry) || !entry->format.tolerant)
        return 0;
    const bool counts_fields =
        entry->skip == 0 && !shows_its_own_fields(entry) && !entry->format.dialect.ragged;
    int guess;
    while ((guess = dfile_guess_cr_ends_lines(dfile_head_of(member),
                                              starts_with_header(entry) && entry->skip == 0,
                                              counts_fields ? entry->layout->count : 0)) < 0)
        if (dfile_look_further(member) < 0)
            return -1;
    member->format.dialect.cr_ends_lines = guess;
    return 0;
}

void dfile_pass_separator_line(dfile_member_t *member, const dfile_entry_t *entry)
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

bool dfile_separator_is_unknown(const dfile_member_t *member, const dfile_entry_t *entry)
{
    return entry->separator_is_open && entry->origin == NULL && !member->guessed_separator &&
           may_guess(entry) && shows_its_own_fields(entry);
}

int dfile_settle_separator(dfile_member_t *member, const dfile_entry_t *entry)
{
    if (!dfile_separator_is_unknown(member, entry))
        return 0;
    char rival;
    int guess;
    while ((guess = dfile_guess_separator(dfile_head_of(member), &rival)) == DFILE_UNDECIDED)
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

int dfile_settle_style(dfile_member_t *member, const dfile_entry_t *entry)
{
    dfile_format_t *format = &member->format;
    const int quoted = format->syntax == DFILE_PLAIN ? dfile_decide(member, dfile_guess_quoted) : 0;
    if (quoted < 0)
        return -1;
    if (quoted)
        *format = dfile_with_quotes(format);

    const bool may_be_doubled = format->field_separator == '|' && !entry->stated.separator;
    const int doubled = may_be_doubled ? dfile_decide(member, dfile_guess_doubled) : 0;
    if (doubled < 0)
        return -1;
    if (doubled)
        *format = dfile_with_two_pipes(format);

    const int padded = dfile_decide(member, dfile_guess_padded);
    if (padded < 0)
        return -1;
    format->dialect.trim |= padded;
    return 0;
}

int dfile_inspect_fixed(dfile_member_t *member, dfile_format_t *format)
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
