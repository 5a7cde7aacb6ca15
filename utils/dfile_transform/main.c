/* dfile_transform: change values by rule.
 *
 * It is a step of the tool's own between a read and a write, and turns one batch into another. */
#include "front.h"
#include "script.h"

static const tool_t tool = {
    .name = "dfile_transform",
    .usage = "-c CONTROL [-i DFILE] [-o DFILE] [OPTION...]",
    .summary = "Change values by rule: whole values, substrings, or regular expressions.",
    .example = "echo 'day:E:^(....)(..)(..)$:\\1-\\2-\\3:' >dates.ctl\n"
               "dfile_transform -c dates.ctl -i calls.csv -o dated.csv",
    .options =
        (const tool_option_t[]){
            {'c', "control", "CONTROL", "the rules: FIELD:R|S|B|E:SEARCH:REPLACEMENT[:OUTPUT]",
             false},
            {'i', "input", "DFILE", "the dfile to read (default: -)", false},
            {'o', "output", "DFILE", "the dfile to write (default: -)", false},
            {0},
        },
    .traits = TOOL_READS_RECORDS | TOOL_WRITES_RECORDS,
};

/* The work on one batch. */
typedef struct {
    const script_t *script;
    const dfile_batch_t *batch;
    rule_scratch_t *scratches; /* for each step */
    tbox_slice_t *changes;     /* for each field of the current record; no data until it is set */
} work_t;

/* A field that the input lacks is set by the step that adds it, before any other reads it. */
static int apply_rules(const work_t *work, size_t position)
{
    const script_t *script = work->script;
    const dfile_record_t record = dfile_batch_record(work->batch, position);
    for (size_t i = 0; i < script->count; i++) {
        const step_t *step = &script->steps[i];
        tbox_slice_t value = work->changes[step->source];
        if (value.data == NULL)
            value = dfile_record_value(record, step->source);
        int matched = rule_apply(&step->rule, &work->scratches[i], &value);
        if (matched < 0)
            return dfile_fail_at(work->batch, position, script->layout->names[step->source]);
        if (matched || (step->target != step->source && work->changes[step->target].data == NULL))
            work->changes[step->target] = value;
    }
    return 0;
}

/* Also clears the changes for the next record. */
static int add_record(const work_t *work, size_t position, dfile_builder_t *builder)
{
    const dfile_map_t *map = &work->script->map;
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

static dfile_batch_t *transform(const script_t *script, const dfile_batch_t *batch,
                                dfile_builder_t *builder)
{
    const work_t work = {script, batch, tbox_new(script->count, sizeof *work.scratches),
                         tbox_new(script->layout->count, sizeof *work.changes)};
    bool failed = work.scratches == NULL || work.changes == NULL ||
                  dfile_builder_start(builder, script->layout->count, batch) < 0;
    for (size_t position = 0; position < batch->count && !failed; position++)
        failed = apply_rules(&work, position) < 0 || add_record(&work, position, builder) < 0;

    for (size_t i = 0; work.scratches != NULL && i < script->count; i++)
        rule_release(&script->steps[i].rule, &work.scratches[i]);
    free(work.scratches);
    free(work.changes);
    return failed ? NULL : dfile_builder_batch(builder);
}

typedef struct {
    flow_step_t step;
    script_t script;
} transform_t;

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
    if (batch == NULL || !(batch = transform(&((transform_t *)step)->script, batch, &state->after)))
        return -1;
    return flow_emit(step, work, batch);
}

static void free_state(void *state)
{
    dfile_builder_free(&((state_t *)state)->before);
    dfile_builder_free(&((state_t *)state)->after);
}

static void release_script(void *script)
{
    script_free(script);
}

static const flow_kind_t kind = {
    .name = "transform",
    .size = sizeof(transform_t),
    .state_size = sizeof(state_t),
    .use = use,
    .process = process,
    .free_state = free_state,
};

int main(int argc, char *argv[])
{
    tool_start(&tool, argc, argv);
    tool_read_options();
    const char *control = tool_required('c');
    flow_run_t *run = front_start();
    const flow_dfile_t from = front_input(), to = front_output();
    flow_stream_t *input = tool_need(flow_read(run, front_open_input(&from)));
    transform_t *self = tool_need(flow_add_step(run, &kind, &input, 1));
    self->script = script_load(control, input->layout);
    tool_need(flow_own(run, &self->script, release_script));
    tool_check(flow_note_read(run, control));
    self->step.output.layout = self->script.layout;

    dfile_writer_t *writer = front_open_output(&to, self->script.layout);
    script_check_output(&self->script, dfile_writer_layout(writer));
    tool_need(flow_write(&self->step.output, writer, NULL));
    return front_finish();
}
