/* Time zones: finding one's file, keeping what it says, and looking up an offset.
 *
 * A zone is a list of periods, each with one offset. An index gives the period in force at the
 * start of each half year, so a lookup is one jump and a step or two. */
#include "tbox/zone.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "tbox/file.h"
#include "tzif.h"

enum { BUCKETS = 1024, LONGEST_NAME = 64, LARGEST_FILE = 1 << 20 };
enum { SPAN_BITS = 24 }; /* an entry of the index is for 2^24 seconds, or 194 days */

typedef enum { UTC, LOCAL } clock_kind_t;

typedef struct {
    int64_t from[2]; /* by each clock; locally, the end of the time that is skipped or repeated */
    int64_t offset;
} period_t;

struct tbox_zone {
    period_t *periods; /* one that never starts follows the last */
    uint32_t *index;
    int64_t index_start, index_end;
    int64_t cycle_start;

    const tbox_zone_t *next; /* in its bucket */
    size_t name_size;
    char name[LONGEST_NAME + 1];
};

/* Zones never change, and are only added at the head of a list, so finding one takes no lock. */
static _Atomic(const tbox_zone_t *) buckets[BUCKETS];
static pthread_mutex_t adding = PTHREAD_MUTEX_INITIALIZER;

static int list_periods(tbox_zone_t *zone, const tbox_tzif_t *file)
{
    if ((zone->periods = tbox_new(file->count + 1, sizeof *zone->periods)) == NULL)
        return -1;
    period_t *last = zone->periods;
    *last = (period_t){{INT64_MIN, INT64_MIN}, file->transitions[0].offset};
    for (size_t i = 1; i < file->count; i++) {
        const tbox_transition_t *change = &file->transitions[i];
        const int64_t larger = change->offset > last->offset ? change->offset : last->offset;
        *++last = (period_t){{change->utc, change->utc + larger}, change->offset};
    }
    last[1] = (period_t){.from = {INT64_MAX, INT64_MAX}};
    zone->cycle_start = file->cycle_start;
    if (file->count > 1) {
        zone->index_start = zone->periods[1].from[UTC] - TBOX_LARGEST_OFFSET - 1;
        zone->index_end = last->from[UTC];
    }
    return 0;
}

/* Each entry is a period that has begun, by both clocks, at the start of its span. */
static int make_index(tbox_zone_t *zone)
{
    const size_t count = (size_t)((zone->index_end - zone->index_start) >> SPAN_BITS) + 1;
    if ((zone->index = tbox_new(count, sizeof *zone->index)) == NULL)
        return -1;
    uint32_t period = 0;
    for (size_t i = 0; i < count; i++) {
        const int64_t start = zone->index_start + (int64_t)(i << SPAN_BITS);
        while (zone->periods[period + 1].from[UTC] <= start - TBOX_LARGEST_OFFSET)
            period++;
        zone->index[i] = period;
    }
    return 0;
}

static int64_t offset_at(const tbox_zone_t *zone, clock_kind_t clock, int64_t time)
{
    if (time >= zone->cycle_start)
        time = zone->cycle_start + (time - zone->cycle_start) % TBOX_CYCLE_SECONDS;
    const period_t *period = zone->periods;
    if (time > zone->index_start) {
        const int64_t within = time < zone->index_end ? time : zone->index_end;
        period += zone->index[(within - zone->index_start) >> SPAN_BITS];
    }
    while (period[1].from[clock] <= time)
        period++;
    return period->offset;
}

int64_t tbox_zone_local(const tbox_zone_t *zone, int64_t utc)
{
    return utc + offset_at(zone, UTC, utc);
}

int64_t tbox_zone_utc(const tbox_zone_t *zone, int64_t local)
{
    return local - offset_at(zone, LOCAL, local);
}

