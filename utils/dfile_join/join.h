/* One join dfile, ready to be matched with input records. */
#ifndef JOIN_H
#define JOIN_H

#include "cache.h"
#include "index.h"

typedef struct {
    const join_request_t *request;
    job_input_t *dfile;
    dfile_key_t key, input_key;
    choice_t choice;
    shelf_t shelf; /* what is needed of all its records; or, in a merge, of those of one key */

    /* Where its matches lie, and a record of empty fields in the same layout. */
    const char *records;
    const links_t *links;
    dfile_record_t blank;

    /* By merge. The cursor is on the first record past those on the shelf. */
    dfile_cursor_t cursor;
    tbox_buffer_t shelved_key;
    match_t shelved;
    links_t shelved_links;
    size_t memory;

    /* By hash or by cache. */
    cache_t cache;
    char *cache_name;
    dfile_layout_t *shelf_layout;
    dfile_key_t shelf_key;
    index_t index;
} join_t;

/* Opens the dfile and finds the keys. No record is read yet. */
void join_open(join_t *join, const join_request_t *request, const dfile_layout_t *input);

/* Has a field of the dfile kept, and returns where it will be in a matching record. */
size_t join_keep_field(join_t *join, size_t field);

/* Loads and indexes the dfile, or begins to merge it. Takes what it holds out of *memory. */
void join_start(join_t *join, size_t *memory);

/* By merge: the matches of a key that is not below the last. They are good until the next call. */
int join_advance(join_t *join, tbox_slice_t key);

static inline int join_merge(join_t *join, tbox_slice_t key, match_t *match)
{
    if (!tbox_padded_equal(tbox_buffer_slice(&join->shelved_key), key) &&
        join_advance(join, key) < 0)
        return -1;
    *match = join->shelved;
    return 0;
}

/* A merge reads on to the end: a record out of order there might have been a match. */
void join_finish(join_t *join);

/* After job_finish. */
void join_free(join_t *join);

#endif
