/* A dfile in a System V shared memory segment: a header, the fields' names, and flat records. */
#ifndef CACHE_H
#define CACHE_H

#include <sys/ipc.h>

#include "flow/collection.h"

typedef struct {
    dfile_layout_t *layout;
    const char *records; /* padded */
    size_t size, count;
    void *attached; /* or NULL */
} cache_t;

/* Takes a key in hexadecimal, with or without 0x. */
int cache_parse_key(const char *text, key_t *key);

/* The bytes that start a segment. The records follow, and then TBOX_PADDING more. */
int cache_make_header(const flow_collection_t *contents, tbox_buffer_t *bytes);

/* Checks every offset in bytes that are aligned to 8, and then describes them. `name` is for
 * messages. Close the cache even if this fails. */
int cache_validate(cache_t *cache, const char *name, const char *bytes, size_t size);

/* Attaches the segment, if its owner and mode are to be trusted, and validates it. Waits for one
 * that is being filled. */
int cache_open(cache_t *cache, const char *name, key_t key);
void cache_close(cache_t *cache);

/* Fails if the key could not be given to a new segment. One that was abandoned half-made is not in
 * the way. */
int cache_check_free(key_t key, bool replace);

int cache_publish(key_t key, bool replace, const flow_collection_t *contents, unsigned threads);

/* It is no failure if there is none. Programs that are using it go on undisturbed. */
int cache_remove(key_t key);

#endif
