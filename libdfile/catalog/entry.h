/* What catalog.c, which finds entries, needs of entry.c, which reads them. */
#ifndef DFILE_ENTRY_H
#define DFILE_ENTRY_H

#include "dfile/catalog.h"

/* Whether a name that is not in the catalog stands for a path, and the entry for one that does. */
bool dfile_names_path(const char *name);
dfile_entry_t *dfile_entry_for_path(const char *name);

/* The path alone, unexpanded, of a catalog line or else of a name, however wrong the rest is. */
char *dfile_path_of(const dfile_catalog_line_t *line, const char *name);

/* The name to look for in the catalog, which may be followed by a colon and more options; and the
 * entry of a line with those after its own. */
tbox_slice_t dfile_catalog_name(const char *name);
dfile_entry_t *dfile_entry_parse_with(const dfile_catalog_line_t *line, const char *options);

/* Gives the entry other separators, as if its columns had held them; zero is an empty column. */
int dfile_entry_reformat(dfile_entry_t *entry, char field, char record, char escape);

/* Fails unless the entry's catalog may be trusted to run its command. */
int dfile_check_command(const dfile_entry_t *entry);

#endif
