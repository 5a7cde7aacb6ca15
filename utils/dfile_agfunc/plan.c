#include "plan.h"

#include "group.h"

enum { AVERAGE_DIGITS = 15 };

static void insert_function(plan_t *plan, size_t place, function_t function)
{
    tool_check(TBOX_RESERVE(plan->functions, plan->function_capacity, plan->function_count + 1));
    memmove(plan->functions + place + 1, plan->functions + place,
            (plan->function_count++ - place) * sizeof function);
    plan->functions[place] = function;
}

/* Takes the text up to the next comma, and the comma. *rest becomes NULL if there is none. */
static tbox_slice_t take_name(const char **rest)
{
    tbox_slice_t name = {*rest != NULL ? *rest : "", 0};
    name.size = strcspn(name.data, ",");
    *rest = name.data[name.size] == ',' ? name.data + name.size + 1 : NULL;
    return tbox_slice_trim(name);
}

void plan_add_function(plan_t *plan, kind_t kind, const char *argument)
{
    function_t function = {.kind = kind,
                           .styled = kind == AVERAGE,
                           .style = {.notation = TBOX_SIGNIFICANT, .precision = AVERAGE_DIGITS}};
    const char *rest = argument;
    if (kind != COUNT)
        function.source = take_name(&rest);
    function.result = take_name(&rest);

    bool takes_format = kind == SUM || kind == AVERAGE;
    if (function.result.size == 0 || (kind != COUNT && function.source.size == 0) ||
        (rest != NULL && !takes_format))
        tool_usage_error("-%c takes %sRESULT%s, not %s", kind, kind != COUNT ? "FIELD," : "",
                         takes_format ? "[,FORMAT]" : "", tbox_show(tbox_slice_of(argument)).text);
    if (rest != NULL && tbox_style_parse(rest, &function.style) < 0)
        tool_usage_error("-%c: %s", kind, tbox_error());
    function.styled |= rest != NULL;
    insert_function(plan, plan->function_count, function);
}

/* The keys' cells come last: once a group has begun, nothing looks at them until its end. */
static void lay_out_state(plan_t *plan)
{
    plan->state_size = sizeof(uint64_t); /* the count */
    for (size_t i = plan->function_count; i-- > 0;) {
        plan->functions[i].cell = plan->state_size;
        plan->state_size += group_cell_size(plan->functions[i].kind);
    }
}

void plan_complete(plan_t *plan, const dfile_layout_t *input, const char *key,
                   const job_dfile_t *output)
{
    plan->key.layout = plan->input = input;
    if (key != NULL)
        tool_check(dfile_key_parse(&plan->key, key));
    const size_t text_count = dfile_key_text_count(&plan->key);
    for (size_t i = 0; i < plan->key.count; i++) {
        kind_t kind = i < text_count ? KEY_TEXT : KEY_VALUE;
        tbox_slice_t name = tbox_slice_of(input->names[plan->key.parts[i].field]);
        insert_function(plan, i, (function_t){.kind = kind, .source = name, .result = name});
    }
    lay_out_state(plan);

    plan->results = tool_need(dfile_layout_new(output->name, input->point));
    for (function_t *function = plan->functions; function < plan->functions + plan->function_count;
         function++) {
        if (function->kind != COUNT)
            function->field = job_field(input, function->source);
        if (dfile_layout_find(plan->results, function->result) >= 0)
            tool_usage_error("the field %s is named twice; each key and result needs a name of its "
                             "own",
                             tbox_show(function->result).text);
        tool_check(dfile_layout_add(plan->results, function->result));
    }

    plan->writer = job_open_output(output, plan->results);
    const dfile_layout_t *written = dfile_writer_layout(plan->writer);
    for (size_t i = plan->key.count; i < plan->function_count; i++)
        job_field(written, plan->functions[i].result);
    plan->point = written->point;
    plan->encoder = tool_need(dfile_writer_encoder(plan->writer, plan->results));
}

void plan_free(plan_t *plan)
{
    dfile_key_free(&plan->key);
    dfile_layout_free(plan->results);
    free(plan->functions);
}
