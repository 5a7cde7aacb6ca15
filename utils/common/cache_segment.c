/* A cache's life as a segment. A segment cannot be renamed, so it is filled under its own key, with
 * a mode that says so, and is complete from the instant that its mode changes. One that still has
 * the first mode when its maker is gone was abandoned, and counts as absent. */
#include <errno.h>
#include <poll.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cache.h"
#include "tbox/tempfile.h"

enum {
    FILLING_MODE = 0700, /* no other program has a use for the execute bit */
    COMPLETE_MODE = 0440,
    WRITABLE_BY_OTHERS = 0022,
    PAUSE_MS = 2,
    MOVED_AT_ONCE = 8 << 20, /* to huge pages, whose size divides it */
    ATTACH_PAUSES = 100,     /* a maker attaches its segment within so many */
};

typedef struct {
    int id; /* -1 if there is none */
    struct shmid_ds status;
} segment_t;

int cache_parse_key(const char *text, key_t *key)
{
    const char *digits = text + (strncasecmp(text, "0x", 2) == 0 ? 2 : 0);
    unsigned long long number = strtoull(digits, NULL, 16);
    if (digits[strspn(digits, "0123456789abcdefABCDEF")] != '\0' || number == IPC_PRIVATE ||
        number > UINT32_MAX)
        return tbox_fail("%s is not a shared memory key: a hexadecimal number from 0x1 to "
                         "0xffffffff",
                         tbox_show(tbox_slice_of(text)).text);
    *key = (key_t)(uint32_t)number;
    return 0;
}

static int within(key_t key, int status)
{
    return status < 0 ? tbox_fail_within("shared memory 0x%x", (unsigned)key) : 0;
}

static bool is_unfinished(const segment_t *segment)
{
    return segment->id >= 0 && (segment->status.shm_perm.mode & 0777) == FILLING_MODE;
}

static int look_up(key_t key, segment_t *segment)
{
    segment->id = shmget(key, 0, 0);
    if (segment->id >= 0 && shmctl(segment->id, IPC_STAT, &segment->status) == 0)
        return 0;
    segment->id = -1;
    return errno == ENOENT || errno == EINVAL || errno == EIDRM ? 0
                                                                : tbox_fail_errno("cannot read");
}

/* Afterwards an unfinished segment is an abandoned one. */
static int wait_for_maker(key_t key, segment_t *segment)
{
    for (int pauses = 0;; pauses++) {
        if (look_up(key, segment) < 0)
            return -1;
        bool never_attached = segment->id >= 0 && segment->status.shm_atime == 0;
        if (!is_unfinished(segment) ||
            (segment->status.shm_nattch == 0 && (!never_attached || pauses >= ATTACH_PAUSES)))
            return 0;
        poll(NULL, 0, PAUSE_MS);
    }
}

/* Anyone may take any key first. Unlike the owner and the group, the creator's cannot be forged. */
static int check_trust(const struct ipc_perm *access)
{
    if (access->cuid != geteuid() && access->cuid != 0 && access->cgid != getegid())
        return tbox_fail("the segment was made by user %ju, who is not you, root or of your group; "
                         "choose another key",
                         (uintmax_t)access->cuid);
    if ((access->mode & WRITABLE_BY_OTHERS) != 0)
        return tbox_fail("the segment is not a cache: others may write to it");
    return 0;
}

static void *attach(int id, size_t size, int flags)
{
    void *address = shmat(id, tbox_huge_page_gap(size), flags);
    if ((intptr_t)address == -1) /* another thread may have taken the gap */
        address = shmat(id, NULL, flags);
    if ((intptr_t)address != -1)
        return address;
    tbox_set_error_errno("cannot attach");
    return NULL;
}

static int open_segment(cache_t *cache, const char *name, key_t key)
{
    segment_t segment;
    if (wait_for_maker(key, &segment) < 0)
        return -1;
    if (segment.id < 0 || is_unfinished(&segment))
        return tbox_fail("there is no cache%s; make it with dfile_cache_create",
                         segment.id < 0 ? "" : ", only the start of one");
    if (check_trust(&segment.status.shm_perm) < 0 ||
        (cache->attached = attach(segment.id, segment.status.shm_segsz, SHM_RDONLY)) == NULL)
        return -1;
    return cache_validate(cache, name, cache->attached, segment.status.shm_segsz);
}

int cache_open(cache_t *cache, const char *name, key_t key)
{
    return within(key, open_segment(cache, name, key));
}

