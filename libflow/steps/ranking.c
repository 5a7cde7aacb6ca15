/* Each key has a heap with its worst record on top, so that most records are turned away after one
 * comparison. A heap's items hold the first eight bytes of their ranks, and the records lie in a
 * log. A small heap lies in the table's entry; one that outgrows that moves to the log too.
 *
 * A record that is pushed out leaves its room to the new one. If that is too small, it stays in the
 * log as garbage, until that is most of the log and the rest is copied to a new one. */
#include "ranking.h"

#include <assert.h>

enum { ITEMS_IN_ENTRY = 4, LEAST_GARBAGE = 256 << 10, STRIP_LENGTH = 256, ROOM_BITS = 16 };

/* The item says how many bytes its record may take, as the record is seldom in the cache. */
typedef struct {
    uint64_t prefix;
    uint64_t offset : 64 - ROOM_BITS, room : ROOM_BITS; /* at least */
} item_t;

/* Past ITEMS_IN_ENTRY items, the first one's offset says where they all are. */
typedef struct {
    uint64_t count;
    item_t items[];
} heap_t;

/* Its rank and its payload follow. */
typedef struct {
    uint32_t rank_size, payload_size;
} record_t;

static record_t *record_at(const flow_ranking_t *ranking, uint64_t offset)
{
    return (record_t *)(ranking->log.data + offset);
}

static size_t record_size(const record_t *record)
{
    return tbox_align_word(sizeof *record + record->rank_size + record->payload_size);
}

static tbox_slice_t rank_of(const record_t *record)
{
    return (tbox_slice_t){(const char *)(record + 1), record->rank_size};
}

static item_t *items_of(const flow_ranking_t *ranking, heap_t *heap)
{
    return heap->count <= ITEMS_IN_ENTRY ? heap->items
                                         : (item_t *)(ranking->log.data + heap->items[0].offset);
}

/* In the log, a heap has room for the next power of two. */
static size_t heap_size(uint64_t count)
{
    return count <= ITEMS_IN_ENTRY ? 0 : sizeof(item_t) << (64 - __builtin_clzll(count - 1));
}

static item_t make_item(uint64_t prefix, uint64_t offset, size_t size)
{
    return (item_t){prefix, offset, tbox_min(size, (1 << ROOM_BITS) - 1)};
}

static inline bool is_worse_item(const flow_ranking_t *ranking, item_t a, item_t b)
{
    if (__builtin_expect(a.prefix != b.prefix, 1))
        return a.prefix > b.prefix;
    return tbox_padded_compare(rank_of(record_at(ranking, a.offset)),
                               rank_of(record_at(ranking, b.offset))) > 0;
}

/* A new record has the highest number so far, and so it loses a tie. */
static inline bool is_beaten(const flow_ranking_t *ranking, item_t item, uint64_t prefix,
                             tbox_slice_t order)
{
    if (__builtin_expect(item.prefix != prefix, 1))
        return item.prefix > prefix;
    tbox_slice_t own = rank_of(record_at(ranking, item.offset));
    own.size -= sizeof(uint64_t);
    return tbox_padded_compare(own, order) > 0;
}

/* Returns the offset of that many new bytes, or -1. */
static ssize_t extend_log(flow_ranking_t *ranking, size_t size)
{
    const size_t end = ranking->log_size + size;
    if (end > ranking->log.capacity && tbox_region_reserve(&ranking->log, end + end / 2) < 0)
        return -1;
    ranking->log_size = end;
    return (ssize_t)(end - size);
}

static int push(flow_ranking_t *ranking, heap_t *heap, item_t item)
{
    if (heap_size(heap->count + 1) > heap_size(heap->count)) {
        const ssize_t offset = extend_log(ranking, heap_size(heap->count + 1));
        if (offset < 0)
            return -1;
        memcpy(ranking->log.data + offset, items_of(ranking, heap), heap->count * sizeof item);
        ranking->garbage += heap_size(heap->count);
        heap->items[0].offset = (uint64_t)offset;
    }
    size_t at = heap->count++;
    item_t *items = items_of(ranking, heap);
    for (; at > 0 && is_worse_item(ranking, item, items[(at - 1) / 2]); at = (at - 1) / 2)
        items[at] = items[(at - 1) / 2];
    items[at] = item;
    return 0;
}

