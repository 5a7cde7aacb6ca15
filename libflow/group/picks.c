/* min, max, first and last: each picks one of a group's values, and keeps its spelling. Of values
 * that are equal as numbers, the earliest is picked.
 *
 * Values of no type are numbers or other text, and a group may not have both. Such a cell has a
 * pick of each, so that the fault is found at the end, in the same words however the group was
 * split. */
#include "aggregate.h"

enum {
    HIGHEST = 1, /* or else the lowest; by sequence, the last */
    BY_BYTES = 2,
    BY_NUMBER = 4,
    BY_TYPE = 8, /* whichever of those the argument's type asks for; with no type, both */
    EVEN_EMPTY = 16,
};

typedef struct {
    uint64_t sequence; /* 0 until a value is picked */
    flow_kept_t value;
} pick_t;

static int rule_of(const flow_aggregate_t *aggregate)
{
    const int variant = aggregate->function->variant;
    const dfile_kind_t kind = aggregate->argument_type.kind;
    if (!(variant & (BY_TYPE | BY_BYTES)))
        return variant;
    if (kind == DFILE_NUMBER)
        return (variant & HIGHEST) | BY_NUMBER;
    return (variant & HIGHEST) | BY_BYTES |
           (kind == DFILE_UNTYPED && variant & BY_TYPE ? BY_NUMBER : 0);
}

static bool has_two_picks(int rule)
{
    return rule & BY_BYTES && rule & BY_NUMBER;
}

/* Returns the order of a value and the picked one, or 2 if the value is not a number. */
static inline int compare_numbers(tbox_slice_t value, tbox_slice_t picked, char point)
{
    tbox_decimal_t a, b;
    if (tbox_decimal_parse_padded(value, point, &a) != TBOX_NUMBER)
        return 2;
    if (tbox_decimal_parse_padded(picked, point, &b) != TBOX_NUMBER)
        return 0;
    return a.scale == b.scale ? (a.units > b.units) - (a.units < b.units)
                              : tbox_decimal_compare(a, b);
}

static inline int offer(int rule, char point, pick_t *pick, tbox_buffer_t *heap, tbox_slice_t value,
                        uint64_t sequence)
{
    int order = 0;
    if (rule & BY_NUMBER &&
        (order = compare_numbers(value, flow_kept_bytes(&pick->value, heap->data), point)) == 2) {
        if (!(rule & BY_BYTES))
            return 0; /* it is only spaces */
        pick++;
    }
    if (rule & BY_BYTES && (order == 2 || !(rule & BY_NUMBER)))
        order = tbox_padded_compare(value, flow_kept_bytes(&pick->value, heap->data));
    else if (!(rule & BY_NUMBER))
        order = sequence > pick->sequence ? 1 : -1;

    const bool wins = order == 0 ? sequence < pick->sequence : (order > 0) == (rule & HIGHEST);
    if (!wins && pick->sequence != 0)
        return 0;
    pick->sequence = sequence;
    pick->value.size = 0;
    char *bytes = flow_kept_extend(&pick->value, heap, value.size);
    if (bytes == NULL)
        return -1;
    memcpy(bytes, value.data, value.size);
    return 0;
}

static int add(const flow_aggregate_t *aggregate, flow_additions_t records)
{
    const int rule = rule_of(aggregate);
    const char point = aggregate->argument_type.point;
    const dfile_texts_t texts = records.arguments->texts;
    for (size_t i = 0; i < records.count; i++) {
        const tbox_slice_t value = dfile_text_at(texts, records.rows[i]);
        if ((value.size > 0 || rule & EVEN_EMPTY) &&
            offer(rule, point, (pick_t *)(records.cells + records.offsets[i]), records.heap, value,
                  records.sequence + records.rows[i]) < 0)
            return -1;
    }
    return 0;
}

static int merge(const flow_aggregate_t *aggregate, void *cell, tbox_buffer_t *heap,
                 flow_cell_t other)
{
    const int rule = rule_of(aggregate);
    const pick_t *pick = other.data;
    for (const pick_t *end = pick + 1 + has_two_picks(rule); pick < end; pick++)
        if (pick->sequence != 0 &&
            offer(rule, aggregate->argument_type.point, cell, heap,
                  flow_kept_bytes(&pick->value, other.heap), pick->sequence) < 0)
            return -1;
    return 0;
}

static int finish(const flow_aggregate_t *aggregate, flow_cell_t cell, flow_result_t *result)
{
    const pick_t *pick = cell.data;
    const char own = aggregate->argument_type.point;
    tbox_slice_t value = flow_kept_bytes(&pick->value, cell.heap);
    if (has_two_picks(rule_of(aggregate)) && pick[1].sequence != 0) {
        const tbox_slice_t text = flow_kept_bytes(&pick[1].value, cell.heap);
        if (pick->sequence != 0)
            return tbox_fail(
                "%s is a number and %s is not; write ( text X ) to compare them as text",
                tbox_show(value).text, tbox_show(text).text);
        value = text;
    }
    if (tbox_buffer_add(result->text, value) < 0)
        return -1;

    /* The marks change places, as the other one may be grouping thousands. */
    const char from = tbox_decimal_mark(own), to = tbox_decimal_mark(aggregate->type.point);
    char *const end = result->text->data + result->text->size;
    for (char *at = end - value.size; from != to && at < end; at++)
        *at = (char)(*at == from ? to : *at == to ? from : *at);
    return 0;
}

static int bind(flow_aggregate_t *aggregate, const sexpr_t *call)
{
    (void)call;
    const int variant = aggregate->function->variant, rule = rule_of(aggregate);
    aggregate->type = aggregate->argument_type;
    aggregate->gives_text = true;
    aggregate->needs_sequence = (rule & (BY_BYTES | BY_NUMBER)) != BY_BYTES;
    aggregate->cell_size *= 1 + has_two_picks(rule);
    if (variant & BY_NUMBER && aggregate->type.kind != DFILE_NUMBER)
        aggregate->type.point =
            (char)(tbox_decimal_mark(aggregate->point) | (aggregate->type.point & TBOX_ACCOUNTING));
    return 0;
}

#define PICK(name, takes, variant)                                                     \
    {                                                                                  \
        {name, "X", 1, 1, 0}, takes, sizeof(pick_t), variant, bind, add, merge, finish \
    }

const flow_function_t flow_min = PICK("min", "t", BY_TYPE);
const flow_function_t flow_max = PICK("max", "t", BY_TYPE | HIGHEST);
const flow_function_t flow_first = PICK("first", "t", 0);
const flow_function_t flow_last = PICK("last", "t", HIGHEST);
const flow_function_t flow_min_by_bytes = PICK("min", "t", BY_BYTES);
const flow_function_t flow_max_by_bytes = PICK("max", "t", BY_BYTES | HIGHEST);
const flow_function_t flow_spelling = PICK("first", "t", EVEN_EMPTY);

/* Their field is read as a number too, so that a record with something else there is refused. */
const flow_function_t flow_min_by_number = PICK("min", "tn", BY_NUMBER);
const flow_function_t flow_max_by_number = PICK("max", "tn", BY_NUMBER | HIGHEST);
