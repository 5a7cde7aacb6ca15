/* One file of an input, opened and read as far as its first record. */
#ifndef DFILE_MEMBER_H
#define DFILE_MEMBER_H

#include "dfile/builder.h"
#include "stream/source.h"

typedef struct {
    char *name; /* for messages */
    dfile_source_t *source;
    bool unchecked;  /* as the source was */
    uint64_t offset; /* of the next byte to be read */

    tbox_strings_t header; /* empty if none is expected, or the file is empty */
    size_t field_count;
    dfile_map_t to_layout; /* empty if the file's fields are the layout's */
    size_t line_end_size;  /* of each record, if they have a stated length */

    uint64_t record_count, line_count; /* so far; the reader carries these on */
    bool unterminated;                 /* the file turned out to lack its last record separator */

    tbox_buffer_t ahead; /* read from the source, but only up to `taken` by us */
    size_t taken;
    bool exhausted;
} dfile_member_t;

/* Reasons start with the file's name, as those of the next three do. */
dfile_member_t *dfile_member_open(const dfile_entry_t *entry, const char *path,
                                  const dfile_source_options_t *options);

/* A new layout with the header's fields. */
dfile_layout_t *dfile_member_layout(const dfile_member_t *member, const dfile_entry_t *entry);

/* Works out field_count and to_layout. The entry has a layout by now. */
int dfile_member_match(dfile_member_t *member, const dfile_entry_t *entry);

/* Fills the room, unless the file ends first. */
ssize_t dfile_member_read(dfile_member_t *member, char *bytes, size_t room);

/* Closes the file; the rest stays. */
void dfile_member_close_source(dfile_member_t *member);
void dfile_member_free(dfile_member_t *member);

#endif
