/* What --why prints: each result, and beneath it its trail, from the source records on.
 *
 *     account=7, due=1.46
 *       from 2 records of the group on line 4
 *         calls.csv record 1
 *           join rates.csv: rates.csv record 2
 *           charge = ( * 61 0.01 ) = 0.61
 *         ...
 *       ( sum $charge ) is 1.22
 *       due = ( round ( * 1.22 1.2 ) 2 ) = 1.46 */
#include <inttypes.h>

#include "dfile/value.h"
#include "trail.h"

typedef struct {
    tbox_buffer_t *text;
    uint64_t sources; /* that have been shown for this result */
} printer_t;

/* One record, and a part of its trail. */
typedef struct {
    const flow_level_t *level;
    size_t record;
    const char *prefix;
    int depth;
    bool is_matched; /* it is in a join's side */
} place_t;

static size_t find_field(const place_t *at, const char *prefix, const char *field)
{
    const dfile_layout_t *layout = at->level->shown->layout;
    const size_t size = strlen(prefix);
    size_t found = 0;
    while (found + 1 < layout->count && !(strncmp(layout->names[found], prefix, size) == 0 &&
                                          strcmp(layout->names[found] + size, field) == 0))
        found++;
    return found;
}

static tbox_slice_t value_of(const place_t *at, const char *prefix, const char *field)
{
    return flow_collected(at->level->shown, at->record, find_field(at, prefix, field));
}

static int start_line(const printer_t *self, const place_t *at)
{
    return tbox_buffer_format(self->text, "\n%*s", 2 * at->depth, "");
}

static bool is_bare(tbox_slice_t value)
{
    for (size_t i = 0; i < value.size; i++)
        if (value.data[i] == '\0' || strchr("0123456789+-.:TZ", value.data[i]) == NULL)
            return false;
    return value.size > 0;
}

/* A value as a constant. A number that only its field's notation explains is made plain. */
static int print_constant(const printer_t *self, const place_t *at, const char *field)
{
    const size_t index = find_field(at, at->prefix, field);
    tbox_slice_t text = flow_collected(at->level->shown, at->record, index);
    dfile_interpreter_t interpreter =
        dfile_interpreter(at->level->shown->layout->types[index], NULL);
    dfile_value_t value;
    tbox_decimal_t plain;
    char digits[TBOX_DECIMAL_TEXT_SIZE];
    if (dfile_read_value(&interpreter, text, 0, TBOX_IS_TEXT, &value) == DFILE_ACCEPTED &&
        value.class == TBOX_IS_NUMBER &&
        (tbox_decimal_parse(text, '.', &plain) != TBOX_NUMBER ||
         tbox_decimal_compare(plain, value.number) != 0))
        text = (tbox_slice_t){digits, tbox_decimal_print(value.number, '.', digits)};
    if (is_bare(text))
        return tbox_buffer_add(self->text, text);
    int status = tbox_buffer_format(self->text, "\"");
    for (size_t i = 0; i < text.size && status == 0; i++)
        status = tbox_buffer_format(self->text, "%s", text.data[i] == '"' ? "\\" : "") < 0
                     ? -1
                     : flow_show_value(self->text, (tbox_slice_t){text.data + i, 1});
    return status < 0 ? -1 : tbox_buffer_format(self->text, "\"");
}

static int print_filled(const printer_t *self, const place_t *at, const sexpr_t *node,
                        const flow_operand_t *operands)
{
    for (const flow_operand_t *each = operands; each != NULL; each = each->next)
        if (each->text == node)
            return print_constant(self, at, each->field);
    if (node->text != NULL)
        return tbox_sexpr_print(node, self->text);
    int status = tbox_buffer_format(self->text, "( ");
    for (size_t i = 0; i < node->count && status == 0; i++)
        status = print_filled(self, at, &node->items[i], operands) < 0
                     ? -1
                     : tbox_buffer_format(self->text, " ");
    return status < 0 ? -1 : tbox_buffer_format(self->text, ")");
}

/* A call that needs more than its arguments, such as an aggregate, gets a line of its own. */
static int print_calls(const printer_t *self, const place_t *at, const flow_operand_t *operand)
{
    if (operand == NULL)
        return 0;
    if (print_calls(self, at, operand->next) < 0)
        return -1;
    if (operand->text->text != NULL)
        return 0;
    if (start_line(self, at) < 0 || tbox_sexpr_print(operand->text, self->text) < 0 ||
        tbox_buffer_format(self->text, " is ") < 0)
        return -1;
    return print_constant(self, at, operand->field);
}

static int print_value(const printer_t *self, const place_t *at, const flow_trail_t *value)
{
    const bool is_operand = value->operands != NULL && value->operands->text == value->text;
    const bool has_steps = !is_operand && value->text->text == NULL;
    if ((has_steps && print_calls(self, at, value->operands) < 0) || start_line(self, at) < 0 ||
        flow_show_value(self->text, tbox_slice_of(value->name)) < 0 ||
        (has_steps && (tbox_buffer_format(self->text, " = ") < 0 ||
                       print_filled(self, at, value->text, value->operands) < 0)) ||
        tbox_buffer_format(self->text, " = ") < 0 || print_constant(self, at, value->field) < 0)
        return -1;
    if (!is_operand)
        return 0;
    return tbox_buffer_format(self->text, ", from ") < 0
               ? -1
               : tbox_sexpr_print(value->text, self->text);
}

