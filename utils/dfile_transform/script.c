#include "script.h"

#include "dfile/value.h"
#include "tbox/control.h"
#include "tbox/text.h"
#include "tool.h"

static int add_step(script_t *script, tbox_slice_t line, size_t number)
{
    dfile_layout_t *layout = script->layout;
    rule_t rule;
    if (TBOX_RESERVE(script->steps, script->capacity, script->count + 1) < 0 ||
        rule_parse(&rule, line, &script->arena) < 0)
        return -1;
    ssize_t source = dfile_layout_require(layout, rule.source);
    ssize_t target = dfile_layout_find(layout, rule.target);
    if (source < 0 || (target < 0 && dfile_layout_add(layout, rule.target) < 0))
        return -1;
    const size_t field = target < 0 ? layout->count - 1 : (size_t)target;

    /* A rule can make anything of a number or a date, so the input's sample says nothing of it. */
    dfile_type_t *type = &layout->types[field];
    if (type->kind > DFILE_TEXT)
        *type = (dfile_type_t){DFILE_UNTYPED, .point = type->point};
    type->notation = layout->types[source].notation;
    if (dfile_derive_notation(type, &script->arena) < 0)
        return -1;
    script->steps[script->count++] = (step_t){rule, number, (size_t)source, field};
    return 0;
}

static void map_fields(script_t *script)
{
    bool *written = tool_need(tbox_new(script->layout->count, sizeof *written));
    for (size_t i = 0; i < script->count; i++)
        written[script->steps[i].target] = true;
    for (size_t field = 0; field < script->layout->count; field++)
        tool_check(dfile_map_add(&script->map, written[field] ? DFILE_NO_SOURCE : 0, field));
    free(written);
}

script_t script_load(const char *path, const dfile_layout_t *input)
{
    script_t script = {.path = path, .input_count = input->count};
    script.layout = tool_need(dfile_layout_new(input->owner, input->point));
    tool_check(dfile_layout_add_all(script.layout, input));

    tbox_buffer_t text = {0};
    tool_check(tbox_control_load(path, &text));
    tbox_lines_t lines = {.rest = tbox_buffer_slice(&text)};
    for (tbox_slice_t line; tbox_next_line(&lines, &line);)
        if (add_step(&script, line, lines.number) < 0)
            tool_fail("%s:%zu: %s", path, lines.number, tbox_error());
    tbox_buffer_free(&text);
    if (script.count == 0)
        tool_fail("%s: the control file has no rule", path);
    map_fields(&script);
    return script;
}

void script_check_output(const script_t *script, const dfile_layout_t *output)
{
    bool *passed_on = tool_need(tbox_new(script->layout->count, sizeof *passed_on));
    const step_t *const end = script->steps + script->count;
    for (const step_t *step = script->steps; step < end; step++)
        passed_on[step->source] |= step->source != step->target;
    for (const step_t *step = script->steps; step < end; step++)
        if (step->target >= script->input_count && !passed_on[step->target] &&
            dfile_layout_require(output, step->rule.target) < 0)
            tool_fail("%s:%zu: %s", script->path, step->line, tbox_error());
    free(passed_on);
}

void script_free(script_t *script)
{
    for (size_t i = 0; i < script->count; i++)
        tbox_regex_free(script->steps[i].rule.regex);
    free(script->steps);
    dfile_layout_free(script->layout);
    dfile_map_free(&script->map);
    tbox_arena_free(&script->arena);
}