static void replace_worst(flow_ranking_t *ranking, heap_t *heap, item_t item)
{
    item_t *items = items_of(ranking, heap);
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
        child += child + 1 < heap->count && is_worse_item(ranking, items[child + 1], items[child]);
        if (!is_worse_item(ranking, items[child], item))
            break;
        items[at] = items[child];
    }
    items[at] = item;
}

static int collect_garbage(flow_ranking_t *ranking)
{
    flow_ranking_t fresh = {0};
    if (tbox_region_reserve(&fresh.log, ranking->log_size) < 0)
        return -1;
    for (tbox_entry_t *entry = NULL; (entry = tbox_table_next(&ranking->table, entry)) != NULL;) {
        heap_t *heap = tbox_entry_value(entry);
        item_t *items = items_of(ranking, heap);
        for (size_t i = 0; i < heap->count; i++) {
            const record_t *record = record_at(ranking, items[i].offset);
            items[i] = make_item(items[i].prefix, fresh.log_size, record_size(record));
            memcpy(fresh.log.data + fresh.log_size, record, record_size(record));
            fresh.log_size += record_size(record);
        }
        if (heap->count > ITEMS_IN_ENTRY) {
            memcpy(fresh.log.data + fresh.log_size, items, heap->count * sizeof *items);
            heap->items[0].offset = fresh.log_size;
            fresh.log_size += heap_size(heap->count);
        }
    }
    assert(fresh.log_size <= ranking->log_size);
    tbox_region_free(&ranking->log);
    ranking->log = fresh.log;
    ranking->log_size = fresh.log_size;
    ranking->garbage = 0;
    return 0;
}

/* Other records may follow this one's room, so nothing is written past its end. */
static inline void write_record(record_t *record, tbox_slice_t order, uint64_t number,
                                tbox_slice_t payload)
{
    char *to = (char *)(record + 1);
    *record = (record_t){(uint32_t)(order.size + sizeof number), (uint32_t)payload.size};
    for (size_t at = 0; at < order.size; at += 8)
        tbox_store_word(to + at, tbox_load_word(order.data + at));
    tbox_store_word(to + order.size, __builtin_bswap64(number));
    memcpy(to + order.size + sizeof number, payload.data, payload.size);
}

static inline uint64_t prefix_of(const flow_offers_t *offers, uint32_t position)
{
    const tbox_slice_t order = tbox_value(offers->orders, position);
    const uint64_t head = tbox_padded_head(order);
    return order.size >= 8 ? head : head | (offers->first + position) >> 8 * order.size;
}

static inline int offer_record(flow_ranking_t *ranking, heap_t *heap, const flow_offers_t *offers,
                               uint32_t position, uint64_t prefix)
{
    const tbox_slice_t order = tbox_value(offers->orders, position);
    const uint64_t number = offers->first + position;
    const bool is_full = heap->count == ranking->limit;
    item_t item = is_full ? items_of(ranking, heap)[0] : (item_t){0};
    if (is_full && !is_beaten(ranking, item, prefix, order))
        return 0;

    const tbox_slice_t payload = tbox_value(offers->payloads, position);
    const size_t size =
        tbox_align_word(sizeof(record_t) + order.size + sizeof number + payload.size);
    item.prefix = prefix;
    if (size > item.room) {
        const ssize_t offset = extend_log(ranking, size);
        if (offset < 0)
            return -1;
        ranking->garbage += is_full ? size : 0; /* the old record was at most as large, or huge */
        item = make_item(prefix, (uint64_t)offset, size);
    }
    write_record(record_at(ranking, item.offset), order, number, payload);
    if (!is_full)
        return push(ranking, heap, item);
    replace_worst(ranking, heap, item);
    const bool is_wasteful = ranking->garbage > LEAST_GARBAGE + ranking->log_size / 3 * 2;
    return is_wasteful ? collect_garbage(ranking) : 0;
}

/* A strip's heaps are all found first. Most offers lose to the worst prefix at once; for the others
 * the worst record is asked for, so that the waits for memory overlap. The worst only gets better,
 * so an offer that loses now would also lose in its turn. */
