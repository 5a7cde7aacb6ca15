/* Blocks are parsed on all the threads, with no field in use, against the fields known so far. The
 * parser sets apart each record that has another key, and only those are looked into, in order. */
#include "late_keys.h"

#include "../format/json.h"
#include "tbox/pipeline.h"

enum { BLOCK_SIZE = 256 << 10 };

typedef struct {
    tbox_buffer_t bytes;
    dfile_index_t index;
    dfile_layout_t *known; /* a copy, as the layout grows while the block is parsed */
    bool is_last;
} item_t;

typedef struct {
    dfile_member_t *member;
    tbox_buffer_t carry;
    bool *none_used;
} search_t;

static int fetch(void *context, void *object, unsigned worker)
{
    (void)worker;
    search_t *self = context;
    item_t *item = object;
    tbox_buffer_t *bytes = &item->bytes;
    const char separator = self->member->format.record_separator;
    const size_t room = tbox_max(BLOCK_SIZE, self->carry.size);
    bytes->size = 0;
    if (self->carry.size > DFILE_LONGEST_RECORD ||
        tbox_buffer_add(bytes, tbox_buffer_slice(&self->carry)) < 0 ||
        tbox_buffer_reserve(bytes, room + 1) < 0)
        return -1;
    const ssize_t size = dfile_member_read(self->member, bytes->data + bytes->size, room);
    if (size < 0)
        return -1;
    bytes->size += (size_t)size;
    if ((item->is_last = dfile_member_has_ended(self->member)))
        bytes->data[bytes->size++] = separator;
    const char *last = memrchr(bytes->data, separator, bytes->size);
    item->index.base = bytes->data;
    item->index.end = last != NULL ? (size_t)(last + 1 - bytes->data) : 0;
    self->carry.size = 0;
    return tbox_buffer_add(&self->carry,
                           tbox_slice_from(tbox_buffer_slice(bytes), item->index.end));
}

static int parse(void *context, void *object, unsigned worker)
{
    (void)worker;
    const search_t *self = context;
    item_t *item = object;
    item->index.format = &self->member->format;
    item->index.field_count = item->known->count;
    item->index.wanted = (dfile_wanted_t){item->known, self->none_used, .refuses_others = true};
    return dfile_parser_of(item->index.format)->parse(&item->index);
}

static int update_copy(dfile_layout_t **copy, const dfile_layout_t *layout)
{
    if (*copy == NULL && (*copy = dfile_layout_new(layout->owner, layout->point)) == NULL)
        return -1;
    return (*copy)->count < layout->count ? dfile_layout_add_missing(*copy, layout) : 0;
}

static int search(tbox_pipeline_t *pipeline, item_t items[], size_t depth, dfile_layout_t *layout)
{
    for (size_t submitted = 0;;) {
        while (tbox_pipeline_has_room(pipeline)) {
            item_t *item = &items[submitted++ % depth];
            if (update_copy(&item->known, layout) < 0)
                return -1;
            tbox_pipeline_submit(pipeline, item);
        }
        const item_t *item = tbox_pipeline_collect(pipeline);
        if (item == NULL)
            return -1;
        for (size_t i = 0; i < item->index.flawed.count; i++)
            if (dfile_json_add_keys(item->index.format, item->index.flawed.items[i].raw, layout) <
                0)
                return -1;
        if (item->is_last)
            return 0;
    }
}

/* After a failure, such as for more keys than a layout can have, none is added. A run that would
 * then lose one is still stopped by its reader. */
int dfile_add_late_keys(dfile_member_t *member, dfile_layout_t *layout, unsigned threads)
{
    const size_t depth = tbox_pipeline_depth(threads);
    search_t self = {member, .none_used = tbox_new(DFILE_MOST_FIELDS, sizeof(bool))};
    const tbox_stage_t stages[] = {{fetch, &self, true}, {parse, &self, false}};
    item_t *items = tbox_new(depth, sizeof *items);
    tbox_pipeline_t *pipeline = tbox_pipeline_new(stages, TBOX_COUNT(stages), depth, threads);
    dfile_layout_t *all = NULL;
    int status = self.none_used && items && pipeline ? update_copy(&all, layout) : -1;
    if (status == 0 && search(pipeline, items, depth, all) == 0)
        status = dfile_layout_add_missing(layout, all);
    tbox_pipeline_free(pipeline);
    for (size_t i = 0; items != NULL && i < depth; i++) {
        tbox_buffer_free(&items[i].bytes);
        dfile_index_free(&items[i].index);
        dfile_layout_free(items[i].known);
    }
    free(items);
    free(self.none_used);
    tbox_buffer_free(&self.carry);
    dfile_layout_free(all);
    return status;
}
