/* The rule that gives each value its partition. */
#ifndef FLOW_SCHEME_H
#define FLOW_SCHEME_H

#include "files.h"
#include "tbox/table.h"

/* Set the first four, and init. Free it even if that fails. */
typedef struct {
    flow_partitioning_t how;
    bool is_numeric;   /* values are numbers in their standard spelling, or empty */
    dfile_type_t type; /* of the field */
    flow_files_t *files;
    tbox_strings_t bounds; /* one for each file */
    tbox_table_t by_value; /* of flow_partition_t pointers */
} flow_scheme_t;

/* Creates the partitions, if they are known from the start. */
int flow_scheme_init(flow_scheme_t *scheme);
void flow_scheme_free(flow_scheme_t *scheme);

/* The hash of P. J. Weinberger, as ELF has it. It decides where stored records lie, so it may never
 * change. */
static inline uint32_t flow_placement_hash(tbox_slice_t value)
{
    uint32_t hash = 0;
    for (size_t i = 0; i < value.size; i++) {
        hash = (hash << 4) + (unsigned char)value.data[i];
        hash ^= hash >> 24 & 0xf0; /* the top four bits go with the next shift */
    }
    return hash & 0x0fffffff;
}

/* By range or by map: the partition of a padded value, or NULL with the reason why it has none. It
 * may run on many threads at once. */
flow_partition_t *flow_scheme_find(const flow_scheme_t *scheme, tbox_slice_t value);

/* By value: the partition of a padded value, which is named if it is new. */
flow_partition_t *flow_scheme_find_or_name(flow_scheme_t *scheme, tbox_slice_t value);

/* Whether a partition of this name, which the run does not write, may stand beside the scheme's. It
 * is a dfile_partition_test_t. */
bool flow_scheme_tolerates(const void *scheme, tbox_slice_t name);

#endif
