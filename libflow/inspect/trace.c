/* Binding steps with the fields that trace them; see trail.h. For example,
 *
 *     ( compute ( due ( * $due 2 ) ) )
 *
 * is bound as ( compute ( why~1 $due ) ( due ( * $due 2 ) ) ( why~2 $due ) ). So every value that
 * --why prints is one that the step itself has read or made. */
#include "../group/group.h"
#include "../language/keys.h"
#include "../language/trees.h"
#include "trail.h"

/* A clause that is being rewritten, and the trail of its step. */
typedef struct {
    flow_parser_t *parser;
    sexpr_t list;
    size_t capacity;
    const flow_trail_t *trail;
} draft_t;

static const char *new_name(flow_parser_t *parser)
{
    return flow_format(parser->run, FLOW_TRACED "%zu", ++parser->traced_count);
}

static flow_trail_t *extend(flow_run_t *run, flow_trail_t entry)
{
    flow_trail_t *trail = flow_allocate(run, 1, sizeof *trail);
    return trail != NULL ? (*trail = entry, trail) : NULL;
}

static flow_stream_t *with_trail(flow_stream_t *stream, const flow_trail_t *trail)
{
    if (stream == NULL || trail == NULL)
        return NULL;
    stream->trail = trail;
    return stream;
}

/* A stream with no trail has only just been read. */
static flow_stream_t *traced(flow_parser_t *parser, flow_stream_t *stream)
{
    if (stream == NULL || stream->trail != NULL)
        return stream;
    const char *file = new_name(parser), *number = new_name(parser);
    if (file == NULL || number == NULL)
        return NULL;
    return with_trail(
        flow_add_steps(stream, "( compute ( %s ( source-file ) ) ( %s ( record-number ) ) )", file,
                       number),
        extend(parser->run, (flow_trail_t){FLOW_SOURCE, .field = number, .file = file}));
}

/* Renames a stream's traced fields, so that it can meet another that has the same. */
static flow_stream_t *nest(flow_parser_t *parser, flow_stream_t *stream, flow_trail_t *nested)
{
    if ((stream = traced(parser, stream)) == NULL || (nested->field = new_name(parser)) == NULL)
        return NULL;
    const dfile_layout_t *layout = stream->layout;
    flow_choice_t *choices = flow_allocate(parser->run, layout->count, sizeof *choices);
    for (size_t field = 0; field < layout->count; field++) {
        const char *name = layout->names[field];
        if (choices == NULL || (flow_is_traced(name) &&
                                !(name = flow_format(parser->run, "%s%s", nested->field, name))))
            return NULL;
        choices[field] = (flow_choice_t){name, field};
    }
    nested->kind = FLOW_NESTED;
    nested->inner = stream->trail;
    return flow_add_steps(flow_choose(stream, choices, layout->count), "( compute ( %s 1 ) )",
                          nested->field);
}

flow_stream_t *flow_stack_traced(flow_parser_t *parser, flow_stream_t *streams[], size_t count)
{
    if (count == 1)
        return traced(parser, streams[0]);
    const flow_trail_t *trail = NULL;
    for (size_t i = 0; i < count; i++) {
        flow_trail_t *part = extend(parser->run, (flow_trail_t){.before = trail});
        if ((trail = part) == NULL || (streams[i] = nest(parser, streams[i], part)) == NULL)
            return NULL;
    }
    return with_trail(flow_stack(streams, count), trail);
}

static int add_item(draft_t *draft, sexpr_t item)
{
    sexpr_t *items = (sexpr_t *)draft->list.items;
    if (draft->list.count >= draft->capacity) {
        draft->capacity = 2 * draft->list.count + 1;
        if ((items = flow_allocate(draft->parser->run, draft->capacity, sizeof *items)) == NULL)
            return -1;
        draft->list.items = memcpy(items, draft->list.items, draft->list.count * sizeof *items);
    }
    items[draft->list.count++] = item;
    return 0;
}

/* Adds the names of the layout's traced fields, or of its others. */
static int add_names(draft_t *draft, const dfile_layout_t *layout, bool traced_ones)
{
    for (size_t field = 0; field < layout->count; field++)
        if (flow_is_traced(layout->names[field]) == traced_ones &&
            add_item(draft, flow_word_at(&draft->list, layout->names[field], false)) < 0)
            return -1;
    return 0;
}

