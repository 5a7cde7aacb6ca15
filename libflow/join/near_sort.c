/* Finding keys that nearly match, by sorting their plainest spellings.
 *
 * A pair's key is the plainest spelling, the key itself, and its role. So all the spellings of a
 * value come together, and an offer comes just before those who seek its very bytes. */
#include "near_sort.h"

#include "flow/spill.h"

enum { OFFERED, SOUGHT };

typedef struct {
    uint64_t number, plain_size;
} payload_t;

/* A key that was sought in vain, and the least offer of the same value. Either may be empty. */
typedef struct {
    tbox_buffer_t sought, offered;
    uint64_t number;
} near_t;

typedef struct {
    tbox_buffer_t plain, last_offer;
    near_t present, best;
} scan_t;

int flow_near_sort_start(near_sort_t *sort, const speller_t *speller, join_side_t seeker,
                         size_t memory)
{
    *sort =
        (near_sort_t){speller, seeker, .feed.sorter = flow_sorter_new(speller->join->step, memory)};
    return sort->feed.sorter != NULL ? 0 : -1;
}

static int add(near_sort_t *sort, tbox_slice_t key, char role, uint64_t number)
{
    tbox_buffer_t *pair = &sort->pair;
    if (flow_spell_plainly(sort->speller, role == SOUGHT ? sort->seeker : SIDE, key, pair) < 0)
        return -1;
    const payload_t payload = {number, pair->size};
    if (tbox_buffer_add(pair, key) < 0 || tbox_buffer_add(pair, (tbox_slice_t){&role, 1}) < 0 ||
        tbox_buffer_add(pair, (tbox_slice_t){(const char *)&payload, sizeof payload}) < 0)
        return -1;
    const size_t key_size = pair->size - sizeof payload;
    return tbox_feed_add(&sort->feed, (tbox_slice_t){pair->data, key_size},
                         tbox_slice_from(tbox_buffer_slice(pair), key_size));
}

int flow_near_sort_offer(near_sort_t *sort, tbox_slice_t key)
{
    return add(sort, key, OFFERED, 0);
}

int flow_near_sort_seek(near_sort_t *sort, tbox_slice_t key, uint64_t number)
{
    return add(sort, key, SOUGHT, number);
}

static int replace(tbox_buffer_t *buffer, tbox_slice_t bytes)
{
    buffer->size = 0;
    return tbox_buffer_add(buffer, bytes);
}

static bool has_bytes(const tbox_buffer_t *buffer, tbox_slice_t bytes)
{
    return buffer->size > 0 && tbox_slice_equal(tbox_buffer_slice(buffer), bytes);
}

static void end_value(scan_t *scan)
{
    const near_t found = scan->present;
    if (found.offered.size > 0 && found.number < scan->best.number) {
        scan->present = scan->best;
        scan->best = found;
    }
    scan->present.offered.size = scan->last_offer.size = 0;
    scan->present.number = UINT64_MAX;
}

static int take(scan_t *scan, tbox_slice_t pair, payload_t payload)
{
    const tbox_slice_t plain = {pair.data, payload.plain_size};
    const tbox_slice_t key = {pair.data + plain.size, pair.size - plain.size - 1};
    near_t *present = &scan->present;
    if (!has_bytes(&scan->plain, plain)) {
        end_value(scan);
        if (replace(&scan->plain, plain) < 0)
            return -1;
    }
    if (pair.data[pair.size - 1] == OFFERED)
        return present->offered.size == 0 && replace(&present->offered, key) < 0
                   ? -1
                   : replace(&scan->last_offer, key);
    if (payload.number >= present->number || has_bytes(&scan->last_offer, key))
        return 0;
    present->number = payload.number;
    return replace(&present->sought, key);
}

static int scan_all(near_sort_t *sort, scan_t *scan)
{
    tbox_sorter_t *sorter = sort->feed.sorter;
    if (tbox_feed_flush(&sort->feed) < 0 || tbox_sorter_finish(sorter, TBOX_BY_PAIR) < 0)
        return -1;
    tbox_slice_t pair, bytes;
    int status;
    while ((status = tbox_sorter_next(sorter, &pair, &bytes)) > 0) {
        payload_t payload;
        memcpy(&payload, bytes.data, sizeof payload);
        if (take(scan, pair, payload) < 0)
            return -1;
    }
    end_value(scan);
    return status < 0 ? -1 : scan->best.number != UINT64_MAX;
}

int flow_near_sort_finish(near_sort_t *sort, uint64_t *number)
{
    scan_t scan = {.present.number = UINT64_MAX, .best.number = UINT64_MAX};
    const int status = scan_all(sort, &scan);
    if (status > 0)
        flow_explain_near_match(sort->speller, sort->seeker, tbox_buffer_slice(&scan.best.sought),
                                tbox_buffer_slice(&scan.best.offered));
    *number = scan.best.number;
    tbox_buffer_free(&scan.plain);
    tbox_buffer_free(&scan.last_offer);
    tbox_buffer_free(&scan.present.sought);
    tbox_buffer_free(&scan.present.offered);
    tbox_buffer_free(&scan.best.sought);
    tbox_buffer_free(&scan.best.offered);
    return status;
}

void flow_near_sort_free(near_sort_t *sort)
{
    tbox_sorter_t *sorter = sort->feed.sorter;
    if (sorter != NULL) {
        (void)tbox_feed_end(&sort->feed, -1); /* it has been flushed, or the run has failed */
        flow_sorter_free(sort->speller->join->step, sorter);
    }
    tbox_buffer_free(&sort->pair);
    *sort = (near_sort_t){0};
}
