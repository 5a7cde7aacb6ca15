/* Between the headings of a file's columns, which may be empty or repeat, and the names of fields.
 *
 *     headings   a   (empty)    a
 *     names      a   column_2   a_2
 */
#ifndef DFILE_HEADINGS_H
#define DFILE_HEADINGS_H

#include "dfile/layout.h"

/* A new layout with a field for each heading. An invented name is never one that a heading has. */
dfile_layout_t *dfile_layout_from_headings(const tbox_strings_t *headings, const char *owner,
                                           char point);

/* Adds what to write as the header: the headings as they stood, if they would give these names
 * again; or else the names. */
int dfile_layout_headings(const dfile_layout_t *layout, tbox_strings_t *headings);

#endif
