/* A shelf keeps records in memory, end to end. Each is its offsets, counted from its own start, and
 * then its values; so it is a dfile_record_t as it lies, wherever that is, shared memory included.
 * A record's "place" is its offset on the shelf. */
#ifndef SHELF_H
#define SHELF_H

#include "job.h"

/* Zeroed, it is empty. It keeps these fields of the records that it is given, in this order. */
typedef struct {
    size_t *fields;
    size_t field_count, field_capacity;
    tbox_region_t region;
    size_t size, count;
} shelf_t;

/* Has the field kept, if it is not yet, and returns where among those kept. Before any record. */
size_t shelf_keep_field(shelf_t *shelf, size_t field);

int shelf_add(shelf_t *shelf, dfile_record_t record);

/* Adds all that is left of the input, and closes it. Past `limit` bytes, counting `overhead` for
 * each record, the program ends with a message that gives the remedy. */
void shelf_load(shelf_t *shelf, job_input_t *input, size_t limit, size_t overhead,
                const char *remedy);

void shelf_free(shelf_t *shelf);

static inline dfile_record_t shelf_record(const char *records, size_t place)
{
    return (dfile_record_t){records + place, (const uint32_t *)(records + place)};
}

/* The distance from a record to the next. */
static inline size_t shelf_record_size(dfile_record_t record, size_t field_count)
{
    return ((size_t)record.starts[field_count] + 3) & ~(size_t)3;
}

#endif
