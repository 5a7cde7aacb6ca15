/* The explode step makes a record for each part of a value, or each element of a JSON array.
 *
 * Unless they are listed, the keys of an array's objects are known only once all have been seen. So
 * the records are then spooled while their keys are noted, and are exploded on their way back. */
#include "../execution/state.h"
#include "../language/syntax.h"
#include "../language/trees.h"
#include "copying.h"
#include "dfile/json_text.h"
#include "dfile/value.h"
#include "flow/pack.h"
#include "flow/spill.h"

enum { SHARE_KEPT = 8 }; /* a spool is quick wherever it lies */

/* The keys that have been met, in order, with a bit for each kind of value that each has had. */
typedef struct {
    dfile_layout_t *names;
    unsigned char *kinds, element_kinds;
    size_t capacity;
} survey_t;

typedef struct {
    flow_copying_t base;
    size_t field;
    tbox_slice_t separator; /* empty for JSON */
    dfile_layout_t *keys;   /* that have fields */
    bool keeps_elements;    /* in a field before those */

    survey_t survey;
    flow_packing_t packing;
    flow_spool_t spool;
} explode_t;

typedef struct {
    flow_copies_t copies;
    survey_t survey;
    flow_packed_t packed;
    tbox_buffer_t room;
    dfile_json_item_t *values; /* of an element, by new field; with no text until one is met */
    const explode_t *step;
} state_t;

static const char *name_of(const explode_t *self)
{
    return flow_input(&self->base.step, 0)->layout->names[self->field];
}

static int copy_part(flow_step_t *step, flow_work_t *work, uint32_t row, uint64_t *cursor,
                     dfile_builder_t *values)
{
    const explode_t *self = (explode_t *)step;
    const tbox_slice_t whole = dfile_text_at(work->frame.vectors[self->field].texts, row);
    if (*cursor > whole.size)
        return 0;
    tbox_slice_t part = tbox_slice_from(whole, *cursor);
    const char *end = memmem(part.data, part.size, self->separator.data, self->separator.size);
    part.size = end != NULL ? (size_t)(end - part.data) : part.size;
    *cursor += part.size + self->separator.size;
    return dfile_builder_add(values, part) < 0 ? -1 : 1;
}

static int take_item(void *context, const dfile_json_item_t *item)
{
    const state_t *state = context;
    const explode_t *self = state->step;
    if (item->key.data == NULL) {
        if (self->keeps_elements && (item->kind != DFILE_JSON_OBJECT || self->keys->count == 0))
            state->values[0] = *item;
        return self->keeps_elements || item->kind <= DFILE_JSON_OBJECT
                   ? 0
                   : tbox_fail(
                         "the element %s is no object, so it would be lost; leave out ( fields )",
                         tbox_show(item->text).text);
    }
    const ssize_t key = dfile_layout_find(self->keys, item->key);
    dfile_json_item_t *value = key >= 0 ? &state->values[self->keeps_elements + (size_t)key] : NULL;
    if (value != NULL && value->text.data != NULL)
        return tbox_fail("an object has the key %s twice", tbox_show(item->key).text);
    if (value != NULL)
        *value = *item;
    return 0;
}

static int add_item(dfile_builder_t *values, const dfile_json_item_t *item)
{
    if (item->kind == DFILE_JSON_NULL)
        return dfile_builder_add(values, tbox_slice_of(""));
    return dfile_builder_add_indicated(
        values, item->text, item->kind == DFILE_JSON_STRING ? DFILE_STRING : DFILE_JSON_TEXT);
}

/* A record with no element gets one copy, whose values are empty. */
static int copy_element(flow_step_t *step, flow_work_t *work, uint32_t row, uint64_t *cursor,
                        dfile_builder_t *values)
{
    const explode_t *self = (explode_t *)step;
    state_t *state = work->state;
    const tbox_slice_t array = dfile_text_at(work->frame.vectors[self->field].texts, row);
    if (*cursor == UINT64_MAX)
        return 0;
    const bool is_first = *cursor == 0;
    memset(state->values, 0, self->base.new_count * sizeof *state->values);
    const int status =
        array.size > 0 ? dfile_json_next_element(array, cursor, &state->room, take_item, state) : 0;
    if (status < 0)
        dfile_frame_fault(&work->frame, row, name_of(self));
    if (status < 0 || (status == 0 && !is_first))
        return 0;
    *cursor = status > 0 ? *cursor : UINT64_MAX;
    for (size_t i = 0; i < self->base.new_count; i++)
        if (add_item(values, &state->values[i]) < 0)
            return -1;
    return 1;
}

