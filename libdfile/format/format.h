/* Record formats: from a file's bytes to the form of dfile/batch.h, and back. */
#ifndef DFILE_FORMAT_H
#define DFILE_FORMAT_H

#include "dfile/fixed.h"
#include "dfile/frame.h"
#include "dfile/writer.h"
#include "tbox/scan.h"

typedef enum {
    DFILE_SOUND,
    DFILE_WRONG_FIELD_COUNT,
    DFILE_NOT_CLOSED, /* see dfile_dialect_t */
    DFILE_TEXT_AFTER_QUOTE,
    DFILE_SPACE_BY_QUOTE, /* in a strict run */
    DFILE_UNCLOSED,       /* the file ends in quotes, or with an escape */
    DFILE_UNCLEAR_FOOTER,
    DFILE_CUT_OFF,
    DFILE_TOO_LONG,
    DFILE_ACROSS_EDGE, /* of a share */
    DFILE_MALFORMED,   /* as the parser will explain */
    DFILE_BAD_VALUE,   /* for its type in the layout */
    DFILE_BAD_CELL,    /* of a sheet */
    DFILE_SHORT_LINE,  /* this and the rest are of the fixed format */
    DFILE_LONE_CR,
    DFILE_OUT_OF_STEP,
    DFILE_LONG_LINE,
    DFILE_SHIFTED_LINE,
    DFILE_MISCOUNTED, /* its size is not what the counts of its tables give */
    DFILE_BAD_COLUMN,
} dfile_flaw_t;

/* A record as it stands in the file. Numbers count from 0 at the start of the block. */
typedef struct {
    tbox_slice_t raw; /* less its separator */
    uint32_t number, line;
    union {
        uint32_t field_count;
        uint32_t row; /* of one with a bad value, which had been parsed as sound */
    };
    dfile_flaw_t flaw;
} dfile_span_t;

typedef struct {
    dfile_span_t *items;
    size_t count, capacity;
} dfile_spans_t;

enum { DFILE_PACKED_STRIPES = 8 };

/* In the lines of a sheet; see workbook/sheet.h. */
#define DFILE_LINE_BREAK_IN_CELL '\xfe'
#define DFILE_BAD_CELL_REMARK '\xff'

/* What a parser needs to know if records name their own values. */
typedef struct {
    const dfile_layout_t *layout;
    const bool *used; /* by field, or NULL for all; the rest are checked, but may be left empty */
    bool refuses_others; /* a value that no field takes would be lost */
} dfile_wanted_t;

/* Ends each item of a JSON array, as its parser sees it. */
#define DFILE_JSON_ITEM_END '\x1e'

/* The parsing of one block. A zeroed index is ready, and keeps its memory between blocks. */
typedef struct {
    /* Given: the bytes from base + begin to base + end, which are padded. */
    const dfile_format_t *format;
    size_t field_count;
    char *base;
    size_t begin, end;
    bool surveyed;        /* and `base` has not moved since */
    size_t line_end_size; /* from dfile_fixed_inspect */
    dfile_wanted_t wanted;

    /* Found. */
    char *text;
    uint32_t *starts;
    size_t record_count, line_count;
    bool verbatim;
    dfile_spans_t flawed, sound; /* `sound` only once described */
    bool described;
    struct dfile_findings {
        bool undescribed; /* a key that the layout lacks, or a filler that is not blank */
        bool comment;
        bool end_marker; /* of COPY text: a line that ends the data, after all the records */
        bool passes_end; /* more follows that line */
    } found;

    size_t starts_capacity;
    tbox_buffer_t squeezed, bitmaps, shape;
    struct dfile_reshaping { /* see reshape.c */
        bool was_needed;     /* by the last block, so the next is likely to need it too */
        tbox_buffer_t text, lists;
        uint32_t *starts;
        size_t starts_capacity;
        dfile_spans_t left_out; /* numbered among all the lexer's records; sound if passed over */
    } reshaping;
    uint32_t *guesses; /* the walks of a packed block's stripes; see packed.c */
    size_t guesses_capacity;
    struct {
        size_t first, count, end;
    } stripes[DFILE_PACKED_STRIPES];
    struct dfile_true_guesses {
        size_t first, count, place; /* among the guesses, and in `starts` */
    } true_guesses[DFILE_PACKED_STRIPES];
} dfile_index_t;

struct dfile_source;
struct dfile_sink;

