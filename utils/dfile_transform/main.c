/* dfile_transform: change values by rule.
 *
 * job_stream reads, filters, encodes and writes; all that is left is to turn one batch into
 * another. */
#include "job.h"
#include "script.h"

static const tool_t tool = {
    .name = "dfile_transform",
    .usage = "-c CONTROL -i DFILE -o DFILE [OPTION...]",
    .summary = "Change values by rule: whole values, substrings, or regular expressions.",
    .example = "echo 'day:E:^(....)(..)(..)$:\\1-\\2-\\3:' >dates.ctl\n"
               "dfile_transform -c dates.ctl -i calls.csv -o dated.csv",
    .options =
        (const tool_option_t[]){
            {'c', "control", "CONTROL", "the rules: FIELD:R|S|B|E:SEARCH:REPLACEMENT[:OUTPUT]",
             false},
            {'i', "input", "DFILE", "the dfile to read", false},
            {'o', "output", "DFILE", "the dfile to write", false},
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

static dfile_batch_t *transform(void *context, dfile_batch_t *batch, dfile_builder_t *builder,
                                unsigned worker)
{
    (void)worker;
    const script_t *script = context;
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

int main(int argc, char *argv[])
{
    tool_start(&tool, argc, argv);
    tool_read_options();
    const char *control = tool_required('c');
    const job_dfile_t from = job_dfile(tool_required('i'), tool_settings.input_filter);
    const job_dfile_t to = job_dfile(tool_required('o'), tool_settings.output_filter);

    const job_input_t *input = job_open_input(&from);
    script_t script = script_load(control, input->layout);
    dfile_writer_t *writer = job_open_output(&to, script.layout);
    script_check_output(&script, dfile_writer_layout(writer));
    const dfile_encoder_t *encoder = tool_need(dfile_writer_encoder(writer, script.layout));
    job_stream(input->reader, transform, &script, encoder, writer);

    script_free(&script);
    return job_finish();
}
