/* The rule that gives each value its partition. */
#ifndef SCHEME_H
#define SCHEME_H

#include "date.h"
#include "files.h"
#include "tbox/table.h"

typedef enum { BY_HASH, BY_RANGE, BY_MAP, BY_VALUE } method_t;

/* Set the period, if any, and then call one of the next four. */
typedef struct {
    method_t method;
    period_t period; /* if set, the name of a date's period stands for its value */
    const char *date_format;

    files_t *files;
    const char *path;      /* of the bounds or the map */
    tbox_strings_t bounds; /* one for each file */
    tbox_table_t by_value; /* of partition_t pointers */
} scheme_t;

void scheme_by_hash(scheme_t *scheme, files_t *files, size_t count, int width);
void scheme_by_range(scheme_t *scheme, files_t *files, const char *path);
void scheme_by_map(scheme_t *scheme, files_t *files, const char *path);
void scheme_by_value(scheme_t *scheme, files_t *files);
void scheme_free(scheme_t *scheme);

/* The hash of P. J. Weinberger, as ELF has it. It decides where stored records lie, so it may never
 * change. */
static inline uint32_t scheme_hash(tbox_slice_t value)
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
partition_t *scheme_find(const scheme_t *scheme, tbox_slice_t value);

/* By value: the partition of a padded value, which is named if it is new. */
partition_t *scheme_find_or_name(scheme_t *scheme, tbox_slice_t value);

#endif