/* What follows a source record is set in beneath it. */
static int print_source(printer_t *self, place_t *at, const flow_trail_t *source)
{
    const tbox_slice_t number = value_of(at, at->prefix, source->field);
    self->sources += !at->is_matched;
    if ((!at->is_matched && start_line(self, at) < 0) ||
        (at->is_matched && tbox_buffer_format(self->text, " ") < 0) ||
        flow_show_value(self->text, value_of(at, at->prefix, source->file)) < 0)
        return -1;
    at->depth += !at->is_matched;
    return tbox_buffer_format(self->text, " record %.*s", (int)number.size, number.data);
}

static int print_trail(printer_t *self, place_t *at, const flow_trail_t *trail);

static int print_nested(printer_t *self, place_t *at, const flow_trail_t *nested)
{
    const bool is_present = value_of(at, at->prefix, nested->field).size > 0;
    place_t inner = *at;
    if (nested->name != NULL) {
        if (start_line(self, at) < 0 || tbox_buffer_format(self->text, "join %s:%s", nested->name,
                                                           is_present ? "" : " no match") < 0)
            return -1;
        inner.is_matched = true;
        inner.depth++;
    }
    if (!is_present)
        return 0;
    char *prefix = tbox_format("%s%s", at->prefix, nested->field);
    const int status =
        (inner.prefix = prefix) != NULL ? print_trail(self, &inner, nested->inner) : -1;
    free(prefix);
    if (nested->name == NULL)
        at->depth = inner.depth;
    return status;
}

static int print_members(printer_t *self, const place_t *at, const flow_trail_t *group)
{
    const tbox_slice_t count =
        group->field != NULL ? value_of(at, at->prefix, group->field) : tbox_slice_of("the");
    if (start_line(self, at) < 0 ||
        tbox_buffer_format(self->text, "from %.*s record%s of the %s on line %u", (int)count.size,
                           count.data, tbox_slice_equal(count, tbox_slice_of("1")) ? "" : "s",
                           group->text->items->text, group->text->line) < 0)
        return -1;
    const flow_level_t *below = at->level->first_below;
    while (below->group != group || strcmp(below->prefix, at->prefix) != 0)
        below = below->next;
    const tbox_slice_t number = value_of(at, "", FLOW_NUMBER);
    const size_t parent = find_field(&(place_t){.level = below}, "", FLOW_PARENT);
    for (size_t i = 0; i < flow_collected_count(below->shown) && self->sources < FLOW_MOST_SOURCES;
         i++)
        if (tbox_slice_equal(flow_collected(below->shown, i, parent), number) &&
            print_trail(self, &(place_t){below, i, "", at->depth + 1, false}, below->trail) < 0)
            return -1;
    return 0;
}

static int print_trail(printer_t *self, place_t *at, const flow_trail_t *trail)
{
    if (trail->before != NULL && print_trail(self, at, trail->before) < 0)
        return -1;
    switch (trail->kind) {
    case FLOW_SOURCE:
        return print_source(self, at, trail);
    case FLOW_VALUE:
        return print_value(self, at, trail);
    case FLOW_NESTED:
        return print_nested(self, at, trail);
    default:
        return print_members(self, at, trail);
    }
}

static int print_result(printer_t *self, const flow_level_t *results, size_t record,
                        uint64_t sources)
{
    const dfile_layout_t *layout = results->shown->layout;
    const size_t start = self->text->size;
    for (size_t field = 0; field < layout->count; field++)
        if (!flow_is_traced(layout->names[field]) &&
            flow_show_field(self->text, self->text->size == start, layout->names[field],
                            flow_collected(results->shown, record, field)) < 0)
            return -1;
    self->sources = 0;
    if (print_trail(self, &(place_t){results, record, "", 1, false}, results->trail) < 0)
        return -1;
    const uint64_t rest = sources - self->sources;
    return rest > 0 ? tbox_buffer_format(self->text, "\n  and %" PRIu64 " more source record%s\n",
                                         rest, tbox_plural(rest))
                    : tbox_buffer_format(self->text, "\n");
}

int flow_report_derivations(const flow_level_t *results, const flow_collection_t *counts,
                            tbox_buffer_t *report)
{
    printer_t self = {.text = report};
    for (size_t i = 0, counted = 0; i < flow_collected_count(results->shown); i++) {
        uint64_t sources = 0;
        if (counted < flow_collected_count(counts) &&
            tbox_slice_equal(flow_collected(counts, counted, 0),
                             value_of(&(place_t){results, .record = i}, "", FLOW_RESULT)) &&
            tbox_parse_count(flow_collected(counts, counted++, 1), 0, UINT64_MAX, &sources) < 0)
            return -1;
        if (print_result(&self, results, i, sources) < 0)
            return -1;
    }
    return 0;
}
