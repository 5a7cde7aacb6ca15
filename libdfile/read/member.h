/* One file of an input, opened and read as far as its first record.
 *
 *     open -> layout, if the entry has none -> match -> read... -> free
 *
 * Reasons start with the file's name. */
#ifndef DFILE_MEMBER_H
#define DFILE_MEMBER_H

#include "../format/format.h"
#include "../parquet/scan.h"
#include "../stream/gzip_source.h"
#include "dfile/builder.h"

/* The source, in a member's `to_layout`, of the fields that its folders give. */
enum { DFILE_FROM_FOLDERS = 1 };

typedef struct {
    char *name; /* for messages */
    char *path; /* if it is a regular file, which can be read again; or NULL */
    dfile_source_t *source;
    dfile_scan_t *scan; /* in a columnar format, which is read through this alone; or NULL */
    dfile_patience_t patience;
    bool unchecked;  /* as the source was */
    uint64_t offset; /* of the next byte to be read */

    /* A large file, or a share of one, is not read: each block loads its own bytes. */
    bool is_loaded;
    uint64_t load_until;
    uint64_t share_start; /* if not 0, records and lines are counted from this offset */
    bool ends_at_edge;    /* of its share, so a record must end there */

    bool has_claims; /* blocks inflate gzip members from the file, so it must stay open */

    dfile_format_t format; /* the entry's, with what the file's first lines have shown */
    bool guessed_separator;
    bool awaits_record;   /* the format may yet change, so no bytes are given out */
    uint64_t likely_skip; /* the lines above a better header, or 0 */
    bool has_titles;      /* which no option named, and which have been passed over */
    bool skips_text;      /* the lines of skip= are not all empty, as they are in our outputs */
    char *header_fault;   /* or NULL: why to refuse the header, unless the run names a cell of it */
    uint32_t first_column; /* of a sheet's table, from 0 */
    bool headed, literal;  /* as the entry has it */

    tbox_strings_t header;  /* empty if none is expected, or the file is empty */
    dfile_layout_t *fields; /* if the format has its own way to name them; `header` has them too */
    const dfile_layout_t *layout;
    size_t field_count;
    dfile_map_t to_layout; /* empty if the file's fields are the layout's */
    bool has_spare_column; /* one that the layout lacks */
    size_t line_end_size;  /* of each record, if they have a stated length */

    tbox_strings_t folder_names; /* of the fields that its path gives */
    dfile_builder_t folder_values;

    struct dfile_feed *feed; /* NULL unless the entry has a schema */

    dfile_replay_t *replay; /* of a pipe, until the sample has passed; or NULL */
    bool is_sampled;        /* its values are wanted as they are, so the feed checks nothing */

    uint64_t record_count, line_count; /* so far; the reader carries these on */
    bool has_end_marker;               /* so far */
    bool unterminated;                 /* the file turned out to lack its last record separator */

    tbox_buffer_t ahead; /* read from the source, but only up to `taken` by us */
    size_t taken;
    bool exhausted;
    unsigned pauses; /* while looking ahead, once some bytes had come */

    size_t sharers; /* each must free it, besides its owner */
} dfile_member_t;

dfile_member_t *dfile_member_open(const dfile_entry_t *entry, const char *path,
                                  const dfile_source_options_t *options);

/* A new layout with the header's fields. */
dfile_layout_t *dfile_member_layout(const dfile_member_t *member, const dfile_entry_t *entry);

/* Works out field_count and to_layout. The entry has a layout by now. */
int dfile_member_match(dfile_member_t *member, const dfile_entry_t *entry);

/* Fills the room, unless the file ends first or keeps us waiting for some tens of milliseconds. So
 * it may give nothing, though the file has not ended. */
ssize_t dfile_member_read(dfile_member_t *member, char *bytes, size_t room);

static inline bool dfile_member_has_ended(const dfile_member_t *member)
{
    return member->exhausted && member->taken == member->ahead.size;
}

/* What to do if the names are not those that were expected; it is empty if nothing suggests itself.
 * The second adds that to the current reason. */
void dfile_member_advice(const dfile_member_t *member, char advice[DFILE_ADVICE_SIZE]);
void dfile_member_advise_skip(const dfile_member_t *member);

/* Fields from folders; see folders.c. */
int dfile_read_folders(dfile_member_t *member, const char *path);

/* Adds those that the layout lacks. */
int dfile_add_folder_fields(const dfile_member_t *member, dfile_layout_t *layout);

/* The number of the folder that names the field, or -1. */
ssize_t dfile_find_folder(const dfile_member_t *member, const char *field);

/* Once it is matched: sets the vectors of those fields; and sets every field's range, and returns
 * whether any is known. */
void dfile_folder_vectors(const dfile_member_t *member, dfile_vector_t vectors[]);
bool dfile_folder_ranges(const dfile_member_t *member, dfile_range_t ranges[]);

/* Maps the file's records to the layout, by `to_layout`. */
dfile_batch_t *dfile_member_project(const dfile_member_t *member, const dfile_batch_t *batch,
                                    dfile_builder_t *builder);

/* Closes the file; the rest stays. */
void dfile_member_close_source(dfile_member_t *member);
void dfile_member_free(dfile_member_t *member);

#endif
