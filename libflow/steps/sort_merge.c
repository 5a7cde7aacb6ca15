/* Files that are in order already go straight to the sorter's merge, which reads them side by side
 * and opens each only when its turn comes. */
#include "sort.h"

typedef struct {
    const flow_sort_source_t *source;
    size_t index;
    unsigned threads; /* 0 if it is the input's own reader, which is open already */
    dfile_reader_t *reader;
    tbox_stack_t stack;
    flow_encoded_t encoded;
} member_t;

int flow_encode_pairs(const flow_encoding_t *encoding, dfile_frame_t *frame, dfile_keys_t *keys,
                      flow_encoded_t *encoded, tbox_pairs_t *pairs)
{
    const dfile_chunk_t *chunk = &encoded->chunk;
    if (flow_encode(encoding, frame, encoded) < 0)
        return -1;
    if (chunk->positions != NULL) {
        uint32_t size = 0;
        for (size_t i = 0; i < chunk->count; i++) {
            const tbox_slice_t key = dfile_keys_at(keys, chunk->positions[i]);
            memmove(keys->bytes.data + size, key.data, key.size);
            keys->offsets[i] = size;
            size += (uint32_t)key.size;
        }
        keys->offsets[chunk->count] = size;
    }
    *pairs = (tbox_pairs_t){
        {keys->bytes.data, keys->offsets}, {chunk->bytes.data, chunk->offsets}, chunk->count};
    return 0;
}

int flow_note_misorders(const flow_sort_source_t *source, const dfile_frame_t *frame)
{
    for (size_t i = 0; source->misorders != NULL && i < source->key->count; i++)
        if (source->misorders[i] != NULL &&
            dfile_misorder_add(source->misorders[i], frame, source->key->parts[i].field) < 0)
            return -1;
    return 0;
}

static int open_member(void *context)
{
    member_t *member = context;
    flow_input_t *input = member->source->merged;
    member->reader = member->threads > 0 ? flow_member_reader(input, member->index, member->threads)
                                         : flow_input_reader(input);
    return member->reader != NULL ? 0 : -1;
}

static int read_member(void *context, tbox_pairs_t *pairs)
{
    member_t *member = context;
    dfile_batch_t *batch;
    const int status = dfile_reader_next(member->reader, &batch);
    if (status <= 0)
        return status;
    dfile_origin_t origin = {0};
    dfile_frame_t frame = {
        .layout = member->source->merged->layout, .stack = &member->stack, .origin = &origin};
    tbox_stack_pop_to(&member->stack, (tbox_mark_t){0});
    if (dfile_frame_view(&frame, batch) < 0 || flow_note_misorders(member->source, &frame) < 0 ||
        flow_encode_pairs(&member->source->encoding, &frame, &batch->keys, &member->encoded,
                          pairs) < 0)
        return -1;
    return 1;
}

static void close_member(void *context)
{
    member_t *member = context;
    if (member->reader != NULL)
        flow_close_reader(member->source->merged, member->reader);
    tbox_stack_free(&member->stack);
    flow_encoded_free(&member->encoded);
}

int flow_add_merged(flow_run_t *run, const flow_sort_source_t *source, tbox_sorter_t *sorter,
                    unsigned threads)
{
    const size_t count = source->merged->paths.count;
    const bool is_open = !flow_rest_input(source->merged);
    member_t *members = flow_allocate(run, count, sizeof *members);
    if (members == NULL)
        return -1;
    for (size_t i = 0; i < count; i++) {
        members[i] = (member_t){.source = source, .index = i, .threads = is_open ? 0 : threads};
        const tbox_sorted_source_t sorted = {
            open_member, read_member, close_member, &members[i],
            flow_reader_memory(is_open ? flow_threads(run) : threads)};
        if (tbox_sorter_add_source(sorter, &sorted) < 0)
            return -1;
    }
    return 0;
}