static int note_key(survey_t *survey, tbox_slice_t name, unsigned kinds)
{
    if (survey->names == NULL && (survey->names = dfile_layout_new("the array", '.')) == NULL)
        return -1;
    ssize_t key = dfile_layout_find(survey->names, name);
    if (key < 0) {
        key = (ssize_t)survey->names->count;
        if (TBOX_RESERVE(survey->kinds, survey->capacity, survey->names->count + 1) < 0 ||
            dfile_layout_add(survey->names, name) < 0)
            return -1;
        survey->kinds[key] = 0;
    }
    survey->kinds[key] |= (unsigned char)kinds;
    return 0;
}

static int note_item(void *context, const dfile_json_item_t *item)
{
    survey_t *survey = context;
    if (item->key.data != NULL)
        return note_key(survey, item->key, 1U << item->kind);
    survey->element_kinds |= (unsigned char)(1U << item->kind);
    return 0;
}

static int pass_item(void *context, const dfile_json_item_t *item)
{
    (void)context, (void)item;
    return 0;
}

static int walk(state_t *state, tbox_slice_t array, dfile_json_visitor_t *visit)
{
    int status = array.size > 0;
    for (uint64_t offset = 0; status > 0;)
        status = dfile_json_next_element(array, &offset, &state->room, visit, &state->survey);
    return status;
}

/* A flawed array is refused whole, before any of its elements has gone on. */
static int check_values(flow_step_t *step, flow_work_t *work)
{
    const explode_t *self = (explode_t *)step;
    dfile_frame_t *frame = &work->frame;
    dfile_vector_t *vector = &frame->vectors[self->field];
    if (dfile_vector_print(vector, frame) < 0)
        return -1;
    size_t kept = 0;
    for (size_t position = 0; position < frame->count; position++) {
        const uint32_t row = frame->rows[position];
        const tbox_slice_t text = dfile_text_at(vector->texts, row);
        if (self->separator.size > 0 || walk(work->state, text, pass_item) == 0) {
            frame->rows[kept++] = row;
            continue;
        }
        if (text.data[0] != '[')
            tbox_set_error("%s; for parts, give their separator, as in ( explode %s \";\" )",
                           tbox_error(), name_of(self));
        dfile_frame_refuse(frame, row, name_of(self));
    }
    frame->count = kept;
    return 0;
}

static void free_survey(survey_t *survey)
{
    dfile_layout_free(survey->names);
    free(survey->kinds);
    *survey = (survey_t){0};
}

static int survey_and_pack(flow_step_t *step, flow_work_t *work)
{
    const explode_t *self = (explode_t *)step;
    state_t *state = work->state;
    dfile_frame_t *frame = &work->frame;
    free_survey(&state->survey);
    for (size_t position = 0; position < frame->count; position++) {
        const uint32_t row = frame->rows[position];
        if (walk(state, dfile_text_at(frame->vectors[self->field].texts, row), note_item) < 0) {
            dfile_frame_fault(frame, row, name_of(self));
            frame->count = position;
        }
    }
    return flow_pack(&self->packing, frame, &state->packed);
}

static int keep(flow_step_t *step, flow_work_t *work)
{
    explode_t *self = (explode_t *)step;
    const state_t *state = work->state;
    const survey_t *found = &state->survey;
    self->survey.element_kinds |= found->element_kinds;
    for (size_t key = 0; found->names != NULL && key < found->names->count; key++)
        if (note_key(&self->survey, tbox_slice_of(found->names->names[key]), found->kinds[key]) < 0)
            return -1;
    return flow_spool_add(&self->spool, tbox_buffer_slice(&state->packed.bytes),
                          state->packed.count);
}

static int make_room(flow_step_t *step, flow_work_t *work)
{
    state_t *state = work->state;
    state->step = (explode_t *)step;
    state->values =
        tbox_stack_push(work->frame.stack, state->step->base.new_count, sizeof *state->values);
    return state->values != NULL ? 0 : -1;
}

