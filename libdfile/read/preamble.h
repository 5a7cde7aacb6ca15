/* What comes before a file's records: a byte-order mark, title lines and a header; and what they
 * and the first record show of the file's dialect. */
#ifndef DFILE_PREAMBLE_H
#define DFILE_PREAMBLE_H

#include "member.h"

/* `options` are those that the member's source was opened with. */
int dfile_read_preamble(dfile_member_t *member, const dfile_entry_t *entry,
                        const dfile_source_options_t *options);

/* Reads on to the first record, for a member that `awaits_record`, unless its pipe pauses. */
int dfile_await_record(dfile_member_t *member);

/* In its place, for a columnar file whose scan has listed its fields. */
int dfile_read_head_of_columns(dfile_member_t *member, const dfile_entry_t *entry);

#endif
