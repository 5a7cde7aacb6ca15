/* dfile_agfunc: counts, sums, averages and extremes for each group of records. */
#include "byte_order.h"
#include "flow/group.h"
#include "front.h"

enum { AVERAGE_DIGITS = 15 };

/* The functions' flags, in the order of flow_total_kind_t. */
static const char function_flags[] = "csamMnN";

static const tool_option_t options[] = {
    {'k', "key", "FIELDS", "the fields to group by; without it, all records are one group", false},
    {'i', "input", "DFILE", "the input, in key order unless -H is given (default -)", false},
    {'o', "output", "DFILE", "the output: a record for each group, in key order (default -)",
     false},
    {'H', "hash", NULL, "take the input in any order", false},
    {'c', "count", "RESULT", "the number of records", true},
    {'s', "sum", "FIELD,RESULT[,FORMAT]", "the exact sum", true},
    {'a', "average", "FIELD,RESULT[,FORMAT]", "the average", true},
    {'m', "min", "FIELD,RESULT", "the lowest value, by bytes; or time, for FIELD.t", true},
    {'M', "max", "FIELD,RESULT", "the highest value, by bytes; or time, for FIELD.t", true},
    {'n', "numeric-min", "FIELD,RESULT", "the lowest number", true},
    {'N', "numeric-max", "FIELD,RESULT", "the highest number", true},
    {0},
};

static const tool_t tool = {
    .name = "dfile_agfunc",
    .usage = "[-H] [-k FIELDS] [FUNCTION...] [OPTION...] [-i DFILE] [-o DFILE]",
    .summary = "Total each group of records. Each function may repeat, and skips empty values.\n"
               "A FORMAT is as for printf, such as %.2f; it rounds halves away from zero.",
    .example = "dfile_agfunc -H -k city -c people -s owes,total,%.2f -i people.csv",
    .options = options,
    .traits = TOOL_READS_RECORDS | TOOL_WRITES_RECORDS,
};

/* A function as the command line has it: FIELD,RESULT,FORMAT, less what does not apply. */
typedef struct {
    flow_total_kind_t kind;
    tbox_strings_t names;
    bool is_styled;
    tbox_style_t style;
} function_t;

static tbox_slice_t name_of(const function_t *function, size_t index)
{
    return tbox_slice_trim(tbox_slice_of(function->names.items[index]));
}

static tbox_slice_t result_of(const function_t *function)
{
    return name_of(function, function->names.count - 1);
}

static function_t parse_function(int flag, const char *argument)
{
    const flow_total_kind_t kind =
        (flow_total_kind_t)(strchr(function_flags, flag) - function_flags);
    function_t function = {kind, .is_styled = kind == FLOW_AVERAGE,
                           .style = {.notation = TBOX_SIGNIFICANT, .precision = AVERAGE_DIGITS}};
    const size_t name_count = kind == FLOW_COUNT ? 1 : 2;
    const char *rest = argument;
    do
        tool_check(dfile_take_field(&function.names, &rest));
    while (rest != NULL && function.names.count < name_count);

    const bool takes_format = kind == FLOW_SUM || kind == FLOW_AVERAGE;
    if (function.names.count < name_count || name_of(&function, 0).size == 0 ||
        result_of(&function).size == 0 || (rest != NULL && !takes_format))
        tool_usage_error("-%c takes %sRESULT%s, not %s", flag, name_count > 1 ? "FIELD," : "",
                         takes_format ? "[,FORMAT]" : "", tbox_show(tbox_slice_of(argument)).text);
    if (rest != NULL && tbox_style_parse(rest, &function.style) < 0)
        tool_usage_error("-%c: %s", flag, tbox_error());
    function.is_styled |= rest != NULL;
    return function;
}

/* The last letter of FIELD.a or FIELD.t, which it takes off; or 0. */
static char take_method(const dfile_layout_t *input, tbox_slice_t *name)
{
    if (name->size <= 2 || name->data[name->size - 2] != '.' ||
        dfile_layout_find(input, *name) >= 0)
        return '\0';
    const char method = name->data[name->size - 1];
    if (method != 'a' && method != 't')
        return '\0';
    name->size -= 2;
    return method;
}

static flow_stream_t *check_order(flow_stream_t *stream, size_t field, dfile_misorder_plan_t plan)
{
    return tool_need(
        flow_check_byte_order(stream, field, byte_order_start(stream->step->run, plan)));
}

static flow_stream_t *check_extreme(flow_stream_t *stream, const flow_input_t *input,
                                    const flow_total_t *total)
{
    const dfile_key_part_t part = {.field = total->field};
    if (!byte_order_is_assumed(input, &part))
        return stream;
    dfile_misorder_plan_t plan = byte_order_plan(input, &part);
    plan.advice_for_numbers =
        total->kind == FLOW_MIN
            ? "put -n for -m to compare numbers, or end the field with .a for bytes"
            : "put -N for -M to compare numbers, or end the field with .a for bytes";
    plan.advice_for_times = "end the field with .t for times, or with .a for bytes";
    return check_order(stream, total->field, plan);
}

