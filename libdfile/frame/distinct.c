/* Numbering the different values of some coded fields. A record's codes are the digits of one
 * number, which is its place in a table. */
#include "dfile/distinct.h"

enum { MOST_VALUES = 4096 };

static bool is_constant(const dfile_vector_t *vector)
{
    return vector->texts.text != NULL && vector->texts.stride == 0;
}

/* Returns 0 if the values cannot be told apart by codes, or are too many. */
static size_t find_bound(const dfile_frame_t *frame, const dfile_key_part_t parts[],
                         size_t part_count, size_t most)
{
    size_t bound = 1;
    bool has_codes = false;
    for (size_t i = 0; i < part_count && bound > 0 && bound <= most; i++) {
        const dfile_vector_t *vector = &frame->vectors[parts[i].field];
        has_codes |= vector->codes.at != NULL;
        bound *= vector->codes.at != NULL ? vector->codes.bound : is_constant(vector);
    }
    return has_codes && bound <= most ? bound : 0;
}

int dfile_combine_codes(const dfile_frame_t *frame, const dfile_key_part_t parts[],
                        size_t part_count, size_t most, dfile_codes_t *codes)
{
    *codes = (dfile_codes_t){.bound = (uint32_t)find_bound(frame, parts, part_count, most)};
    if (codes->bound == 0)
        return 0;
    uint32_t *const room = tbox_stack_push(frame->stack, frame->extent, sizeof *room);
    if (room == NULL)
        return -1;
    const uint32_t *combined = NULL, *const end = frame->rows + frame->count;
    for (size_t i = 0; i < part_count; i++) {
        const dfile_codes_t own = frame->vectors[parts[i].field].codes;
        if (own.at == NULL)
            continue;
        for (const uint32_t *row = frame->rows; combined != NULL && row < end; row++)
            room[*row] = combined[*row] * own.bound + own.at[*row];
        combined = combined != NULL ? room : own.at;
    }
    codes->at = combined;
    return combined != NULL;
}

int dfile_find_distinct(const dfile_frame_t *frame, const dfile_key_part_t parts[],
                        size_t part_count, dfile_distinct_t *distinct)
{
    dfile_codes_t codes;
    const int status = dfile_combine_codes(frame, parts, part_count,
                                           tbox_min(frame->count / 2, MOST_VALUES), &codes);
    if (status <= 0)
        return status;
    uint32_t *numbers = tbox_stack_push(frame->stack, frame->extent, sizeof *numbers);
    uint32_t *firsts = tbox_stack_push(frame->stack, 2 * (size_t)codes.bound, sizeof *firsts),
             count = 0;
    if (numbers == NULL || firsts == NULL)
        return -1;
    uint32_t *const number_of = memset(firsts + codes.bound, 0xff, codes.bound * sizeof *number_of);
    for (const uint32_t *next = frame->rows, *const end = next + frame->count; next < end; next++) {
        const uint32_t row = *next, code = codes.at[row];
        if (__builtin_expect(number_of[code] == UINT32_MAX, false))
            firsts[number_of[code] = count++] = row;
        numbers[row] = number_of[code];
    }
    *distinct = (dfile_distinct_t){*frame, {numbers, count, 0}};
    distinct->frame.rows = firsts;
    distinct->frame.count = count;
    return 1;
}

/* A field may be given text for these rows only, so the vectors are copied. */
int dfile_key_encode_some(const dfile_key_t *key, dfile_frame_t *some, dfile_keys_t *keys)
{
    const size_t count = some->count, size = some->layout->count * sizeof *some->vectors;
    dfile_vector_t *vectors = tbox_stack_push(some->stack, size, 1);
    if (vectors == NULL)
        return -1;
    some->vectors = memcpy(vectors, some->vectors, size);
    return dfile_key_encode_frame(key, some, keys) < 0 ? -1 : some->count == count;
}
