/* Finding a header under the lines that people put above it. */
#ifndef DFILE_TITLES_H
#define DFILE_TITLES_H

#include "outline.h"

/* The titles and # lines above the header, with the empty lines among them. */
typedef struct {
    size_t size;      /* or 0 */
    bool is_doubtful; /* the first may be the header of one column, which has all the other lines */
} dfile_titles_t;

/* `any_separator` says that the format's may not be the file's. Returns 0 or DFILE_UNDECIDED. */
int dfile_find_titles(dfile_head_t head, bool any_separator, dfile_titles_t *titles);

/* A line below the first that may be the true header, though the rules do not make it so. */
typedef struct {
    size_t lines_above; /* or 0 if there is none */
    bool is_likelier;   /* than the first, and yet every line would pass for a record */
} dfile_rival_header_t;

/* The head starts with the line that is taken for the header. */
dfile_rival_header_t dfile_find_rival_header(dfile_head_t head, bool any_separator);

#endif
