/* Growing a builder, and mapping records into one. */
#include "dfile/builder.h"

/* Offsets have 32 bits, and encoding may double the size. */
enum { LARGEST_TEXT = 1 << 30 };

int dfile_builder_start(dfile_builder_t *builder, size_t field_count, const dfile_batch_t *origin)
{
    builder->batch = (dfile_batch_t){.field_count = field_count, .origin = origin};
    builder->text.size = builder->value_count = 0;
    if (dfile_builder_reserve(builder, 0, 0) < 0)
        return -1;
    builder->starts[0] = 0;
    return 0;
}

int dfile_check_text_size(size_t size)
{
    if (size > LARGEST_TEXT)
        return tbox_fail("the new records are far past the limit of %d MiB a record",
                         DFILE_LONGEST_RECORD >> 20);
    return 0;
}

int dfile_builder_grow(dfile_builder_t *builder, size_t bytes, size_t values)
{
    if (dfile_check_text_size(builder->text.size + bytes) < 0 ||
        tbox_buffer_reserve(&builder->text, bytes) < 0)
        return -1;
    return TBOX_RESERVE(builder->starts, builder->starts_capacity,
                        builder->value_count + values + DFILE_SPARE_STARTS + 1);
}

/* The selection grows here too, so that dfile_builder_batch cannot fail. */
int dfile_builder_grow_records(dfile_builder_t *builder)
{
    size_t count = 2 * builder->batch.count + 1;
    if (TBOX_RESERVE(builder->rows, builder->rows_capacity, 2 * count) < 0)
        return -1;
    return TBOX_RESERVE(builder->origins, builder->origins_capacity, count);
}

dfile_batch_t *dfile_builder_batch(dfile_builder_t *builder)
{
    dfile_batch_t *batch = &builder->batch;
    batch->text = builder->text.data;
    batch->starts = builder->starts;
    batch->origins = builder->origins;
    batch->rows = builder->rows;
    for (size_t row = 0; row < batch->count; row++)
        batch->rows[row] = (uint32_t)row;
    return batch;
}

void dfile_builder_free(dfile_builder_t *builder)
{
    tbox_buffer_free(&builder->text);
    free(builder->starts);
    free(builder->rows);
    free(builder->origins);
    *builder = (dfile_builder_t){0};
}

int dfile_builder_add_batch(dfile_builder_t *builder, const dfile_batch_t *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        const dfile_record_t record = dfile_batch_record(batch, i);
        if (dfile_builder_add_fields(builder, record, 0, batch->field_count) < 0 ||
            dfile_builder_end_record(builder, 0) < 0)
            return -1;
    }
    return 0;
}

int dfile_map_add(dfile_map_t *map, size_t source, size_t field)
{
    if (map->count > 0 && source != DFILE_NO_SOURCE) {
        struct dfile_run *last = &map->runs[map->count - 1];
        if (last->source == source && last->first + last->count == field) {
            last->count++;
            return 0;
        }
    }
    if (TBOX_RESERVE(map->runs, map->capacity, map->count + 1) < 0)
        return -1;
    map->runs[map->count++] = (struct dfile_run){source, field, 1};
    return 0;
}

int dfile_map_by_name(dfile_map_t *map, const dfile_layout_t *from, const dfile_layout_t *to)
{
    for (size_t i = 0; i < to->count; i++) {
        ssize_t field = dfile_layout_find(from, tbox_slice_of(to->names[i]));
        if (dfile_map_add(map, field < 0 ? DFILE_NO_SOURCE : 0, (size_t)field) < 0)
            return -1;
    }
    return 0;
}

void dfile_map_free(dfile_map_t *map)
{
    free(map->runs);
    *map = (dfile_map_t){0};
}

dfile_batch_t *dfile_project(dfile_builder_t *builder, const dfile_map_t *map,
                             const dfile_batch_t *batch)
{
    size_t field_count = 0;
    for (size_t i = 0; i < map->count; i++)
        field_count += map->runs[i].count;
    if (dfile_builder_start(builder, field_count, batch) < 0)
        return NULL;
    for (size_t position = 0; position < batch->count; position++) {
        dfile_record_t record = dfile_batch_record(batch, position);
        if (dfile_builder_add_mapped(builder, map, &record, position) < 0)
            return NULL;
    }
    return dfile_builder_batch(builder);
}
