/* A file of bounds or a map for dfile_partition, a value and a date format, with form feeds
 * between. Whatever they hold, a partition's name is a plain file name. No file is made. */
#include "../../libflow/partition/date.h"
#include "../../libflow/partition/scheme.h"
#include "harness.h"

int only_list(flow_files_t *files, flow_partition_t *partition) __asm__("__wrap_flow_files_create");

int only_list(flow_files_t *files, flow_partition_t *partition)
{
    require(TBOX_RESERVE(files->created, files->capacity, files->count + 1) == 0);
    files->created[files->count++] = partition;
    return 0;
}

static void route(flow_partitioning_t how, bool is_numeric, tbox_slice_t value)
{
    flow_files_t files = {0};
    flow_scheme_t scheme = {how, is_numeric, .files = &files};
    const flow_partition_t *partition = NULL;
    if (flow_scheme_init(&scheme) == 0)
        partition = how.method == FLOW_BY_VALUE ? flow_scheme_find_or_name(&scheme, value)
                                                : flow_scheme_find(&scheme, value);
    if (partition == NULL)
        fuzz_check_reason();
    else
        require(strchr(".-", partition->name[0]) == NULL && !strpbrk(partition->name, "/*?[ \n$"));
    flow_scheme_free(&scheme);
    flow_files_free(&files);
}

void fuzz_one(tbox_slice_t input)
{
    flow_partitioning_t how = {.path = fuzz_file("control", fuzz_take_part(&input))};
    const tbox_slice_t value = fuzz_take_part(&input);
    for (how.method = FLOW_BY_RANGE; how.method <= FLOW_BY_VALUE; how.method++) {
        route(how, false, value);
        route(how, true, value);
    }
    char day[TBOX_TIME_SIZE + 1] = "";
    dfile_interpreter_t interpreter = dfile_interpreter((dfile_type_t){.point = '.'}, NULL);
    how.period = FLOW_DAY;
    how.date_format = input.size > 0 ? input.data : NULL;
    if (flow_name_period(&how, &interpreter, 0, value, day) != DFILE_ACCEPTED)
        fuzz_check_reason();
    else
        require(strlen(day) == FLOW_DAY && strspn(day, "0123456789-") == FLOW_DAY);
}
