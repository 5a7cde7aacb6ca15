/* Files that are in order already go straight to the sorter's merge, which reads them side by side
 * and opens each only when its turn comes. */
#include "read.h"
#include "sort.h"
#include "stack.h"

typedef struct {
    const flow_sort_source_t *source;
    flow_stream_t *read; /* which leads only to the sort, or to a stack before it */
    flow_input_t *input;
    size_t index;
    unsigned threads; /* 0 if it is the input's own reader, which is open already */
    dfile_reader_t *reader;
    tbox_stack_t stack;
    dfile_keys_t keys;
    tbox_buffer_t last_key;
    flow_payloads_t payloads;
} member_t;

static int open_member(void *context)
{
    member_t *member = context;
    member->reader = member->threads > 0
                         ? flow_member_reader(member->input, member->index, member->threads)
                         : flow_input_reader(member->input);
    if (member->reader == NULL)
        return -1;
    flow_instruct_reader(member->reader, member->read);
    return 0;
}

/* An order of numbers serves a sort by value, except that such as 0001E1 are text to the sort. */
static int encode_keys(member_t *member, dfile_frame_t *frame)
{
    const dfile_keys_t *keys = &member->keys;
    if (dfile_key_encode_frame(member->source->key, frame, &member->keys) < 0 ||
        dfile_origin_check(frame->origin) < 0)
        return -1;
    const size_t position =
        tbox_slice_compare(tbox_buffer_slice(&member->last_key), dfile_keys_at(keys, 0)) > 0
            ? 0
            : dfile_keys_first_disorder(keys, frame->count);
    if (position < frame->count) {
        tbox_set_error("this is in the declared order, but not in the sort's; give the sort's key "
                       "the same suffixes, or leave out the option sorted=");
        return dfile_fail_at(frame->origin->records, position, NULL);
    }
    member->last_key.size = 0;
    return tbox_buffer_add(&member->last_key, dfile_keys_at(keys, frame->count - 1));
}

/* The reader has the keys already, if its order was declared with the sort's own key. */
static int read_member(void *context, tbox_pairs_t *pairs)
{
    member_t *member = context;
    const flow_sort_source_t *source = member->source;
    const flow_edge_t *edge = member->read->edges;
    dfile_batch_t *batch;
    const int status = dfile_reader_next(member->reader, &batch);
    if (status <= 0)
        return status;
    dfile_origin_t origin = {0};
    dfile_frame_t frame = {
        .layout = member->input->layout, .stack = &member->stack, .origin = &origin};
    dfile_keys_t *keys = source->key == member->input->order ? &batch->keys : &member->keys;
    tbox_stack_pop_to(&member->stack, (tbox_mark_t){0});
    if (dfile_frame_view(&frame, batch) < 0 ||
        (flow_is_stack(edge->step) && flow_stack_frame(edge, &frame) < 0) ||
        (keys == &member->keys && encode_keys(member, &frame) < 0) ||
        flow_make_pairs(source, &frame, keys, &member->payloads, pairs) < 0)
        return -1;
    return 1;
}

/* The steps count the records that would have passed through them. */
static void count_records(flow_stream_t *stream, dfile_read_counts_t counts)
{
    const uint64_t passed = counts.read - counts.filtered - counts.rejected;
    stream->step->made += counts.read;
    for (bool goes_on = true; goes_on; stream = &stream->edges->step->output) {
        stream->count += passed;
        stream->edges->count += passed;
        goes_on = flow_is_stack(stream->edges->step);
    }
}

static void close_member(void *context)
{
    member_t *member = context;
    if (member->reader != NULL) {
        count_records(member->read, dfile_reader_counts(member->reader));
        flow_close_reader(member->input, member->reader);
    }
    tbox_stack_free(&member->stack);
    dfile_keys_free(&member->keys);
    tbox_buffer_free(&member->last_key);
    flow_payloads_free(&member->payloads);
}

static int add_members(flow_stream_t *read, const flow_sort_source_t *source, tbox_sorter_t *sorter,
                       unsigned threads)
{
    flow_run_t *run = read->step->run;
    flow_input_t *input = flow_merged_input(read);
    const size_t count = flow_member_count(input);
    const bool is_open = !flow_rest_input(input);
    member_t *members = flow_allocate(run, count, sizeof *members);
    if (members == NULL)
        return -1;
    for (size_t i = 0; i < count; i++) {
        members[i] = (member_t){source, read, input, i, .threads = is_open ? 0 : threads};
        const tbox_sorted_source_t sorted = {
            open_member, read_member, close_member, &members[i],
            flow_reader_memory(is_open ? flow_threads(run) : threads)};
        if (tbox_sorter_add_source(sorter, &sorted) < 0)
            return -1;
    }
    return 0;
}

/* Moves *edges to those that may be from merged reads, and returns how many there are. */
static size_t look_behind_stack(const flow_edge_t **edges)
{
    const flow_step_t *step = (*edges)->stream->step;
    if (!flow_is_stack(step))
        return 1;
    *edges = step->inputs;
    return step->input_count;
}

size_t flow_count_merged(const flow_edge_t *input)
{
    size_t members = 0;
    for (size_t i = 0, count = look_behind_stack(&input); i < count; i++) {
        const flow_input_t *merged = flow_merged_input(input[i].stream);
        members += merged != NULL ? flow_member_count(merged) : 0;
    }
    return members;
}

int flow_add_merged(const flow_edge_t *input, const flow_sort_source_t *source,
                    tbox_sorter_t *sorter, unsigned threads)
{
    for (size_t i = 0, count = look_behind_stack(&input); i < count; i++)
        if (flow_merged_input(input[i].stream) != NULL &&
            add_members(input[i].stream, source, sorter, threads) < 0)
            return -1;
    return 0;
}
