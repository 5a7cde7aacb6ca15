/* The sample step keeps N records at random, in their order.
 *
 * It is reservoir sampling. There are N seats; the first N records take one each, and record i
 * (from 0) after them draws a number from 0 to i, and takes that seat if there is such a seat.
 * Every set of N records is then equally likely to be sitting at the end.
 *
 * A draw depends only on the seed and on i. So any thread can tell which records are ever seated,
 * and only those, about N log(total / N), are spooled. At the end the draws are made again from the
 * last record back: a record wins if no later one has taken its seat. */
#include <inttypes.h>

#include "../language/syntax.h"
#include "spooling.h"

typedef struct {
    flow_spooling_t spooling;
    uint64_t count, seed, seen;
    size_t memory;     /* for the bitmaps */
    uint64_t *winners; /* a bit for each spooled record; NULL if all have won */
} sample_t;

/* The finalizer of Steele, Lea and Flood's SplitMix64. */
static uint64_t mix(uint64_t bits)
{
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

static uint64_t draw(const sample_t *self, uint64_t record)
{
    const uint64_t bits = mix(self->seed + (record + 1) * UINT64_C(0x9e3779b97f4a7c15));
    return record < self->count ? record : (uint64_t)((__uint128_t)bits * (record + 1) >> 64);
}

static int start(flow_step_t *step)
{
    sample_t *self = (sample_t *)step;
    self->memory = flow_reserve(step) / 2;
    return flow_spooling_start(&self->spooling, self->memory);
}

static int number(flow_step_t *step, flow_work_t *work)
{
    sample_t *self = (sample_t *)step;
    ((flow_replayed_t *)work->state)->first = self->seen;
    self->seen += work->frame.count;
    return 0;
}

static int pack_seated(flow_step_t *step, flow_work_t *work)
{
    const sample_t *self = (sample_t *)step;
    const uint64_t first = ((flow_replayed_t *)work->state)->first;
    dfile_frame_t *frame = &work->frame;
    size_t kept = 0;
    for (size_t position = 0; position < frame->count; position++) {
        frame->rows[kept] = frame->rows[position];
        kept += draw(self, first + position) < self->count;
    }
    frame->count = kept;
    return flow_spooling_pack(step, work);
}

static int consume(flow_step_t *step, size_t input, flow_pipeline_t *pipeline)
{
    (void)step, (void)input;
    if (flow_add_stage(pipeline, FLOW_IN_ORDER, number) < 0 ||
        flow_add_stage(pipeline, FLOW_PARALLEL, pack_seated) < 0 ||
        flow_add_stage(pipeline, FLOW_IN_ORDER, flow_spooling_keep) < 0)
        return -1;
    return FLOW_KEEPS;
}

static bool has_bit(const uint64_t bitmap[], uint64_t bit)
{
    return bitmap[bit / 64] >> bit % 64 & 1;
}

static void set_bit(uint64_t bitmap[], uint64_t bit)
{
    bitmap[bit / 64] |= UINT64_C(1) << bit % 64;
}

static int choose_winners(flow_step_t *step, size_t input)
{
    (void)input;
    enum { SMALL = 64 << 10 };
    sample_t *self = (sample_t *)step;
    uint64_t spooled = self->spooling.spool.record_count;
    if (spooled <= self->count)
        return 0;
    if ((spooled + self->count) / 8 > tbox_max(self->memory, SMALL))
        return tbox_fail("choosing %" PRIu64 " records takes %" PRIu64 " KiB; raise --memory",
                         self->count, (spooled + self->count) / 8 >> 10);
    uint64_t *taken = tbox_new(self->count / 64 + 1, sizeof *taken);
    self->winners = tbox_new(spooled / 64 + 1, sizeof *self->winners);
    const bool has_memory = taken != NULL && self->winners != NULL;
    for (uint64_t record = self->seen; has_memory && record-- > 0;) {
        const uint64_t seat = draw(self, record);
        if (seat >= self->count)
            continue;
        spooled--;
        if (!has_bit(taken, seat))
            set_bit(self->winners, spooled);
        set_bit(taken, seat);
    }
    free(taken);
    return has_memory ? 0 : -1;
}

static int unpack_winners(flow_step_t *step, flow_work_t *work)
{
    const uint64_t *winners = ((sample_t *)step)->winners;
    const uint64_t first = ((flow_replayed_t *)work->state)->first;
    dfile_frame_t *frame = &work->frame;
    if (flow_spooling_unpack(step, work) < 0)
        return -1;
    size_t kept = 0;
    for (uint32_t row = 0; row < frame->count; row++) {
        frame->rows[kept] = row;
        kept += winners == NULL || has_bit(winners, first + row);
    }
    frame->count = kept;
    return 0;
}

static int produce(flow_step_t *step, flow_pipeline_t *pipeline)
{
    return flow_spooling_replay(step, pipeline, flow_spooling_fetch, unpack_winners);
}

static int describe(const flow_step_t *step, tbox_buffer_t *text)
{
    return tbox_buffer_format(text, " %" PRIu64, ((const sample_t *)step)->count);
}

static void free_step(flow_step_t *step)
{
    flow_spooling_free(step);
    free(((sample_t *)step)->winners);
}

static const flow_kind_t kind = {
    .name = "sample",
    .size = sizeof(sample_t),
    .state_size = sizeof(flow_replayed_t),
    .holds = true,
    .start = start,
    .consume = consume,
    .finish = choose_winners,
    .produce = produce,
    .describe = describe,
    .free_state = flow_spooling_free_state,
    .free = free_step,
};

flow_stream_t *flow_parse_sample(flow_parser_t *parser, const sexpr_t *clause, flow_stream_t *input)
{
    (void)parser;
    sample_t *self = flow_add_step(input->step->run, &kind, &input, 1);
    if (self == NULL || flow_parse_count(&clause->items[1], 0, UINT64_MAX, &self->count) < 0 ||
        (clause->count > 2 && flow_parse_count(&clause->items[2], 0, UINT64_MAX, &self->seed) < 0))
        return NULL;
    self->seed = mix(self->seed);
    return &self->spooling.step.output;
}
