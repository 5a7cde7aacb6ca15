/* Building a batch of new records, from values and from the fields of other records.
 *
 *     start -> (add each field in turn -> end_record)... -> batch
 *
 * A zeroed builder is ready to start, and keeps its memory from one start to the next. */
#ifndef DFILE_BUILDER_H
#define DFILE_BUILDER_H

#include "dfile/batch.h"

enum { DFILE_BUILDER_FULL = 256 << 10, DFILE_SPARE_STARTS = TBOX_PADDING / sizeof(uint32_t) };

typedef struct {
    dfile_batch_t batch;
    tbox_buffer_t text;
    uint32_t *starts, *rows, *origins;
    size_t value_count, starts_capacity, rows_capacity, origins_capacity;
} dfile_builder_t;

/* Messages about the new records will name the records of `origin`, if that is not NULL. */
int dfile_builder_start(dfile_builder_t *builder, size_t field_count, const dfile_batch_t *origin);

/* The records so far, all selected. Good until more is added. */
dfile_batch_t *dfile_builder_batch(dfile_builder_t *builder);

void dfile_builder_free(dfile_builder_t *builder);

/* Whether it is time to write the batch out and start again. */
static inline bool dfile_builder_is_full(const dfile_builder_t *builder)
{
    return builder->text.size >= DFILE_BUILDER_FULL;
}

/* Fails if a batch's text, or a chunk, would be too large for its offsets. */
int dfile_check_text_size(size_t size);

int dfile_builder_grow(dfile_builder_t *builder, size_t bytes, size_t values);

static inline int dfile_builder_reserve(dfile_builder_t *builder, size_t bytes, size_t values)
{
    if (bytes < builder->text.capacity - builder->text.size &&
        builder->value_count + values + DFILE_SPARE_STARTS < builder->starts_capacity)
        return 0;
    return dfile_builder_grow(builder, bytes, values);
}

/* Adds to the value being built, which the next dfile_builder_add completes. */
static inline int dfile_builder_add_part(dfile_builder_t *builder, tbox_slice_t part)
{
    if (dfile_builder_reserve(builder, part.size + 1, 1) < 0)
        return -1;
    memcpy(builder->text.data + builder->text.size, part.data, part.size);
    builder->text.size += part.size;
    return 0;
}

static inline int dfile_builder_add_indicated(dfile_builder_t *builder, tbox_slice_t value,
                                              dfile_indicator_t indicator)
{
    if (dfile_builder_add_part(builder, value) < 0)
        return -1;
    builder->text.data[builder->text.size] = (char)indicator;
    builder->starts[++builder->value_count] = (uint32_t)++builder->text.size;
    return 0;
}

static inline int dfile_builder_add(dfile_builder_t *builder, tbox_slice_t value)
{
    return dfile_builder_add_indicated(builder, value, DFILE_NULL_IF_EMPTY);
}

/* Adds `count` neighbouring fields in one copy. */
static inline int dfile_builder_add_fields(dfile_builder_t *builder, dfile_record_t record,
                                           size_t first, size_t count)
{
    typedef uint32_t four_t __attribute__((vector_size(16), aligned(4), may_alias));
    const uint32_t *from = record.starts + first;
    size_t size = from[count] - from[0];
    if (dfile_builder_reserve(builder, size, count) < 0)
        return -1;

    char *text = builder->text.data + builder->text.size;
    uint32_t *to = builder->starts + builder->value_count;
    uint32_t shift = (uint32_t)builder->text.size - from[0];
    builder->text.size += size;
    builder->value_count += count;
    tbox_padded_copy(text, record.text + from[0], size);
    for (size_t i = 1; i <= count; i += 4)
        *(four_t *)(to + i) = *(const four_t *)(from + i) + shift;
    return 0;
}

int dfile_builder_grow_records(dfile_builder_t *builder);

/* `origin` is the position, in the batch named at the start, that this record came from. */
static inline int dfile_builder_end_record(dfile_builder_t *builder, size_t origin)
{
    if (builder->batch.count >= builder->origins_capacity &&
        dfile_builder_grow_records(builder) < 0)
        return -1;
    builder->origins[builder->batch.count++] = (uint32_t)origin;
    return 0;
}

/* Adds the batch's selected records, whole. */
int dfile_builder_add_batch(dfile_builder_t *builder, const dfile_batch_t *batch);

/* A map says where each field of a new record comes from: a field of one of several source records,
 * or nowhere. Neighbours that stay neighbours are kept as one run. A zeroed map is empty. */
#define DFILE_NO_SOURCE SIZE_MAX

typedef struct {
    struct dfile_run {
        size_t source, first, count;
    } * runs;
    size_t count, capacity;
} dfile_map_t;

/* Says where the next field comes from. */
int dfile_map_add(dfile_map_t *map, size_t source, size_t field);

/* Maps each field of `to` from the field of `from`, as source 0, that has its name, if any has. */
int dfile_map_by_name(dfile_map_t *map, const dfile_layout_t *from, const dfile_layout_t *to);

void dfile_map_free(dfile_map_t *map);

/* Adds and ends a whole record. */
static inline int dfile_builder_add_mapped(dfile_builder_t *builder, const dfile_map_t *map,
                                           const dfile_record_t sources[], size_t origin)
{
    for (const struct dfile_run *run = map->runs; run < map->runs + map->count; run++) {
        int status =
            run->source == DFILE_NO_SOURCE
                ? dfile_builder_add(builder, (tbox_slice_t){"", 0})
                : dfile_builder_add_fields(builder, sources[run->source], run->first, run->count);
        if (status < 0)
            return -1;
    }
    return dfile_builder_end_record(builder, origin);
}

/* Starts the builder afresh, and maps each selected record of the batch into it. */
dfile_batch_t *dfile_project(dfile_builder_t *builder, const dfile_map_t *map,
                             const dfile_batch_t *batch);

#endif