/* The stream may gain a check of the field. */
static flow_total_t bind_function(const function_t *function, const flow_input_t *input,
                                  flow_stream_t **stream)
{
    flow_total_t total = {function->kind, .style = function->is_styled ? &function->style : NULL};
    tbox_slice_t name = name_of(function, 0);
    const bool is_extreme = function->kind == FLOW_MIN || function->kind == FLOW_MAX;
    const char method = (char)(is_extreme ? take_method(input->layout, &name) : '\0');
    if (function->kind != FLOW_COUNT)
        total.field = front_field(input->layout, name);
    if (method == 't')
        total.kind = function->kind == FLOW_MIN ? FLOW_EARLIEST : FLOW_LATEST;
    if (is_extreme && method == '\0')
        *stream = check_extreme(*stream, input, &total);
    return total;
}

/* With -H, the key puts the groups in order. */
static flow_stream_t *check_key(flow_stream_t *stream, const flow_input_t *input,
                                const dfile_key_t *key)
{
    for (const dfile_key_part_t *part = key->parts; part < key->parts + key->count; part++)
        if (part->descending && byte_order_is_assumed(input, part))
            stream = check_order(stream, part->field, byte_order_plan(input, part));
    return stream;
}

static void add_result(dfile_layout_t *results, tbox_slice_t name, dfile_type_t type)
{
    if (dfile_layout_find(results, name) >= 0)
        tool_usage_error("the field %s is named twice; each key and result needs a name of its own",
                         tbox_show(name).text);
    tool_check(dfile_layout_add_typed(results, name, type));
}

/* A formatted result is text, which will have the output's decimal mark. */
static dfile_type_t type_of(const flow_total_t *total, const dfile_layout_t *input)
{
    if (total->style != NULL)
        return (dfile_type_t){.point = input->point};
    if (total->kind == FLOW_COUNT || total->kind == FLOW_SUM)
        return (dfile_type_t){.kind = DFILE_NUMBER, .point = '.'};
    dfile_type_t type = input->types[total->field];
    type.invented = 0;
    return type;
}

static void plan(const function_t functions[], size_t count)
{
    flow_run_t *run = front_start();
    const flow_dfile_t from = front_input(), to = front_output();
    flow_input_t *input = front_open_input(&from);
    const dfile_layout_t *layout = input->layout;
    const dfile_key_t *key = tool_given('k') ? front_key(layout, tool_argument('k'))
                                             : tool_need(flow_new_key(run, layout));
    if (tool_given('k') && !tool_given('H'))
        flow_declare_order(input, key, "use -H");

    flow_stream_t *records = front_need(flow_read(run, input));
    if (tool_given('k') && tool_given('H'))
        records = check_key(records, input, key);

    dfile_layout_t *results = tool_need(flow_new_layout(run, layout));
    flow_total_t *totals = tool_need(flow_allocate(run, count, sizeof *totals));
    results->owner = to.name;
    for (size_t i = 0; i < key->count; i++)
        add_result(results, tbox_slice_of(layout->names[key->parts[i].field]),
                   layout->types[key->parts[i].field]);
    for (size_t i = 0; i < count; i++) {
        totals[i] = bind_function(&functions[i], input, &records);
        add_result(results, result_of(&functions[i]), type_of(&totals[i], layout));
        totals[i].name = results->names[results->count - 1];
    }

    dfile_writer_t *writer = front_open_output(&to, results);
    const dfile_layout_t *written = dfile_writer_layout(writer);
    for (size_t i = 0; i < count; i++)
        front_field(written, result_of(&functions[i]));
    flow_stream_t *groups = flow_group_totals(records, key, totals, count, written->point);
    front_need(flow_write(groups, writer, NULL));
}

int main(int argc, char *argv[])
{
    function_t *functions = NULL;
    size_t count = 0, capacity = 0;
    tool_start(&tool, argc, argv);
    for (int option; (option = tool_next_option()) != -1;) {
        if (strchr("kioH", option) != NULL)
            continue;
        tool_check(TBOX_RESERVE(functions, capacity, count + 1));
        functions[count++] = parse_function(option, optarg);
    }
    if (!tool_given('k') && count == 0)
        tool_usage_error("-k FIELDS or a function, such as -c RESULT, is required");

    plan(functions, count);
    const int status = front_finish();
    for (size_t i = 0; i < count; i++)
        tbox_strings_free(&functions[i].names);
    free(functions);
    return status;
}
