/* The file is mapped a window at a time. Each copy drops its pages from the mapping when it is
 * done, so they do not count as this process's memory; and a window goes with its last copy. */
#include "mapper.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tbox/pipeline.h"

/* A window starts where a huge page could. */
enum { WINDOW_SIZE = 32 << 20, WINDOW_ALIGNMENT = 2 << 20 };

typedef struct {
    char *data;
    uint64_t offset;
    size_t size;
} window_t;

typedef struct {
    tbox_buffer_t bytes;
    char *to;
    window_t spent; /* if the copies before this one were the last into a window */
} copy_t;

struct tbox_mapper {
    int fd;
    window_t window;
    tbox_pipeline_t *pipeline;
    size_t depth, submitted;
    copy_t copies[];
};

static void unmap(window_t *window)
{
    if (window->data != NULL)
        munmap(window->data, window->size);
    *window = (window_t){0};
}

static int run_copy(void *context, void *item, unsigned worker)
{
    (void)context, (void)worker;
    const copy_t *copy = item;
    char *const first_page = copy->to - (uintptr_t)copy->to % (size_t)sysconf(_SC_PAGESIZE);
    const size_t span = (size_t)(copy->to - first_page) + copy->bytes.size;
#ifdef MADV_POPULATE_WRITE
    /* This takes all the page faults at once, and makes an error of what would be a SIGBUS. */
    if (madvise(first_page, span, MADV_POPULATE_WRITE) < 0 && errno != EINVAL)
        return tbox_fail_errno("cannot write");
#endif
    memcpy(copy->to, copy->bytes.data, copy->bytes.size);
    madvise(first_page, span, MADV_DONTNEED);
    return 0;
}

tbox_mapper_t *tbox_mapper_new(int fd, unsigned threads)
{
    const size_t depth = threads / 2 + 2; /* making the bytes is the greater half of the work */
    tbox_mapper_t *mapper = tbox_new(1, sizeof *mapper + depth * sizeof(copy_t));
    if (mapper == NULL)
        return NULL;
    mapper->fd = fd;
    mapper->depth = depth;
    mapper->pipeline = tbox_pipeline_new(&(tbox_stage_t){.run = run_copy}, 1, depth, threads);
    if (mapper->pipeline != NULL)
        return mapper;
    free(mapper);
    return NULL;
}

static int collect(tbox_mapper_t *mapper)
{
    copy_t *copy = tbox_pipeline_collect(mapper->pipeline);
    if (copy == NULL)
        return -1;
    unmap(&copy->spent);
    return 0;
}

static int map_window(tbox_mapper_t *mapper, uint64_t offset, size_t size)
{
    window_t window = {.offset = offset - offset % WINDOW_ALIGNMENT};
    window.size = tbox_max(WINDOW_SIZE, WINDOW_ALIGNMENT + size);
    window.data = mmap(NULL, window.size, PROT_READ | PROT_WRITE, MAP_SHARED, mapper->fd,
                       (off_t)window.offset);
    if (window.data == MAP_FAILED)
        return tbox_fail_errno("cannot map the file to write it");
    mapper->window = window;
    return 0;
}

int tbox_mapper_copy(tbox_mapper_t *mapper, tbox_buffer_t *bytes, uint64_t offset)
{
    if (tbox_pipeline_pending(mapper->pipeline) == mapper->depth && collect(mapper) < 0)
        return -1;
    copy_t *copy = &mapper->copies[mapper->submitted++ % mapper->depth];
    const window_t window = mapper->window;
    if (offset + bytes->size > window.offset + window.size) {
        if (map_window(mapper, offset, bytes->size) < 0)
            return -1;
        copy->spent = window;
    }
    copy->to = mapper->window.data + (offset - mapper->window.offset);
    tbox_buffer_swap(&copy->bytes, bytes);
    bytes->size = 0;
    tbox_pipeline_submit(mapper->pipeline, copy);
    return 0;
}

int tbox_mapper_wait(tbox_mapper_t *mapper)
{
    while (tbox_pipeline_pending(mapper->pipeline) > 0)
        if (collect(mapper) < 0)
            return -1;
    return 0;
}

void tbox_mapper_free(tbox_mapper_t *mapper)
{
    if (mapper == NULL)
        return;
    tbox_pipeline_free(mapper->pipeline);
    for (size_t i = 0; i < mapper->depth; i++) {
        unmap(&mapper->copies[i].spent);
        tbox_buffer_free(&mapper->copies[i].bytes);
    }
    unmap(&mapper->window);
    free(mapper);
}
