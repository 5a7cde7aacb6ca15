/* Reading dfile_transform's control file, and binding its rules to the input's fields. */
#include "script.h"

#include "dfile/value.h"
#include "tbox/control.h"
#include "tbox/text.h"
#include "tool.h"

static int add_rule(script_t *script, tbox_slice_t line, size_t number)
{
    dfile_layout_t *layout = script->layout;
    flow_rule_t rule;
    rule_names_t names;
    if (TBOX_RESERVE(script->rules, script->rule_capacity, script->count + 1) < 0 ||
        TBOX_RESERVE(script->lines, script->line_capacity, script->count + 1) < 0 ||
        rule_parse(&rule, &names, line, &script->arena) < 0)
        return -1;
    ssize_t source = dfile_layout_require(layout, names.source);
    ssize_t target = dfile_layout_find(layout, names.target);
    if (source < 0 || (target < 0 && dfile_layout_add(layout, names.target) < 0))
        return -1;
    const size_t field = target < 0 ? layout->count - 1 : (size_t)target;

    /* A rule can make anything of a number or a date, so the input's sample says nothing of it. */
    dfile_type_t *type = &layout->types[field];
    if (type->kind > DFILE_TEXT)
        *type = (dfile_type_t){DFILE_UNTYPED, .point = type->point};
    type->stored_as = 0;
    type->notation = layout->types[source].notation;
    if (dfile_derive_notation(type, &script->arena) < 0)
        return -1;
    rule.source = (size_t)source;
    rule.target = field;
    script->lines[script->count] = number;
    script->rules[script->count++] = rule;
    return 0;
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
        if (add_rule(&script, line, lines.number) < 0)
            tool_fail("%s:%zu: %s", path, lines.number, tbox_error());
    tbox_buffer_free(&text);
    if (script.count == 0)
        tool_fail("%s: the control file has no rule", path);
    return script;
}

void script_check_output(const script_t *script, const dfile_layout_t *output)
{
    bool *passed_on = tool_need(tbox_new(script->layout->count, sizeof *passed_on));
    const flow_rule_t *const rules = script->rules;
    for (size_t i = 0; i < script->count; i++)
        passed_on[rules[i].source] |= rules[i].source != rules[i].target;
    for (size_t i = 0; i < script->count; i++) {
        const size_t target = rules[i].target;
        if (target >= script->input_count && !passed_on[target] &&
            dfile_layout_require(output, tbox_slice_of(script->layout->names[target])) < 0)
            tool_fail("%s:%zu: %s", script->path, script->lines[i], tbox_error());
    }
    free(passed_on);
}

void script_free(script_t *script)
{
    for (size_t i = 0; i < script->count; i++)
        tbox_regex_free(script->rules[i].regex);
    free(script->rules);
    free(script->lines);
    dfile_layout_free(script->layout);
    tbox_arena_free(&script->arena);
}
