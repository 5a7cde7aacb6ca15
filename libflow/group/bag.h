/* Bags, for the aggregates that need all of a group's values.
 *
 * A bag is elements end to end, each after its size, so two are merged by joining them. A group
 * whose bags outgrow their share of the memory has them moved to spools. Either way, the aggregate
 * reads the elements as often as it likes, and may have pairs that it makes of them put in order:
 *
 *     flow_bag_read -> flow_bag_next...
 *     flow_order_start -> flow_order_add... -> flow_order_sort -> flow_order_next... ->
 * flow_order_end */
#ifndef FLOW_BAG_H
#define FLOW_BAG_H

#include <pthread.h>

#include "aggregate.h"
#include "tbox/table.h"

/* A size of FLOW_LONG_ELEMENT or more is that byte and then four more. */
enum { FLOW_LONG_ELEMENT = 255 };

typedef struct {
    flow_kept_t elements;
    uint64_t count; /* with those that have been spilled */
} flow_bag_t;

/* Adds an element, and returns its bytes to be filled in; or NULL. */
static inline char *flow_bag_add(flow_bag_t *bag, tbox_buffer_t *heap, size_t size)
{
    const bool is_long = size >= FLOW_LONG_ELEMENT;
    char *bytes = flow_kept_extend(&bag->elements, heap, 1 + is_long * sizeof(uint32_t) + size);
    if (bytes == NULL)
        return NULL;
    bag->count++;
    *bytes++ = (char)tbox_min(size, FLOW_LONG_ELEMENT);
    if (!is_long)
        return bytes;
    memcpy(bytes, &(uint32_t){(uint32_t)size}, sizeof(uint32_t));
    return bytes + sizeof(uint32_t);
}

/* Takes the first element off some that lie end to end. */
static inline tbox_slice_t flow_take_element(tbox_slice_t *elements)
{
    const char *bytes = elements->data + 1;
    uint32_t size = (unsigned char)bytes[-1];
    if (size == FLOW_LONG_ELEMENT) {
        memcpy(&size, bytes, sizeof size);
        bytes += sizeof size;
    }
    *elements = tbox_slice_from(*elements, (size_t)(bytes - elements->data) + size);
    return (tbox_slice_t){bytes, size};
}

/* A number as an element: its scale, and then 4, 8 or 16 bytes. An empty one may be added too. */
static inline int flow_bag_add_number(flow_bag_t *bag, tbox_buffer_t *heap, tbox_decimal_t number)
{
    const int32_t half = (int32_t)number.units;
    const int64_t word = (int64_t)number.units;
    const size_t size = half == number.units   ? sizeof half
                        : word == number.units ? sizeof word
                                               : sizeof number.units;
    char *bytes = flow_bag_add(bag, heap, 1 + size);
    if (bytes == NULL)
        return -1;
    *bytes++ = (char)(number.scale - DFILE_EMPTY_SCALE);
    if (size == sizeof half)
        memcpy(bytes, &half, sizeof half);
    else if (size == sizeof word)
        memcpy(bytes, &word, sizeof word);
    else
        memcpy(bytes, &(__int128_t){number.units}, sizeof number.units);
    return 0;
}

static inline tbox_decimal_t flow_element_number(tbox_slice_t element)
{
    int32_t half;
    int64_t word;
    __int128_t units;
    memcpy(&half, element.data + 1, sizeof half);
    memcpy(&word, element.data + 1, sizeof word);
    memcpy(&units, element.data + 1, sizeof units);
    const size_t size = element.size - 1;
    return (tbox_decimal_t){size == sizeof half   ? half
                            : size == sizeof word ? word
                                                  : units,
                            element.data[0] + DFILE_EMPTY_SCALE};
}

/* The `merge` of an aggregate whose cell is just a bag. */
int flow_merge_bags(const flow_aggregate_t *aggregate, void *cell, tbox_buffer_t *heap,
                    flow_cell_t other);

/* The elements that are in memory. */
static inline tbox_slice_t flow_bag_held(flow_cell_t cell)
{
    return flow_kept_bytes(&((const flow_bag_t *)cell.data)->elements, cell.heap);
}

typedef struct {
    tbox_slice_t unread, held;
    flow_spool_t *spilled;
    tbox_buffer_t *block;
} flow_bag_reader_t;

/* Elements come in the order in which they were added and merged. The second returns 1, 0 at the
 * end, or -1. */
flow_bag_reader_t flow_bag_read(flow_cell_t cell, flow_workspace_t *workspace);
int flow_bag_next(flow_bag_reader_t *reader, tbox_slice_t *element);

/* The memory for sorting a bag that has spilled. One thread has it at a time. */
typedef struct {
    flow_step_t *step;
    size_t memory;
    pthread_mutex_t lock;
} flow_sorting_room_t;

/* One thread's memory for finishing bags. Start with {.room = room}. */
struct flow_workspace {
    flow_sorting_room_t *room;
    tbox_buffer_t text, block, scratch;
    tbox_table_t table;

    bool has_room; /* the pairs go to the sorter of `feed`; or else they are these: */
    tbox_feed_t feed;
    tbox_buffer_t bytes;
    struct flow_pair *pairs;
    size_t pair_count, pair_capacity, next_pair;
};

/* Keys and payloads are padded, and no key is a proper prefix of another. Equal keys come out in
 * any order. flow_order_next returns as flow_bag_next does. The last call is made whatever has
 * failed, and returns `status`. */
int flow_order_start(flow_workspace_t *workspace, flow_cell_t cell);
int flow_order_add(flow_workspace_t *workspace, tbox_slice_t key, tbox_slice_t payload);
int flow_order_sort(flow_workspace_t *workspace);
int flow_order_next(flow_workspace_t *workspace, tbox_slice_t *key, tbox_slice_t *payload);
int flow_order_end(flow_workspace_t *workspace, int status);

void flow_workspace_free(flow_workspace_t *workspace);

#endif
