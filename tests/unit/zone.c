/* Zone files of kinds that the system may lack, against the C library's reading of TZ. */
#include "tbox/zone.h"
#include "support.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static char directory[4096];

typedef struct {
    char bytes[256];
    size_t size;
} file_t;

static void put(file_t *file, int64_t value, size_t size)
{
    while (size-- > 0)
        file->bytes[file->size++] = (char)((uint64_t)value >> 8 * size);
}

/* A header and its data: UTC, and an hour ahead from 1000 seconds into 1970 if `changes` is 1. */
static void put_block(file_t *file, char version, size_t time_size, int changes)
{
    memcpy(file->bytes + file->size, (char[]){'T', 'Z', 'i', 'f', version}, 5);
    file->size += 32;
    put(file, changes, 4), put(file, 2, 4), put(file, 1, 4);
    if (changes > 0)
        put(file, 1000, time_size), put(file, 1, 1);
    put(file, 0, 6), put(file, 3600 << 16, 6), put(file, 0, 1);
}

static file_t file_with(const char *rule, int changes)
{
    file_t file = {0};
    put_block(&file, '3', 4, 0);
    put_block(&file, '3', 8, changes);
    file.size += (size_t)snprintf(file.bytes + file.size, 64, "\n%s\n", rule);
    return file;
}

static int load(const file_t *file, const tbox_zone_t **zone)
{
    static int number;
    char path[sizeof directory + 16];
    snprintf(path, sizeof path, "%s/z%d", directory, number++);
    FILE *stream = fopen(path, "w");
    require(stream != NULL && fwrite(file->bytes, 1, file->size, stream) == file->size &&
            fclose(stream) == 0);
    const int status = tbox_zone_find(tbox_slice_of(strrchr(path, '/') + 1), zone);
    unlink(path);
    return status;
}

static void compare_year(const tbox_zone_t *zone, int year)
{
    const time_t start = timegm(&(struct tm){.tm_year = year - 1900, .tm_mday = 1});
    for (time_t utc = start; utc < start + 366L * 86400; utc += 1800) {
        struct tm parts;
        require(localtime_r(&utc, &parts) != NULL);
        if (tbox_zone_local(zone, utc) != utc + parts.tm_gmtoff)
            fail_msg("%s at %lld", getenv("TZ"), (long long)utc);
    }
}

static void every_form_of_rule(void **state)
{
    (void)state;
    static const char *const rules[] = {
        "CET-1CEST,M3.5.0,M10.5.0/3",     "<+1030>-10:30<+11>-11,M10.1.0,M4.1.0",
        "IST-1GMT0,M10.5.0,M3.5.0/1",     "<-02>2<-01>,M3.5.0/-1,M10.5.0/0",
        "EET-2EEST,M2.5.4/50,M10.4.4/50", "AAA3BBB,J60,J300/1:30:15",
        "AAA+3BBB,59/0,300/24",           "<+0545>-5:45",
    };
    static const int years[] = {1971, 2024, 2100, 2373, 2374, 2375, 9998};
    for (size_t i = 0; i < TBOX_COUNT(rules); i++) {
        const file_t file = file_with(rules[i], i % 2 == 1);
        const tbox_zone_t *zone;
        require(load(&file, &zone) == 1 && setenv("TZ", rules[i], 1) == 0);
        tzset();
        for (size_t year = 0; year < TBOX_COUNT(years); year++)
            compare_year(zone, years[year]);
    }
}

static void summer_all_year(void **state)
{
    (void)state;
    const file_t file = file_with("EST5EDT,0/0,J365/25", 0);
    const tbox_zone_t *zone;
    require(load(&file, &zone) == 1);
    for (int64_t utc = 0; utc < 5L * 366 * 86400; utc += 3600)
        assert_int_equal(utc - tbox_zone_local(zone, utc), 4 * 3600);
}

static void with_no_rule_the_last_offset_stays(void **state)
{
    (void)state;
    file_t files[2] = {file_with("", 1)};
    put_block(&files[1], '\0', 4, 1);
    for (size_t i = 0; i < TBOX_COUNT(files); i++) {
        const tbox_zone_t *zone;
        require(load(&files[i], &zone) == 1);
        assert_int_equal(tbox_zone_local(zone, 999), 999);
        assert_int_equal(tbox_zone_local(zone, 1000), 4600);
        assert_int_equal(tbox_zone_utc(zone, 4599), 4599);
        assert_int_equal(tbox_zone_utc(zone, 9000003600), 9000000000);
    }
}

static void a_file_that_is_cut_short_is_refused(void **state)
{
    (void)state;
    const tbox_zone_t *zone;
    for (file_t file = file_with("CET-1CEST,M3.5.0,M10.5.0/3", 1); --file.size >= 4;)
        assert_int_equal(load(&file, &zone), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_of_rule),
        cmocka_unit_test(summer_all_year),
        cmocka_unit_test(with_no_rule_the_last_offset_stays),
        cmocka_unit_test(a_file_that_is_cut_short_is_refused),
    };
    const char *parent = getenv("TMPDIR");
    snprintf(directory, sizeof directory, "%s/zones-XXXXXX", parent != NULL ? parent : "/tmp");
    if (mkdtemp(directory) == NULL || setenv("TZDIR", directory, 1) < 0)
        return 1;
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    rmdir(directory);
    return failures;
}