/* Adds ( NAME X ), and returns the name that it has made up. */
static const char *keep_value(draft_t *draft, const sexpr_t *expression)
{
    const char *name = new_name(draft->parser);
    sexpr_t *items = flow_allocate(draft->parser->run, 2, sizeof *items), pair = draft->list;
    if (name == NULL || items == NULL)
        return NULL;
    items[0] = flow_word_at(expression, name, false);
    items[1] = *expression;
    pair.items = items;
    pair.count = 2;
    return add_item(draft, pair) == 0 ? name : NULL;
}

static int keep_operands(draft_t *draft, const sexpr_t *node, bool may_be_call,
                         const flow_operand_t **operands)
{
    const bool is_call = may_be_call && node->count > 0;
    if (flow_is_field(node) || (is_call && !where_needs_only_arguments(node->items))) {
        flow_operand_t *operand = flow_allocate(draft->parser->run, 1, sizeof *operand);
        if (operand == NULL)
            return -1;
        *operand = (flow_operand_t){node, keep_value(draft, node), *operands};
        return (*operands = operand)->field != NULL ? 0 : -1;
    }
    for (size_t i = is_call; i < node->count; i++)
        if (keep_operands(draft, &node->items[i], !is_call || !where_takes_list(node, i),
                          operands) < 0)
            return -1;
    return 0;
}

static bool is_assignment(const sexpr_t *step, const sexpr_t *item)
{
    if (item->count != 2 || item->items->text == NULL)
        return false;
    return sexpr_is(step->items, "compute") ||
           !(sexpr_is(item->items, "by") || sexpr_is(item->items, "order"));
}

static int trace_assignments(draft_t *draft, const sexpr_t *clause)
{
    flow_run_t *run = draft->parser->run;
    draft->list.count = 1;
    for (const sexpr_t *item = clause->items + 1; item < clause->items + clause->count; item++) {
        flow_trail_t value = {FLOW_VALUE, .before = draft->trail};
        const bool assigns = is_assignment(clause, item);
        if ((assigns && keep_operands(draft, &item->items[1], true, &value.operands) < 0) ||
            add_item(draft, *item) < 0)
            return -1;
        if (!assigns)
            continue;
        value.name = item->items->text;
        value.text = &item->items[1];
        const char *field = flow_format(run, "$%s", value.name);
        const sexpr_t result = flow_word_at(item, field != NULL ? field : "", true);
        if (field == NULL || (value.field = keep_value(draft, &result)) == NULL ||
            (draft->trail = extend(run, value)) == NULL)
            return -1;
    }
    return 0;
}

/* The members are found again by the group's key, which may have expressions in it. */
static int key_members(const sexpr_t *by, flow_trail_t *group)
{
    flow_computed_keys_t keys = {group->members, .is_shown = true};
    if (by != NULL && (by = flow_compute_keys(&keys, by, by->count, false)) == NULL)
        return -1;
    group->members = with_trail(keys.stream, group->members->trail);
    group->key = flow_parse_key(group->members, by, 1);
    return group->key != NULL ? 0 : -1;
}

/* A group's first fields are its key. */
static flow_stream_t *copy_key(flow_parser_t *parser, flow_stream_t *stream, flow_trail_t *group)
{
    const size_t count = stream->layout->count, key_count = group->key->count;
    flow_choice_t *choices = flow_allocate(parser->run, count + key_count, sizeof *choices);
    group->key_fields = flow_allocate(parser->run, key_count, sizeof *group->key_fields);
    if (choices == NULL || group->key_fields == NULL)
        return NULL;
    for (size_t field = 0; field < count + key_count; field++) {
        choices[field].field = field < count ? field : field - count;
        if (field >= count &&
            !(choices[field].name = group->key_fields[field - count] = new_name(parser)))
            return NULL;
    }
    return flow_choose(stream, choices, count + key_count);
}

static flow_stream_t *bind_grouping(draft_t *draft, const flow_syntax_t *syntax,
                                    const sexpr_t *clause, flow_stream_t *input)
{
    flow_parser_t *parser = draft->parser;
    flow_trail_t *group =
        extend(parser->run, (flow_trail_t){FLOW_GROUPED, .text = clause, .members = input});
    if ((draft->trail = group) == NULL)
        return NULL;
    if (syntax->parse == flow_parse_group) {
        const sexpr_t *count = flow_keep_tree(parser->run, tbox_sexpr_parse("( count )", "flow"));
        const sexpr_t *named = flow_name_aggregates(input, clause);
        if (count == NULL || named == NULL || trace_assignments(draft, named) < 0 ||
            (group->field = keep_value(draft, count)) == NULL)
            return NULL;
    }
    flow_stream_t *output = syntax->parse(parser, &draft->list, input);
    if (output != NULL && output->layout == NULL)
        tbox_set_error("--why needs the pivot's values, as in ( on FIELD VALUE... )");
    if (output == NULL || output->layout == NULL ||
        key_members(sexpr_clause(clause, "by"), group) < 0)
        return NULL;
    return copy_key(parser, output, group);
}

