/* From a page's plain values to a vector. */
#include "values.h"

#include "encodings.h"
#include "spelling.h"

enum { WIDE_SIZE = sizeof(__int128_t) };

/* Where a text starts, and one past the byte that follows it. */
typedef struct {
    uint32_t start, next;
} bounds_t;

static void *make_items(parquet_values_t *values, size_t size)
{
    values->items.size = 0;
    return tbox_buffer_reserve(&values->items, (values->count + 1) * size) < 0 ? NULL
                                                                               : values->items.data;
}

/* Takes the next value off the front, if it is all there. */
static inline bool take(tbox_slice_t *plain, size_t fixed_size, tbox_slice_t *value)
{
    const size_t header = fixed_size == 0 ? PARQUET_LENGTH_SIZE : 0;
    *value = (tbox_slice_t){plain->data + header,
                            fixed_size == 0 ? parquet_load_32(plain->data) : fixed_size};
    if (header + value->size > plain->size)
        return false;
    *plain = tbox_slice_from(*plain, header + value->size);
    return true;
}

/* Two's complement, with the highest byte first. Returns false if it takes more than 128 bits. */
static inline bool load_big_endian(tbox_slice_t value, __int128_t *number)
{
    for (; value.size > WIDE_SIZE; value = tbox_slice_from(value, 1))
        if ((signed char)value.data[0] != (signed char)value.data[1] >> 7)
            return false;
    const __uint128_t bits = (__uint128_t)__builtin_bswap64(tbox_load_word(value.data)) << 64 |
                             __builtin_bswap64(tbox_load_word(value.data + 8));
    *number = value.size > 0 ? (__int128_t)bits >> 8 * (WIDE_SIZE - value.size) : 0;
    return true;
}

static inline bool load_number(const parquet_type_t *type, tbox_slice_t value, __int128_t *number)
{
    if (type->physical >= PARQUET_BYTE_ARRAY)
        return load_big_endian(value, number);
    const uint64_t word = tbox_load_word(value.data);
    *number = parquet_is_unsigned(type) ? (__int128_t)word : (int64_t)word;
    return true;
}

/* Returns whether they all fit. */
static bool read_units(const parquet_type_t *type, tbox_slice_t plain, size_t count,
                       int64_t *restrict units)
{
    bool fits = true;
    if (type->physical == PARQUET_INT32) {
        const int64_t mask = parquet_is_unsigned(type) ? (int64_t)UINT32_MAX : -1;
        for (size_t i = 0; i < count; i++)
            units[i] = (int32_t)parquet_load_32(plain.data + 4 * i) & mask;
    } else if (type->physical == PARQUET_INT64) {
        const int64_t least = parquet_is_unsigned(type) ? 0 : DFILE_EMPTY_UNITS + 1;
        for (size_t i = 0; i < count; i++)
            fits &= (units[i] = (int64_t)tbox_load_word(plain.data + 8 * i)) >= least;
    } else {
        for (size_t i = 0; i < count && fits; i++) {
            tbox_slice_t value;
            __int128_t number = 0;
            fits = take(&plain, type->size, &value) && load_big_endian(value, &number) &&
                   number > DFILE_EMPTY_UNITS && number <= INT64_MAX;
            units[i] = (int64_t)number;
        }
    }
    return fits;
}

