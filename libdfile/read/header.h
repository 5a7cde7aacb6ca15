/* What names a member's fields: a header line, its first records, or their count. */
#ifndef DFILE_HEADER_H
#define DFILE_HEADER_H

#include "../layout/schema.h"
#include "member.h"

/* Notes what speaks against the line that is about to be taken for the header. */
int dfile_review_header(dfile_member_t *member, const dfile_entry_t *entry);

/* Starts the control totals, and takes the schema's header record if it has one. */
int dfile_open_feed(dfile_member_t *member, const dfile_schema_t *schema);

/* Each fills the member's `header`: the first for a format whose records name their fields. */
int dfile_take_fields(dfile_member_t *member, const dfile_entry_t *entry);
int dfile_read_header(dfile_member_t *member, const dfile_entry_t *entry);

#endif
