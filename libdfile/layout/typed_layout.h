/* Reading a layout file that is an S-expression. */
#ifndef DFILE_TYPED_LAYOUT_H
#define DFILE_TYPED_LAYOUT_H

#include "copybook.h"

/* Whether a layout file's text is one, rather than a list of names. */
bool dfile_is_typed_layout(tbox_slice_t text);

/* Fills in a schema whose data has an empty layout. Reasons start with the place in `path`. */
int dfile_typed_layout_read(dfile_schema_t *schema, const char *text, const char *path,
                            const dfile_copybook_options_t *options);

#endif
