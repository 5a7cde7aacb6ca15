/* The C library knows one zone at a time, the one that TZ names, and takes a lock to answer. So it
 * is asked about each zone only once, for a list of all the changes of offset, and every conversion
 * is then a binary search of that list.
 *
 * The list is made by walking through the years in steps shorter than any offset has lasted, and
 * halving each step that ends on another offset down to the second of the change. No zone changed
 * before 1840. From 2100 all follow yearly rules, which repeat with the calendar every 400 years.
 */
#include "tbox/zone.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "tbox/calendar.h"

enum { BUCKETS = 256, LONGEST_NAME = 64 };

static const int64_t year_1840 = -4102444800, year_2100 = 4102444800;
static const int64_t short_step = INT64_C(3) * TBOX_DAY_SECONDS,
                     long_step = INT64_C(25) * TBOX_DAY_SECONDS;
static const int64_t cycle = INT64_C(146097) * TBOX_DAY_SECONDS;

typedef enum { UTC, LOCAL } clock_kind_t;

typedef struct {
    int64_t from[2]; /* by each clock; locally, the end of the time that is skipped or repeated */
    int64_t offset;
} period_t;

struct tbox_zone {
    const tbox_zone_t *next; /* in its bucket */
    period_t *periods;
    size_t count, capacity;
    char name[LONGEST_NAME + 1];
};

/* Zones are only ever added, at the head of a list, so looking one up takes no lock. */
static _Atomic(const tbox_zone_t *) buckets[BUCKETS];
static pthread_mutex_t adding = PTHREAD_MUTEX_INITIALIZER;

/* Another thread may be reading an environment that was put in place, so none is freed. */
typedef struct environment {
    struct environment *earlier;
    char zone_setting[sizeof "TZ=:" + LONGEST_NAME];
    char *settings[];
} environment_t;

static environment_t *environments;

static int64_t ask_offset(int64_t utc)
{
    struct tm parts = {0};
    localtime_r(&(time_t){utc}, &parts);
    return parts.tm_gmtoff;
}

static int add_period(tbox_zone_t *zone, period_t period)
{
    if (TBOX_RESERVE(zone->periods, zone->capacity, zone->count + 1) < 0)
        return -1;
    zone->periods[zone->count++] = period;
    return 0;
}

static int list_periods(tbox_zone_t *zone)
{
    int64_t now = year_1840, offset = ask_offset(now);
    if (add_period(zone, (period_t){{INT64_MIN, INT64_MIN}, offset}) < 0)
        return -1;
    while (now < year_2100 + cycle + long_step) {
        int64_t later = now + (now < year_2100 ? short_step : long_step);
        if (ask_offset(later) != offset) {
            while (later - now > 1) {
                const int64_t middle = now + (later - now) / 2;
                *(ask_offset(middle) == offset ? &now : &later) = middle;
            }
            const int64_t before = offset;
            offset = ask_offset(later);
            const int64_t settled = later + (before > offset ? before : offset);
            if (add_period(zone, (period_t){{later, settled}, offset}) < 0)
                return -1;
        }
        now = later;
    }
    return 0;
}

/* glibc takes a zone whose file it fails to read for UTC, under the name's first word: Europe. */
static bool is_loaded(const char *name)
{
    const size_t size = strlen(tzname[0]);
    return strncmp(name, tzname[0], size) != 0 || (size > 0 && name[size] != '/');
}

/* setenv would free or move what other threads may be reading; a whole new list does not. */
static int load(tbox_zone_t *zone)
{
    char **const own = environ;
    size_t count = 0;
    while (own != NULL && own[count] != NULL)
        count++;
    environment_t *environment = tbox_new(1, sizeof *environment + (count + 2) * sizeof *own);
    if (environment == NULL)
        return -1;
    environment->earlier = environments;
    environments = environment;
    snprintf(environment->zone_setting, sizeof environment->zone_setting, "TZ=:%s", zone->name);
    environment->settings[0] = environment->zone_setting;
    for (size_t i = 0; i < count; i++)
        environment->settings[i + 1] = own[i];

    environ = environment->settings;
    tzset();
    const int status = is_loaded(zone->name)
                           ? list_periods(zone)
                           : tbox_fail("cannot read the time zone %s", zone->name);
    environ = own;
    tzset();
    return status;
}

/* The C library takes any name that it does not know for UTC. The zones under right/ count leap
 * seconds. Returns 1, 0 or -1. */
static int find_file(const char *name)
{
    if (name[0] == '/' || strchr(name, '.') != NULL || strncmp(name, "right/", 6) == 0)
        return 0;
    const char *directory = getenv("TZDIR");
    char path[PATH_MAX], magic[4] = "";
    snprintf(path, sizeof path, "%s/%s",
             directory != NULL && directory[0] != '\0' ? directory : "/usr/share/zoneinfo", name);
    FILE *file = fopen(path, "re");
    if (file == NULL)
        return errno == ENOENT || errno == ENOTDIR ? 0 : tbox_fail_errno("%s: cannot open", path);
    const bool is_zone = fread(magic, sizeof magic, 1, file) == 1 && memcmp(magic, "TZif", 4) == 0;
    fclose(file);
    return is_zone;
}

static const tbox_zone_t *search(const tbox_zone_t *zone, tbox_slice_t name)
{
    while (zone != NULL && !tbox_slice_equal(tbox_slice_of(zone->name), name))
        zone = zone->next;
    return zone;
}

static int add(_Atomic(const tbox_zone_t *) *bucket, tbox_slice_t name)
{
    tbox_zone_t *zone = tbox_new(1, sizeof *zone);
    if (zone == NULL)
        return -1;
    memcpy(zone->name, name.data, tbox_min(name.size, LONGEST_NAME));
    int status = 0;
    if (tbox_slice_equal(name, tbox_slice_of("UTC")))
        status = add_period(zone, (period_t){{INT64_MIN, INT64_MIN}, 0}) < 0 ? -1 : 1;
    else if (strlen(zone->name) == name.size && (status = find_file(zone->name)) > 0)
        status = load(zone) < 0 ? -1 : 1;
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

int tbox_zone_find(tbox_slice_t name, const tbox_zone_t **zone)
{
    size_t hash = 0;
    for (size_t i = 0; i < name.size; i++)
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

static int64_t offset_at(const tbox_zone_t *zone, clock_kind_t clock, int64_t time)
{
    if (time >= year_2100)
        time = year_2100 + (time - year_2100) % cycle;
    const period_t *period = zone->periods;
    for (size_t count = zone->count; count > 1; count -= count / 2)
        period += period[count / 2].from[clock] <= time ? count / 2 : 0;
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
