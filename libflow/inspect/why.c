/* The plan of --why. The traced stream's records that pass the condition are the results. Where a
 * trail starts at a group, the group's input is joined with them, on its key, which gives the next
 * level; and so on back to the reads. */
#include <inttypes.h>

#include "../execution/state.h"
#include "flow/inspect.h"
#include "flow/join.h"
#include "trail.h"

enum { MOST_LEVELS = 200 };

typedef struct {
    flow_parser_t *parser;
    const char *condition;
    const flow_dfile_t *output;
    flow_ends_t ends; /* the caller's */

    const flow_level_t *results;
    const flow_collection_t *counts, *total;
    size_t level_count;
    flow_stream_t **sources; /* each has the source records of one read, on one level */
    size_t source_count, source_capacity;
} why_t;

/* A walk along one level's trail. */
typedef struct {
    why_t *why;
    flow_level_t *level;
    flow_stream_t *records;
    const char *prefix; /* of the fields' names; it is itself a field, unless it is empty */
    bool is_matched;    /* it has gone into a join's side */
} walk_t;

static ssize_t find_field(const walk_t *walk, const char *prefix, const char *field)
{
    const char *name = flow_format(walk->why->parser->run, "%s%s", prefix, field);
    return name != NULL ? dfile_layout_require(walk->records->layout, tbox_slice_of(name)) : -1;
}

/* The records that have the part of the trail at which the walk is. */
static flow_stream_t *present(const walk_t *walk)
{
    return *walk->prefix == '\0'
               ? walk->records
               : flow_add_steps(walk->records, "( where ( = $%s 1 ) )", walk->prefix);
}

typedef struct {
    dfile_layout_t *names;
    flow_choice_t *choices;
} columns_t;

/* A name that is taken is left to the field that has it, which is the later. */
static int add_column(const walk_t *walk, columns_t *columns, const char *name, const char *prefix,
                      const char *field)
{
    const ssize_t found = name != NULL ? find_field(walk, prefix, field) : -1;
    if (found < 0)
        return -1;
    if (dfile_layout_find(columns->names, tbox_slice_of(name)) >= 0)
        return 0;
    columns->choices[columns->names->count] = (flow_choice_t){name, (size_t)found};
    return dfile_layout_add(columns->names, tbox_slice_of(name));
}

static int add_columns(const walk_t *walk, columns_t *columns, const flow_trail_t *trail,
                       const char *prefix)
{
    flow_run_t *run = walk->why->parser->run;
    for (; trail != NULL; trail = trail->before) {
        if (trail->kind == FLOW_VALUE &&
            add_column(walk, columns, trail->name, prefix, trail->field) < 0)
            return -1;
        if (trail->kind != FLOW_NESTED)
            continue;
        const char *inner = flow_format(run, "%s%s", prefix, trail->field);
        const flow_trail_t *start = trail->inner;
        while (start->before != NULL)
            start = start->before;
        if (inner == NULL ||
            (trail->name == NULL && tbox_slice_starts(tbox_slice_of(walk->prefix), inner) &&
             add_columns(walk, columns, trail->inner, inner) < 0))
            return -1;
        if (trail->name != NULL && start->kind == FLOW_SOURCE &&
            (add_column(walk, columns, flow_format(run, "%s record", trail->name), inner,
                        start->field) < 0 ||
             add_column(walk, columns, flow_format(run, "%s file", trail->name), inner,
                        start->file) < 0))
            return -1;
    }
    return 0;
}

/* A source record is listed with its matches, and the values that were computed for it. A trail
 * runs backward, so the columns after the first few are turned round. */
