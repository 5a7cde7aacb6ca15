/* A batch is routed and encoded on any thread. Then, in order, partitions met for the first time
 * are created, unless all were known from the start; and each lane takes its records. */
#include "spread.h"

#include "lanes.h"

typedef struct {
    scheme_t *scheme;
    size_t field;
    const char *field_name;
    const dfile_encoder_t *encoder;
} spreading_t;

/* Both arrays are by position. */
typedef struct {
    partition_t **targets;
    period_name_t *periods;
    size_t targets_capacity, periods_capacity;
    dfile_chunk_t chunk;
    deal_t deal;
} work_t;

static void release_work(void *state)
{
    work_t *work = state;
    free(work->targets);
    free(work->periods);
    dfile_chunk_free(&work->chunk);
    free(work->deal.items);
}

static bool creates_as_it_goes(const scheme_t *scheme)
{
    return scheme->method == BY_MAP || scheme->method == BY_VALUE;
}

static void route_by_hash(const spreading_t *self, const dfile_batch_t *batch, work_t *work)
{
    partition_t *const *partitions = self->scheme->files->created;
    const uint32_t count = (uint32_t)self->scheme->files->count;
    for (size_t position = 0; position < batch->count; position++)
        work->targets[position] =
            partitions[scheme_hash(dfile_batch_value(batch, position, self->field)) % count];
}

static tbox_slice_t value_to_route(const spreading_t *self, const dfile_batch_t *batch,
                                   size_t position)
{
    const work_t *work = batch->state;
    if (self->scheme->period != NO_PERIOD)
        return (tbox_slice_t){work->periods[position].text, self->scheme->period};
    return dfile_batch_value(batch, position, self->field);
}

static int route_record(const spreading_t *self, const dfile_batch_t *batch, size_t position)
{
    const scheme_t *scheme = self->scheme;
    work_t *work = batch->state;
    if (scheme->period != NO_PERIOD &&
        date_name_period(dfile_batch_value(batch, position, self->field), scheme->date_format,
                         scheme->period, &work->periods[position]) < 0)
        return -1;
    if (scheme->method == BY_VALUE)
        return 0;
    work->targets[position] = scheme_find(scheme, value_to_route(self, batch, position));
    return work->targets[position] != NULL ? 0 : -1;
}

static int route_or_reject(const spreading_t *self, dfile_batch_t *batch)
{
    size_t kept = 0;
    for (size_t position = 0; position < batch->count; position++) {
        batch->rows[kept] = batch->rows[position];
        if (route_record(self, batch, kept) == 0)
            kept++;
        else if (dfile_batch_reject(batch, kept, self->field_name) < 0)
            return -1;
    }
    batch->count = kept;
    return 0;
}

static int deal_records(work_t *work)
{
    if (deal_start(&work->deal, LANE_COUNT, work->chunk.count) < 0)
        return -1;
    for (size_t i = 0; i < work->chunk.count; i++)
        deal_to(&work->deal, work->targets[dfile_chunk_position(&work->chunk, i)]->lane->number, i);
    return 0;
}

static int route(void *context, dfile_batch_t *batch, unsigned worker)
{
    (void)worker;
    const spreading_t *self = context;
    work_t *work = batch->state;
    size_t periods = batch->count + TBOX_PADDING / sizeof(period_name_t);
    if (TBOX_RESERVE(work->targets, work->targets_capacity, batch->count) < 0 ||
        (self->scheme->period && TBOX_RESERVE(work->periods, work->periods_capacity, periods) < 0))
        return -1;
    if (self->scheme->method == BY_HASH)
        route_by_hash(self, batch, work);
    else if (route_or_reject(self, batch) < 0)
        return -1;
    if (dfile_encode(self->encoder, batch, &work->chunk) < 0)
        return -1;
    return creates_as_it_goes(self->scheme) ? 0 : deal_records(work);
}

static int create_new_partitions(void *context, dfile_batch_t *batch, unsigned worker)
{
    (void)worker;
    const spreading_t *self = context;
    work_t *work = batch->state;
    for (size_t i = 0; i < work->chunk.count; i++) {
        size_t position = dfile_chunk_position(&work->chunk, i);
        partition_t **target = &work->targets[position];
        if (self->scheme->method == BY_VALUE)
            *target = scheme_find_or_name(self->scheme, value_to_route(self, batch, position));
        if (*target == NULL ||
            ((*target)->part == NULL && files_create(self->scheme->files, *target) < 0))
            return dfile_fail_at(batch, position, self->field_name);
    }
    return deal_records(work);
}

static int gather(void *context, dfile_batch_t *batch, unsigned worker)
{
    (void)worker;
    const lane_t *lane = context;
    const work_t *work = batch->state;
    const dfile_chunk_t *chunk = &work->chunk;
    const uint32_t *hand = deal_hand(&work->deal, lane->number);
    for (size_t count = work->deal.counts[lane->number]; count-- > 0; hand++)
        if (partition_add(work->targets[dfile_chunk_position(chunk, *hand)],
                          dfile_chunk_record(chunk, *hand)) < 0)
            return -1;
    return 0;
}

void spread(job_input_t *input, size_t field, scheme_t *scheme)
{
    spreading_t self = {scheme, field, input->layout->names[field],
                        tool_need(dfile_writer_encoder(scheme->files->writer, input->layout))};
    dfile_reader_t *reader = input->reader;
    tool_check(dfile_reader_keep_state(reader, sizeof(work_t), release_work));
    dfile_reader_add_stage(reader, (dfile_stage_t){route, &self, false});
    if (creates_as_it_goes(scheme))
        dfile_reader_add_stage(reader, (dfile_stage_t){create_new_partitions, &self, true});
    for (size_t i = 0; i < LANE_COUNT; i++)
        dfile_reader_add_stage(reader, (dfile_stage_t){gather, &scheme->files->lanes[i], true});
    job_drain(reader);
    job_close_reader(input, reader);
}
