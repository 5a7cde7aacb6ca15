/* A step's aggregates together: their cells in a state, and their fields. */
#include "aggregation.h"

#include "../language/trees.h"
#include "dfile/rank.h"
#include "flow/parse.h"

static const flow_function_t *const functions[FLOW_AGGREGATE_COUNT] = {
    &flow_count, &flow_sum,      &flow_average,        &flow_min,         &flow_max,
    &flow_first, &flow_last,     &flow_count_distinct, &flow_percentile,  &flow_median,
    &flow_list,  &flow_variance, &flow_stddev,         &flow_correlation, &flow_records,
};

static const dfile_type_t number_type = {.kind = DFILE_NUMBER, .point = '.'};

void flow_aggregate_names(const char *names[FLOW_AGGREGATE_COUNT + 1])
{
    for (size_t i = 0; i < FLOW_AGGREGATE_COUNT; i++)
        names[i] = functions[i]->rule.keyword;
    names[FLOW_AGGREGATE_COUNT] = NULL;
}

const flow_function_t *flow_aggregate_function(size_t name)
{
    return functions[name];
}

/* Whether all the records of a key spell this field alike, so that any of them will do. */
static bool has_one_spelling(const dfile_key_t *key, size_t field)
{
    for (const dfile_key_part_t *part = key->parts; part < key->parts + key->count; part++)
        if (part->field == field)
            return part->method == DFILE_BY_BYTES ||
                   (part->method == DFILE_BY_NUMBER &&
                    dfile_has_one_spelling(key->layout->types[field]));
    return false;
}

static const flow_aggregate_t *add_aggregate(flow_aggregation_t *self, flow_aggregate_t aggregate,
                                             const sexpr_t *call, const char *name)
{
    const flow_function_t *function = aggregate.function;
    if (aggregate.argument_count > 0)
        aggregate.argument_type = where_expression_type(aggregate.arguments[0]);
    aggregate.type = number_type;
    aggregate.cell_size = function->cell_size;
    if ((function->bind != NULL && function->bind(&aggregate, call) < 0) ||
        TBOX_RESERVE(self->aggregates, self->capacity, self->count + 1) < 0)
        return NULL;
    if (function == &flow_spelling) {
        aggregate.type = self->key->layout->types[aggregate.source];
        aggregate.needs_sequence = !has_one_spelling(self->key, aggregate.source);
    } else {
        aggregate.type = dfile_nullable(aggregate.type);
    }

    const ssize_t field =
        function == &flow_empty_strings ? (ssize_t)aggregate.field
        : name != NULL                  ? flow_formulas_show(self->formulas, name, aggregate.type)
                       : flow_formulas_hide(self->formulas, function->rule.keyword, aggregate.type);
    if (field < 0 ||
        (aggregate.is_quotient && flow_formulas_hide(self->formulas, "count", number_type) < 0))
        return NULL;
    aggregate.field = (size_t)field;
    aggregate.cell = self->state_size;
    self->state_size += aggregate.cell_size;
    self->needs_sequence |= aggregate.needs_sequence;
    self->has_bags |= aggregate.has_bag;
    self->aggregates[self->count] = aggregate;
    return &self->aggregates[self->count++];
}

static where_use_t use_of(char letter)
{
    return letter == 'n' ? WHERE_NUMERIC : WHERE_VALUE;
}

int flow_aggregate_field(flow_aggregation_t *aggregation, flow_aggregate_t aggregate, size_t field,
                         const char *name)
{
    const char *takes = aggregate.function->rule.fewest > 0 ? aggregate.function->takes : "";
    aggregate.source = field;
    aggregate.source_name = *takes != '\0' ? aggregation->key->layout->names[field] : NULL;
    for (; *takes != '\0'; takes++) {
        const where_expression_t *argument = flow_keep_expression(
            aggregation->run,
            where_expression_of_field(aggregation->key->layout, field, use_of(*takes)));
        if ((aggregate.arguments[aggregate.argument_count++] = argument) == NULL)
            return -1;
    }
    return add_aggregate(aggregation, aggregate, NULL, name) != NULL ? 0 : -1;
}

