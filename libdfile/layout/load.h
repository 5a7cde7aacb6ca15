/* Giving an entry the layout that its layout file describes. */
#ifndef DFILE_LOAD_H
#define DFILE_LOAD_H

#include "dfile/catalog.h"

/* Whether the entry's layout file or options can only mean the fixed format. */
bool dfile_implies_fixed(const dfile_entry_t *entry);

/* Reads the file at layout_path, of whichever kind it is. That sets the layout; and, unless it is a
 * list of names, the schema, which completes a fixed format. */
int dfile_entry_load_layout(dfile_entry_t *entry);

#endif
