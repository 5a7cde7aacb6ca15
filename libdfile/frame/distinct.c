/* Numbering the different values of some coded fields. A record's codes are the digits of one
 * number, which is its place in a table. */
#include "dfile/distinct.h"

enum { MOST_VALUES = 4096 };

static bool is_constant(const dfile_vector_t *vector)
{
    return vector->texts.text != NULL && vector->texts.stride == 0;
}

/* Returns how many values there could be, or 0 if they cannot be told or are too many. */
static size_t count_possible(const dfile_frame_t *frame, const dfile_key_part_t parts[],
                             size_t part_count)
{
    const size_t most = tbox_min(frame->count / 2, MOST_VALUES);
    size_t possible = 1;
    bool has_codes = false;
    for (size_t i = 0; i < part_count && possible > 0 && possible <= most; i++) {
        const dfile_vector_t *vector = &frame->vectors[parts[i].field];
        has_codes |= vector->codes.at != NULL;
        possible *= is_constant(vector) ? 1 : vector->codes.bound;
    }
    return has_codes && possible <= most ? possible : 0;
}

/* Returns one field's own codes, or else `room`. */
static const uint32_t *combine_codes(const dfile_frame_t *frame, const dfile_key_part_t parts[],
                                     size_t part_count, uint32_t room[])
{
    const uint32_t *combined = NULL, *const end = frame->rows + frame->count;
    for (size_t i = 0; i < part_count; i++) {
        const dfile_codes_t codes = frame->vectors[parts[i].field].codes;
        if (codes.at == NULL)
            continue;
        for (const uint32_t *row = frame->rows; combined != NULL && row < end; row++)
            room[*row] = combined[*row] * codes.bound + codes.at[*row];
        combined = combined != NULL ? room : codes.at;
    }
    return combined;
}

int dfile_find_distinct(const dfile_frame_t *frame, const dfile_key_part_t parts[],
                        size_t part_count, dfile_distinct_t *distinct)
{
    const size_t possible = count_possible(frame, parts, part_count);
    if (possible == 0)
        return 0;
    uint32_t *numbers = tbox_stack_push(frame->stack, frame->extent, sizeof *numbers);
    uint32_t *firsts = tbox_stack_push(frame->stack, 2 * possible, sizeof *firsts), count = 0;
    if (numbers == NULL || firsts == NULL)
        return -1;
    uint32_t *const number_of = memset(firsts + possible, 0xff, possible * sizeof *number_of);
    const uint32_t *const codes = combine_codes(frame, parts, part_count, numbers);
    for (const uint32_t *next = frame->rows, *const end = next + frame->count; next < end; next++) {
        const uint32_t row = *next, code = codes[row];
        if (__builtin_expect(number_of[code] == UINT32_MAX, false))
            firsts[number_of[code] = count++] = row;
        numbers[row] = number_of[code];
    }
    *distinct = (dfile_distinct_t){*frame, {numbers, count}};
    distinct->frame.rows = firsts;
    distinct->frame.count = count;
    return 1;
}

/* The keys' fields may be given text for the first rows only, so the vectors are copies. */
int dfile_key_encode_distinct(const dfile_key_t *key, const dfile_frame_t *frame,
                              dfile_distinct_t *distinct, dfile_keys_t *keys)
{
    const int status = dfile_find_distinct(frame, key->parts, key->count, distinct);
    if (status <= 0)
        return status;
    const size_t size = frame->layout->count * sizeof *frame->vectors;
    if ((distinct->frame.vectors = tbox_stack_push(frame->stack, size, 1)) == NULL)
        return -1;
    memcpy(distinct->frame.vectors, frame->vectors, size);
    if (dfile_key_encode_frame(key, &distinct->frame, keys) < 0)
        return -1;
    return distinct->frame.count == distinct->codes.bound;
}
