/* dfile_info's jobs. Each ends the program at a failure, but for the faults that it seeks. */
#ifndef INFO_H
#define INFO_H

#include "dfile/catalog.h"
#include "tool.h"

/* Lists the entries that are in force. Both return how many faults they reported. */
size_t list_catalog(bool names_only);
size_t check_catalog(void);

void show_entry(const char *name, const dfile_tags_t *tags, bool fields_only);

/* Both read all the records. */
void show_profile(const char *name, const dfile_tags_t *tags);
void guess_layout(const char *name, const dfile_tags_t *tags);

#endif