static int list_sources(const walk_t *walk, const flow_trail_t *source)
{
    why_t *why = walk->why;
    flow_run_t *run = why->parser->run;
    const dfile_layout_t *layout = walk->records->layout;
    columns_t columns = {flow_new_layout(run, layout),
                         flow_allocate(run, layout->count, sizeof *columns.choices)};
    if (columns.names == NULL || columns.choices == NULL ||
        add_column(walk, &columns, "result", "", FLOW_RESULT) < 0 ||
        add_column(walk, &columns, "file", walk->prefix, source->file) < 0 ||
        add_column(walk, &columns, "record", walk->prefix, source->field) < 0)
        return -1;
    size_t low = columns.names->count;
    if ((why->output != NULL && add_columns(walk, &columns, walk->level->trail, "") < 0) ||
        TBOX_RESERVE(why->sources, why->source_capacity, why->source_count + 1) < 0)
        return -1;
    for (size_t high = columns.names->count - 1; low < high; low++, high--) {
        const flow_choice_t held = columns.choices[low];
        columns.choices[low] = columns.choices[high];
        columns.choices[high] = held;
    }
    flow_stream_t *sources = flow_choose(present(walk), columns.choices, columns.names->count);
    return (why->sources[why->source_count++] = sources) != NULL ? 0 : -1;
}

static flow_level_t *add_level(why_t *why, flow_stream_t *records, const flow_trail_t *trail);

static flow_stream_t *find_members(const walk_t *walk, const flow_trail_t *group)
{
    flow_run_t *run = walk->why->parser->run;
    dfile_key_t *key = flow_new_key(run, walk->records->layout);
    flow_choice_t *copies = flow_allocate(run, 2, sizeof *copies);
    const ssize_t result = find_field(walk, "", FLOW_RESULT),
                  number = find_field(walk, "", FLOW_NUMBER);
    if (key == NULL || copies == NULL || result < 0 || number < 0)
        return NULL;
    copies[0] = (flow_choice_t){FLOW_RESULT, (size_t)result};
    copies[1] = (flow_choice_t){FLOW_PARENT, (size_t)number};
    for (size_t i = 0; i < group->key->count; i++) {
        dfile_key_part_t part = group->key->parts[i];
        const ssize_t field = find_field(walk, walk->prefix, group->key_fields[i]);
        part.field = (size_t)field;
        part.stated = true;
        if (field < 0 || dfile_key_add(key, part) < 0)
            return NULL;
    }
    const flow_join_t join = {FLOW_INNER, .input_key = group->key, .side_key = key,
                              .copies = copies, .copy_count = 2};
    return flow_add_steps(flow_join(group->members, present(walk), &join),
                          "( sort " FLOW_PARENT " ) ( window ( " FLOW_NUMBER " ( row-number ) ) )");
}

static int follow(walk_t walk, const flow_trail_t *trail)
{
    if (trail == NULL)
        return 0;
    if (follow(walk, trail->before) < 0)
        return -1;
    if (trail->kind == FLOW_SOURCE && !walk.is_matched)
        return list_sources(&walk, trail);
    if (trail->kind == FLOW_NESTED) {
        walk.is_matched |= trail->name != NULL;
        walk.prefix = flow_format(walk.why->parser->run, "%s%s", walk.prefix, trail->field);
        return walk.prefix != NULL ? follow(walk, trail->inner) : -1;
    }
    if (trail->kind != FLOW_GROUPED)
        return 0;
    flow_level_t *below = add_level(walk.why, find_members(&walk, trail), trail->members->trail);
    if (below == NULL)
        return -1;
    below->group = trail;
    below->prefix = walk.prefix;
    below->next = walk.level->first_below;
    walk.level->first_below = below;
    return 0;
}

static flow_level_t *add_level(why_t *why, flow_stream_t *records, const flow_trail_t *trail)
{
    flow_level_t *level = flow_allocate(why->parser->run, 1, sizeof *level);
    if (why->level_count++ == MOST_LEVELS) {
        tbox_set_error("--why would follow more groups than the limit of %d", MOST_LEVELS);
        return NULL;
    }
    flow_stream_t *shown =
        flow_add_steps(records,
                       "( where ( <= $" FLOW_RESULT " %d ) ) ( top %d ( by " FLOW_RESULT
                       " ) ( order " FLOW_NUMBER " ) )",
                       FLOW_MOST_RESULTS, FLOW_MOST_SOURCES);
    if (level == NULL || (level->shown = flow_collect(shown)) == NULL)
        return NULL;
    level->trail = trail;
    return follow((walk_t){why, level, records, "", false}, trail) == 0 ? level : NULL;
}

