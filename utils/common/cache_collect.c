/* The step that collects the records of a cache. Only finding room for a batch is done in order;
 * chunks never move, so any thread may then copy it there. */
#include "cache.h"

enum { FIRST_CHUNK_SIZE = 64 << 10, LARGEST_CHUNK_SIZE = 8 << 20 };

typedef struct {
    flow_step_t step;
    cache_contents_t *contents;
    size_t limit;
} collect_t;

typedef struct {
    tbox_buffer_t records;
    char *room;
} state_t;

static int use(flow_step_t *step)
{
    flow_use_all(flow_input(step, 0));
    return 0;
}

static int flatten(flow_step_t *step, flow_work_t *work)
{
    (void)step;
    tbox_buffer_t *records = &((state_t *)work->state)->records;
    dfile_frame_t *frame = &work->frame;
    const size_t count = frame->layout->count;
    tbox_slice_t *values = tbox_stack_push(frame->stack, count, sizeof *values);
    if (values == NULL)
        return -1;
    for (size_t field = 0; field < count; field++)
        if (dfile_vector_print(&frame->vectors[field], frame) < 0)
            return -1;
    records->size = 0;
    for (size_t position = 0; position < frame->count; position++) {
        const uint32_t row = frame->rows[position];
        for (size_t field = 0; field < count; field++)
            values[field] = dfile_text_at(frame->vectors[field].texts, row);
        if (flow_flat_add(records, values, count) < 0)
            return -1;
    }
    return 0;
}

/* Returns the last chunk, which is a new one if the one before had not that much room. */
static cache_chunk_t *chunk_with_room(cache_contents_t *contents, size_t room)
{
    const size_t count = contents->chunk_count;
    if (count > 0 &&
        room <= contents->chunks[count - 1].region.capacity - contents->chunks[count - 1].size)
        return &contents->chunks[count - 1];
    if (TBOX_RESERVE(contents->chunks, contents->chunk_capacity, count + 1) < 0)
        return NULL;
    const size_t size = tbox_min(tbox_max(contents->size, FIRST_CHUNK_SIZE), LARGEST_CHUNK_SIZE);
    cache_chunk_t *chunk = &contents->chunks[contents->chunk_count++];
    *chunk = (cache_chunk_t){.offset = contents->size};
    return tbox_region_reserve(&chunk->region, tbox_max(size - TBOX_PADDING, room)) == 0 ? chunk
                                                                                         : NULL;
}

static int find_room(flow_step_t *step, flow_work_t *work)
{
    const collect_t *self = (collect_t *)step;
    cache_contents_t *contents = self->contents;
    state_t *state = work->state;
    const size_t size = state->records.size;
    if (contents->size + size > self->limit)
        return tbox_refuse_memory(work->frame.layout->owner, self->limit,
                                  "use a merge join, which needs no cache");
    cache_chunk_t *chunk = chunk_with_room(contents, size);
    if (chunk == NULL)
        return -1;
    state->room = chunk->region.data + chunk->size;
    chunk->size += size;
    contents->size += size;
    contents->count += work->frame.count;
    return 0;
}

static int copy(flow_step_t *step, flow_work_t *work)
{
    (void)step;
    const state_t *state = work->state;
    memcpy(state->room, state->records.data, state->records.size);
    return 0;
}

static int consume(flow_step_t *step, size_t input, flow_pipeline_t *pipeline)
{
    (void)step, (void)input;
    if (flow_add_stage(pipeline, FLOW_PARALLEL, flatten) < 0 ||
        flow_add_stage(pipeline, FLOW_IN_ORDER, find_room) < 0 ||
        flow_add_stage(pipeline, FLOW_PARALLEL, copy) < 0)
        return -1;
    return FLOW_KEEPS;
}

static void free_state(void *state)
{
    tbox_buffer_free(&((state_t *)state)->records);
}

static const flow_kind_t kind = {
    .name = "cache",
    .size = sizeof(collect_t),
    .state_size = sizeof(state_t),
    .use = use,
    .consume = consume,
    .free_state = free_state,
};

int cache_collect(flow_stream_t *stream, size_t limit, cache_contents_t *contents)
{
    collect_t *self = stream != NULL ? flow_add_step(stream->step->run, &kind, &stream, 1) : NULL;
    if (self == NULL)
        return -1;
    *contents = (cache_contents_t){.layout = stream->layout};
    self->contents = contents;
    self->limit = limit;
    return 0;
}

void cache_contents_free(cache_contents_t *contents)
{
    for (size_t i = 0; i < contents->chunk_count; i++)
        tbox_region_free(&contents->chunks[i].region);
    free(contents->chunks);
    *contents = (cache_contents_t){0};
}
