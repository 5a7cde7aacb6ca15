/* A layout: the names and types of a record's fields, in order.
 * Names are matched ignoring case. */
#ifndef DFILE_LAYOUT_H
#define DFILE_LAYOUT_H

#include <stdatomic.h>
#include <sys/types.h>

#include "tbox/memory.h"

enum { DFILE_MOST_FIELDS = 65535 };

typedef enum {
    DFILE_UNTYPED, /* text that nobody has described, and that may well hold numbers */
    DFILE_TEXT,    /* it is compared and ordered as bytes */
    DFILE_NUMBER,  /* this and the next two are in their standard spelling, or empty */
    DFILE_DATE,
    DFILE_TIME,
} dfile_kind_t;

/* What a field's empty values are, to a format that tells a null from an empty string. */
typedef enum {
    DFILE_NO_NULLS,      /* its source does not say, so each format writes them in its usual way */
    DFILE_EMPTY_IS_NULL, /* a join or a function may have left them so */
    DFILE_INDICATED,     /* each value says; see dfile/indicator.h */
} dfile_nulls_t;

enum { DFILE_ADVICE_SIZE = 160 };

/* What passes between a file's header and whoever asks for its fields by name. */
typedef struct {
    atomic_bool is_named;           /* some field has been asked for, so the line does have names */
    char advice[DFILE_ADVICE_SIZE]; /* for a name that is not there; it may be empty */
} dfile_header_note_t;

typedef struct dfile_notation dfile_notation_t; /* see dfile/value.h */

/* What a field holds. It follows the field's values wherever they are copied. */
typedef struct {
    dfile_kind_t kind;
    char point;       /* the decimal mark that its dfile's options give, or else '.' */
    uint8_t invented; /* how many last bytes of its name the header lacked: 2 for a repeat's _2 */
    bool has_places;  /* it is a number, and each value has exactly this many decimal places: */
    unsigned char places;
    bool is_trimmed;       /* it is a number, and no value has a 0 to spare */
    bool was_json_number;  /* it is untyped, but came from JSON's numbers, and goes back as such */
    bool was_json_text;    /* likewise, of true, false and arrays */
    bool has_json_numbers; /* some values were such, so their mark is a point */
    uint8_t nulls;         /* a dfile_nulls_t */
    uint16_t nesting;  /* a bit for each dot of its name, from the last, that stood for an object */
    bool is_hidden;    /* a step made it for its own use, so users are not shown it */
    bool is_in_utc;    /* its format says so of its times, whatever zone= does */
    uint8_t digits;    /* the most that a number has, if its source says; or 0 */
    uint8_t stored_as; /* in the Parquet file that it is copied from (parquet/types.h); or 0 */
    dfile_header_note_t *header; /* its entry's, if a file gave it its name; or NULL */
    const char *lacked_by; /* an input that is stacked with others and has no such field; or NULL */
    dfile_notation_t *notation; /* or NULL */
} dfile_type_t;

/* Whether it is a number whose equal values have the same bytes. */
static inline bool dfile_has_one_spelling(dfile_type_t type)
{
    return type.kind == DFILE_NUMBER && (type.has_places || type.is_trimmed);
}

/* For a field that takes the values of another type too: leaves it stored in a way that holds both.
 * Any number of up to 18 digits is taken to fit where no digits are given. */
static inline void dfile_merge_storage(dfile_type_t *type, dfile_type_t other)
{
    const uint8_t most = type->digits > other.digits ? type->digits : other.digits;
    if (type->stored_as != other.stored_as || type->places != other.places)
        type->stored_as = 0;
    type->digits = type->digits > 0 && other.digits > 0 ? most : most > 18 ? 38 : 0;
}

static inline void dfile_note_named(dfile_type_t type)
{
    if (type.header != NULL)
        atomic_store(&type.header->is_named, true);
}

typedef struct {
    const char *owner; /* the dfile's name, for messages */
    char point;        /* the decimal mark in its untyped fields */
    const char **names;
    dfile_type_t *types;
    size_t count;

    uint16_t *by_name; /* the fields, sorted */
    size_t names_capacity, types_capacity, by_name_capacity;
    tbox_arena_t arena;
} dfile_layout_t;

dfile_layout_t *dfile_layout_new(const char *owner, char point);
void dfile_layout_free(dfile_layout_t *layout);

/* These append an untyped field, one of this type, and all of another layout's. A name that is
 * there already is a failure. */
int dfile_layout_add(dfile_layout_t *layout, tbox_slice_t name);
int dfile_layout_add_typed(dfile_layout_t *layout, tbox_slice_t name, dfile_type_t type);
int dfile_layout_add_all(dfile_layout_t *layout, const dfile_layout_t *other);

/* Appends those of another layout's fields that this one lacks. */
int dfile_layout_add_missing(dfile_layout_t *layout, const dfile_layout_t *other);

/* Notes which of the layout's fields the input of this name, whose own fields are `own`, lacks. The
 * name is borrowed. */
void dfile_layout_note_lacking(dfile_layout_t *layout, const dfile_layout_t *own,
                               const char *input);

/* Appends the fields that the text of a layout file names, one a line. */
int dfile_layout_read(dfile_layout_t *layout, tbox_slice_t text, const char *path);

/* A field's index, or -1. `require` is for a name that a user gave: it notes the field as named, or
 * leaves a reason that offers near names. It also refuses a field that one of several inputs lacks.
 */
ssize_t dfile_layout_find(const dfile_layout_t *layout, tbox_slice_t name);
ssize_t dfile_layout_require(const dfile_layout_t *layout, tbox_slice_t name);

/* Whether some field's name starts so. */
bool dfile_layout_has_prefix(const dfile_layout_t *layout, tbox_slice_t prefix);

/* In a list of fields, commas part the items, and "\," is a comma in one. The first adds every
 * item, empty ones too. The second adds one, and moves *list past it, or to NULL after the last. */
int dfile_split_fields(tbox_strings_t *items, const char *list);
int dfile_take_field(tbox_strings_t *items, const char **list);

/* Whether they have the same fields in the same order. */
bool dfile_layout_equal(const dfile_layout_t *a, const dfile_layout_t *b);

#endif
