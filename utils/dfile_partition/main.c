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

typedef struct {
    const char *field, *input, *output, *bounds, *map, *list;
    size_t hash_count;
    int width;
    bool by_value;
} request_t;

static period_t read_period(const char *word)
{
    static const char *const words[] = {"year", "month", "day"};
    static const period_t periods[] = {YEAR, MONTH, DAY};
    for (size_t i = 0; i < TBOX_COUNT(words); i++)
        if (tbox_is_keyword(tbox_slice_of(word), words[i]))
            return periods[i];
    tool_usage_error("-d takes year, month or day, not %s", tbox_show(tbox_slice_of(word)).text);
}

static void check_method(const request_t *request, const scheme_t *scheme)
{
    bool fixed = request->hash_count > 0 || request->bounds != NULL;
    int methods = fixed + request->by_value + (scheme->period != NO_PERIOD);
    if (methods > 1 || (methods == 0 && request->map == NULL))
        tool_usage_error("give one of -h, -v and -d");
    if (fixed && request->map != NULL)
        tool_usage_error("-M goes with -v or -d, not with -h");
    if (request->width > 0 && request->hash_count == 0)
        tool_usage_error("-w goes only with -h N");
    if (scheme->date_format != NULL && scheme->period == NO_PERIOD)
        tool_usage_error("-D goes only with -d");
}

static void read_options(request_t *request, scheme_t *scheme)
{
    for (int option; (option = tool_next_option()) != -1;) {
        switch (option) {
        case 'f':
            request->field = optarg;
            break;
        case 'i':
            request->input = optarg;
            break;
        case 'o':
            request->output = optarg;
            break;
        case 'h':
            if (optarg[strspn(optarg, "0123456789")] == '\0')
                request->hash_count = tool_count_argument(1, MOST_PARTITIONS);
            else
                request->bounds = optarg;
            break;
        case 'w':
            request->width = (int)tool_count_argument(1, MOST_WIDTH);
            break;
        case 'v':
            request->by_value = true;
            break;
        case 'd':
            scheme->period = read_period(optarg);
            break;
        case 'D':
            scheme->date_format = optarg;
            break;
        case 'M':
            request->map = optarg;
            break;
        case 'l':
            request->list = optarg;
            break;
        }
    }
}

int main(int argc, char *argv[])
{
    request_t request = {0};
    scheme_t scheme = {0};
    tool_start(&tool, argc, argv);
    read_options(&request, &scheme);
    tool_require(request.field, "-f FIELD");
    tool_require(request.input, "-i DFILE");
    tool_require(request.output, "-o DFILE");
    check_method(&request, &scheme);

    const job_dfile_t from = job_dfile(request.input, tool_settings.input_filter);
    job_dfile_t to = job_dfile(request.output, tool_settings.output_filter);
    to.partitioned = true;
    job_input_t *input = job_open_input(&from);
    size_t field = job_field(input->layout, tbox_slice_of(request.field));
    files_t files;
    files_open(&files, &to, input->layout);
    tbox_outfile_t *list = request.list != NULL ? job_open_file(request.list) : NULL;

    if (request.hash_count > 0)
        scheme_by_hash(&scheme, &files, request.hash_count, request.width);
    else if (request.bounds != NULL)
        scheme_by_range(&scheme, &files, request.bounds);
    else if (request.map != NULL)
        scheme_by_map(&scheme, &files, request.map);
    else
        scheme_by_value(&scheme, &files);
    spread(input, field, &scheme);

    files_finish(&files, list, scheme.method != BY_HASH);
    scheme_free(&scheme);
    return job_finish();
}
