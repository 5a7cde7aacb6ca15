/* The step that collects flat records. Only finding room for a batch is done in order;
 * chunks never move, so any thread may then copy it there. */
#include "flow/collection.h"

enum { FIRST_CHUNK_SIZE = 64 << 10, LARGEST_CHUNK_SIZE = 8 << 20 };

typedef struct {
    flow_step_t step;
    flow_collection_t collection;
    size_t limit;
    const char *advice;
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
static flow_flat_chunk_t *chunk_with_room(flow_collection_t *collection, size_t room)
{
    const size_t count = collection->chunk_count;
    if (count > 0 &&
        room <= collection->chunks[count - 1].region.capacity - collection->chunks[count - 1].size)
        return &collection->chunks[count - 1];
    if (TBOX_RESERVE(collection->chunks, collection->chunk_capacity, count + 1) < 0)
        return NULL;
    const size_t size = tbox_min(tbox_max(collection->size, FIRST_CHUNK_SIZE), LARGEST_CHUNK_SIZE);
    flow_flat_chunk_t *chunk = &collection->chunks[collection->chunk_count++];
    *chunk = (flow_flat_chunk_t){.offset = collection->size};
    return tbox_region_reserve(&chunk->region, tbox_max(size - TBOX_PADDING, room)) == 0 ? chunk
                                                                                         : NULL;
}

static int find_room(flow_step_t *step, flow_work_t *work)
{
    collect_t *self = (collect_t *)step;
    flow_collection_t *collection = &self->collection;
    state_t *state = work->state;
    const size_t size = state->records.size;
    if (collection->size + size > self->limit)
        return tbox_refuse_memory(work->frame.layout->owner, self->limit, self->advice);
    flow_flat_chunk_t *chunk = chunk_with_room(collection, size);
    if (chunk == NULL)
        return -1;
    state->room = chunk->region.data + chunk->size;
    chunk->size += size;
    collection->size += size;
    collection->count += work->frame.count;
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
    .name = "collect",
    .size = sizeof(collect_t),
    .state_size = sizeof(state_t),
    .use = use,
    .consume = consume,
    .free_state = free_state,
};

static void release(void *object)
{
    flow_collection_t *collection = object;
    for (size_t i = 0; i < collection->chunk_count; i++)
        tbox_region_free(&collection->chunks[i].region);
    free(collection->chunks);
}

const flow_collection_t *flow_collect_flat(flow_stream_t *input, size_t limit, const char *advice)
{
    collect_t *self = input != NULL ? flow_add_step(input->step->run, &kind, &input, 1) : NULL;
    if (self == NULL)
        return NULL;
    self->collection.layout = input->layout;
    self->limit = limit;
    self->advice = advice;
    return flow_own(self->step.run, &self->collection, release);
}
