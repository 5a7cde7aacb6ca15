/* A stable sort of pairs, each a key and a payload, in bounded memory and on many threads.
 *
 *     new -> (store, add | add_source)... -> finish -> (next_block | next)... -> free
 *
 * Keys are ordered as by memcmp, and none may be a proper prefix of another. Equal keys come out in
 * the order they were added. What does not fit in memory goes through scratch files. Except for
 * storing and adding, calls are made one at a time; only freeing may follow a failure. */
#ifndef TBOX_SORTER_H
#define TBOX_SORTER_H

#include "tbox/memory.h"

typedef enum {
    TBOX_RADIX_SORT, /* the fastest */
    TBOX_INSERTION_SORT,
    TBOX_SHELL_SORT,
    TBOX_MERGE_SORT,
    TBOX_QUICK_SORT,
    TBOX_HEAP_SORT,
} tbox_algorithm_t;

typedef struct {
    size_t memory; /* bytes; pairs stored and not yet added come on top */
    unsigned threads;
    tbox_algorithm_t algorithm;
    size_t most_open_sources; /* two are always allowed */
} tbox_sort_plan_t;

/* Padded values that lie end to end: value i is from starts[i] up to starts[i + 1]. */
typedef struct {
    const char *bytes;
    const uint32_t *starts;
} tbox_values_t;

static inline tbox_slice_t tbox_value(tbox_values_t values, size_t index)
{
    return (tbox_slice_t){values.bytes + values.starts[index],
                          values.starts[index + 1] - values.starts[index]};
}

typedef struct {
    tbox_values_t keys, payloads;
    size_t count;
} tbox_pairs_t;

/* Pairs that are in order already. A source is opened and closed on the caller's thread, within
 * tbox_sorter_finish or tbox_sorter_free; in between it is read on any thread, one at a time. */
typedef struct {
    int (*open)(void *context);
    /* Returns 1 with pairs that stay valid until the next read, 0 at the end, or -1. */
    int (*read)(void *context, tbox_pairs_t *pairs);
    void (*close)(void *context);
    void *context;
    size_t memory; /* what it takes while open */
} tbox_sorted_source_t;

/* Whole payloads, end to end. */
typedef struct {
    tbox_slice_t bytes;
    size_t count;
    tbox_buffer_t *buffer; /* if the bytes start one that the sorter could do without */
} tbox_sorted_block_t;

/* Whether a block has only payloads, or whole pairs. */
typedef enum { TBOX_BY_BLOCK, TBOX_BY_PAIR } tbox_delivery_t;

typedef struct tbox_sorter tbox_sorter_t;
typedef struct tbox_stored tbox_stored_t;

tbox_sorter_t *tbox_sorter_new(const tbox_sort_plan_t *plan);

/* Copies a batch of pairs, best a few hundred KiB, into the sorter's memory. This is the costly
 * half of adding them, and may run beside any other call that precedes tbox_sorter_finish. `worker`
 * is below the thread count, and no two calls at once have the same. */
tbox_stored_t *tbox_sorter_store(tbox_sorter_t *sorter, const tbox_pairs_t *pairs, unsigned worker);

/* Gives stored pairs their place, after all added so far. Spills if memory is full. Once
 * that has failed, so does every later call, with the same reason. */
int tbox_sorter_add(tbox_sorter_t *sorter, tbox_stored_t *stored);
int tbox_sorter_add_source(tbox_sorter_t *sorter, const tbox_sorted_source_t *source);

/* Stores and adds pairs that come one at a time. Start with {sorter, worker}. Keys and payloads are
 * padded. Ending flushes, unless `status` is a failure, which it passes on; and then frees. */
typedef struct {
    tbox_sorter_t *sorter;
    unsigned worker;
    tbox_buffer_t keys, payloads;
    uint32_t *key_starts, *payload_starts;
    size_t count, key_capacity, payload_capacity;
} tbox_feed_t;

int tbox_feed_add(tbox_feed_t *feed, tbox_slice_t key, tbox_slice_t payload);
int tbox_feed_flush(tbox_feed_t *feed);
int tbox_feed_end(tbox_feed_t *feed, int status);

/* Ends the input, and says how the output is to come; tbox_sorter_next needs pairs. */
int tbox_sorter_finish(tbox_sorter_t *sorter, tbox_delivery_t delivery);

/* Each returns 1 with padded bytes that stay valid until the next call, 0 at the end, or -1. */
int tbox_sorter_next_block(tbox_sorter_t *sorter, tbox_sorted_block_t *block);
int tbox_sorter_next(tbox_sorter_t *sorter, tbox_slice_t *key, tbox_slice_t *payload);

/* Takes the first pair off a block that has been delivered TBOX_BY_PAIR. */
void tbox_take_pair(tbox_slice_t *block, tbox_slice_t *key, tbox_slice_t *payload);

/* The next block, to keep: it replaces what the buffer had, mostly with no copying. */
int tbox_sorter_take_block(tbox_sorter_t *sorter, tbox_buffer_t *bytes, size_t *count);

/* How many bytes it has written to scratch files. */
uint64_t tbox_sorter_spilled(const tbox_sorter_t *sorter);

void tbox_sorter_free(tbox_sorter_t *sorter);

#endif