static int read_numbers(parquet_values_t *values, const parquet_type_t *type, tbox_slice_t plain)
{
    dfile_numbers_t *numbers = &values->vector.numbers;
    *numbers = (dfile_numbers_t){.scale = type->places, .keeps_zeros = !type->is_trimmed};
    int64_t *units = make_items(values, sizeof *units);
    if (units == NULL)
        return -1;
    values->longest = sizeof *units;
    values->total = values->count * sizeof *units;
    if (read_units(type, plain, values->count, units)) {
        units[values->count] = DFILE_EMPTY_UNITS;
        numbers->units = units;
        return 0;
    }
    tbox_decimal_t *wide = make_items(values, sizeof *wide);
    if ((numbers->wide = wide) == NULL)
        return -1;
    const __int128_t limit = tbox_power_of_ten(TBOX_DECIMAL_DIGITS);
    for (size_t i = 0; i < values->count; i++) {
        tbox_slice_t value;
        if (!take(&plain, type->size, &value))
            return parquet_refuse_values();
        wide[i].scale = type->places;
        if (!load_number(type, value, &wide[i].units) || wide[i].units >= limit ||
            wide[i].units <= -limit)
            return tbox_fail("a number has more digits than the limit of %d", TBOX_DECIMAL_DIGITS);
    }
    wide[values->count] = (tbox_decimal_t){0, DFILE_EMPTY_SCALE};
    return 0;
}

/* Doubles that are all amounts of a few digits need no text until somebody asks for it. */
static bool read_short_doubles(parquet_values_t *values, tbox_slice_t plain)
{
    int64_t *units = (int64_t *)values->items.data;
    const int scale = dfile_parquet_scale_doubles(plain.data, values->count, units);
    if (scale < 0)
        return false;
    units[values->count] = DFILE_EMPTY_UNITS;
    values->vector.numbers = (dfile_numbers_t){units, .scale = scale, .keeps_point = true};
    values->longest = sizeof *units;
    values->total = values->count * sizeof *units;
    return true;
}

/* JSON text is never an empty string, so a list that is null can be given as no text. It and a
 * boolean are written to JSON as their field's type says. */
static char indicator_of(const parquet_type_t *type)
{
    return (char)(type->meaning == PARQUET_JSON || type->meaning == PARQUET_BOOLEAN
                      ? DFILE_NULL_IF_EMPTY
                      : DFILE_STRING);
}

/* Once a length has been read, its first byte becomes the indicator of the string before it; or,
 * for the first, that of a null. Ids and codes are all of one size, so the first loop finds each
 * without waiting for the length of the one before. */
static int find_strings(parquet_values_t *values, const parquet_type_t *type, tbox_slice_t plain,
                        bounds_t *restrict bounds)
{
    char *const text = (char *)plain.data;
    const char indicator = indicator_of(type);
    const size_t count = values->count;
    const size_t usual = count > 0 ? plain.size / count - PARQUET_LENGTH_SIZE : 0;
    size_t i = 0, at = 0;
    for (; i < count && parquet_load_32(text + at) == usual;
         i++, at += PARQUET_LENGTH_SIZE + usual) {
        text[at] = indicator;
        bounds[i] = (bounds_t){(uint32_t)(at + PARQUET_LENGTH_SIZE),
                               (uint32_t)(at + PARQUET_LENGTH_SIZE + usual + 1)};
    }
    size_t longest = i > 0 ? usual : 0, shortest = i > 0 ? usual : SIZE_MAX;
    for (; i < count; i++) {
        const size_t size = parquet_load_32(text + at), start = at + PARQUET_LENGTH_SIZE;
        text[at] = indicator;
        if ((at = start + size) > plain.size)
            return parquet_refuse_values();
        bounds[i] = (bounds_t){(uint32_t)start, (uint32_t)at + 1};
        longest = tbox_max(longest, size);
        shortest = tbox_min(shortest, size);
    }
    text[at] = indicator;
    text[0] = DFILE_NULL_IF_EMPTY;
    values->longest = longest;
    values->total = at;
    values->vector.lacks_empty_strings = shortest > 0;
    values->vector.texts.text = text;
    return 0;
}

