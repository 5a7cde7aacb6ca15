/* A packed record is its values, each after one byte that gives its size. So a block of them is
 * already the text of a batch, with the next value's size as the spare byte after each, and
 * unpacking need only list the offsets.
 *
 * A size of 255 or more is the byte 255 and then four more. Unpacking closes up over those four.
 * If some fields have indicators, those are one more value, from which unpacking puts them back.
 * A record's place, if it is kept, is the last; unless blocks stay whole, and so can start with all
 * their places in little room (places.h).
 *
 * A field that can be had back from a sort key is not held twice. The records are then unpacked
 * from the sorter's pairs, and a value that no field has spans what lies between two payloads. */
#include "flow/pack.h"

#include "places.h"

enum { LONG_SIZE = 255, LONG_SIZE_BYTES = sizeof(uint32_t) };

int flow_packing_init(flow_packing_t *packing, flow_run_t *run, const dfile_layout_t *layout,
                      const bool used[], bool keeps_places)
{
    *packing = (flow_packing_t){run,
                                layout,
                                used,
                                flow_allocate(run, layout->count, sizeof(size_t)),
                                .indicated = flow_allocate(run, layout->count, sizeof(size_t)),
                                .keeps_places = keeps_places};
    if (packing->fields == NULL || packing->indicated == NULL)
        return -1;
    for (size_t field = 0; field < layout->count; field++) {
        if (used[field])
            packing->fields[packing->count++] = field;
        if (used[field] && dfile_is_indicated(layout->types[field]))
            packing->indicated[packing->indicated_count++] = field;
    }
    return 0;
}

static bool is_in_key(const dfile_key_t *key, size_t field)
{
    for (size_t i = 0; i < key->count; i++)
        if (key->parts[i].field == field && dfile_key_keeps_value(key, i))
            return true;
    return false;
}

static bool is_taken(const flow_packing_t *packing, size_t part)
{
    return dfile_key_keeps_value(packing->key, part) &&
           packing->used[packing->key->parts[part].field];
}

void flow_packing_use_key(flow_packing_t *packing, const dfile_key_t *key)
{
    size_t count = 0;
    for (size_t i = 0; i < packing->count; i++)
        if (!is_in_key(key, packing->fields[i]))
            packing->fields[count++] = packing->fields[i];
    if (count == packing->count)
        return;
    packing->count = count;
    packing->key = key;
    for (size_t i = 0; i < key->count; i++)
        if (is_taken(packing, i))
            packing->taken_count = i + 1;
}

static bool has_place_values(const flow_packing_t *packing)
{
    return packing->keeps_places && !packing->keeps_blocks;
}

static bool has_place_list(const flow_packing_t *packing)
{
    return packing->keeps_places && packing->keeps_blocks;
}

static size_t kept_values(const flow_packing_t *packing)
{
    return packing->count + (packing->indicated_count > 0) + has_place_values(packing);
}

/* A record with nothing to keep has one empty value, so that it still takes room. */
static size_t values_in_a_record(const flow_packing_t *packing)
{
    return tbox_max(kept_values(packing), 1);
}

static int gather_indicators(const flow_packing_t *packing, dfile_frame_t *frame,
                             dfile_texts_t *texts)
{
    const size_t size = packing->indicated_count + 1;
    char *text = tbox_stack_push(frame->stack, frame->count, size);
    uint32_t *starts = tbox_stack_push(frame->stack, frame->extent + 1, sizeof *starts);
    if (text == NULL || starts == NULL)
        return -1;
    for (size_t i = 0; i < packing->indicated_count; i++) {
        dfile_vector_t *vector = &frame->vectors[packing->indicated[i]];
        if (dfile_vector_print(vector, frame) < 0)
            return -1;
        for (size_t position = 0; position < frame->count; position++)
            text[position * size + i] =
                (char)dfile_indicator_after(dfile_text_at(vector->texts, frame->rows[position]));
    }
    for (size_t position = 0; position < frame->count; position++) {
        starts[frame->rows[position]] = (uint32_t)(position * size);
        starts[frame->rows[position] + 1] = (uint32_t)((position + 1) * size);
    }
    *texts = (dfile_texts_t){text, starts, 1};
    return 0;
}

static dfile_texts_t *gather_texts(const flow_packing_t *packing, dfile_frame_t *frame)
{
    dfile_texts_t *texts = tbox_stack_push(frame->stack, packing->count + 3, sizeof *texts);
    if (texts == NULL)
        return NULL;
    for (size_t i = 0; i < packing->count; i++) {
        dfile_vector_t *vector = &frame->vectors[packing->fields[i]];
        if (dfile_vector_print(vector, frame) < 0)
            return NULL;
        texts[i] = vector->texts;
    }
    dfile_texts_t *next = texts + packing->count;
    if ((packing->indicated_count > 0 && gather_indicators(packing, frame, next++) < 0) ||
        (has_place_values(packing) && flow_place_texts(packing->run, frame, next++) < 0))
        return NULL;
    *next = dfile_empty_vector.texts;
    return texts;
}