/* ( records a ( b X ) ) has the argument ( json-object "a" $a "b" X ). */
static const sexpr_t *make_object(flow_run_t *run, const sexpr_t *call,
                                  const dfile_layout_t *layout)
{
    sexpr_t *items, *object = flow_new_list(run, call, 2 * call->count - 1, &items);
    dfile_layout_t *keys = flow_new_layout(run, layout);
    if (object == NULL || keys == NULL)
        return NULL;
    *items++ = flow_word_at(call, "json-object", true);
    for (const sexpr_t *item = call->items + 1; item < call->items + call->count; item++) {
        flow_assignment_t member = {0};
        const ssize_t field = item->text != NULL ? flow_parse_field(layout, item)
                                                 : flow_parse_assignment(item, &member);
        if (field < 0)
            return NULL;
        const char *name = member.name != NULL ? member.name : layout->names[field];
        *items++ = flow_word_at(item, name, false);
        *items++ = member.name != NULL ? *member.expression : flow_field_at(run, item, name);
        if ((member.name == NULL && items[-1].text == NULL) ||
            dfile_layout_add(keys, tbox_slice_of(name)) < 0)
            return NULL;
    }
    return object;
}

int flow_compile_arguments(flow_run_t *run, const sexpr_rule_t *rule, const char *takes,
                           const sexpr_t *call, where_scope_t scope,
                           const where_expression_t *arguments[FLOW_MOST_ARGUMENTS])
{
    if (sexpr_check_clause(call, (sexpr_rule_t[]){*rule, {0}}) < 0)
        return -1;
    size_t count = 0;
    for (; takes[count] != '\0' && count + 1 < call->count; count++) {
        const sexpr_t *text =
            takes[count] == 'o' ? make_object(run, call, scope.layout) : &call->items[count + 1];
        if (text == NULL ||
            !(arguments[count] = flow_new_expression(run, text, scope, use_of(takes[count]))))
            return -1;
    }
    while (count < FLOW_MOST_ARGUMENTS)
        arguments[count++] = NULL;
    return 0;
}

const flow_aggregate_t *flow_aggregate_call(flow_aggregation_t *aggregation,
                                            const flow_function_t *function, const sexpr_t *call,
                                            const dfile_layout_t *layout,
                                            const where_expression_t *const arguments[])
{
    flow_aggregate_t aggregate = {.function = function};
    for (size_t i = 0; i < FLOW_MOST_ARGUMENTS && arguments[i] != NULL; i++)
        aggregate.arguments[aggregate.argument_count++] = arguments[i];
    const sexpr_t *first = &call->items[1];
    if (aggregate.argument_count == 1 && function != &flow_records && flow_is_field(first)) {
        aggregate.source = (size_t)dfile_layout_find(layout, tbox_slice_of(first->text + 1));
        aggregate.source_name = layout->names[aggregate.source];
    }
    if ((function == &flow_min || function == &flow_max) && aggregate.source_name != NULL &&
        dfile_has_one_spelling(layout->types[aggregate.source])) {
        aggregate.function = function == &flow_min ? &flow_least_number : &flow_greatest_number;
        aggregate.arguments[0] = flow_keep_expression(
            aggregation->run, where_expression_of_field(layout, aggregate.source, WHERE_NUMERIC));
        if (aggregate.arguments[0] == NULL)
            return NULL;
    }
    return add_aggregate(aggregation, aggregate, call, NULL);
}

static void release(void *aggregation)
{
    free(((flow_aggregation_t *)aggregation)->aggregates);
}

/* A part that cannot be had back from the encoded key is spelled as in the group's first record. */
static int show_key(flow_aggregation_t *self, const char *const names[])
{
    const dfile_key_t *key = self->key;
    while (self->kept_count < key->count && dfile_key_keeps_value(key, self->kept_count))
        self->kept_count++;
    for (size_t i = 0; i < key->count; i++) {
        const size_t field = key->parts[i].field;
        const char *name =
            names != NULL && names[field] != NULL ? names[field] : key->layout->names[field];
        if (dfile_layout_find(self->formulas->output, tbox_slice_of(name)) >= 0)
            return tbox_fail("the key has the field %s twice", tbox_show(tbox_slice_of(name)).text);
        const flow_aggregate_t spelling = {.function = &flow_spelling};
        if ((i < self->kept_count
                 ? flow_formulas_show(self->formulas, name, key->layout->types[field])
                 : flow_aggregate_field(self, spelling, field, name)) < 0)
            return -1;
    }
    for (size_t i = 0; i < self->kept_count; i++) {
        const flow_aggregate_t marks = {.function = &flow_empty_strings, .field = i};
        if (dfile_is_indicated(key->layout->types[key->parts[i].field]) &&
            flow_aggregate_field(self, marks, key->parts[i].field, NULL) < 0)
            return -1;
    }
    return 0;
}