static int spell_all(parquet_values_t *values, const parquet_type_t *type, tbox_slice_t plain,
                     bounds_t bounds[])
{
    tbox_buffer_t *text = &values->text;
    text->size = values->longest = 0;
    if (tbox_buffer_add(text, (tbox_slice_t){&(char){DFILE_NULL_IF_EMPTY}, 1}) < 0)
        return -1;
    for (size_t i = 0; i < values->count; i++) {
        tbox_slice_t value;
        if (!take(&plain, type->size, &value))
            return parquet_refuse_values();
        if (text->size + value.size > PARQUET_LARGEST_PAGE)
            return parquet_refuse_page_size();
        if (tbox_buffer_reserve(text, parquet_text_room(value.size)) < 0)
            return -1;
        const size_t start = text->size;
        text->size = (size_t)(dfile_parquet_spell(type, value, text->data + start) - text->data);
        bounds[i] = (bounds_t){(uint32_t)start, (uint32_t)text->size + 1};
        values->longest = tbox_max(values->longest, text->size - start);
        text->data[text->size++] = indicator_of(type);
    }
    values->total = text->size;
    values->vector.texts.text = text->data;
    return 0;
}

int dfile_parquet_read_values(parquet_values_t *values, const parquet_type_t *type,
                              tbox_slice_t plain, size_t count)
{
    values->vector = (dfile_vector_t){0};
    values->count = count;
    if (count > plain.size / (type->size > 0 ? type->size : PARQUET_LENGTH_SIZE))
        return parquet_refuse_values();
    if (parquet_is_exact(type))
        return read_numbers(values, type, plain);
    bounds_t *bounds = make_items(values, sizeof *bounds);
    if (bounds != NULL && type->meaning == PARQUET_DOUBLE && read_short_doubles(values, plain))
        return 0;
    if (bounds == NULL ||
        (parquet_is_string(type) && type->size == 0 ? find_strings(values, type, plain, bounds)
                                                    : spell_all(values, type, plain, bounds)) < 0)
        return -1;
    if (values->longest > DFILE_LONGEST_RECORD)
        return tbox_fail("a value is longer than the limit of %d MiB", DFILE_LONGEST_RECORD >> 20);
    bounds[count] = (bounds_t){0, 1};
    values->vector.texts.starts = &bounds->start;
    values->vector.texts.stride = 2;
    return 0;
}

int dfile_parquet_gather(const parquet_values_t *values, const uint32_t numbers[], size_t count,
                         tbox_stack_t *stack, dfile_vector_t *vector)
{
    *vector = values->vector;
    const tbox_decimal_t *wide = vector->numbers.wide;
    void *room = tbox_stack_push(stack, count, wide != NULL ? sizeof *wide : sizeof(uint64_t));
    if (room == NULL)
        return -1;
    if (wide != NULL) {
        for (size_t i = 0; i < count; i++)
            ((tbox_decimal_t *)room)[i] = wide[numbers[i]];
        vector->numbers.wide = room;
        return 0;
    }
    /* A number's units and a text's bounds are each one word. */
    const char *const words = values->items.data;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        memcpy((char *)room + 8 * i, words + 8 * (size_t)numbers[i], 8);
    if (vector->numbers.units != NULL)
        vector->numbers.units = room;
    else
        vector->texts.starts = room;
    return 0;
}

dfile_vector_t dfile_parquet_values_from(const parquet_values_t *values, size_t first)
{
    dfile_vector_t vector = values->vector;
    if (vector.numbers.units != NULL)
        vector.numbers.units += first;
    else if (vector.numbers.wide != NULL)
        vector.numbers.wide += first;
    else
        vector.texts.starts += first * vector.texts.stride;
    return vector;
}

int dfile_parquet_value_text(const parquet_values_t *values, size_t number, tbox_stack_t *stack,
                             tbox_slice_t *text)
{
    dfile_vector_t vector = dfile_parquet_values_from(values, number);
    const dfile_frame_t frame = {.rows = &(uint32_t){0}, .count = 1, .extent = 1, .stack = stack};
    if (dfile_vector_print(&vector, &frame) < 0)
        return -1;
    *text = dfile_text_at(vector.texts, 0);
    return 0;
}

void dfile_parquet_values_free(parquet_values_t *values)
{
    tbox_buffer_free(&values->items);
    tbox_buffer_free(&values->text);
}
