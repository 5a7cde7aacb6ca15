/* dfile_agfunc: counts, sums, averages and extremes for each group of records. */
#include "modes.h"

static const tool_option_t options[] = {
    {'k', "key", "FIELDS", "the fields to group by; without it, all records are one group", false},
    {'i', "input", "DFILE", "the input, in key order unless -H is given", false},
    {'o', "output", "DFILE", "the output: a record for each group, in key order", false},
    {'H', "hash", NULL, "take the input in any order", false},
    {COUNT, "count", "RESULT", "the number of records", true},
    {SUM, "sum", "FIELD,RESULT[,FORMAT]", "the exact sum", true},
    {AVERAGE, "average", "FIELD,RESULT[,FORMAT]", "the average", true},
    {MINIMUM, "min", "FIELD,RESULT", "the lowest value, by bytes", true},
    {MAXIMUM, "max", "FIELD,RESULT", "the highest value, by bytes", true},
    {NUMERIC_MINIMUM, "numeric-min", "FIELD,RESULT", "the lowest number", true},
    {NUMERIC_MAXIMUM, "numeric-max", "FIELD,RESULT", "the highest number", true},
    {0},
};

static const tool_t tool = {
    .name = "dfile_agfunc",
    .usage = "[-H] [-k FIELDS] [FUNCTION...] [OPTION...] -i DFILE -o DFILE",
    .summary = "Total each group of records. Each function may repeat, and skips empty values.\n"
               "A FORMAT is as for printf, such as %.2f; it rounds halves away from zero.",
    .example = "dfile_agfunc -H -k city -c people -s owes,total,%.2f -i people.csv -o -",
    .options = options,
    .traits = TOOL_READS_RECORDS | TOOL_WRITES_RECORDS,
};

int main(int argc, char *argv[])
{
    plan_t plan = {0};
    tool_start(&tool, argc, argv);
    for (int option; (option = tool_next_option()) != -1;)
        if (strchr("kioH", option) == NULL)
            plan_add_function(&plan, (kind_t)option, optarg);
    const char *key = tool_argument('k');
    const job_dfile_t from = job_dfile(tool_required('i'), tool_settings.input_filter);
    const job_dfile_t to = job_dfile(tool_required('o'), tool_settings.output_filter);
    if (key == NULL && plan.function_count == 0)
        tool_usage_error("-k FIELDS or a function, such as -c RESULT, is required");

    const size_t memory = tool_memory();
    const bool hashed = tool_given('H') && key != NULL;
    if (hashed)
        tool_settings.threads = job_threads_within(memory, 2, tool_settings.threads);
    job_input_t *input = job_open_input(&from);
    plan_complete(&plan, input->layout, key, &to);

    if (hashed)
        group_by_hash(&plan, input, memory);
    else
        group_sorted(&plan, input);
    plan_free(&plan);
    return job_finish();
}
