/* dfile_partition: splits a dfile into many files, by hash, range, value or date. */
#include "spread.h"
#include "tbox/text.h"

enum { MOST_WIDTH = 20 };

static const tool_option_t options[] = {
    {'f', "field", "FIELD", "the field that decides a record's partition", false},
    {'i', "input", "DFILE", "the input", false},
    {'o', "output", "DFILE", "the output; %p in its path stands for the partition", false},
    {'h', "partitions", "N|FILE", "N partitions by hash; or by range, from a file of bounds",
     false},
    {'w', "width", "N", "pad the numbers of hash partitions with zeros to N digits", false},
    {'v', "by-value", NULL, "a partition for each value", false},
    {'d', "by-date", "year|month|day", "a partition for each period", false},
    {'D', "date-format", "FORMAT", "how dates are spelled, as for strptime: %d/%m/%Y", false},
    {'M', "map", "FILE", "name the partitions by lines of VALUE:NAME[:readonly]", false},
    {'l', "list", "FILE", "list the partitions' names there", false},
    {0},
};

static const tool_t tool = {
    .name = "dfile_partition",
    .usage = "-f FIELD -h N [-w N] [OPTION...] -i DFILE -o DFILE\n"
             "-f FIELD -h FILE [OPTION...] -i DFILE -o DFILE\n"
             "-f FIELD {-v | -d PERIOD [-D FORMAT]} [-M FILE] [OPTION...] -i DFILE -o DFILE",
    .summary = "Split a dfile into partitions. Each keeps its records in their order.",
    .example = "dfile_partition -f sold -d month -i sales.csv -o 'months/%p.csv'",
    .options = options,
    .traits = TOOL_READS_RECORDS | TOOL_WRITES_RECORDS,
};

static period_t read_period(const char *word)
{
    static const char *const words[] = {"year", "month", "day"};
    static const period_t periods[] = {YEAR, MONTH, DAY};
    for (size_t i = 0; i < TBOX_COUNT(words); i++)
        if (tbox_is_keyword(tbox_slice_of(word), words[i]))
            return periods[i];
    tool_usage_error("-d takes year, month or day, not %s", tbox_show(tbox_slice_of(word)).text);
}

/* Returns the number of partitions if they go by hash, or else 0. */
static size_t read_method(scheme_t *scheme)
{
    const char *fixed = tool_argument('h');
    const bool by_hash = fixed != NULL && fixed[strspn(fixed, "0123456789")] == '\0';
    const int methods = tool_given('h') + tool_given('v') + tool_given('d');
    if (methods > 1 || (methods == 0 && !tool_given('M')))
        tool_usage_error("give one of -h, -v and -d");
    if (tool_given('h') && tool_given('M'))
        tool_usage_error("-M goes with -v or -d, not with -h");
    if (tool_given('w') && !by_hash)
        tool_usage_error("-w goes only with -h N");
    if (tool_given('D') && !tool_given('d'))
        tool_usage_error("-D goes only with -d");
    scheme->period = tool_given('d') ? read_period(tool_required('d')) : NO_PERIOD;
    scheme->date_format = tool_argument('D');
    return by_hash ? tool_count_argument('h', 1, MOST_PARTITIONS) : 0;
}

int main(int argc, char *argv[])
{
    tool_start(&tool, argc, argv);
    tool_read_options();
    const char *field_name = tool_required('f');
    const job_dfile_t from = job_dfile(tool_required('i'), tool_settings.input_filter);
    job_dfile_t to = job_dfile(tool_required('o'), tool_settings.output_filter);
    to.partitioned = true;
    scheme_t scheme = {0};
    const size_t hash_count = read_method(&scheme);
    const int width = tool_given('w') ? (int)tool_count_argument('w', 1, MOST_WIDTH) : 0;

    job_input_t *input = job_open_input(&from);
    size_t field = job_field(input->layout, tbox_slice_of(field_name));
    files_t files;
    files_open(&files, &to, input->layout);
    tbox_outfile_t *list = tool_given('l') ? job_open_file(tool_argument('l')) : NULL;

    if (hash_count > 0)
        scheme_by_hash(&scheme, &files, hash_count, width);
    else if (tool_given('h'))
        scheme_by_range(&scheme, &files, tool_argument('h'));
    else if (tool_given('M'))
        scheme_by_map(&scheme, &files, tool_argument('M'));
    else
        scheme_by_value(&scheme, &files);
    spread(input, field, &scheme);

    files_finish(&files, list, scheme.method != BY_HASH);
    scheme_free(&scheme);
    return job_finish();
}
