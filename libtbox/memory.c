/* Checked allocation: arrays, buffers, arenas, regions and lists of strings. */
#include "tbox/memory.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <sys/mman.h>

/* Older C libraries lack the name, though the kernel may take the advice. */
#if defined __linux__ && !defined MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

/* An arena starts small, as a program may have one for each of thousands of files. */
enum { FIRST_ARENA_BLOCK = 512, LARGEST_ARENA_BLOCK = 32 << 10 };
enum { SMALL_REGION_STEP = 64 << 10, HUGE_PAGE_SIZE = 2 << 20 };

/* Sizes above this are refused, so that sums and doublings of sizes cannot wrap. */
#define LARGEST_SIZE (SIZE_MAX / 4)

struct tbox_arena_block {
    struct tbox_arena_block *older;
    struct tbox_arena_block *_Atomic annexed; /* the latest; each has one string */
    size_t capacity;
    alignas(max_align_t) char data[];
};

static _Thread_local unsigned failures;

unsigned tbox_allocation_failures(void)
{
    return failures;
}

static int out_of_memory(void)
{
    failures++;
    return tbox_fail("out of memory");
}

static size_t round_up(size_t size, size_t step)
{
    return (size + step - 1) / step * step;
}

int tbox_refuse_memory(const char *what, size_t limit, const char *remedy)
{
    const bool small = limit < 10 << 20;
    return tbox_fail("%s does not fit in %zu %s of memory; %s", what, limit >> (small ? 10 : 20),
                     small ? "KiB" : "MiB", remedy);
}

void *tbox_new(size_t count, size_t size)
{
    void *memory = calloc(tbox_max(count, 1), tbox_max(size, 1));
    if (memory == NULL)
        out_of_memory();
    return memory;
}

char *tbox_string(tbox_slice_t text)
{
    char *string = tbox_new(text.size + 1, 1);
    return string != NULL ? memcpy(string, text.data, text.size) : NULL;
}

int tbox_grow(void *array_address, size_t *capacity, size_t count, size_t size)
{
    if (count > LARGEST_SIZE / size)
        return out_of_memory();
    count = tbox_max(count, *capacity + *capacity / 2);

    void *array;
    memcpy(&array, array_address, sizeof array);
    array = realloc(array, count * size);
    if (array == NULL)
        return out_of_memory();
    memcpy(array_address, &array, sizeof array);
    *capacity = count;
    return 0;
}

int tbox_buffer_grow(tbox_buffer_t *buffer, size_t extra)
{
    if (extra > LARGEST_SIZE)
        return out_of_memory();
    size_t allocated = buffer->capacity;
    if (tbox_grow(&buffer->data, &allocated, buffer->size + extra + 1 + TBOX_PADDING, 1) < 0)
        return -1;
    buffer->capacity = allocated - TBOX_PADDING;
    return 0;
}

int tbox_buffer_add(tbox_buffer_t *buffer, tbox_slice_t bytes)
{
    if (tbox_buffer_reserve(buffer, bytes.size) < 0)
        return -1;
    memcpy(buffer->data + buffer->size, bytes.data, bytes.size);
    buffer->size += bytes.size;
    buffer->data[buffer->size] = '\0';
    return 0;
}

static int add_formatted(tbox_buffer_t *buffer, const char *format, va_list arguments)
{
    va_list trial;
    va_copy(trial, arguments);
    int size = vsnprintf(NULL, 0, format, trial);
    va_end(trial);
    if (size < 0)
        return out_of_memory();
    if (tbox_buffer_reserve(buffer, (size_t)size) < 0)
        return -1;
    vsnprintf(buffer->data + buffer->size, (size_t)size + 1, format, arguments);
    buffer->size += (size_t)size;
    return 0;
}

int tbox_buffer_format(tbox_buffer_t *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int status = add_formatted(buffer, format, arguments);
    va_end(arguments);
    return status;
}

char *tbox_format_list(const char *format, va_list arguments)
{
    tbox_buffer_t buffer = {0};
    add_formatted(&buffer, format, arguments);
    return buffer.data;
}

char *tbox_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = tbox_format_list(format, arguments);
    va_end(arguments);
    return text;
}

void tbox_buffer_free(tbox_buffer_t *buffer)
{
    free(buffer->data);
    *buffer = (tbox_buffer_t){0};
}