static int add_exploding(flow_pipeline_t *pipeline)
{
    return flow_add_stage(pipeline, FLOW_PARALLEL, make_room) < 0
               ? -1
               : flow_add_copying_stages(pipeline);
}

static int consume(flow_step_t *step, size_t input, flow_pipeline_t *pipeline)
{
    (void)input;
    if (flow_add_stage(pipeline, FLOW_PARALLEL, check_values) < 0)
        return -1;
    if (!step->gathers)
        return add_exploding(pipeline) < 0 ? -1 : FLOW_PASSES;
    if (flow_add_stage(pipeline, FLOW_PARALLEL, survey_and_pack) < 0 ||
        flow_add_stage(pipeline, FLOW_IN_ORDER, keep) < 0)
        return -1;
    return FLOW_KEEPS;
}

enum {
    NUMBERS = 1 << DFILE_JSON_NUMBER,
    PLAIN_VALUES = NUMBERS | 1 << DFILE_JSON_STRING | 1 << DFILE_JSON_OTHER
};

/* A part has its field's options. JSON's numbers have a point, whatever those say. */
static int add_new_field(const explode_t *self, dfile_layout_t *to, const char *key, unsigned kinds)
{
    flow_run_t *run = self->base.step.run;
    const dfile_type_t whole = flow_input(&self->base.step, 0)->layout->types[self->field];
    dfile_type_t type = {.point = '.',
                         .was_json_number = (kinds & PLAIN_VALUES) == NUMBERS,
                         .has_json_numbers = (kinds & NUMBERS) != 0,
                         .nulls = DFILE_INDICATED,
                         .notation = whole.notation};
    if (self->separator.size > 0)
        type = (dfile_type_t){.point = whole.point,
                              .nulls = whole.nulls != DFILE_NO_NULLS ? DFILE_EMPTY_IS_NULL
                                                                     : DFILE_NO_NULLS,
                              .notation = whole.notation};
    const char *name = key != NULL ? flow_format(run, "%s.%s", name_of(self), key) : name_of(self);
    if (name == NULL || dfile_derive_notation(&type, &run->arena) < 0)
        return -1;
    return dfile_layout_add_typed(to, tbox_slice_of(name), type);
}

/* `kinds` is by key, or NULL. */
static int lay_out(explode_t *self, const unsigned char kinds[])
{
    flow_step_t *step = &self->base.step;
    const dfile_layout_t *from = flow_input(step, 0)->layout;
    dfile_layout_t *to = flow_new_layout(step->run, from);
    self->keeps_elements =
        self->keys->count == 0 || (self->survey.element_kinds & PLAIN_VALUES) != 0;
    self->base.new_count = self->keeps_elements + self->keys->count;
    int status = to != NULL ? 0 : -1;
    for (size_t field = 0; field < from->count && status == 0; field++) {
        if (field != self->field)
            status = flow_copy_field(to, NULL, from, field);
        else if (self->keeps_elements)
            status = add_new_field(self, to, NULL, self->survey.element_kinds);
        for (size_t key = 0; field == self->field && key < self->keys->count && status == 0; key++)
            status =
                add_new_field(self, to, self->keys->names[key], kinds != NULL ? kinds[key] : 0);
    }
    step->output.layout = to;
    return status;
}

/* A key that has only held objects, or null in their place, gives way to the keys within it. */
static int finish(flow_step_t *step, size_t input)
{
    (void)input;
    explode_t *self = (explode_t *)step;
    const survey_t *survey = &self->survey;
    for (size_t key = 0; survey->names != NULL && key < survey->names->count; key++) {
        const char *name = survey->names->names[key];
        const char *prefix = flow_own(step->run, tbox_format("%s.", name), free);
        if (prefix == NULL)
            return -1;
        if ((survey->kinds[key] & PLAIN_VALUES) == 0 &&
            dfile_layout_has_prefix(survey->names, tbox_slice_of(prefix)))
            continue;
        survey->kinds[self->keys->count] = survey->kinds[key];
        if (dfile_layout_add(self->keys, tbox_slice_of(name)) < 0)
            return -1;
    }
    return lay_out(self, survey->kinds);
}

