/* The budget: how --memory is divided. Before the first record, it is set aside in turn for:
 *
 *     the plan      its layouts
 *     the outputs   their buffers, which are cut to the least if there are many
 *     the batches   their blocks, and the work on them; there are fewer with fewer threads
 *
 * The rest is for the steps that hold records, which spill past their shares. The work on a batch
 * is weighed from the steps that it will pass, and one that would take too much goes through them
 * in portions (portions.c). */
#include "state.h"

enum {
    BATCH_MEMORY = 3 << 19, /* its text, offsets and keys, and what a few steps make of them */
    LEAST_FRAME_MEMORY = 2 * BATCH_MEMORY,
    MOST_FRAME_MEMORY = 256 << 20,
    USUAL_RECORDS = 8192, /* in a batch */
    USUAL_RECORD_SIZE = 32,

    STEP_SIZE = 2 << 10,    /* its work in a batch, and its part of the plan */
    FIELD_SIZE = 48,        /* a name, and its place in a layout's table */
    KEYED_RECORD_SIZE = 96, /* its key, its hash and their like, in a step that has state */
    GATHERING_SIZE =
        128 << 10, /* for each thread: the part-filled buffers of a step that gathers */

    NEGLIGIBLE = 8 << 20, /* the program takes about as much, so less is not worth saving */
    MIB = 1 << 20,
};

size_t flow_reader_memory(unsigned threads)
{
    return tbox_pipeline_depth(threads) * BATCH_MEMORY;
}

unsigned flow_threads_within(size_t memory, unsigned fewest, unsigned threads)
{
    while (threads > fewest && flow_reader_memory(threads) > memory / 4)
        threads--;
    return threads;
}

static size_t field_count(const flow_stream_t *stream)
{
    return stream->layout != NULL ? stream->layout->count : 0;
}

/* Adds the edge's step, and those that it passes the frames on to. A step that has several inputs
 * counts these only once, for its last. */
static void add_weight(flow_weight_t *sum, const flow_edge_t *edge)
{
    const flow_step_t *step = edge->step;
    const bool is_last = edge == &step->inputs[step->input_count - 1];
    const bool keeps = step->gathers || (step->kind->has_side_input && !is_last);
    flow_weight_t weight = is_last && !keeps ? step->below : (flow_weight_t){0};
    const bool has_state = step->kind->state_size > 0;
    if (has_state && (keeps || step->sees_all || step->is_delaying))
        weight.copies += 2;
    const size_t vectors = field_count(edge->stream) + field_count(&step->output);
    sum->fixed += weight.fixed + STEP_SIZE + vectors * sizeof(dfile_vector_t);
    sum->for_a_record += weight.for_a_record + sizeof(uint32_t) + has_state * KEYED_RECORD_SIZE +
                         step->growth * (1 + weight.copies);
    sum->copies += weight.copies;
}

void flow_weigh_step(flow_step_t *step)
{
    step->below = (flow_weight_t){.for_a_record = step->output.expression_size +
                                                  step->diverted.expression_size};
    for (const flow_edge_t *edge = step->output.edges; edge != NULL; edge = edge->next)
        add_weight(&step->below, edge);
    for (const flow_edge_t *edge = step->diverted.edges; edge != NULL; edge = edge->next)
        add_weight(&step->below, edge);
}

/* How a step stands to one that is asking for memory. */
enum {
    FOLLOWS = 1,     /* it takes that step's records, or what is made of them */
    GIVES_LATER = 2, /* it gives no record until that step has ended */
};

/* Counts the steps that may come to ask for memory before this one ends, and itself. Of a row of
 * sorts only two count: the third has no input until the second has all of the first's. */
static size_t count_sharers(const flow_step_t *asking, bool only_gathering)
{
    const flow_run_t *run = asking->run;
    size_t sharers = 1;
    for (size_t i = 0; i < run->step_count; i++) {
        flow_step_t *step = run->steps[i];
        bool follows = false, starts_later = step->input_count > 0;
        for (size_t input = 0; input < step->input_count; input++) {
            follows |= (flow_input(step, input)->step->relation & FOLLOWS) != 0;
            starts_later &= (flow_input(step, input)->step->relation & GIVES_LATER) != 0;
        }
        step->relation = (follows || step == asking ? FOLLOWS : 0) |
                         (starts_later || (follows && step->gathers) ? GIVES_LATER : 0);
        if (step->kind->has_side_input)
            step->relation |= flow_input(step, step->input_count - 1)->step->relation;
        sharers += step != asking && step->kind->holds && !step->has_reserved && !step->ended &&
                   !starts_later && (step->gathers || !only_gathering);
    }
    return sharers;
}