void cache_close(cache_t *cache)
{
    if (cache->attached != NULL)
        shmdt(cache->attached);
    dfile_layout_free(cache->layout);
    *cache = (cache_t){0};
}

static int find_replaceable(key_t key, bool replace, segment_t *old)
{
    if (wait_for_maker(key, old) < 0)
        return -1;
    if (old->id >= 0 && !replace && !is_unfinished(old))
        return tbox_fail("the key exists already; give -r to replace it");
    return 0;
}

int cache_check_free(key_t key, bool replace)
{
    segment_t old;
    return within(key, find_replaceable(key, replace, &old));
}

static int discard(int id)
{
    if (id >= 0 && shmctl(id, IPC_RMID, NULL) < 0 && errno != EINVAL && errno != EIDRM)
        return tbox_fail_errno("cannot remove");
    return 0;
}

static int create(key_t key, size_t size)
{
    int id = shmget(key, size, IPC_CREAT | IPC_EXCL | FILLING_MODE);
    if (id < 0 && errno == EEXIST)
        return tbox_fail("another program has just taken the key");
    if (id < 0)
        return tbox_fail("cannot make a segment of %zu bytes: %s; see the limits in ipcs -l", size,
                         strerror(errno));
    return id;
}

typedef struct {
    tbox_slice_t header;
    const flow_collection_t *contents;
    unsigned threads;
    char *bytes;
    size_t size;
} filling_t;

static int copy_chunk(void *context, size_t index, unsigned worker)
{
    (void)worker;
    const filling_t *filling = context;
    const flow_flat_chunk_t *chunk = &filling->contents->chunks[index];
    memcpy(filling->bytes + filling->header.size + chunk->offset, chunk->region.data, chunk->size);
    return 0;
}

static int move_to_huge_pages(void *context, size_t index, unsigned worker)
{
    (void)worker;
    const filling_t *filling = context;
    const size_t start = index * MOVED_AT_ONCE;
    tbox_move_to_huge_pages(filling->bytes + start, tbox_min(filling->size - start, MOVED_AT_ONCE));
    return 0;
}

/* The system applies no umask to a segment. No other thread is making files by now. */
static mode_t complete_mode(void)
{
    const mode_t mask = umask(0);
    umask(mask);
    return COMPLETE_MODE & ~(mask & S_IRWXG);
}

static int fill(int id, filling_t *filling)
{
    if ((filling->bytes = attach(id, filling->size, 0)) == NULL)
        return -1;
    memcpy(filling->bytes, filling->header.data, filling->header.size);
    struct shmid_ds complete = {
        .shm_perm = {.uid = geteuid(), .gid = getegid(), .mode = complete_mode()}};
    int status =
        tbox_parallel_for(filling->contents->chunk_count, filling->threads, copy_chunk, filling);
    if (status == 0)
        status = tbox_parallel_for(filling->size / MOVED_AT_ONCE + 1, filling->threads,
                                   move_to_huge_pages, filling);
    if (status == 0 && shmctl(id, IPC_SET, &complete) < 0)
        status = tbox_fail_errno("cannot set the mode");
    shmdt(filling->bytes);
    return status;
}

/* The old segment goes only once a trial has shown that the system allows one of the new size. */
static int replace_segment(key_t key, const segment_t *old, filling_t *filling)
{
    const size_t size = filling->size =
        filling->header.size + filling->contents->size + TBOX_PADDING;
    int id = old->id >= 0 ? create(IPC_PRIVATE, size) : 0;
    if (id < 0 || (old->id >= 0 && (discard(id) < 0 || discard(old->id) < 0)) ||
        (id = create(key, size)) < 0)
        return -1;
    if (fill(id, filling) == 0)
        return 0;
    shmctl(id, IPC_RMID, NULL);
    return -1;
}

int cache_publish(key_t key, bool replace, const flow_collection_t *contents, unsigned threads)
{
    tbox_buffer_t header = {0};
    segment_t old;
    int status =
        cache_make_header(contents, &header) < 0 ? -1 : find_replaceable(key, replace, &old);
    if (status == 0) {
        tbox_tempfiles_hold(); /* and so the signals that end the program */
        status = replace_segment(
            key, &old, &(filling_t){tbox_buffer_slice(&header), contents, .threads = threads});
        tbox_tempfiles_release();
    }
    tbox_buffer_free(&header);
    return within(key, status);
}

int cache_remove(key_t key)
{
    segment_t segment;
    return within(key, look_up(key, &segment) < 0 ? -1 : discard(segment.id));
}
