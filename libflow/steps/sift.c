/* The sift step drops records whose key is certainly not among those of another stream, so that a
 * join further on need not hold them, nor the steps before it work on them. Only the planner adds
 * it.
 *
 * The other stream's keys make a Bloom filter, in which each sets four bits of one word. A key that
 * may be another spelling of one of them passes, for the join to judge. The least and the
 * greatest of each part are kept too, so that a reader can pass over whole stretches. */
#include <pthread.h>

#include "../join/shapes.h"
#include "flow/steps.h"
#include "tbox/table.h"

enum { KEYS, RECORDS };
/* The filter has room for several times the keys that are expected. */
enum { BITS_A_KEY = 48, FEWEST_WORDS = 4 << 10, MOST_WORDS = 512 << 10 };

/* Which records pass must not vary from run to run, as a later step may fail for one of them. */
static const tbox_seed_t seed = {{UINT64_C(0x243f6a8885a308d3), UINT64_C(0xa4093822299f31d1)}};

typedef struct {
    flow_step_t step;
    const dfile_key_t *keys[2];
    shapes_t shapes;
    _Atomic uint64_t *words;
    size_t word_count;

    pthread_mutex_t lock;
    tbox_buffer_t (*extremes)[2]; /* encoded, by part; they have no bytes until there is a key */
} sift_t;

static int use(flow_step_t *step)
{
    flow_use_key(flow_input(step, KEYS), ((sift_t *)step)->keys[KEYS]);
    flow_use_key(flow_input(step, RECORDS), ((sift_t *)step)->keys[RECORDS]);
    return flow_pass_use(step);
}

static int start(flow_step_t *step)
{
    sift_t *self = (sift_t *)step;
    const size_t share = flow_reserve(step);
    flow_give_back(step, share - tbox_min(share, self->word_count * sizeof *self->words));
    self->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    self->words = tbox_new(self->word_count, sizeof *self->words);
    self->extremes = tbox_new(self->keys[KEYS]->count, sizeof *self->extremes);
    return self->words != NULL && self->extremes != NULL ? 0 : -1;
}

static inline uint64_t bits_of(uint64_t hash)
{
    return 1ULL << (hash >> 58) | 1ULL << (hash >> 52 & 63) | 1ULL << (hash >> 46 & 63) |
           1ULL << (hash >> 40 & 63);
}

/* `cursors` has where each key's part starts, and moves past it. */
static int note_extremes(sift_t *self, size_t part, const dfile_keys_t *keys, uint32_t cursors[],
                         size_t count)
{
    tbox_slice_t found[2] = {0};
    for (size_t i = 0; i < count; i++) {
        const char *encoded = keys->bytes.data + cursors[i];
        const tbox_slice_t value = {encoded,
                                    dfile_key_part_size(&self->keys[KEYS]->parts[part], encoded)};
        if (i == 0 || tbox_padded_compare(value, found[0]) < 0)
            found[0] = value;
        if (i == 0 || tbox_padded_compare(value, found[1]) > 0)
            found[1] = value;
        cursors[i] += (uint32_t)value.size;
    }
    int status = 0;
    pthread_mutex_lock(&self->lock);
    for (int end = 0; end < 2 && status == 0 && count > 0; end++) {
        tbox_buffer_t *kept = &self->extremes[part][end];
        if (kept->size > 0 && (tbox_slice_compare(found[end], tbox_buffer_slice(kept)) > 0) != end)
            continue;
        kept->size = 0;
        status = tbox_buffer_add(kept, found[end]);
    }
    pthread_mutex_unlock(&self->lock);
    return status;
}

static int add_keys(flow_step_t *step, flow_work_t *work)
{
    sift_t *self = (sift_t *)step;
    dfile_keys_t *keys = work->state;
    if (dfile_key_encode_frame(self->keys[KEYS], &work->frame, keys) < 0)
        return -1;
    for (size_t position = 0; position < work->frame.count; position++) {
        const uint64_t hash = tbox_hash(seed, dfile_keys_at(keys, position));
        atomic_fetch_or_explicit(&self->words[hash & (self->word_count - 1)], bits_of(hash),
                                 memory_order_relaxed);
    }
    flow_shapes_add(&self->shapes,
                    flow_shapes_of_keys(self->keys[KEYS], keys, 0, work->frame.count));
    const size_t count = work->frame.count;
    uint32_t *cursors = tbox_stack_push(work->frame.stack, count, sizeof *cursors);
    if (cursors == NULL)
        return -1;
    memcpy(cursors, keys->offsets, count * sizeof *cursors);
    for (size_t part = 0; part < self->keys[KEYS]->count; part++)
        if (note_extremes(self, part, keys, cursors, count) < 0)
            return -1;
    return 0;
}

/* Whether the keys of a range's values lie between those of its ends. A float may be no number, and
 * bytes put in order only the times that have no offset. */
