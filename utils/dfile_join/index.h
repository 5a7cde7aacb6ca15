/* A hash index over records on a shelf, be that private or a cache. It holds no keys: the records
 * have them. So it is small, and each process that uses a cache makes its own, for its own key,
 * filter and choice among duplicates. */
#ifndef INDEX_H
#define INDEX_H

#include "match.h"
#include "request.h"
#include "tbox/table.h"

/* What an index takes, if there are no duplicates. */
enum { INDEX_BYTES_A_RECORD = 16 };

typedef struct {
    /* Given. */
    const char *records;
    size_t record_count;
    const dfile_key_t *key; /* in the records' own layout */
    choice_t choice;
    job_input_t *cache; /* if they are a cache: its filter is applied, and its order checked */

    tbox_seed_t seed;
    tbox_region_t slots;
    size_t slot_count;
    links_t links;
} index_t;

int index_build(index_t *index);
void index_free(index_t *index);

/* Finds the first match of the record at each position from `first` up to `end`, given its encoded
 * key. Many threads may call it. */
void index_probe(const index_t *index, const dfile_key_t *key, const dfile_batch_t *batch,
                 const dfile_keys_t *keys, size_t first, size_t end, match_t matches[]);

#endif
