/* The main thread only cuts the sorter's output into bundles of whole groups. Merging, printing and
 * encoding are on any thread. */
#include "pieces.h"

#include "group.h"
#include "tbox/pipeline.h"
#include "tbox/table.h"

enum { BUNDLE_SIZE = 128 << 10 };

/* Its payload and its key follow, and are padded to a word. */
typedef struct {
    size_t payload_size, key_size;
    bool ends_group;
} piece_t;

static size_t piece_size(size_t payload_size, size_t key_size)
{
    return sizeof(piece_t) + tbox_align_word(payload_size + key_size);
}

static tbox_slice_t piece_key(const piece_t *piece)
{
    return (tbox_slice_t){(const char *)(piece + 1) + piece->payload_size, piece->key_size};
}

typedef struct {
    tbox_buffer_t pieces, scratch;
    kept_group_t group;
    dfile_builder_t builder;
    dfile_chunk_t chunk;
} bundle_t;

typedef struct {
    tbox_sorter_t *sorter;
    bool more;
    tbox_slice_t key, payload; /* the next pair, if there is more */
} feed_t;

static void advance(feed_t *feed)
{
    feed->more = tool_check(tbox_sorter_next(feed->sorter, &feed->key, &feed->payload));
}

static void fill(tbox_buffer_t *pieces, feed_t *feed)
{
    piece_t *piece;
    pieces->size = 0;
    do {
        const size_t size = piece_size(feed->payload.size, feed->key.size);
        tool_check(tbox_buffer_reserve(pieces, size));
        piece = (piece_t *)(pieces->data + pieces->size);
        *piece = (piece_t){feed->payload.size, feed->key.size, false};
        char *payload = (char *)(piece + 1);
        tbox_padded_copy(payload, feed->payload.data, feed->payload.size);
        tbox_padded_copy(payload + feed->payload.size, feed->key.data, feed->key.size);
        pieces->size += size;

        advance(feed);
        piece->ends_group = !feed->more || !tbox_padded_equal(piece_key(piece), feed->key);
    } while (!piece->ends_group || (feed->more && pieces->size < BUNDLE_SIZE));
}

/* A group that is in one piece needs no merging. */
static int take_piece(const plan_t *plan, bundle_t *bundle, const piece_t *piece, bool starts_group)
{
    const char *state = (const char *)(piece + 1);
    group_t group = {state, state + plan->state_size};
    if (!starts_group || !piece->ends_group) {
        if ((starts_group && kept_start(&bundle->group, plan, tbox_slice_of("")) < 0) ||
            kept_merge(&bundle->group, plan, group) < 0)
            return -1;
        group = kept_group(&bundle->group);
    }
    if (!piece->ends_group)
        return 0;
    return group_report(plan, piece_key(piece), group, &bundle->builder, &bundle->scratch);
}

static int report(void *context, void *item, unsigned worker)
{
    (void)worker;
    const plan_t *plan = context;
    bundle_t *bundle = item;
    if (dfile_builder_start(&bundle->builder, plan->function_count, NULL) < 0)
        return -1;
    bool starts_group = true;
    for (size_t at = 0; at < bundle->pieces.size;) {
        const piece_t *piece = (const piece_t *)(bundle->pieces.data + at);
        if (take_piece(plan, bundle, piece, starts_group) < 0)
            return -1;
        starts_group = piece->ends_group;
        at += piece_size(piece->payload_size, piece->key_size);
    }
    return dfile_encode(plan->encoder, dfile_builder_batch(&bundle->builder), &bundle->chunk);
}

static void free_bundle(bundle_t *bundle)
{
    tbox_buffer_free(&bundle->pieces);
    tbox_buffer_free(&bundle->scratch);
    kept_free(&bundle->group);
    dfile_builder_free(&bundle->builder);
    dfile_chunk_free(&bundle->chunk);
}

void write_pieces(const plan_t *plan, tbox_sorter_t *sorter)
{
    const tbox_stage_t stage = {report, (void *)plan, false};
    const size_t depth = tbox_pipeline_depth(tool_settings.threads);
    bundle_t *bundles = tool_need(tbox_new(depth, sizeof *bundles));
    tbox_pipeline_t *pipeline =
        tool_need(tbox_pipeline_new(&stage, 1, depth, tool_settings.threads));

    feed_t feed = {.sorter = sorter};
    tool_check(tbox_sorter_finish(sorter, TBOX_BY_PAIR));
    advance(&feed);
    for (size_t filled = 0; feed.more || tbox_pipeline_pending(pipeline) > 0;) {
        if (feed.more && tbox_pipeline_pending(pipeline) < depth) {
            bundle_t *bundle = &bundles[filled++ % depth];
            fill(&bundle->pieces, &feed);
            tbox_pipeline_submit(pipeline, bundle);
        } else {
            const bundle_t *bundle = tool_need(tbox_pipeline_collect(pipeline));
            tool_check(dfile_writer_write(plan->writer, bundle->chunk.bytes, bundle->chunk.count));
        }
    }

    tbox_pipeline_free(pipeline);
    for (size_t i = 0; i < depth; i++)
        free_bundle(&bundles[i]);
    free(bundles);
}
