/* What a workbook says of itself: its sheets, their parts, its date system and its styles. */
#ifndef DFILE_CONTENTS_H
#define DFILE_CONTENTS_H

#include "number_format.h"
#include "package.h"

typedef struct {
    const char *name;
    const char *part; /* NULL if it is a chart, or anything else that has no cells */
    const char *relation;
} dfile_listed_sheet_t;

/* The strings lie in the arena. */
typedef struct {
    dfile_package_t package;
    dfile_listed_sheet_t *sheets;
    size_t sheet_count, sheet_capacity;
    bool from_1904;
    const char *strings_part;       /* or NULL */
    dfile_number_format_t *formats; /* for each style that a cell may have */
    size_t style_count, style_capacity;
    tbox_arena_t arena;
} dfile_contents_t;

/* Free them, whatever it returns. */
int dfile_contents_read(dfile_contents_t *contents, dfile_package_t package);
void dfile_contents_free(dfile_contents_t *contents);

#endif
