/* Encoding the keys of either side's frames, and making their records into entries. */
#include "entries.h"

#include "flow/pack.h"
#include "leb128.h"
#include "shapes.h"

/* Keys go by position, so if a later one costs the frame a record, all are made again. */
static int encode_keys(const join_t *join, flow_work_t *work, const dfile_key_t *key,
                       const dfile_key_t *const values[2], join_keys_t *keys)
{
    dfile_frame_t *frame = &work->frame;
    if (values[0] == NULL)
        return (keys->keys = flow_keys(join->step, work, key, &keys->own)) != NULL ? 0 : -1;
    keys->keys = &keys->own;
    for (size_t count = SIZE_MAX; count != frame->count;) {
        if (dfile_key_encode_frame(key, frame, &keys->own) < 0)
            return -1;
        count = frame->count;
        for (size_t i = 0; i < 2 && values[i] != NULL; i++)
            if (dfile_key_encode_frame(values[i], frame, &keys->values[i]) < 0)
                return -1;
    }
    return 0;
}

int flow_join_input_keys(const join_t *join, flow_work_t *work, join_keys_t *keys)
{
    const dfile_key_t *const values[2] = {join->plan.sought, join->plan.until};
    return encode_keys(join, work, join->plan.input_key, values, keys);
}

int flow_join_side_keys(const join_t *join, flow_work_t *work, join_keys_t *keys)
{
    return encode_keys(join, work, join->plan.side_key, join->plan.bounds, keys);
}

void flow_join_keys_free(join_keys_t *keys)
{
    dfile_keys_free(&keys->own);
    dfile_keys_free(&keys->values[0]);
    dfile_keys_free(&keys->values[1]);
}

/* Returns where the value goes, which starts with the word. */
static inline char *add_entry(tbox_buffer_t *bytes, tbox_slice_t key, uint64_t word, size_t size)
{
    const size_t span = tbox_entry_span(key.size, sizeof word + size);
    if (span >= bytes->capacity - bytes->size &&
        (dfile_check_text_size(bytes->size + span) < 0 || tbox_buffer_grow(bytes, span) < 0))
        return NULL;
    char *value = tbox_entry_make(bytes->data + bytes->size, key, sizeof word + size);
    bytes->size += span;
    memcpy(value, &word, sizeof word);
    return value + sizeof word;
}

static dfile_texts_t *copied_texts(const join_t *join, dfile_frame_t *frame)
{
    dfile_texts_t *texts = tbox_stack_push(frame->stack, join->used_count, sizeof *texts);
    for (size_t i = 0; texts != NULL && i < join->used_count; i++) {
        dfile_vector_t *vector = &frame->vectors[join->plan.copies[join->used_copies[i]].field];
        if (dfile_vector_print(vector, frame) < 0)
            return NULL;
        texts[i] = vector->texts;
    }
    return texts;
}

ssize_t flow_join_side_entries(const join_t *join, dfile_frame_t *frame, const join_keys_t *keys,
                               uint64_t number, tbox_buffer_t *bytes)
{
    bytes->size = 0;
    const size_t copy_count = join->used_count, bounds = bound_count(&join->plan);
    const size_t width = join->width;
    const bool has_place = join->number_at > join->place_at;
    const dfile_texts_t *const texts = copied_texts(join, frame);
    tbox_slice_t *const values = tbox_stack_push(frame->stack, width + 1, sizeof *values);
    dfile_texts_t places;
    char digits[TBOX_PADDING] = {0};
    if (texts == NULL || values == NULL ||
        (has_place && flow_place_texts(join->step->run, frame, &places) < 0))
        return -1;
    values[join->number_at] = (tbox_slice_t){digits, NUMBER_SIZE};

    const bool omits_empty = join->plan.empty_keys != FLOW_MATCH_EMPTY;
    size_t omitted = 0;
    for (size_t position = 0; position < frame->count; position++) {
        if (omits_empty && is_empty_key(dfile_keys_at(keys->keys, position))) {
            omitted++;
            continue;
        }
        const uint32_t row = frame->rows[position];
        for (size_t i = 0; i < copy_count; i++)
            values[i] = dfile_text_at(texts[i], row);
        for (size_t i = 0; i < bounds; i++)
            values[copy_count + i] = dfile_keys_at(&keys->values[i], position);
        if (has_place)
            values[copy_count + bounds] = dfile_text_at(places, row);
        tbox_store_word(digits, number + position);
        char *to = add_entry(bytes, dfile_keys_at(keys->keys, position), 0,
                             flow_flat_measure(values, width));
        if (to == NULL)
            return -1;
        flow_flat_write(to, values, width);
    }
    return (ssize_t)(frame->count - omitted);
}

int flow_join_input_entries(const join_t *join, dfile_frame_t *frame, const join_keys_t *keys,
                            uint64_t number, tbox_buffer_t *bytes)
{
    const size_t tested = join->tested_count, count = tested + sought_count(&join->plan);
    tbox_slice_t *values = tbox_stack_push(frame->stack, count, sizeof *values);
    if (values == NULL)
        return -1;
    for (size_t i = 0; i < tested; i++)
        if (dfile_vector_print(&frame->vectors[join->tested[i]], frame) < 0)
            return -1;
    bytes->size = 0;
    for (size_t position = 0; position < frame->count; position++) {
        size_t size = 0;
        for (size_t i = 0; i < count; i++) {
            values[i] = i < tested ? dfile_text_at(frame->vectors[join->tested[i]].texts,
                                                   frame->rows[position])
                                   : dfile_keys_at(&keys->values[i - tested], position);
            size += value_size(values[i]);
        }
        char *to = add_entry(bytes, dfile_keys_at(keys->keys, position), number + position, size);
        if (to == NULL)
            return -1;
        for (size_t i = 0; i < count; i++)
            to = put_value(to, values[i]);
    }
    return 0;
}

char *flow_entries_append(entries_t *entries, size_t size)
{
    const size_t count = entries->section_count;
    if (count == 0 || entries_section(entries, count - 1).size >= entries->section_size) {
        if (TBOX_RESERVE(entries->ends, entries->section_capacity, count + 1) < 0)
            return NULL;
        entries->section_count++;
    }
    char *room = tbox_table_append(&entries->table, size);
    entries->ends[entries->section_count - 1] = entries->table.entries_size;
    return room;
}

void flow_entries_clear(entries_t *entries)
{
    entries->table.entries_size = entries->count = entries->section_count = 0;
}

void flow_entries_free(entries_t *entries)
{
    tbox_table_free(&entries->table);
    free(entries->ends);
    *entries = (entries_t){.section_size = entries->section_size};
}
