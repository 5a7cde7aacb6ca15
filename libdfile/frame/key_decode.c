/* Taking encoded keys apart, and having their values back. */
#include "../value/ordering.h"

size_t dfile_key_part_size(const dfile_key_part_t *part, const char *encoded)
{
    const unsigned char inverted = part->descending ? 0xff : 0;
    const unsigned char tag = (unsigned char)*encoded ^ inverted;
    if (part->method != DFILE_BY_BYTES && part->method != DFILE_BY_HIGH_EMPTY &&
        tag != DFILE_TEXT_TAG)
        return tag == 0                ? 1
               : tag == DFILE_TIME_TAG ? dfile_time_key_size(encoded, inverted)
                                       : tbox_decimal_key_size(encoded, inverted);
    if (dfile_key_part_is_plain(part))
        return strlen(encoded) + 1;
    size_t size = part->method == DFILE_BY_HIGH_EMPTY;
    while ((unsigned char)encoded[size++] != inverted)
        continue;
    return size;
}

size_t dfile_key_size(const dfile_key_t *key, const char *encoded)
{
    size_t size = 0;
    for (size_t i = 0; i < key->count; i++)
        size += dfile_key_part_size(&key->parts[i], encoded + size);
    return size;
}

size_t dfile_key_decode_text(char *to, const char *encoded)
{
    size_t size = 0;
    for (; *encoded != 0; encoded++)
        to[size++] = (char)(*encoded == 1 ? *++encoded - 1 : *encoded);
    return size;
}

/* A value is mostly its own encoding, whose last 0 is then its spare byte. */
static int take_texts(char *text, uint32_t cursors[], const dfile_frame_t *frame,
                      dfile_vector_t *vector)
{
    uint32_t *bounds = tbox_stack_push(frame->stack, 2 * frame->extent, sizeof *bounds);
    if (bounds == NULL)
        return -1;
    for (size_t row = 0, count = frame->extent; row < count; row++) {
        const uint32_t start = cursors[row];
        size_t size = dfile_key_literal_size(text + start), taken = size;
        if (__builtin_expect(text[start + size] != 0, false)) {
            taken = strlen(text + start);
            size = dfile_key_decode_text(text + start, text + start);
            text[start + size] = 0;
        }
        bounds[2 * row] = start;
        bounds[2 * row + 1] = start + (uint32_t)size + 1;
        cursors[row] = start + (uint32_t)taken + 1;
    }
    *vector = (dfile_vector_t){.texts = {text, bounds, 2}};
    return 0;
}

static int take_numbers(const char *text, uint32_t cursors[], unsigned char inverted,
                        dfile_type_t type, const dfile_frame_t *frame, dfile_vector_t *vector)
{
    tbox_decimal_t *wide = tbox_stack_push(frame->stack, frame->extent, sizeof *wide);
    if (wide == NULL)
        return -1;
    for (size_t row = 0; row < frame->extent; row++) {
        const char *encoded = text + cursors[row];
        wide[row] = (tbox_decimal_t){0, DFILE_EMPTY_SCALE};
        cursors[row] += (unsigned char)*encoded == inverted
                            ? 1
                            : (uint32_t)tbox_decimal_of_key(encoded, inverted, &wide[row]);
    }
    return dfile_vector_of_decimals(vector, wide, type, frame);
}

int dfile_key_take_part(const dfile_key_t *key, size_t index, char *text, uint32_t cursors[],
                        const dfile_frame_t *frame, dfile_vector_t *vector)
{
    const dfile_key_part_t *part = &key->parts[index];
    if (vector == NULL) {
        for (size_t row = 0; row < frame->extent; row++)
            cursors[row] += (uint32_t)dfile_key_part_size(part, text + cursors[row]);
        return 0;
    }
    return dfile_key_part_is_plain(part)
               ? take_texts(text, cursors, frame, vector)
               : take_numbers(text, cursors, part->descending ? 0xff : 0,
                              key->layout->types[part->field], frame, vector);
}