int flow_ranking_offer(flow_ranking_t *ranking, const flow_offers_t *offers)
{
    const size_t room = sizeof(heap_t) + tbox_min(ranking->limit, ITEMS_IN_ENTRY) * sizeof(item_t);
    tbox_probes_t strip = offers->keys;
    if (tbox_region_reserve(&ranking->log, 0) < 0)
        return -1;
    for (size_t left = strip.count; left > 0; left -= strip.count, strip.chosen += strip.count) {
        size_t offsets[STRIP_LENGTH], count = 0;
        struct {
            heap_t *heap;
            uint64_t prefix;
            uint32_t position;
        } hopefuls[STRIP_LENGTH];
        strip.count = tbox_min(left, STRIP_LENGTH);
        if (tbox_table_add_all(&ranking->table, &strip, room, offsets) < 0)
            return -1;
        for (size_t i = 0; i < strip.count; i++) {
            heap_t *heap = hopefuls[count].heap =
                (heap_t *)(ranking->table.entries.data + offsets[i]);
            const uint64_t prefix = hopefuls[count].prefix = prefix_of(offers, strip.chosen[i]);
            const item_t worst = items_of(ranking, heap)[0];
            const bool is_full = heap->count == ranking->limit, may_win = prefix <= worst.prefix;
            __builtin_prefetch((char *)heap + room - 1);
            __builtin_prefetch(ranking->log.data + (worst.offset & -(uint64_t)(is_full & may_win)));
            hopefuls[count].position = strip.chosen[i];
            count += may_win | !is_full;
        }
        for (size_t i = 0; i < count; i++)
            if (offer_record(ranking, hopefuls[i].heap, offers, hopefuls[i].position,
                             hopefuls[i].prefix) < 0)
                return -1;
    }
    return 0;
}

static int feed_heap(const flow_ranking_t *ranking, const tbox_entry_t *entry, tbox_feed_t *feed,
                     tbox_buffer_t *key)
{
    heap_t *heap = tbox_entry_value(entry);
    const item_t *items = items_of(ranking, heap);
    for (size_t i = 0; i < heap->count; i++) {
        const record_t *record = record_at(ranking, items[i].offset);
        const tbox_slice_t rank = rank_of(record);
        const size_t size = entry->key_size + rank.size;
        if (tbox_buffer_reserve(key, size) < 0)
            return -1;
        tbox_padded_copy(key->data, entry->key, entry->key_size);
        tbox_padded_copy(key->data + entry->key_size, rank.data, rank.size);
        if (tbox_feed_add(feed, (tbox_slice_t){key->data, size},
                          (tbox_slice_t){rank.data + rank.size, record->payload_size}) < 0)
            return -1;
    }
    return 0;
}

TBOX_PREFETCHER void prefetch_records(const flow_ranking_t *ranking, const tbox_entry_t *entry)
{
    heap_t *heap = tbox_entry_value(entry);
    for (size_t i = 0; i < tbox_min(heap->count, ITEMS_IN_ENTRY); i++) {
        const char *record = (const char *)record_at(ranking, items_of(ranking, heap)[i].offset);
        __builtin_prefetch(record);
        __builtin_prefetch(record + 56);
    }
}

int flow_ranking_empty(flow_ranking_t *ranking, tbox_sorter_t *sorter, unsigned worker)
{
    enum { LOOKAHEAD = 6 };
    const tbox_table_t *table = &ranking->table;
    const tbox_entry_t *entry = tbox_table_next(table, NULL), *ahead = entry;
    tbox_feed_t feed = {.sorter = sorter, .worker = worker};
    tbox_buffer_t key = {0};
    int status = 0;
    for (size_t lead = 0; entry != NULL && status == 0;
         entry = tbox_table_next(table, entry), lead--) {
        for (; ahead != NULL && lead <= LOOKAHEAD; ahead = tbox_table_next(table, ahead), lead++)
            prefetch_records(ranking, ahead);
        status = feed_heap(ranking, entry, &feed, &key);
    }
    tbox_buffer_free(&key);
    tbox_table_clear(&ranking->table);
    ranking->log_size = ranking->garbage = 0;
    return tbox_feed_end(&feed, status);
}

void flow_ranking_free(flow_ranking_t *ranking)
{
    tbox_table_free(&ranking->table);
    tbox_region_free(&ranking->log);
}
