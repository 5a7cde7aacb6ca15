#include "shelf.h"

size_t shelf_keep_field(shelf_t *shelf, size_t field)
{
    for (size_t i = 0; i < shelf->field_count; i++)
        if (shelf->fields[i] == field)
            return i;
    tool_check(TBOX_RESERVE(shelf->fields, shelf->field_capacity, shelf->field_count + 1));
    shelf->fields[shelf->field_count] = field;
    return shelf->field_count++;
}

static int make_room(shelf_t *shelf, size_t size)
{
    size_t end = shelf->size + size;
    return end < shelf->region.capacity ? 0 : tbox_region_reserve(&shelf->region, end + end / 2);
}

int shelf_add(shelf_t *shelf, dfile_record_t record)
{
    const size_t count = shelf->field_count, *const fields = shelf->fields;
    size_t at = (count + 1) * sizeof(uint32_t), size = at;
    for (size_t i = 0; i < count; i++)
        size += dfile_record_value(record, fields[i]).size + 1;
    if (make_room(shelf, size + sizeof(uint32_t)) < 0)
        return -1;

    char *to = shelf->region.data + shelf->size;
    uint32_t *starts = (uint32_t *)to;
    for (size_t i = 0; i < count; i++) {
        tbox_slice_t value = dfile_record_value(record, fields[i]);
        starts[i] = (uint32_t)at;
        tbox_padded_copy(to + at, value.data, value.size);
        at += value.size;
        /* What was copied past the value may be of a filtered record, and is not ours to share. */
        tbox_store_word(to + at++, 0);
    }
    starts[count] = (uint32_t)at;
    shelf->size += shelf_record_size(shelf_record(to, 0), count);
    shelf->count++;
    return 0;
}

/* Each batch has a small shelf of its own, which borrows the fields. */
static int shelve_batch(void *context, dfile_batch_t *batch, unsigned worker)
{
    (void)worker;
    const shelf_t *whole = context;
    shelf_t *part = batch->state;
    *part = (shelf_t){whole->fields, whole->field_count, .region = part->region};
    for (size_t position = 0; position < batch->count; position++)
        if (shelf_add(part, dfile_batch_record(batch, position)) < 0)
            return -1;
    return 0;
}

static void release_part(void *state)
{
    tbox_region_free(&((shelf_t *)state)->region);
}

void shelf_load(shelf_t *shelf, job_input_t *input, size_t limit, size_t overhead,
                const char *remedy)
{
    tool_check(make_room(shelf, 0));
    tool_check(dfile_reader_keep_state(input->reader, sizeof(shelf_t), release_part));
    dfile_reader_add_stage(input->reader, (dfile_stage_t){shelve_batch, shelf, false});
    for (const dfile_batch_t *batch; (batch = job_next(input->reader)) != NULL;) {
        const shelf_t *part = batch->state;
        shelf->count += part->count;
        if (shelf->size + part->size + shelf->count * overhead > limit)
            tool_check(tool_refuse_memory(input->layout->owner, limit, remedy));
        tool_check(make_room(shelf, part->size));
        memcpy(shelf->region.data + shelf->size, part->region.data, part->size);
        shelf->size += part->size;
    }
    job_close_reader(input, input->reader);
}

void shelf_free(shelf_t *shelf)
{
    free(shelf->fields);
    tbox_region_free(&shelf->region);
    *shelf = (shelf_t){0};
}