size_t flow_reserve(flow_step_t *step)
{
    const size_t share = step->run->free_memory / count_sharers(step, false);
    step->has_reserved = true;
    step->run->free_memory -= share;
    step->reserved += share;
    return share;
}

void flow_give_back(flow_step_t *step, size_t bytes)
{
    bytes = tbox_min(bytes, step->reserved);
    step->reserved -= bytes;
    step->run->free_memory += bytes;
}

/* What a plan needs, whatever its records. */
typedef struct {
    size_t plan, outputs;
    size_t gathering;       /* steps, at one time */
    size_t fixed, heaviest; /* for a batch: at the least, and if it is of the usual size */
} needs_t;

/* The steps that gather at one time are judged from the first, as each count is a walk. */
static needs_t find_needs(flow_run_t *run)
{
    needs_t needs = {0};
    for (size_t i = run->step_count; i-- > 0;)
        flow_weigh_step(run->steps[i]);
    for (size_t i = 0; i < run->step_count; i++) {
        const flow_step_t *step = run->steps[i];
        const flow_weight_t weight = step->below;
        needs.plan += STEP_SIZE;
        if (step->input_count == 0 || step->output.layout != step->inputs->stream->layout)
            needs.plan += field_count(&step->output) * (sizeof(dfile_type_t) + FIELD_SIZE);
        if (step->gathers && needs.gathering == 0)
            needs.gathering = count_sharers(step, true);
        needs.fixed = tbox_max(needs.fixed, weight.fixed);
        needs.heaviest =
            tbox_max(needs.heaviest,
                     USUAL_RECORDS * (weight.for_a_record + weight.copies * USUAL_RECORD_SIZE));
    }
    return needs;
}

static size_t memory_of_outputs(const flow_run_t *run)
{
    size_t memory = 0;
    for (size_t i = 0; i < run->opened_count; i++)
        if (run->opened[i]->writer != NULL)
            memory += dfile_writer_memory(run->opened[i]->writer);
    return memory;
}

static size_t fit_outputs(const flow_run_t *run)
{
    if (memory_of_outputs(run) > tbox_max(run->settings.memory / 4, NEGLIGIBLE))
        for (size_t i = 0; i < run->opened_count; i++)
            if (run->opened[i]->writer != NULL)
                dfile_writer_economize(run->opened[i]->writer);
    return memory_of_outputs(run);
}

static size_t least_for_threads(const needs_t *needs, unsigned threads)
{
    return tbox_pipeline_depth(threads) * needs->fixed +
           needs->gathering * threads * GATHERING_SIZE;
}

static int refuse_plan(const flow_run_t *run, size_t least)
{
    return tbox_fail("%zu steps, with their fields and their outputs, need %zu MiB of memory; give "
                     "--memory %zuM or more, or divide the flow",
                     run->step_count, least / MIB + 1, least / MIB + 1);
}

int flow_make_budget(flow_run_t *run)
{
    if (run->frame_memory > 0)
        return 0;
    needs_t needs = find_needs(run);
    needs.outputs = fit_outputs(run);
    const size_t memory = run->settings.memory, lasting = needs.plan + needs.outputs;
    const size_t least = lasting + least_for_threads(&needs, 1) + LEAST_FRAME_MEMORY;
    if (least > tbox_max(memory, 2 * NEGLIGIBLE))
        return refuse_plan(run, least);

    const size_t rest = memory - tbox_min(lasting, memory / 8 * 7);
    unsigned threads = run->settings.threads;
    while (threads > 1 && (least_for_threads(&needs, threads) > tbox_max(rest / 4, NEGLIGIBLE) ||
                           (lasting > NEGLIGIBLE && flow_reader_memory(threads) > rest / 4)))
        threads--;
    run->settings.threads = threads;

    const size_t depth = tbox_pipeline_depth(threads);
    run->frame_memory = tbox_max(tbox_min(rest / 4 / depth, MOST_FRAME_MEMORY), LEAST_FRAME_MEMORY);
    const size_t work =
        needs.heaviest > 2 * LEAST_FRAME_MEMORY ? tbox_min(needs.heaviest, run->frame_memory) : 0;
    const size_t in_flight =
        flow_reader_memory(threads) + least_for_threads(&needs, threads) + depth * work;
    run->free_memory = rest - tbox_min(in_flight, rest / 2);
    return 0;
}
