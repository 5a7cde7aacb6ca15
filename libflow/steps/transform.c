/* The transform step turns one batch into another, record by record, since a rule may read what an
 * earlier one has written. */
#include "flow/transform.h"

typedef struct {
    flow_step_t step;
    const flow_rule_t *rules;
    size_t count;
    dfile_map_t map; /* in which the fields that a rule may write have no source */
} transform_t;

static int replace(const flow_rule_t *rule, flow_rule_scratch_t *scratch, tbox_slice_t value)
{
    if (rule->type == FLOW_REPLACE_TEXT)
        return tbox_replace_text(value, rule->search, rule->replacement, DFILE_LONGEST_RECORD,
                                 &scratch->result);
    if (scratch->matcher == NULL && (scratch->matcher = tbox_regex_borrow(rule->regex)) == NULL)
        return -1;
    return tbox_replace_matches(value, scratch->matcher, &rule->parsed, DFILE_LONGEST_RECORD,
                                &scratch->result);
}

int flow_rule_apply(const flow_rule_t *rule, flow_rule_scratch_t *scratch, tbox_slice_t *value)
{
    if (rule->type == FLOW_REPLACE_WHOLE) {
        if (!tbox_padded_equal(*value, rule->search))
            return 0;
        *value = rule->replacement;
        return 1;
    }
    scratch->result.size = 0;
    const int matched = replace(rule, scratch, *value);
    if (matched == TBOX_TOO_LONG)
        return -1;
    if (matched > 0)
        *value = tbox_buffer_slice(&scratch->result);
    return matched;
}

void flow_rule_release(const flow_rule_t *rule, flow_rule_scratch_t *scratch)
{
    if (scratch->matcher != NULL)
        tbox_regex_give_back(rule->regex, scratch->matcher);
    tbox_buffer_free(&scratch->result);
}

/* The work on one batch. */
typedef struct {
    const transform_t *self;
    const dfile_batch_t *batch;
    flow_rule_scratch_t *scratches; /* for each rule */
    tbox_slice_t *changes; /* for each field of the current record; no data until it is set */
} work_t;

/* A field that the input lacks is set by the rule that adds it, before any other reads it. */
static int apply_rules(const work_t *work, size_t position)
{
    const transform_t *self = work->self;
    const dfile_record_t record = dfile_batch_record(work->batch, position);
    for (size_t i = 0; i < self->count; i++) {
        const flow_rule_t *rule = &self->rules[i];
        tbox_slice_t value = work->changes[rule->source];
        if (value.data == NULL)
            value = dfile_record_value(record, rule->source);
        int matched = flow_rule_apply(rule, &work->scratches[i], &value);
        if (matched < 0)
            return dfile_fail_at(work->batch, position,
                                 self->step.output.layout->names[rule->source]);
        if (matched || (rule->target != rule->source && work->changes[rule->target].data == NULL))
            work->changes[rule->target] = value;
    }
    return 0;
}

/* Also clears the changes for the next record. */
static int add_record(const work_t *work, size_t position, dfile_builder_t *builder)
{
    const dfile_map_t *map = &work->self->map;
    const dfile_record_t record = dfile_batch_record(work->batch, position);
    for (const struct dfile_run *run = map->runs; run < map->runs + map->count; run++) {
        tbox_slice_t *change = &work->changes[run->first];
        if ((change->data ? dfile_builder_add(builder, *change)
                          : dfile_builder_add_fields(builder, record, run->first, run->count)) < 0)
            return -1;
        change->data = NULL;
    }
    return dfile_builder_end_record(builder, position);
}

static dfile_batch_t *transform(const transform_t *self, const dfile_batch_t *batch,
                                dfile_builder_t *builder)
{
    const work_t work = {self, batch, tbox_new(self->count, sizeof *work.scratches),
                         tbox_new(self->step.output.layout->count, sizeof *work.changes)};
    bool failed = work.scratches == NULL || work.changes == NULL ||
                  dfile_builder_start(builder, self->step.output.layout->count, batch) < 0;
    for (size_t position = 0; position < batch->count && !failed; position++)
        failed = apply_rules(&work, position) < 0 || add_record(&work, position, builder) < 0;

    for (size_t i = 0; work.scratches != NULL && i < self->count; i++)
        flow_rule_release(&self->rules[i], &work.scratches[i]);
    free(work.scratches);
    free(work.changes);
    return failed ? NULL : dfile_builder_batch(builder);
}

typedef struct {
    dfile_builder_t before, after;
    dfile_batch_t view;
} state_t;

static int use(flow_step_t *step)
{
    flow_use_all(flow_input(step, 0));
    return 0;
}

static int process(flow_step_t *step, flow_work_t *work)
{
    state_t *state = work->state;
    const dfile_batch_t *batch = dfile_frame_batch(&work->frame, NULL, work->frame.layout->count,
                                                   &state->before, &state->view);
    if (batch == NULL || !(batch = transform((transform_t *)step, batch, &state->after)))
        return -1;
    return flow_emit(step, work, batch);
}

static void free_state(void *state)
{
    dfile_builder_free(&((state_t *)state)->before);
    dfile_builder_free(&((state_t *)state)->after);
}

static void free_step(flow_step_t *step)
{
    dfile_map_free(&((transform_t *)step)->map);
}

static const flow_kind_t kind = {
    .name = "transform",
    .size = sizeof(transform_t),
    .state_size = sizeof(state_t),
    .use = use,
    .process = process,
    .free_state = free_state,
    .free = free_step,
};

flow_stream_t *flow_transform(flow_stream_t *input, const flow_rule_t rules[], size_t count,
                              const dfile_layout_t *layout)
{
    transform_t *self = input != NULL ? flow_add_step(input->step->run, &kind, &input, 1) : NULL;
    bool *written = self ? flow_allocate(self->step.run, layout->count, sizeof *written) : NULL;
    if (written == NULL)
        return NULL;
    self->rules = rules;
    self->count = count;
    self->step.output.layout = layout;
    for (size_t i = 0; i < count; i++)
        written[rules[i].target] = true;
    for (size_t field = 0; field < layout->count; field++)
        if (dfile_map_add(&self->map, written[field] ? DFILE_NO_SOURCE : 0, field) < 0)
            return NULL;
    return &self->step.output;
}
