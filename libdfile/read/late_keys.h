/* Finding the keys that first come after a JSON file's first records. */
#ifndef DFILE_LATE_KEYS_H
#define DFILE_LATE_KEYS_H

#include "member.h"

/* Reads the member to its end, and adds the fields that the layout lacks, in the order in which
 * they come. What is wrong with the file is left for its reader to find, in its place. */
int dfile_add_late_keys(dfile_member_t *member, dfile_layout_t *layout, unsigned threads);

#endif