/* Replaces the draft's item, which is a list, by one with the layout's traced fields too. */
static int add_traced_to(draft_t *draft, size_t index, const dfile_layout_t *layout)
{
    const sexpr_t before = draft->list;
    draft_t longer = {draft->parser, .list = before.items[index]};
    int status = add_names(&longer, layout, true);
    draft->list.count = 1;
    for (size_t i = 1; i < before.count && status == 0; i++)
        status = add_item(draft, i == index ? longer.list : before.items[i]);
    return status;
}

static int trace_join(draft_t *draft, const sexpr_t *clause)
{
    flow_parser_t *parser = draft->parser;
    if (sexpr_clause(clause, "semi") != NULL || sexpr_clause(clause, "anti") != NULL)
        return 0;
    flow_trail_t *match =
        extend(parser->run, (flow_trail_t){.before = draft->trail, .name = clause->items[1].text});
    if ((draft->trail = match) == NULL ||
        !(parser->next_source = nest(parser, flow_parse_source(parser, &clause->items[1]), match)))
        return -1;
    const sexpr_t *fields = sexpr_clause(clause, "fields");
    return fields != NULL
               ? add_traced_to(draft, (size_t)(fields - clause->items), parser->next_source->layout)
               : 0;
}

/* With no key, it would compare the traced fields too. */
static int trace_unique(draft_t *draft, const sexpr_t *clause, const dfile_layout_t *layout)
{
    if (clause->count > 1 && !flow_is_clause(&clause->items[1], "duplicates"))
        return 0;
    draft->list.count = 1;
    return add_names(draft, layout, false);
}

/* A series' value is shown as coming from the step itself. */
static flow_stream_t *trace_series(draft_t *draft, const sexpr_t *clause, flow_stream_t *output)
{
    flow_run_t *run = draft->parser->run;
    const char *name = clause->items[1].text;
    flow_operand_t *operand = flow_allocate(run, 1, sizeof *operand);
    sexpr_t *field = flow_allocate(run, 1, sizeof *field);
    if (operand == NULL || field == NULL ||
        (*field = flow_field_at(run, clause, name)).text == NULL ||
        (operand->field = new_name(draft->parser)) == NULL)
        return NULL;
    operand->text = clause;
    draft->trail = extend(run, (flow_trail_t){FLOW_VALUE, draft->trail, operand->field,
                                              .name = name, .text = clause, .operands = operand});
    return flow_compute(output, &(flow_assignment_t){operand->field, field}, 1);
}

static int rewrite(draft_t *draft, flow_step_parser_t *parse, const sexpr_t *clause,
                   const dfile_layout_t *layout)
{
    if (parse == flow_parse_compute || parse == flow_parse_window)
        return trace_assignments(draft, clause);
    if (parse == flow_parse_keep)
        return add_names(draft, layout, true);
    if (parse == flow_parse_unique)
        return trace_unique(draft, clause, layout);
    return parse == flow_parse_join ? trace_join(draft, clause) : 0;
}

flow_stream_t *flow_bind_traced(flow_parser_t *parser, const flow_syntax_t *syntax,
                                const sexpr_t *clause, flow_stream_t *input)
{
    if (syntax->starts_stream)
        return syntax->parse(parser, clause, input);
    if ((input = traced(parser, input)) == NULL)
        return NULL;
    draft_t draft = {parser, *clause, .trail = input->trail};
    flow_stream_t *output = NULL;
    if (syntax->parse == flow_parse_group || syntax->parse == flow_parse_pivot)
        output = bind_grouping(&draft, syntax, clause, input);
    else if (rewrite(&draft, syntax->parse, clause, input->layout) == 0)
        output = syntax->parse(parser, &draft.list, input);
    if (output != NULL && output->layout == NULL) {
        tbox_set_error("--why needs the array's keys, as in ( explode FIELD ( fields KEY... ) )");
        return NULL;
    }
    if (output != NULL && syntax->parse == flow_parse_series)
        output = trace_series(&draft, clause, output);
    return with_trail(output, draft.trail);
}