typedef struct {
    /* Optional: work that can start before it is known where in the bytes a record begins. */
    int (*survey)(dfile_index_t *index);

    /* Given that a record begins at `begin`, the size of the whole records there are. This is the
     * only step that must go block after block, so it does as little as it can. */
    ssize_t (*cut)(dfile_index_t *index);

    /* Given whole records, just cut: finds their values, and sets the flawed records apart. */
    int (*parse)(dfile_index_t *index);

    /* After parsing, for messages: lists the sound records too, unless parsing has. */
    int (*describe)(dfile_index_t *index);

    /* Given whole records, just cut: narrows the index to the first that is not an empty line, and
     * parses it, with as many fields as it has. Returns 1, or 0 if there is none.
     * Only for formats that can have a header. */
    int (*parse_first)(dfile_index_t *index);

    /* Leaves the reason why a record is DFILE_MALFORMED. Returns the field at fault, or NULL. */
    const char *(*explain)(const dfile_index_t *index, const dfile_span_t *span);

    /* For records that name their own values, when there is no layout: adds the fields that a
     * file's first bytes show. Returns 1, and adds none, if it needs more of them. */
    int (*find_fields)(const dfile_format_t *format, tbox_slice_t head, bool is_whole,
                       dfile_layout_t *fields);
} dfile_parser_t;

/* See encode.h. */
typedef struct dfile_encoding dfile_encoding_t;
typedef ssize_t dfile_encode_t(dfile_encoding_t *encoding);

/* A row of the table in codecs.c: all that the rest of the library knows of a format. */
typedef struct {
    const char *name;
    dfile_syntax_t syntax;
    const dfile_parser_t *parser; /* NULL if the format is only written */
    dfile_encode_t *encode;

    bool is_option;               /* its name, as an option, chooses it */
    const char *suffixes[2];      /* as do these, at the end of a path */
    char field_separator, escape; /* unless the entry gives others; zero for none */

    bool can_be_cut; /* for part=: a record's start can be found from the bytes near it */

    /* Optional: adds what opens a file, after any header; and what closes one. */
    int (*open)(const dfile_layout_t *layout, tbox_buffer_t *opening);
    const char *closing;
    size_t joint_size; /* each record starts with so many bytes that a file's first must lack */

    enum {
        DFILE_HEADER_USUAL,  /* a path has one unless it says no-header */
        DFILE_HEADER_RARE,   /* only with the option header */
        DFILE_HEADER_INNATE, /* the format names its fields in a way of its own */
    } header;
    char record_separator;     /* if not zero, an entry may give no separators */
    bool keeps_types;          /* an untyped field is written as the type of what fills it */
    bool has_indicators;       /* its parser gives each text one; see dfile/indicator.h */
    const char *append_remedy; /* if its files cannot be appended to */

    /* Optional: a layer over a file's bytes, as in stream/source.h. It may add the file's fields.
     */
    struct dfile_source *(*open_source)(struct dfile_source *below, dfile_layout_t *fields);

    bool is_columnar; /* its files are read by a scan, from their end; see parquet/scan.h */

    /* Optional: as dfile_encode_frame, for the fields of this layout. */
    int (*encode_frame)(const dfile_layout_t *layout, dfile_frame_t *frame, const size_t fields[],
                        dfile_chunk_t *chunk);

    /* Optional, together: a layer, as in stream/sink.h, that makes the file from the encoded
     * records; and about what it takes. It cannot be resumed. */
    struct dfile_sink *(*open_sink)(struct dfile_sink *below, const dfile_entry_t *entry,
                                    const dfile_layout_t *layout, unsigned threads);
    size_t (*sink_memory)(const dfile_layout_t *layout, unsigned threads);
} dfile_codec_t;

/* Each syntax has the row of its own number. The last row has no name. */
extern const dfile_codec_t dfile_codecs[];

/* The row that an option or a path's suffix chooses, or NULL. */
const dfile_codec_t *dfile_codec_for_option(tbox_slice_t name);
const dfile_codec_t *dfile_codec_for_path(tbox_slice_t path);

static inline const dfile_codec_t *dfile_codec_of(const dfile_format_t *format)
{
    return &dfile_codecs[format->dialect.is_sheet ? DFILE_XLSX : format->syntax];
}

static inline const dfile_parser_t *dfile_parser_of(const dfile_format_t *format)
{
    return dfile_codec_of(format)->parser;
}

extern const dfile_parser_t dfile_packed_parser, dfile_delimited_parser, dfile_fixed_parser;
dfile_encode_t dfile_packed_encode, dfile_delimited_encode, dfile_fixed_encode;

/* Whether a file's lines mean anything to its user. */
static inline bool dfile_has_lines(const dfile_format_t *format)
{
    return format->syntax == DFILE_JSON ||
           (format->record_separator == '\n' && !dfile_codec_of(format)->is_columnar);
}

