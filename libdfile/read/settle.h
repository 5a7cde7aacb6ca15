/* Settling a member's format from its first lines, where its entry leaves that open. */
#ifndef DFILE_SETTLE_H
#define DFILE_SETTLE_H

#include "../layout/schema.h"
#include "member.h"

/* With no header and no path, a catalog entry may be for any bytes at all. */
static inline bool is_saved_text(const dfile_entry_t *entry)
{
    return entry->format.tolerant && entry->format.syntax != DFILE_FIXED && !entry->literal &&
           (entry->header || entry->origin == NULL);
}

static inline bool may_guess(const dfile_entry_t *entry)
{
    return dfile_is_delimited(&entry->format) && !entry->literal;
}

/* Whether the file starts with names, in lines that a person or a spreadsheet may have shaped. */
static inline bool has_saved_header(const dfile_entry_t *entry)
{
    const dfile_syntax_t syntax = entry->format.syntax;
    return entry->header && is_saved_text(entry) &&
           (syntax == DFILE_CSV || syntax == DFILE_PLAIN) &&
           (entry->schema == NULL || entry->schema->header.layout == NULL);
}

int dfile_settle_line_ends(dfile_member_t *member, const dfile_entry_t *entry);

/* A line such as `sep=;` counts as a title line. It overrules no separator that the entry gives. */
void dfile_pass_separator_line(dfile_member_t *member, const dfile_entry_t *entry);

/* A catalog entry states its format, so only a path is guessed at. */
bool dfile_separator_is_unknown(const dfile_member_t *member, const dfile_entry_t *entry);

int dfile_settle_separator(dfile_member_t *member, const dfile_entry_t *entry);

/* What the header shows of the way in which the whole file is written. */
int dfile_settle_style(dfile_member_t *member, const dfile_entry_t *entry);

int dfile_inspect_fixed(dfile_member_t *member, dfile_format_t *format);

#endif