/* Names come from data too. None may lead out of the directory, or spell another's path anew. */
static bool is_safe(const char *name)
{
    return name[0] != '/' && strchr(name, '.') == NULL && strstr(name, "//") == NULL;
}

/* Returns 1, 0 if the path is not a zone's file, or -1. */
static int read_file(const char *path, tbox_tzif_t *file)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return errno == ENOENT || errno == ENOTDIR ? 0 : tbox_fail_errno("cannot open");
    tbox_buffer_t bytes = {0};
    struct stat facts;
    int status = 0;
    if (fstat(fd, &facts) < 0)
        status = tbox_fail_errno("cannot read");
    else if (S_ISREG(facts.st_mode))
        status = tbox_read_all(fd, LARGEST_FILE, &bytes) < 0 ? -1 : 0;
    close(fd);
    if (status == 0 && bytes.size >= 4 && memcmp(bytes.data, "TZif", 4) == 0)
        status = tbox_tzif_parse(tbox_buffer_slice(&bytes), file) < 0 ? -1 : 1;
    tbox_buffer_free(&bytes);
    return status;
}

/* Returns 1, 0 if there is no zone of that name, or -1. UTC needs no file. */
static int load(tbox_zone_t *zone)
{
    if (strcmp(zone->name, "UTC") == 0) {
        const tbox_tzif_t utc = {&(tbox_transition_t){0}, .count = 1, .cycle_start = INT64_MAX};
        return list_periods(zone, &utc) < 0 || make_index(zone) < 0 ? -1 : 1;
    }
    const char *directory = getenv("TZDIR");
    if (directory == NULL || directory[0] == '\0')
        directory = "/usr/share/zoneinfo";
    char *path = tbox_format("%s/%s", directory, zone->name);
    if (path == NULL)
        return -1;
    tbox_tzif_t file = {0};
    int status = read_file(path, &file);
    if (status < 0)
        tbox_prefix_error("%s", path);
    else if (status > 0 && (list_periods(zone, &file) < 0 || make_index(zone) < 0))
        status = -1;
    free(file.transitions);
    free(path);
    return status;
}

static int add(_Atomic(const tbox_zone_t *) *bucket, tbox_slice_t name)
{
    tbox_zone_t *zone = tbox_new(1, sizeof *zone);
    if (zone == NULL)
        return -1;
    memcpy(zone->name, name.data, tbox_min(name.size, LONGEST_NAME));
    zone->name_size = strlen(zone->name);
    const int status = zone->name_size == name.size && is_safe(zone->name) ? load(zone) : 0;
    if (status == 0)
        tbox_set_error("unknown time zone %s; write one as Europe/Oslo or UTC, and install tzdata "
                       "if the system lacks it",
                       tbox_show(name).text);
    if (status <= 0) {
        free(zone->periods);
        free(zone);
        return status;
    }
    zone->next = *bucket;
    *bucket = zone;
    return 1;
}

static const tbox_zone_t *search(const tbox_zone_t *zone, tbox_slice_t name)
{
    while (zone != NULL && !tbox_slice_equal((tbox_slice_t){zone->name, zone->name_size}, name))
        zone = zone->next;
    return zone;
}

const char *tbox_zone_name(const tbox_zone_t *zone)
{
    return zone->name;
}

int tbox_zone_find(tbox_slice_t name, const tbox_zone_t **zone)
{
    size_t hash = name.size; /* names share their starts, so only their ends are hashed */
    for (size_t i = name.size - tbox_min(name.size, 5); i < name.size; i++)
        hash = hash * 31 + (unsigned char)name.data[i];
    _Atomic(const tbox_zone_t *) *bucket = &buckets[hash % BUCKETS];
    if ((*zone = search(*bucket, name)) != NULL)
        return 1;
    pthread_mutex_lock(&adding);
    const int status = search(*bucket, name) != NULL ? 1 : add(bucket, name);
    pthread_mutex_unlock(&adding);
    *zone = search(*bucket, name);
    return status;
}