static inline bool dfile_is_delimited(const dfile_format_t *format)
{
    return dfile_parser_of(format) == &dfile_delimited_parser;
}

static inline tbox_slice_t dfile_separator_of(const dfile_format_t *format)
{
    return format->dialect.separator.size > 0 ? dfile_marker_slice(&format->dialect.separator)
                                              : (tbox_slice_t){&format->field_separator, 1};
}

/* In CSV, spaces outside a value's quotes are never its data, unless the file is raw. */
static inline bool dfile_quotes_may_be_padded(const dfile_format_t *format)
{
    return format->syntax == DFILE_CSV && (format->tolerant || format->dialect.trim);
}

/* Whether the byte is one that trimming drops, and that may pad a quoted value. */
static inline bool dfile_is_padding(const dfile_format_t *format, char byte)
{
    return (byte == ' ' || byte == '\t') && byte != format->field_separator &&
           byte != format->record_separator && byte != format->escape &&
           byte != format->dialect.escape;
}

/* A spreadsheet saves a blank row as separators alone, so a record whose values are all empty is
 * written with this as its first. In CSV that is an empty value anyway. */
#define DFILE_EMPTY_RECORD_MARK "\"\""

/* Whether the format has that mark though it has no quotes. */
static inline bool dfile_has_bare_mark(const dfile_format_t *format)
{
    return format->syntax == DFILE_PLAIN && format->dialect.saved && !format->dialect.keep_empty;
}

/* Old DOS programs end a text file so. */
static inline bool dfile_ends_in_ctrl_z(const dfile_format_t *format, tbox_slice_t text)
{
    const bool is_text =
        dfile_is_delimited(format) || (format->fixed != NULL && format->fixed->from_layout);
    return format->tolerant && is_text && text.size > 0 && text.data[text.size - 1] == '\x1a';
}

/* In order of preference. */
#define DFILE_USUAL_SEPARATORS ",;\t|"

/* One of those, as it is given to sep=. */
static inline char dfile_spell_separator(char separator)
{
    return (char)(separator == '\t' ? '9' : separator);
}

/* The length of every record, or 0 if the format has none. */
static inline size_t dfile_record_length(const dfile_format_t *format)
{
    return format->syntax == DFILE_FIXED ? format->fixed->length : 0;
}

static inline tbox_slice_t dfile_index_bytes(const dfile_index_t *index)
{
    return (tbox_slice_t){index->base + index->begin, index->end - index->begin};
}

/* Has the index stand for one of its records alone, with as many fields as that has. */
static inline void dfile_index_narrow(dfile_index_t *index, dfile_span_t span)
{
    index->begin = (size_t)(span.raw.data - index->base);
    index->end = index->begin + span.raw.size + 1;
    index->field_count = span.field_count;
}

int dfile_spans_add(dfile_spans_t *spans, dfile_span_t span);

/* For a parser that copies values into `squeezed` record by record, and lists every span as it
 * goes. The second makes room for one more record, whose values come to `size` bytes at most. */
int dfile_index_start_copy(dfile_index_t *index);
int dfile_index_grow(dfile_index_t *index, size_t size);

static inline int dfile_index_reserve_record(dfile_index_t *index, size_t size)
{
    const bool fits = size + index->field_count < index->squeezed.capacity - index->squeezed.size &&
                      (index->record_count + 1) * index->field_count + DFILE_SPARE_STARTS <
                          index->starts_capacity;
    return fits ? 0 : dfile_index_grow(index, size);
}

static inline int dfile_refuse_past_end(void)
{
    return tbox_fail("more follows the line \\. that ends the data; if these are several tables, "
                     "give each a file of its own");
}

/* Leaves the reason why the record is flawed. */
void dfile_explain_flaw(const dfile_index_t *index, const dfile_span_t *span);

void dfile_index_free(dfile_index_t *index);

/* The bytes that mean something in a delimited format: its separators, its escape or quote, and
 * CR. One that does not apply is given as the field separator again. */
static inline tbox_wanted_t dfile_special_bytes(const dfile_format_t *format)
{
    tbox_wanted_t special = {{format->field_separator, format->record_separator,
                              format->field_separator, format->field_separator}};
    if (format->syntax != DFILE_PLAIN)
        special.bytes[2] = format->escape;
    if (format->tolerant)
        special.bytes[3] = '\r';
    return special;
}

/* Encodes the selected records, which have this layout, into the chunk. */
int dfile_encode_records(const dfile_format_t *format, const dfile_layout_t *layout,
                         const dfile_batch_t *batch, dfile_chunk_t *chunk);

#endif
