/* Memory. Every call that can fail leaves "out of memory" as its reason. A zeroed buffer, arena
 * or region is empty and ready for use, and is so again once freed. */
#ifndef TBOX_MEMORY_H
#define TBOX_MEMORY_H

#include <stdarg.h>
#include <stdlib.h>

#include "tbox/error.h"

/* These three are released with free(). */
void *tbox_new(size_t count, size_t size); /* zeroed */
char *tbox_string(tbox_slice_t text);
char *tbox_format(const char *format, ...) TBOX_PRINTF(1);
char *tbox_format_list(const char *format, va_list arguments);

/* How many this thread has had. It lets a caller that forgives a bad value tell that from this. */
unsigned tbox_allocation_failures(void);

/* Fails with "WHAT does not fit in N MiB of memory; REMEDY". */
int tbox_refuse_memory(const char *what, size_t limit, const char *remedy);

/* Makes room for `count` elements in a growing array: TBOX_RESERVE(items, capacity, count + 1).
 * New elements are not zeroed. On failure the array is as it was. */
#define TBOX_RESERVE(array, capacity, count) \
    ((count) <= (capacity) ? 0 : tbox_grow(&(array), &(capacity), (count), sizeof *(array)))
int tbox_grow(void *array_address, size_t *capacity, size_t count, size_t size);

/* Growing, padded bytes. */
typedef struct {
    char *data;
    size_t size, capacity;
} tbox_buffer_t;

int tbox_buffer_grow(tbox_buffer_t *buffer, size_t extra);

/* Makes room for `extra` bytes after the present ones; `data` is not NULL afterwards. */
static inline int tbox_buffer_reserve(tbox_buffer_t *buffer, size_t extra)
{
    return extra < buffer->capacity - buffer->size ? 0 : tbox_buffer_grow(buffer, extra);
}

static inline tbox_slice_t tbox_buffer_slice(const tbox_buffer_t *buffer)
{
    return (tbox_slice_t){buffer->data != NULL ? buffer->data : "", buffer->size};
}

static inline void tbox_buffer_swap(tbox_buffer_t *a, tbox_buffer_t *b)
{
    const tbox_buffer_t held = *a;
    *a = *b;
    *b = held;
}

/* Both leave a NUL after the bytes, so that `data` is a string. */
int tbox_buffer_add(tbox_buffer_t *buffer, tbox_slice_t bytes);
int tbox_buffer_format(tbox_buffer_t *buffer, const char *format, ...) TBOX_PRINTF(2);
void tbox_buffer_free(tbox_buffer_t *buffer);

/* Many small objects that never move and die together. They are zeroed and padded. */
typedef struct {
    struct tbox_arena_block *blocks;
    size_t used;
} tbox_arena_t;

void *tbox_arena_new(tbox_arena_t *arena, size_t count, size_t size);
char *tbox_arena_string(tbox_arena_t *arena, tbox_slice_t text);
void tbox_arena_free(tbox_arena_t *arena);

/* An annex takes strings from any thread, later, and they die with its arena. That is not empty. */
typedef struct tbox_arena_block tbox_annex_t;
tbox_annex_t *tbox_arena_annex(const tbox_arena_t *arena);
const char *tbox_annex_string(tbox_annex_t *annex, const char *text);

/* Zeroed, padded pages straight from the system, huge ones where it has them: for the big arrays
 * whose cost is page faults. Pages count as memory only once they are touched. */
typedef struct {
    char *data;
    size_t capacity;
} tbox_region_t;

/* Grows the region to `capacity` bytes at least. It keeps its contents, and may move. */
int tbox_region_reserve(tbox_region_t *region, size_t capacity);
void tbox_region_free(tbox_region_t *region);

/* Shared memory gets huge pages only if it is mapped on their boundary, and is moved to them once
 * it is filled. The gap is such an address, free a moment ago; or NULL. */
void *tbox_huge_page_gap(size_t size);
void tbox_move_to_huge_pages(void *data, size_t size);

/* A growing list of strings that it owns. */
typedef struct {
    char **items;
    size_t count, capacity;
} tbox_strings_t;

/* Adds a copy, and keeps a NULL after the last, as argv has. */
int tbox_strings_add(tbox_strings_t *strings, tbox_slice_t text);

/* Adds the parts of `text` between separators, empty ones too. */
int tbox_strings_split(tbox_strings_t *strings, tbox_slice_t text, char separator);
void tbox_strings_free(tbox_strings_t *strings);

#endif
