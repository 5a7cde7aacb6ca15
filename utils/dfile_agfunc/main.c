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
    const char *key = NULL, *input_name = NULL, *output_name = NULL;
    bool hashed = false;
    plan_t plan = {0};
    tool_start(&tool, argc, argv);
    for (int option; (option = tool_next_option()) != -1;) {
        switch (option) {
        case 'k':
            key = optarg;
            break;
        case 'i':
            input_name = optarg;
            break;
        case 'o':
            output_name = optarg;
            break;
        case 'H':
            hashed = true;
            break;
        default:
            plan_add_function(&plan, (kind_t)option, optarg);
        }
    }
    tool_require(input_name, "-i DFILE");
    tool_require(output_name, "-o DFILE");
    if (key == NULL)
        tool_require(plan.functions, "-k FIELDS or a function, such as -c RESULT,");

    size_t memory = tool_memory();
    hashed = hashed && key != NULL;
    if (hashed)
        tool_settings.threads = job_threads_within(memory, 2, tool_settings.threads);
    const job_dfile_t from = job_dfile(input_name, tool_settings.input_filter);
    const job_dfile_t to = job_dfile(output_name, tool_settings.output_filter);
    job_input_t *input = job_open_input(&from);
    plan_complete(&plan, input->layout, key, &to);

    if (hashed)
        group_by_hash(&plan, input, memory);
    else
        group_sorted(&plan, input);
    plan_free(&plan);
    return job_finish();
}
