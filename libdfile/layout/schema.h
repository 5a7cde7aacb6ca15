/* A schema: all that a typed layout or a copybook says of a file. See dfile_layout(5).
 *
 * It is made as an entry is read, and never changes afterwards, so entries and threads share it. */
#ifndef DFILE_SCHEMA_H
#define DFILE_SCHEMA_H

#include <stdatomic.h>

#include "../format/charset.h"
#include "dfile/catalog.h"
#include "dfile/fixed.h"
#include "field.h"

enum { DFILE_MOST_SUMS = 32, DFILE_LONGEST_FIXED_RECORD = 1 << 20 };

/* One kind of record: the data, the header or the trailer. */
typedef struct {
    const char *role;       /* "header" or "trailer", for messages */
    dfile_layout_t *layout; /* NULL if the file has no such record */
    dfile_field_t *fields;  /* one for each of the layout's */
    dfile_fixed_t fixed;    /* it has a column for each too; one with no width was given none */
    size_t fields_capacity, columns_capacity, tables_capacity;
} dfile_section_t;

typedef struct dfile_schema {
    atomic_size_t users;
    char point; /* these three are the entry's */
    dfile_dates_t dates;
    const tbox_zone_t *zone;
    dfile_section_t data, header, trailer;
    size_t summed[DFILE_MOST_SUMS], sum_count; /* fields of the data */
    bool is_copybook;
    dfile_charset_t charset;
    tbox_arena_t arena;
} dfile_schema_t;

/* It has one user. The last to release it frees it. */
dfile_schema_t *dfile_schema_new(const dfile_entry_t *entry);
dfile_schema_t *dfile_schema_share(dfile_schema_t *schema);
void dfile_schema_release(dfile_schema_t *schema);

/* Appends a field. Its column's start is the caller's to set. */
int dfile_section_add(dfile_section_t *section, tbox_slice_t name, dfile_field_t field,
                      dfile_column_t column);

/* Gives a field that has its type the list of values that it may hold. */
int dfile_schema_list_values(dfile_schema_t *schema, dfile_field_t *field,
                             const char *const values[], size_t count);

/* The field of the data that has this name, or NULL. The schema may be NULL too. */
const dfile_field_t *dfile_schema_field(const dfile_schema_t *schema, const char *name);

/* How the file spells a field's values, once the format has made text of them. */
dfile_spelling_t dfile_field_spelling(const dfile_schema_t *schema, const dfile_field_t *field);

/* The same for reading them, as text that has this notation, or none. */
dfile_spelling_t dfile_field_source(const dfile_schema_t *schema, const dfile_field_t *field,
                                    dfile_notation_t *notation);

static inline bool dfile_schema_has_controls(const dfile_schema_t *schema)
{
    return schema != NULL && (schema->header.layout != NULL || schema->trailer.layout != NULL);
}

#endif