int flow_pack(const flow_packing_t *packing, dfile_frame_t *frame, flow_packed_t *packed)
{
    const dfile_texts_t *const texts = gather_texts(packing, frame);
    const size_t width = values_in_a_record(packing), count = frame->count;
    tbox_buffer_t *bytes = &packed->bytes;
    bytes->size = 0;
    if (texts == NULL || TBOX_RESERVE(packed->offsets, packed->capacity, count + 1) < 0 ||
        tbox_buffer_reserve(bytes, 0) < 0 ||
        (has_place_list(packing) && flow_list_places(packing->run, frame, bytes) < 0))
        return -1;

    const uint32_t *const rows = frame->rows;
    uint32_t *const offsets = packed->offsets;
    char *base = bytes->data;
    size_t size = bytes->size, capacity = bytes->capacity;
    for (size_t position = 0; position < count; position++) {
        const uint32_t row = rows[position];
        offsets[position] = (uint32_t)size;
        for (size_t i = 0; i < width; i++) {
            const tbox_slice_t value = dfile_text_at(texts[i], row);
            const size_t most = 1 + LONG_SIZE_BYTES + value.size;
            if (__builtin_expect(most >= capacity - size, 0)) {
                bytes->size = size;
                if (dfile_check_text_size(size + most) < 0 || tbox_buffer_grow(bytes, most) < 0)
                    return -1;
                base = bytes->data;
                capacity = bytes->capacity;
            }
            base[size++] = (char)tbox_min(value.size, LONG_SIZE);
            if (__builtin_expect(value.size >= LONG_SIZE, 0)) {
                memcpy(base + size, &(uint32_t){(uint32_t)value.size}, LONG_SIZE_BYTES);
                size += LONG_SIZE_BYTES;
            }
            tbox_padded_copy(base + size, value.data, value.size);
            size += value.size;
        }
    }
    offsets[count] = (uint32_t)(bytes->size = size);
    packed->count = count;
    return 0;
}

/* Lists the starts of so many values, and the end of the last. The size of the first is at `at`. */
static inline void find_values(char *text, uint32_t at, uint32_t starts[], size_t count)
{
    uint32_t gap = 0; /* what is still packed lies so far beyond where the next value is to start */
    at++;
    for (size_t i = 0; i < count; i++) {
        uint32_t size = (unsigned char)text[at + gap - 1];
        if (__builtin_expect(size == LONG_SIZE || gap > 0, 0)) {
            if (size == LONG_SIZE) {
                memcpy(&size, text + at + gap, LONG_SIZE_BYTES);
                gap += LONG_SIZE_BYTES;
            }
            memmove(text + at, text + at + gap, size);
        }
        starts[i] = at;
        at += size + 1;
    }
    starts[count] = at;
}

/* Also lists where each record's key is. */
static void find_in_pairs(const flow_packed_t *packed, size_t value_count, uint32_t starts[],
                          uint32_t cursors[])
{
    char *const text = packed->bytes.data;
    tbox_slice_t block = tbox_buffer_slice(&packed->bytes), key, payload;
    for (size_t row = 0, count = packed->count; row < count; row++, starts += value_count + 1) {
        tbox_take_pair(&block, &key, &payload);
        cursors[row] = (uint32_t)(key.data - text);
        find_values(text, (uint32_t)(payload.data - text), starts, value_count);
    }
    *starts = (uint32_t)packed->bytes.size + 2;
}

static void restore_indicators(const flow_packing_t *packing, const dfile_batch_t *batch,
                               const dfile_vector_t vectors[])
{
    const size_t place = packing->count;
    for (size_t i = 0; i < packing->indicated_count; i++) {
        const dfile_texts_t texts = vectors[packing->indicated[i]].texts;
        for (size_t row = 0; row < batch->count; row++)
            batch->text[texts.starts[row * texts.stride + 1] - 1] =
                dfile_batch_value(batch, row, place).data[i];
    }
}

int flow_unpack(const flow_packing_t *packing, flow_packed_t *packed, flow_work_t *work)
{
    dfile_frame_t *frame = &work->frame;
    const dfile_key_t *key = packing->key;
    const size_t count = packed->count, field_count = packing->layout->count;
    const size_t value_count = values_in_a_record(packing), width = value_count + (key != NULL);
    uint32_t *starts = tbox_stack_push(frame->stack, count * width + 1, sizeof *starts);
    uint32_t *rows = tbox_stack_push(frame->stack, 2 * count, sizeof *rows);
    dfile_vector_t *vectors = tbox_stack_push(frame->stack, field_count, sizeof *vectors);
    dfile_place_t *places =
        tbox_stack_push(frame->stack, packing->keeps_places ? count : 0, sizeof *places);
    if (starts == NULL || rows == NULL || vectors == NULL || places == NULL)
        return -1;
    uint32_t *const cursors = rows + count;
    const size_t first =
        has_place_list(packing) ? flow_read_places(packed->bytes.data, count, places) : 0;
    if (key != NULL)
        find_in_pairs(packed, value_count, starts, cursors);
    else
        find_values(packed->bytes.data, (uint32_t)first, starts, count * width);
    dfile_select_all(rows, count);
    packed->batch = (dfile_batch_t){.text = packed->bytes.data,
                                    .starts = starts,
                                    .field_count = width,
                                    .rows = rows,
                                    .count = count,
                                    .number = work->number};

    frame->layout = packing->layout;
    frame->origin = &work->origin;
    if (dfile_frame_view(frame, &packed->batch) < 0)
        return -1;
    memset(vectors, 0, field_count * sizeof *vectors);
    for (size_t i = 0; key != NULL && i < packing->taken_count; i++)
        if (dfile_key_take_part(key, i, packed->bytes.data, cursors, frame,
                                is_taken(packing, i) ? &vectors[key->parts[i].field] : NULL) < 0)
            return -1;
    for (size_t i = 0; i < packing->count; i++)
        vectors[packing->fields[i]] = frame->vectors[i];
    frame->vectors = vectors;
    restore_indicators(packing, &packed->batch, vectors);
    for (size_t row = 0; row < count && has_place_values(packing); row++)
        memcpy(&places[row], dfile_batch_value(&packed->batch, row, value_count - 1).data,
               sizeof *places);
    if (packing->keeps_places)
        frame->origin->places = places;
    return 0;
}

void flow_packed_free(flow_packed_t *packed)
{
    tbox_buffer_free(&packed->bytes);
    free(packed->offsets);
    *packed = (flow_packed_t){0};
}
