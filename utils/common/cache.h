/* A dfile in a System V shared memory segment: a header, the fields' names, and flat records. */
#ifndef CACHE_H
#define CACHE_H

#include <sys/ipc.h>

#include "flow/flat.h"
#include "flow/step.h"

typedef struct {
    dfile_layout_t *layout;
    const char *records; /* padded */
    size_t size, count;
    void *attached; /* or NULL */
} cache_t;

/* The records of a cache that is yet to be made. */
typedef struct {
    tbox_region_t region;
    size_t size, offset; /* of its records, and of them among all */
} cache_chunk_t;

typedef struct {
    const dfile_layout_t *layout;
    cache_chunk_t *chunks;
    size_t chunk_count, chunk_capacity;
    size_t size, count;
} cache_contents_t;

/* Adds a step that keeps the stream's records in `contents`, and fails past `limit` bytes. */
int cache_collect(flow_stream_t *stream, size_t limit, cache_contents_t *contents);
void cache_contents_free(cache_contents_t *contents);

/* Adds a step that gives the records, as flow_join_t's `resident_count` asks. The input is an
 * adopted one: its filter is applied, its order checked, and its counts kept. */
flow_stream_t *cache_read(flow_run_t *run, const cache_t *cache, flow_input_t *input);

/* Takes a key in hexadecimal, with or without 0x. */
int cache_parse_key(const char *text, key_t *key);

/* The bytes that start a segment. The records follow, and then TBOX_PADDING more. */
int cache_make_header(const cache_contents_t *contents, tbox_buffer_t *bytes);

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

int cache_publish(key_t key, bool replace, const cache_contents_t *contents, unsigned threads);

/* It is no failure if there is none. Programs that are using it go on undisturbed. */
int cache_remove(key_t key);

#endif
