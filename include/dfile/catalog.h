/* The catalog: from a dfile's name to its format, layout and paths. See dfile.cfg(5). */
#ifndef DFILE_CATALOG_H
#define DFILE_CATALOG_H

#include <stdatomic.h>

#include "dfile/dialect.h"
#include "dfile/layout.h"

typedef enum {
    DFILE_PACKED,
    DFILE_PLAIN,
    DFILE_ESCAPED,
    DFILE_CSV,
    DFILE_UNLOAD,
    DFILE_DISPLAY, /* written only: plain, but values are left as they are */
    DFILE_FIXED,   /* see dfile/fixed.h */
    DFILE_JSON_LINES,
    DFILE_JSON, /* an array of objects */
    DFILE_PGCOPY,
    DFILE_PARQUET,
    DFILE_MARKDOWN, /* written only */
    DFILE_XLSX,     /* only a row among the codecs: a sheet has the syntax of CSV */
    DFILE_SYNTAX_COUNT,
} dfile_syntax_t;

typedef struct {
    dfile_syntax_t syntax;
    char field_separator, record_separator;
    char escape;   /* for CSV, the quote */
    bool tolerant; /* of CRLF, a BOM and empty lines: records end in newline, and it is not raw */
    const struct dfile_fixed *fixed;
    dfile_dialect_t dialect;
} dfile_format_t;

const char *dfile_format_name(const dfile_format_t *format);

typedef enum { DFILE_DATES_UNSTATED, DFILE_DMY, DFILE_MDY, DFILE_EXCEL } dfile_dates_t;

/* Everything but the layout and the schema lives in the arena. Strings that do not apply are NULL.
 */
typedef struct {
    const char *name;
    const char *origin; /* "FILE:LINE"; NULL when the name is a path */
    dfile_format_t format;
    const char *sheet; /* of a workbook */
    const char *layout_path;
    dfile_layout_t *layout;      /* without a layout_path, NULL until a reader has met the header */
    struct dfile_schema *schema; /* of a typed layout or a copybook; the entry has a share in it */
    const char *path;            /* with its tags and variables */

    bool header, raw, list, command;
    bool fill_empty;  /* a field that it lacks, or that nothing fills in it, is meant to be empty */
    bool allow_empty; /* a pipe with no bytes is a file with no records, and not a failed program */
    bool no_header;   /* without a layout_path, the first record says how many fields there are */
    bool no_folders;  /* a folder named NAME=VALUE gives no field */
    bool separator_is_open; /* it is CSV and none was given, so a file may show its own */
    struct {
        bool header, separator, skip, footer;
    } stated; /* by a column or an option, even as 0, so no file is asked about it */
    dfile_header_note_t header_note; /* for the fields that a file gave it */
    bool literal;    /* files are to be just as the format says: nothing is guessed */
    bool only_names; /* files are opened just for their fields, so no header is doubted yet */
    char point;
    dfile_dates_t dates;
    const struct tbox_zone *zone; /* of its local times, or NULL */
    struct dfile_sample *sample;  /* NULL until it is opened for reading */
    uint64_t skip;
    const char *encoding, *member, *archive, *part;
    const char *compression; /* of a format that compresses itself */
    const char *sorted;      /* the key of its order, with + between the parts */
    const char *root;        /* the keys that lead to a JSON file's array, with dots between them */

    /* If not NULL, no fields but these will be asked for, and the rest are not passed on. */
    const tbox_strings_t *named_fields;

    /* Options that count only while the layout is being loaded. */
    struct {
        const char *record, *select;
        const char *redefine; /* names, with a space between them */
        const char *rdw;      /* likewise */
        uint64_t skip_bytes, footer_bytes;
        bool small_binary, ibm_signs, trunc_bin, ieee_floats, big_endian, fixed_occurs;
    } fixed;

    tbox_arena_t arena;
} dfile_entry_t;

/* The first entry of that name in the catalog or, failing that, one for the path it seems to be. */
dfile_entry_t *dfile_entry_find(const char *name);
void dfile_entry_free(dfile_entry_t *entry);

/* Frees what an entry holds, for one that the caller has made. */
void dfile_entry_clear(dfile_entry_t *entry);

/* Whether its layout has a header or a trailer record. */
bool dfile_entry_has_controls(const dfile_entry_t *entry);

/* CFGPATH, or its default. */
const char *dfile_search_path(void);

/* Fails unless text in this encoding can be converted. */
int dfile_encoding_check(const char *encoding);

/* A line of some dfile.cfg. It lasts only as long as the visit. */
typedef struct {
    tbox_slice_t name, text;
    const char *file;
    size_t number;
} dfile_catalog_line_t;

/* Visits each entry's line in search order, until a visit returns other than 0; returns that. */
int dfile_catalog_walk(int (*visit)(void *context, const dfile_catalog_line_t *line),
                       void *context);

/* Also loads the layout. Reasons start with the file and line. */
dfile_entry_t *dfile_entry_parse(const dfile_catalog_line_t *line);

/* The value of each tag, by its letter: tags.of['p']. The strings are borrowed. */
typedef struct {
    const char *of[128];
} dfile_tags_t;

/* `tag` is "%x". */
int dfile_tags_set(dfile_tags_t *tags, const char *tag, const char *value);

/* Whether the text has the tag of this letter. */
bool dfile_uses_tag(const char *text, char letter);

/* Fills in ${VARIABLES} and, unless `tags` is NULL, tags. Free the result. */
char *dfile_expand(const char *text, const dfile_tags_t *tags);

/* Adds the files that an input stands for, having checked that each can be read. */
int dfile_entry_inputs(const dfile_entry_t *entry, const dfile_tags_t *tags, tbox_strings_t *paths);

/* The same, and those that a pattern found are added to `matched` too. */
int dfile_entry_match_inputs(const dfile_entry_t *entry, const dfile_tags_t *tags,
                             tbox_strings_t *paths, tbox_strings_t *matched);

/* The one file that an output stands for. Free the result. */
char *dfile_entry_output(const dfile_entry_t *entry, const dfile_tags_t *tags);

#endif
