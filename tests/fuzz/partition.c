/* A file of bounds or a map for dfile_partition, a value and a date format, with form feeds
 * between. Whatever they hold, a partition's name is a plain file name. No file is made. */
#include "../../utils/dfile_partition/scheme.h"
#include "harness.h"

static tbox_slice_t value;

int only_list(files_t *files, partition_t *partition) __asm__("__wrap_files_create");

int only_list(files_t *files, partition_t *partition)
{
    require(TBOX_RESERVE(files->created, files->capacity, files->count + 1) == 0);
    files->created[files->count++] = partition;
    return 0;
}

static void check_and_free(scheme_t *scheme, const partition_t *partition)
{
    if (partition == NULL)
        fuzz_check_reason();
    else
        require(strchr(".-", partition->name[0]) == NULL && !strpbrk(partition->name, "/*?[ \n$"));
    free(scheme->files->created);
    tbox_arena_free(&scheme->files->arena);
    scheme_free(scheme);
}

static void by_range(const char *path)
{
    files_t files = {0};
    scheme_t scheme = {0};
    scheme_by_range(&scheme, &files, path);
    check_and_free(&scheme, scheme_find(&scheme, value));
}

static void by_map(const char *path)
{
    files_t files = {0};
    scheme_t scheme = {0};
    scheme_by_map(&scheme, &files, path);
    check_and_free(&scheme, scheme_find(&scheme, value));
}

static void by_value_and_date(const char *format)
{
    files_t files = {0};
    scheme_t scheme = {0};
    scheme_by_value(&scheme, &files);
    check_and_free(&scheme, scheme_find_or_name(&scheme, value));

    period_name_t day;
    if (date_name_period(value, format[0] != '\0' ? format : NULL, DAY, &day) < 0)
        fuzz_check_reason();
    else
        require(strlen(day.text) == DAY && strspn(day.text, "0123456789-") == DAY);
}

void fuzz_one(tbox_slice_t input)
{
    const char *path = fuzz_file("control", fuzz_take_part(&input));
    value = fuzz_take_part(&input);
    fuzz_survives(by_range, path);
    fuzz_survives(by_map, path);
    by_value_and_date(input.data);
}
