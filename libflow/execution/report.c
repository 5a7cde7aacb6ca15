/* A plan in words: what each step will do, and what it did. */
#include <inttypes.h>

#include "state.h"

int flow_describe_key(const char *words, const dfile_key_t *key, tbox_buffer_t *text)
{
    if (key->count == 0)
        return 0;
    return tbox_buffer_format(text, " %s ", words) < 0 ? -1 : dfile_key_spell(key, text);
}

static size_t number_of(const flow_step_t *step)
{
    size_t index = 0;
    while (step->run->steps[index] != step)
        index++;
    return index + 1;
}

static int name_step(const flow_step_t *step, size_t index, tbox_buffer_t *text)
{
    if (tbox_buffer_format(text, "%zu %s", index + 1, step->kind->name) < 0)
        return -1;
    return step->label != NULL ? tbox_buffer_format(text, " %s", step->label) : 0;
}

/* An input is not mentioned if it is simply the step above. */
static int list_inputs(const flow_step_t *step, size_t index, tbox_buffer_t *text)
{
    if (step->input_count == 1 && flow_input(step, 0) == &step->run->steps[index - 1]->output)
        return 0;
    for (size_t i = 0; i < step->input_count; i++) {
        const flow_stream_t *stream = flow_input(step, i);
        if (tbox_buffer_format(text, "%s%s%zu", i == 0 ? "; from " : ", ",
                               stream == &stream->step->diverted ? "what is diverted by " : "",
                               number_of(stream->step)) < 0)
            return -1;
    }
    return 0;
}

static int list_fields(const flow_stream_t *stream, tbox_buffer_t *text)
{
    if (stream->layout == NULL)
        return tbox_buffer_format(text, "; its fields, and the steps after, depend on the data");
    const char *lead = "; gives ";
    for (size_t field = 0; field < stream->layout->count; field++) {
        if (!stream->used[field] || stream->layout->types[field].is_hidden)
            continue;
        if (tbox_buffer_format(text, "%s%s", lead, stream->layout->names[field]) < 0)
            return -1;
        lead = " ";
    }
    return stream->name != NULL ? tbox_buffer_format(text, "; is stream %s", stream->name) : 0;
}

/* Two digits are as many as an estimate is good for. */
static int add_estimate(const flow_step_t *step, tbox_buffer_t *text)
{
    double rounded = step->estimate, unit = 1;
    for (; rounded >= 100; unit *= 10)
        rounded /= 10;
    rounded = (double)(uint64_t)(rounded + 0.5) * unit;
    return step->estimate < 0 ? 0
                              : tbox_buffer_format(text, "; about %.0f record%s", rounded,
                                                   rounded == 1 ? "" : "s");
}

static int add_origin(const flow_step_t *step, tbox_buffer_t *text)
{
    if (step->line > 0 && tbox_buffer_format(text, "; line %u", step->line) < 0)
        return -1;
    return step->note != NULL ? tbox_buffer_format(text, "\n    (%s)", step->note) : 0;
}

int flow_explain(flow_run_t *run, tbox_buffer_t *text)
{
    if (flow_prepare(run) < 0)
        return -1;
    for (size_t i = 0; i < run->step_count; i++) {
        const flow_step_t *step = run->steps[i];
        if (name_step(step, i, text) < 0 ||
            (step->kind->describe != NULL && step->kind->describe(step, text) < 0) ||
            list_inputs(step, i, text) < 0 || list_fields(&step->output, text) < 0 ||
            add_estimate(step, text) < 0 || add_origin(step, text) < 0 ||
            tbox_buffer_format(text, "\n") < 0)
            return -1;
    }
    return 0;
}

flow_step_counts_t flow_step_counts(const flow_step_t *step)
{
    flow_step_counts_t counts = {.in = step->made,
                                 .out = step->output.count,
                                 .diverted = step->diverted.count,
                                 .unmatched = step->unmatched,
                                 .rejected = step->rejected,
                                 .spilled = step->spilled};
    for (size_t i = step->kind->has_side_input; i < step->input_count; i++)
        counts.in += step->inputs[i].count;
    return counts;
}

int flow_report_steps(const flow_run_t *run, tbox_buffer_t *text)
{
    for (size_t i = 0; i < run->step_count; i++) {
        const flow_step_t *step = run->steps[i];
        const flow_step_counts_t counts = flow_step_counts(step);
        if (tbox_buffer_format(text, "step ") < 0 || name_step(step, i, text) < 0 ||
            tbox_buffer_format(text, " in=%" PRIu64 " out=%" PRIu64 " unmatched=%" PRIu64,
                               counts.in, counts.out, counts.unmatched) < 0 ||
            (step->diverted.edges != NULL &&
             tbox_buffer_format(text, " aside=%" PRIu64, counts.diverted) < 0) ||
            (counts.rejected > 0 &&
             tbox_buffer_format(text, " rejected=%" PRIu64, counts.rejected) < 0) ||
            tbox_buffer_format(text, " time=%.3fs spilled=%" PRIu64 "\n", step->seconds,
                               counts.spilled) < 0)
            return -1;
    }
    return 0;
}
