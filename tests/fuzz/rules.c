/* A control file of dfile_transform, and then values to apply each rule to, with form feeds
 * between. */
#include "../../utils/dfile_transform/script.h"
#include "harness.h"
#include "tbox/text.h"

static dfile_layout_t *layout;
static tbox_slice_t values;

static void try_rule(const flow_rule_t *rule)
{
    flow_rule_scratch_t scratch = {0};
    for (tbox_slice_t rest = values; rest.size > 0;) {
        const tbox_slice_t before = fuzz_take_part(&rest);
        tbox_slice_t after = before;
        int matched = flow_rule_apply(rule, &scratch, &after);
        require(matched == 1 || (matched == 0 && tbox_slice_equal(before, after)));
        if (rule->type == FLOW_REPLACE_WHOLE)
            require(matched == tbox_slice_equal(before, rule->search));
        if (rule->type == FLOW_REPLACE_TEXT)
            require(matched == (memmem(before.data, before.size, rule->search.data,
                                       rule->search.size) != NULL));
    }
    flow_rule_release(rule, &scratch);
}

static void read_control(const char *path)
{
    script_t script = script_load(path, layout);
    script_check_output(&script, script.layout);
    script_free(&script);
}

void fuzz_one(tbox_slice_t input)
{
    tbox_slice_t text = fuzz_take_part(&input);
    if (fuzz_has_costly_pattern(text))
        return;
    values = input;
    tbox_lines_t lines = {.rest = text};
    bool has_regex = false;
    for (tbox_slice_t line; tbox_next_raw_line(&lines, &line);) {
        flow_rule_t rule;
        tbox_arena_t arena = {0};
        if (rule_parse(&rule, &(rule_names_t){0}, line, &arena) < 0)
            fuzz_check_reason();
        else
            try_rule(&rule);
        has_regex |= rule.type == FLOW_REPLACE_MATCHES;
        tbox_regex_free(rule.regex);
        tbox_arena_free(&arena);
    }
    if (has_regex) /* after tool_die, what regcomp had allocated could not be freed */
        return;
    require((layout = dfile_layout_new("t", '.')) != NULL &&
            dfile_layout_add(layout, tbox_slice_of("a")) == 0);
    fuzz_survives(read_control, fuzz_file("control", text));
    dfile_layout_free(layout);
}
