/* Merging two bags, reading one back, and sorting its values. */
#include "bag.h"

struct flow_pair {
    union {
        size_t offset; /* while pairs are being added, and their bytes may move */
        const char *key;
    };
    uint32_t key_size, payload_size;
};

int flow_merge_bags(const flow_aggregate_t *aggregate, void *cell, tbox_buffer_t *heap,
                    flow_cell_t other)
{
    (void)aggregate;
    flow_bag_t *bag = cell;
    const tbox_slice_t elements = flow_bag_held(other);
    char *bytes = flow_kept_extend(&bag->elements, heap, elements.size);
    if (bytes == NULL)
        return -1;
    memcpy(bytes, elements.data, elements.size);
    bag->count += ((const flow_bag_t *)other.data)->count;
    return 0;
}

flow_bag_reader_t flow_bag_read(flow_cell_t cell, flow_workspace_t *workspace)
{
    if (cell.spilled != NULL)
        flow_spool_rewind(cell.spilled);
    return (flow_bag_reader_t){
        .held = flow_bag_held(cell), .spilled = cell.spilled, .block = &workspace->block};
}

int flow_bag_next(flow_bag_reader_t *reader, tbox_slice_t *element)
{
    while (reader->unread.size == 0 && reader->spilled != NULL) {
        size_t count;
        const int status = flow_spool_next(reader->spilled, reader->block, &count);
        if (status < 0)
            return -1;
        if (status == 0)
            reader->spilled = NULL;
        reader->unread = tbox_buffer_slice(reader->block);
    }
    tbox_slice_t *elements = reader->unread.size > 0 ? &reader->unread : &reader->held;
    if (elements->size == 0)
        return 0;
    *element = flow_take_element(elements);
    return 1;
}

int flow_order_start(flow_workspace_t *workspace, flow_cell_t cell)
{
    flow_sorting_room_t *room = workspace->room;
    workspace->bytes.size = workspace->pair_count = workspace->next_pair = 0;
    if (!(workspace->has_room = cell.spilled != NULL))
        return 0;
    pthread_mutex_lock(&room->lock);
    workspace->feed.sorter = flow_sorter_new(room->step, room->memory);
    return workspace->feed.sorter != NULL ? 0 : -1;
}

int flow_order_add(flow_workspace_t *workspace, tbox_slice_t key, tbox_slice_t payload)
{
    if (workspace->has_room)
        return tbox_feed_add(&workspace->feed, key, payload);
    if (TBOX_RESERVE(workspace->pairs, workspace->pair_capacity, workspace->pair_count + 1) < 0)
        return -1;
    workspace->pairs[workspace->pair_count++] =
        (struct flow_pair){{workspace->bytes.size}, (uint32_t)key.size, (uint32_t)payload.size};
    if (tbox_buffer_add(&workspace->bytes, key) < 0)
        return -1;
    return tbox_buffer_add(&workspace->bytes, payload);
}

static int compare_pairs(const void *left, const void *right)
{
    const struct flow_pair *a = left, *b = right;
    return tbox_padded_compare((tbox_slice_t){a->key, a->key_size},
                               (tbox_slice_t){b->key, b->key_size});
}

int flow_order_sort(flow_workspace_t *workspace)
{
    if (workspace->has_room)
        return tbox_feed_flush(&workspace->feed) < 0
                   ? -1
                   : tbox_sorter_finish(workspace->feed.sorter, TBOX_BY_PAIR);

    struct flow_pair *pairs = workspace->pairs;
    bool is_sorted = true;
    for (size_t i = 0; i < workspace->pair_count; i++) {
        pairs[i].key = workspace->bytes.data + pairs[i].offset;
        is_sorted = is_sorted && (i == 0 || compare_pairs(&pairs[i - 1], &pairs[i]) <= 0);
    }
    if (!is_sorted)
        qsort(pairs, workspace->pair_count, sizeof *pairs, compare_pairs);
    return 0;
}

int flow_order_next(flow_workspace_t *workspace, tbox_slice_t *key, tbox_slice_t *payload)
{
    if (workspace->has_room)
        return tbox_sorter_next(workspace->feed.sorter, key, payload);
    if (workspace->next_pair == workspace->pair_count)
        return 0;
    const struct flow_pair *pair = &workspace->pairs[workspace->next_pair++];
    *key = (tbox_slice_t){pair->key, pair->key_size};
    *payload = (tbox_slice_t){pair->key + pair->key_size, pair->payload_size};
    return 1;
}

int flow_order_end(flow_workspace_t *workspace, int status)
{
    if (!workspace->has_room)
        return status;
    tbox_sorter_t *sorter = workspace->feed.sorter;
    status = tbox_feed_end(&workspace->feed, status);
    flow_sorter_free(workspace->room->step, sorter);
    pthread_mutex_unlock(&workspace->room->lock);
    return status;
}

void flow_workspace_free(flow_workspace_t *workspace)
{
    tbox_buffer_free(&workspace->text);
    tbox_buffer_free(&workspace->block);
    tbox_buffer_free(&workspace->scratch);
    tbox_table_free(&workspace->table);
    tbox_buffer_free(&workspace->bytes);
    free(workspace->pairs);
}