void *tbox_arena_new(tbox_arena_t *arena, size_t count, size_t size)
{
    if (size != 0 && count > LARGEST_SIZE / size) {
        out_of_memory();
        return NULL;
    }
    size = round_up(count * size, alignof(max_align_t));
    if (arena->blocks == NULL || size > arena->blocks->capacity - arena->used) {
        size_t capacity = arena->blocks != NULL ? 2 * arena->blocks->capacity : FIRST_ARENA_BLOCK;
        capacity = tbox_max(size, tbox_min(capacity, LARGEST_ARENA_BLOCK));
        struct tbox_arena_block *block = tbox_new(1, sizeof *block + capacity + TBOX_PADDING);
        if (block == NULL)
            return NULL;
        block->older = arena->blocks;
        block->capacity = capacity;
        *arena = (tbox_arena_t){block, 0};
    }
    arena->used += size;
    return arena->blocks->data + arena->used - size;
}

char *tbox_arena_string(tbox_arena_t *arena, tbox_slice_t text)
{
    char *string = tbox_arena_new(arena, text.size + 1, 1);
    return string != NULL ? memcpy(string, text.data, text.size) : NULL;
}

static void free_blocks(struct tbox_arena_block *block)
{
    while (block != NULL) {
        struct tbox_arena_block *older = block->older;
        free_blocks(block->annexed);
        free(block);
        block = older;
    }
}

void tbox_arena_free(tbox_arena_t *arena)
{
    free_blocks(arena->blocks);
    *arena = (tbox_arena_t){0};
}

tbox_annex_t *tbox_arena_annex(const tbox_arena_t *arena)
{
    return arena->blocks;
}

const char *tbox_annex_string(tbox_annex_t *annex, const char *text)
{
    const size_t size = strlen(text) + 1;
    struct tbox_arena_block *block = tbox_new(1, sizeof *block + size);
    if (block == NULL)
        return NULL;
    block->older = atomic_exchange(&annex->annexed, block);
    return memcpy(block->data, text, size);
}

/* ThreadSanitizer does not see mremap, and would take the next user of an address for a race. */
static char *map_pages(const tbox_region_t *old, size_t size)
{
#if defined MREMAP_MAYMOVE && !defined __SANITIZE_THREAD__
    if (old->data != NULL)
        return mremap(old->data, old->capacity + TBOX_PADDING, size, MREMAP_MAYMOVE);
#endif
    char *data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data != MAP_FAILED && old->data != NULL) {
        memcpy(data, old->data, old->capacity);
        munmap(old->data, old->capacity + TBOX_PADDING);
    }
    return data;
}

int tbox_region_reserve(tbox_region_t *region, size_t capacity)
{
    if (region->data != NULL && capacity <= region->capacity)
        return 0;
    if (capacity > LARGEST_SIZE)
        return out_of_memory();

    bool huge = capacity >= HUGE_PAGE_SIZE;
    size_t size = round_up(capacity + TBOX_PADDING, huge ? HUGE_PAGE_SIZE : SMALL_REGION_STEP);
    char *data = map_pages(region, size);
    if (data == MAP_FAILED)
        return out_of_memory();
#ifdef MADV_HUGEPAGE
    if (huge)
        madvise(data, size, MADV_HUGEPAGE); /* only advice */
#endif
    *region = (tbox_region_t){data, size - TBOX_PADDING};
    return 0;
}

void tbox_region_free(tbox_region_t *region)
{
    if (region->data != NULL)
        munmap(region->data, region->capacity + TBOX_PADDING);
    *region = (tbox_region_t){0};
}

void *tbox_huge_page_gap(size_t size)
{
    char *gap = mmap(NULL, size + HUGE_PAGE_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (gap == MAP_FAILED)
        return NULL;
    munmap(gap, size + HUGE_PAGE_SIZE);
    return gap + -(uintptr_t)gap % HUGE_PAGE_SIZE;
}

void tbox_move_to_huge_pages(void *data, size_t size)
{
#ifdef MADV_COLLAPSE
    madvise(data, size - size % HUGE_PAGE_SIZE, MADV_COLLAPSE); /* only advice */
#else
    (void)data, (void)size;
#endif
}

int tbox_strings_add(tbox_strings_t *strings, tbox_slice_t text)
{
    if (TBOX_RESERVE(strings->items, strings->capacity, strings->count + 2) < 0 ||
        (strings->items[strings->count] = tbox_string(text)) == NULL)
        return -1;
    strings->items[++strings->count] = NULL;
    return 0;
}

int tbox_strings_split(tbox_strings_t *strings, tbox_slice_t text, char separator)
{
    for (const char *end; (end = memchr(text.data, separator, text.size)) != NULL;) {
        size_t size = (size_t)(end - text.data);
        if (tbox_strings_add(strings, (tbox_slice_t){text.data, size}) < 0)
            return -1;
        text = tbox_slice_from(text, size + 1);
    }
    return tbox_strings_add(strings, text);
}

void tbox_strings_free(tbox_strings_t *strings)
{
    for (size_t i = 0; i < strings->count; i++)
        free(strings->items[i]);
    free(strings->items);
    *strings = (tbox_strings_t){0};
}
