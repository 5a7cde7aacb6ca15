/* dfile_partition: splits a dfile into many files, by hash, range, value or date. */
#include "byte_order.h"
#include "flow/partition.h"
#include "front.h"
#include "tbox/text.h"

enum { MOST_WIDTH = 20 };

static const tool_option_t options[] = {
    {'f', "field", "FIELD", "the field that decides a record's partition; FIELD.n for a number",
     false},
    {'i', "input", "DFILE", "the input (default: -)", false},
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
    .usage = "-f FIELD -h N [-w N] [OPTION...] [-i DFILE] -o DFILE\n"
             "-f FIELD -h FILE [OPTION...] [-i DFILE] -o DFILE\n"
             "-f FIELD {-v | -d PERIOD [-D FORMAT]} [-M FILE] [OPTION...] [-i DFILE] -o DFILE",
    .summary = "Split a dfile into partitions. Each keeps its records in their order.",
    .example = "dfile_partition -f sold -d month -i sales.csv -o 'months/%p.csv'",
    .options = options,
    .traits = TOOL_READS_RECORDS | TOOL_WRITES_RECORDS | TOOL_WRITES_PARTITIONS,
};

static flow_period_t read_period(const char *word)
{
    static const char *const words[] = {"year", "month", "day"};
    static const flow_period_t periods[] = {FLOW_YEAR, FLOW_MONTH, FLOW_DAY};
    for (size_t i = 0; i < TBOX_COUNT(words); i++)
        if (tbox_is_keyword(tbox_slice_of(word), words[i]))
            return periods[i];
    tool_usage_error("-d takes year, month or day, not %s", tbox_show(tbox_slice_of(word)).text);
}

static flow_partitioning_t read_method(void)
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

    flow_partitioning_t how = {
        .method = by_hash         ? FLOW_BY_HASH
                  : fixed != NULL ? FLOW_BY_RANGE
                                  : FLOW_BY_VALUE,
        .count = by_hash ? tool_count_argument('h', 1, FLOW_MOST_PARTITIONS) : 0,
        .width = tool_given('w') ? (int)tool_count_argument('w', 1, MOST_WIDTH) : 0,
        .path = fixed,
        .period = tool_given('d') ? read_period(tool_required('d')) : FLOW_NO_PERIOD,
        .date_format = tool_argument('D'),
        .list = tool_argument('l'),
    };
    if (tool_given('M')) {
        how.method = FLOW_BY_MAP;
        how.path = tool_argument('M');
    }
    return how;
}

int main(int argc, char *argv[])
{
    tool_start(&tool, argc, argv);
    tool_read_options();
    const char *field = tool_required('f');
    tool_required('o');
    flow_partitioning_t how = read_method();

    flow_run_t *run = front_start();
    const flow_dfile_t from = front_input();
    const flow_dfile_t to = front_output();
    flow_input_t *input = front_open_input(&from);
    dfile_key_t *key = tool_need(flow_new_key(run, input->layout));
    tool_check(dfile_key_parse_part(key, tbox_slice_of(field)));
    how.key = key->parts[0];
    flow_stream_t *records = tool_need(flow_read(run, input));
    if (how.method == FLOW_BY_RANGE && how.period == FLOW_NO_PERIOD &&
        byte_order_is_assumed(input, &how.key)) {
        how.misorder = byte_order_start(run, byte_order_plan(input, &how.key));
        records = tool_need(flow_check_byte_order(records, how.key.field, how.misorder));
    }
    tool_need(flow_partition(records, &to, &how));
    return front_finish();
}
