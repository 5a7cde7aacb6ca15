/* Finding each input record's nearest bound, by sorting.
 *
 * The join side's bounds and the input's values are sorted together, each after its key, with a
 * bound before a value that equals it. As-of then wants the last bound that has passed.
 *
 * For longest-prefix, a stack has the prefixes of the last bound that are bounds too. With 4, 44
 * and 441 on it, the value 449 pops 441, and wants 44. */
#include "nearest.h"

#include "flow/spill.h"
#include "intervals.h"

enum { BOUND, VALUE };

typedef struct {
    const join_t *join;
    tbox_feed_t feed;
    tbox_buffer_t key, payload;

    tbox_buffer_t last; /* key and bound */
    size_t *sizes;      /* the stack: how much of that each bound is */
    size_t depth, capacity;
} finder_t;

static int concatenate(tbox_buffer_t *buffer, tbox_slice_t a, tbox_slice_t b)
{
    buffer->size = 0;
    return tbox_buffer_add(buffer, a) < 0 ? -1 : tbox_buffer_add(buffer, b);
}

int flow_append_bound(const join_t *join, spilled_entry_t *entry, tbox_buffer_t *key)
{
    if (concatenate(key, entry->key, unaligned_value(entry->rest.data, join->bounds_at)) < 0)
        return -1;
    entry->key = tbox_buffer_slice(key);
    return 0;
}

static int add_pair(finder_t *self, char role)
{
    if (tbox_buffer_add(&self->key, (tbox_slice_t){&role, 1}) < 0)
        return -1;
    return tbox_feed_add(&self->feed, tbox_buffer_slice(&self->key),
                         tbox_buffer_slice(&self->payload));
}

static int add_bound(void *context, spilled_entry_t entry)
{
    finder_t *self = context;
    self->payload.size = 0;
    if (tbox_buffer_reserve(&self->payload, 0) < 0 ||
        flow_append_bound(self->join, &entry, &self->key) < 0)
        return -1;
    return add_pair(self, BOUND);
}

static int add_value(void *context, spilled_entry_t entry)
{
    finder_t *self = context;
    const tbox_slice_t value = probe_value(entry, self->join->tested_count);
    if (is_empty_value(value))
        return 0;
    self->payload.size = 0;
    if (concatenate(&self->key, entry.key, value) < 0 ||
        flow_add_spilled(&self->payload, entry) < 0)
        return -1;
    return add_pair(self, VALUE);
}

static bool starts_with_last(const finder_t *self, tbox_slice_t text, size_t size)
{
    return size <= text.size && size <= self->last.size &&
           memcmp(text.data, self->last.data, size) == 0;
}

/* A prefix is kept without the 0 that ends it. */
static int take_pair(finder_t *self, tbox_slice_t key, tbox_slice_t payload, entry_visitor_t *visit,
                     void *context)
{
    const bool by_prefix = self->join->plan.search == FLOW_LONGEST_PREFIX;
    const bool is_bound = key.data[key.size - 1] == BOUND;
    key.size -= 1 + (size_t)by_prefix;
    while (by_prefix && self->depth > 0 &&
           !starts_with_last(self, key, self->sizes[self->depth - 1]))
        self->depth--;
    if (is_bound) {
        self->depth -= self->depth > 0 && (!by_prefix || self->sizes[self->depth - 1] == key.size);
        if (TBOX_RESERVE(self->sizes, self->capacity, self->depth + 1) < 0)
            return -1;
        self->sizes[self->depth++] = key.size;
        self->last.size = 0;
        return tbox_buffer_add(&self->last, key);
    }
    spilled_entry_t entry = take_spilled(&payload.data);
    if (self->depth == 0 || !starts_with_last(self, key, entry.key.size))
        return 0;
    if (concatenate(&self->key, (tbox_slice_t){self->last.data, self->sizes[self->depth - 1]},
                    (tbox_slice_t){"", by_prefix}) < 0)
        return -1;
    entry.key = tbox_buffer_slice(&self->key);
    return visit(context, entry);
}

static int find_all(finder_t *self, const partition_list_t *list, entry_visitor_t *visit,
                    void *context)
{
    tbox_sorter_t *sorter = self->feed.sorter;
    if (flow_partitions_visit(list, SIDE, false, add_bound, self) < 0 ||
        flow_partitions_visit(list, INPUT, false, add_value, self) < 0 ||
        tbox_feed_flush(&self->feed) < 0 || tbox_sorter_finish(sorter, TBOX_BY_PAIR) < 0)
        return -1;
    tbox_slice_t key, payload;
    int status;
    while ((status = tbox_sorter_next(sorter, &key, &payload)) > 0)
        if (take_pair(self, key, payload, visit, context) < 0)
            return -1;
    return status;
}

int flow_find_nearest(const join_t *join, const partition_list_t *list, size_t memory,
                      entry_visitor_t *visit, void *context)
{
    tbox_sorter_t *sorter = flow_sorter_new(join->step, memory);
    if (sorter == NULL)
        return -1;
    finder_t self = {join, .feed.sorter = sorter};
    const int status = find_all(&self, list, visit, context);
    (void)tbox_feed_end(&self.feed, -1); /* it has been flushed, or the run has failed */
    flow_sorter_free(join->step, sorter);
    tbox_buffer_free(&self.key);
    tbox_buffer_free(&self.payload);
    tbox_buffer_free(&self.last);
    free(self.sizes);
    return status;
}