flow_aggregation_t *flow_aggregation_new(flow_run_t *run, const dfile_key_t *key, bool shows_key)
{
    flow_aggregation_t *self = flow_own(run, flow_allocate(run, 1, sizeof *self), release);
    if (self == NULL)
        return NULL;
    *self = (flow_aggregation_t){run, key, .formulas = flow_formulas_new(run, key->layout)};
    return self->formulas == NULL || (shows_key && show_key(self, NULL) < 0) ? NULL : self;
}

flow_aggregation_t *flow_aggregation_named(flow_run_t *run, const dfile_key_t *key,
                                           const char *const names[])
{
    flow_aggregation_t *self = names != NULL ? flow_aggregation_new(run, key, false) : NULL;
    return self != NULL && show_key(self, names) == 0 ? self : NULL;
}

void flow_use_aggregation(flow_stream_t *stream, const flow_aggregation_t *aggregation)
{
    flow_use_key(stream, aggregation->key);
    for (size_t i = 0; i < aggregation->count; i++) {
        stream->is_totalled |= aggregation->aggregates[i].function != &flow_empty_strings;
        for (size_t j = 0; j < aggregation->aggregates[i].argument_count; j++)
            flow_use_expression(stream, aggregation->aggregates[i].arguments[j]);
    }
}

int flow_aggregation_share(const flow_aggregation_t *aggregation)
{
    const where_expression_t **all =
        flow_allocate(aggregation->run, aggregation->count * FLOW_MOST_ARGUMENTS, sizeof *all);
    size_t count = 0;
    for (size_t i = 0; all != NULL && i < aggregation->count; i++)
        for (size_t j = 0; j < aggregation->aggregates[i].argument_count; j++)
            all[count++] = aggregation->aggregates[i].arguments[j];
    return all != NULL ? where_share(all, count) : -1;
}

dfile_vector_t *flow_aggregation_evaluate(const flow_aggregation_t *aggregation,
                                          dfile_frame_t *frame)
{
    dfile_vector_t *vectors =
        tbox_stack_push(frame->stack, aggregation->count * FLOW_MOST_ARGUMENTS, sizeof *vectors);
    where_memos_t *memos = NULL;
    for (size_t i = 0; vectors != NULL && i < aggregation->count; i++) {
        const flow_aggregate_t *aggregate = &aggregation->aggregates[i];
        for (size_t j = 0; j < aggregate->argument_count; j++) {
            dfile_vector_t *vector = &vectors[i * FLOW_MOST_ARGUMENTS + j];
            if (where_evaluate_shared(aggregate->arguments[j], frame, &memos, vector) < 0 ||
                (aggregate->function->takes[j] == 't' && dfile_vector_print(vector, frame) < 0))
                return NULL;
        }
        if (aggregate->ranking != FLOW_UNRANKED &&
            dfile_vector_rank(&vectors[i * FLOW_MOST_ARGUMENTS], aggregate->argument_type,
                              aggregate->ranking == FLOW_RANK_NUMBERS ? TBOX_IS_NUMBER
                              : aggregate->ranking == FLOW_RANK_TIMES ? TBOX_IS_TIME
                                                                      : TBOX_IS_TEXT,
                              frame, aggregate->source_name) < 0)
            return NULL;
    }
    return vectors;
}

int flow_aggregation_add(const flow_aggregation_t *aggregation, flow_additions_t records)
{
    char *const states = records.cells;
    for (size_t i = 0; i < aggregation->count; i++, records.arguments += FLOW_MOST_ARGUMENTS) {
        const flow_aggregate_t *aggregate = &aggregation->aggregates[i];
        records.cells = states + aggregate->cell;
        if (aggregate->function->add(aggregate, records) < 0)
            return -1;
    }
    return 0;
}

int flow_aggregation_merge(const flow_aggregation_t *aggregation, char *state, tbox_buffer_t *heap,
                           const flow_group_t *other)
{
    for (size_t i = 0; i < aggregation->count; i++) {
        const flow_aggregate_t *aggregate = &aggregation->aggregates[i];
        const flow_cell_t cell = {other->state + aggregate->cell, other->heap, NULL};
        if (aggregate->function->merge(aggregate, state + aggregate->cell, heap, cell) < 0)
            return -1;
    }
    return 0;
}