static bool is_in_order_of(const dfile_key_t *key, const dfile_range_t *range)
{
    const dfile_type_t type = key->layout->types[key->parts->field];
    if (key->parts->method == DFILE_BY_NUMBER)
        return range->kind >= DFILE_ONE_VALUE && dfile_has_one_spelling(type);
    return dfile_key_part_is_plain(key->parts) &&
           (range->kind == DFILE_ONE_VALUE || range->kind == DFILE_BETWEEN_BYTES ||
            (range->kind == DFILE_BETWEEN_VALUES && type.kind == DFILE_DATE));
}

/* Any range may have empty values, so it may pass if some key is empty or starts with a space. */
int flow_sift_may_pass(const flow_stream_t *sift, size_t part, const dfile_range_t *range)
{
    const sift_t *self = (const sift_t *)sift->step;
    const dfile_key_t key = {self->keys[RECORDS]->layout, &self->keys[RECORDS]->parts[part],
                             .count = 1};
    const tbox_slice_t least = tbox_buffer_slice(&self->extremes[part][0]);
    const tbox_slice_t greatest = tbox_buffer_slice(&self->extremes[part][1]);
    if (!is_in_order_of(&key, range) || key.parts->descending ||
        (least.size > 0 && (unsigned char)least.data[0] <= ' '))
        return 1;
    tbox_buffer_t low = {0}, high = {0};
    int status = -1;
    if (dfile_key_encode_value(&key, 0, range->least, &low) == 0 &&
        dfile_key_encode_value(
            &key, 0, range->kind == DFILE_ONE_VALUE ? range->least : range->greatest, &high) == 0)
        status = tbox_slice_compare(tbox_buffer_slice(&low), greatest) <= 0 &&
                 tbox_slice_compare(tbox_buffer_slice(&high), least) >= 0;
    tbox_buffer_free(&low);
    tbox_buffer_free(&high);
    return status;
}

static int sift(flow_step_t *step, flow_work_t *work)
{
    const sift_t *self = (sift_t *)step;
    const dfile_key_t *key = self->keys[RECORDS];
    dfile_keys_t *keys = work->state;
    dfile_frame_t *frame = &work->frame;
    if (dfile_key_encode_frame(key, frame, keys) < 0)
        return -1;
    const size_t count = frame->count, mask = self->word_count - 1;
    const bool has_near =
        flow_shapes_overlap(flow_shapes_of_keys(key, keys, 0, count), self->shapes);
    size_t kept = 0;
    for (size_t position = 0; position < count; position++) {
        const tbox_slice_t encoded = dfile_keys_at(keys, position);
        const uint64_t hash = tbox_hash(seed, encoded), bits = bits_of(hash);
        const uint64_t word = atomic_load_explicit(&self->words[hash & mask], memory_order_relaxed);
        frame->rows[kept] = frame->rows[position];
        kept += ((word & bits) == bits) |
                (is_empty_key(encoded) ||
                 (has_near && flow_shapes_overlap(flow_shapes_of_key(key, encoded), self->shapes)));
    }
    frame->count = kept;
    return 0;
}

static int consume(flow_step_t *step, size_t input, flow_pipeline_t *pipeline)
{
    (void)step;
    if (flow_add_stage(pipeline, FLOW_PARALLEL, input == KEYS ? add_keys : sift) < 0)
        return -1;
    return input == KEYS ? FLOW_KEEPS : FLOW_PASSES;
}

static int describe(const flow_step_t *step, tbox_buffer_t *text)
{
    return flow_describe_key("by", ((const sift_t *)step)->keys[RECORDS], text);
}

static void free_state(void *state)
{
    dfile_keys_free(state);
}

static void free_step(flow_step_t *step)
{
    sift_t *self = (sift_t *)step;
    for (size_t part = 0; self->extremes != NULL && part < self->keys[KEYS]->count; part++) {
        tbox_buffer_free(&self->extremes[part][0]);
        tbox_buffer_free(&self->extremes[part][1]);
    }
    free(self->extremes);
    free(self->words);
}

static const flow_kind_t kind = {
    .name = "sift",
    .size = sizeof(sift_t),
    .state_size = sizeof(dfile_keys_t),
    .holds = true,
    .has_side_input = true,
    .use = use,
    .start = start,
    .consume = consume,
    .describe = describe,
    .free_state = free_state,
    .free = free_step,
};

flow_stream_t *flow_sift(flow_stream_t *input, const dfile_key_t *key, flow_stream_t *other,
                         const dfile_key_t *other_key, double key_count)
{
    sift_t *self =
        key != NULL && other_key != NULL
            ? flow_add_step(input->step->run, &kind, (flow_stream_t *[]){other, input}, 2)
            : NULL;
    if (self == NULL)
        return NULL;
    self->keys[KEYS] = other_key;
    self->keys[RECORDS] = key;
    for (self->word_count = FEWEST_WORDS;
         self->word_count < MOST_WORDS && 64.0 * (double)self->word_count < BITS_A_KEY * key_count;)
        self->word_count *= 2;
    return &self->step.output;
}
