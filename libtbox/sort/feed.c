/* Pairs that come one at a time, gathered into batches for the sorter. */
#include "tbox/sorter.h"

enum { BATCH_SIZE = 128 << 10 };

static int append(tbox_buffer_t *bytes, tbox_slice_t value)
{
    if (tbox_buffer_reserve(bytes, value.size) < 0)
        return -1;
    tbox_padded_copy(bytes->data + bytes->size, value.data, value.size);
    bytes->size += value.size;
    return 0;
}

int tbox_feed_add(tbox_feed_t *feed, tbox_slice_t key, tbox_slice_t payload)
{
    if (TBOX_RESERVE(feed->key_starts, feed->key_capacity, feed->count + 2) < 0 ||
        TBOX_RESERVE(feed->payload_starts, feed->payload_capacity, feed->count + 2) < 0 ||
        append(&feed->keys, key) < 0 || append(&feed->payloads, payload) < 0)
        return -1;
    feed->key_starts[++feed->count] = (uint32_t)feed->keys.size;
    feed->payload_starts[feed->count] = (uint32_t)feed->payloads.size;
    const size_t size = feed->keys.size + feed->payloads.size + feed->count * 2 * sizeof(uint32_t);
    return size >= BATCH_SIZE ? tbox_feed_flush(feed) : 0;
}

int tbox_feed_flush(tbox_feed_t *feed)
{
    if (feed->count == 0)
        return 0;
    feed->key_starts[0] = feed->payload_starts[0] = 0;
    const tbox_pairs_t pairs = {{feed->keys.data, feed->key_starts},
                                {feed->payloads.data, feed->payload_starts},
                                feed->count};
    feed->keys.size = feed->payloads.size = feed->count = 0;
    tbox_stored_t *stored = tbox_sorter_store(feed->sorter, &pairs, feed->worker);
    return stored != NULL ? tbox_sorter_add(feed->sorter, stored) : -1;
}

int tbox_feed_end(tbox_feed_t *feed, int status)
{
    if (status >= 0)
        status = tbox_feed_flush(feed);
    tbox_buffer_free(&feed->keys);
    tbox_buffer_free(&feed->payloads);
    free(feed->key_starts);
    free(feed->payload_starts);
    *feed = (tbox_feed_t){0};
    return status;
}