static int fetch(flow_step_t *step, flow_work_t *work)
{
    flow_packed_t *packed = &((state_t *)work->state)->packed;
    const int status = flow_spool_next(&((explode_t *)step)->spool, &packed->bytes, &packed->count);
    work->is_last = status == 0;
    return status < 0 ? -1 : 0;
}

static int unpack(flow_step_t *step, flow_work_t *work)
{
    return flow_unpack(&((explode_t *)step)->packing, &((state_t *)work->state)->packed, work);
}

static int produce(flow_step_t *step, flow_pipeline_t *pipeline)
{
    const flow_spool_t *spool = &((explode_t *)step)->spool;
    if (spool->next == spool->size)
        return 0;
    if (flow_add_stage(pipeline, FLOW_IN_ORDER, fetch) < 0 ||
        flow_add_stage(pipeline, FLOW_PARALLEL, unpack) < 0 || add_exploding(pipeline) < 0)
        return -1;
    return 1;
}

static int start(flow_step_t *step)
{
    explode_t *self = (explode_t *)step;
    const flow_stream_t *input = flow_input(step, 0);
    const size_t share = flow_reserve(step);
    self->spool = (flow_spool_t){.step = step, .memory = share / SHARE_KEPT};
    flow_give_back(step, share - self->spool.memory);
    return flow_packing_init(&self->packing, step->run, input->layout, input->used, true);
}

static int use(flow_step_t *step)
{
    flow_input(step, 0)->used[((explode_t *)step)->field] = true;
    return flow_copying_use(step);
}

static int describe(const flow_step_t *step, tbox_buffer_t *text)
{
    return tbox_buffer_format(text, " %s", name_of((const explode_t *)step));
}

static void free_state(void *context)
{
    state_t *state = context;
    flow_copies_free(state);
    free_survey(&state->survey);
    flow_packed_free(&state->packed);
    tbox_buffer_free(&state->room);
}

static void free_step(flow_step_t *step)
{
    free_survey(&((explode_t *)step)->survey);
    flow_spool_free(&((explode_t *)step)->spool);
}

#define EXPLODING                                                                            \
    .name = "explode", .size = sizeof(explode_t), .state_size = sizeof(state_t), .use = use, \
    .consume = consume, .describe = describe, .free_state = free_state

static const flow_kind_t kind = {EXPLODING, .outline = flow_copying_outline};
static const flow_kind_t surveying_kind = {EXPLODING,        .holds = true,      .start = start,
                                           .finish = finish, .produce = produce, .free = free_step};

static int bind_option(explode_t *self, const sexpr_t *option)
{
    static const sexpr_rule_t rules[] = {{"fields", "[KEY...]", 0, SEXPR_MANY, SEXPR_ATOMS}, {0}};
    if (option->text != NULL) {
        self->separator =
            tbox_slice_of(option->text + (option->bare > 0 && option->text[0] == '\''));
        self->base.copy = copy_part;
        return self->separator.size > 0 && !flow_is_field(option)
                   ? 0
                   : sexpr_fail(option,
                                "expected a constant that stands between the parts, such as \";\"");
    }
    if (sexpr_check_clause(option, rules) < 0)
        return -1;
    for (const sexpr_t *key = option->items + 1; key < option->items + option->count; key++)
        if (dfile_layout_add(self->keys, tbox_slice_of(key->text)) < 0)
            return sexpr_fail_within(key);
    return 0;
}

flow_stream_t *flow_parse_explode(flow_parser_t *parser, const sexpr_t *clause,
                                  flow_stream_t *input)
{
    (void)parser;
    const bool surveys = clause->count == 2;
    const ssize_t exploded = flow_parse_field(input->layout, &clause->items[1]);
    explode_t *self = exploded >= 0
                          ? flow_add_copying(input, surveys ? &surveying_kind : &kind, copy_element)
                          : NULL;
    if (self == NULL || (self->keys = flow_new_layout(input->step->run, input->layout)) == NULL)
        return NULL;
    flow_copying_t *base = &self->base;
    base->first_new = self->field = (size_t)exploded;
    for (size_t field = 0; field < input->layout->count; field++)
        if (field != self->field)
            base->sources[base->source_count++] = field;
    base->step.gathers = surveys;
    base->step.output.layout = NULL;
    return surveys || (bind_option(self, &clause->items[2]) == 0 && lay_out(self, NULL) == 0)
               ? &base->step.output
               : NULL;
}