static int plan_levels(void *context, flow_stream_t *stream, bool written)
{
    (void)written;
    why_t *why = context;
    flow_parser_t *parser = why->parser;
    const sexpr_t *condition =
        flow_keep_tree(parser->run, tbox_sexpr_parse(why->condition, "--why"));
    if (condition == NULL || !(condition = flow_expand_expression(&parser->definitions, condition)))
        return -1;
    flow_stream_t *results = flow_add_steps(
        flow_where(stream, condition),
        "( window ( " FLOW_RESULT " ( row-number ) ) ( " FLOW_NUMBER " $" FLOW_RESULT " ) )");
    if ((why->total = flow_collect(flow_add_steps(results, "( group ( n ( count ) ) )"))) == NULL ||
        (why->results = add_level(why, results, stream->trail)) == NULL)
        return -1;
    flow_stream_t *sources = flow_stack(why->sources, why->source_count);
    why->counts = flow_collect(flow_add_steps(
        sources, "( where ( <= $result %d ) ) ( group ( by result ) ( n ( count ) ) )",
        FLOW_MOST_RESULTS));
    if (why->counts == NULL || why->output == NULL)
        return why->counts != NULL ? 0 : -1;
    return flow_write_dfile(flow_add_steps(sources, "( sort result )"), why->output) ? 0 : -1;
}

static flow_stream_t *read_inputs(void *context)
{
    const why_t *why = context;
    return why->ends.read(why->ends.context);
}

static int report_rest(const why_t *why, tbox_buffer_t *report)
{
    uint64_t total;
    if (tbox_parse_count(flow_collected(why->total, 0, 0), 0, UINT64_MAX, &total) < 0)
        return -1;
    if (total == 0)
        return tbox_buffer_format(report, "no record passes the condition\n");
    return total > FLOW_MOST_RESULTS
               ? tbox_buffer_format(report, "and %" PRIu64 " more records pass the condition\n",
                                    total - FLOW_MOST_RESULTS)
               : 0;
}

/* Whoever adds --why to a command that has -o does not mean to lose that output. */
static int refuse_real_output(flow_parser_t *parser, const flow_dfile_t *sources)
{
    if (sources == NULL || parser->chain_count == 0 || flow_ends_in_write(parser))
        return 0;
    dfile_entry_t *entry = flow_find_entry(parser->run, sources->name);
    if (entry == NULL)
        return -1;
    if (dfile_entry_peek(entry, &sources->tags) < 0 || entry->layout == NULL ||
        dfile_layout_find(entry->layout, tbox_slice_of("result")) >= 0)
        return 0;
    return tbox_fail("with --why, -o gets the source records, and they would replace those of %s; "
                     "leave it out, or name another file",
                     sources->name);
}

int flow_why(flow_parser_t *parser, const char *stream, const char *condition,
             const flow_dfile_t *sources, tbox_buffer_t *report)
{
    why_t why = {parser, condition, sources, .ends = parser->ends};
    parser->ends.read = read_inputs;
    parser->ends.write = plan_levels;
    parser->ends.context = &why;
    parser->bind = flow_bind_traced;
    parser->stack = flow_stack_traced;
    const bool failed = refuse_real_output(parser, sources) < 0 || flow_show(parser, stream) < 0 ||
                        flow_bind(parser) < 0 || flow_parse_execute(parser) < 0 ||
                        flow_report_derivations(why.results, why.counts, report) < 0 ||
                        report_rest(&why, report) < 0;
    free(why.sources);
    return failed ? -1 : 0;
}
