/* Encoding keys. Text is its own bytes and then a 0; to keep that 0 lowest, the bytes 0 and 1
 * become 1 1 and 1 2. Numbers and times are as value/ordering.h has them. Where empty is highest, a
 * first byte tells the two kinds apart. A descending part has every bit inverted.
 *
 * Keys that are all plain text are only copied. Any others are encoded one part at a time, each by
 * a loop of its own kind, and the parts are then joined. */
#include "../value/ordering.h"

enum { LARGEST_KEYS = 1 << 30 };

__attribute__((cold)) static char *put_escaped(char *to, tbox_slice_t value)
{
    for (size_t i = 0; i < value.size; i++) {
        bool low = (unsigned char)value.data[i] <= 1;
        if (low)
            *to++ = 1;
        *to++ = (char)(value.data[i] + low);
    }
    *to++ = 0;
    return to;
}

/* Copies by words, and starts again in the rare case that one of them needed escaping. */
static inline char *put_text(char *to, tbox_slice_t value)
{
    uint64_t low_bytes = 0;
    size_t at = 0;
    for (; value.size - at >= 8; at += 8) {
        uint64_t word = tbox_load_word(value.data + at);
        low_bytes |= dfile_key_low_bytes(word);
        tbox_store_word(to + at, word);
    }
    uint64_t tail = tbox_first_bytes(value.size - at), word = tbox_load_word(value.data + at);
    tbox_store_word(to + at, word & tail);
    if ((low_bytes | (dfile_key_low_bytes(word) & tail)) != 0)
        return put_escaped(to, value);
    return to + value.size + 1;
}

/* Whether so many digits are known to be simply a number. */
static inline bool takes_whole(const dfile_part_encoder_t *encoder, size_t size)
{
    return encoder->interpreter.plain_scales & encoder->plain_sizes >> size & 1;
}

/* The commonest numbers: of up to eight bytes, or of as many more digits before those. Returns 0
 * for any other text. */
static inline __attribute__((always_inline)) size_t put_digits(char *to, tbox_slice_t value,
                                                               const dfile_part_encoder_t *encoder)
{
    const size_t head_size = value.size > 8 ? value.size - 8 : 0;
    const tbox_slice_t tail = tbox_slice_from(value, head_size);
    uint64_t head = 0, digits;
    int scale = 0;
    if (head_size > 0 &&
        !tbox_decimal_parse_scaled((tbox_slice_t){value.data, head_size}, '.', 0, &head))
        return 0;
    if (takes_whole(encoder, value.size) && tbox_decimal_parse_scaled(tail, '.', 0, &digits))
        return tbox_decimal_word_key(head * tbox_word_powers[8] + digits, false, 0, to);
    if (!tbox_decimal_short_digits(tail, encoder->interpreter.mark, &digits, &scale) ||
        scale == 0 ||
        !(encoder->interpreter.plain_scales >> scale &
          encoder->plain_sizes >> (value.size - (size_t)scale) & 1))
        return 0;
    const uint64_t whole = tbox_join_digits(tbox_move_to_end(digits, 8 - (size_t)scale));
    return tbox_decimal_word_key(head * tbox_word_powers[7 - scale] + whole, true,
                                 digits >> (64 - 8 * scale), to);
}

__attribute__((noinline)) static char *put_meaning(char *to, tbox_slice_t value,
                                                   dfile_part_encoder_t *encoder, uint32_t row)
{
    if (encoder->part.method != DFILE_BY_VALUE)
        return (encoder->part.method == DFILE_BY_NUMBER ? dfile_put_number
                                                        : dfile_put_time)(encoder, to, value, row);
    if (encoder->met >> DFILE_MET_TEXT & 1 && !tbox_may_be_value(value)) {
        *to = (char)DFILE_TEXT_TAG;
        return put_text(to + 1, value);
    }
    char *end = dfile_put_value(encoder, to, value, row);
    return end != NULL && *to == (char)DFILE_TEXT_TAG ? put_text(end, value) : end;
}

/* Returns the end of the part, which has yet to be inverted; or NULL for a bad value. */
static inline __attribute__((always_inline)) char *put_part(char *to, tbox_slice_t value,
                                                            dfile_method_t method,
                                                            dfile_part_encoder_t *encoder,
                                                            uint32_t row)
{
    if (method == DFILE_BY_HIGH_EMPTY)
        *to++ = (char)(value.size == 0);
    if (method == DFILE_BY_BYTES || method == DFILE_BY_HIGH_EMPTY)
        return put_text(to, value);
    const size_t size = value.size <= 16 ? put_digits(to, value, encoder) : 0;
    return size > 0 ? to + size : put_meaning(to, value, encoder, row);
}

static void invert(char *padded, const char *end)
{
    for (; padded < end; padded += 8)
        tbox_store_word(padded, ~tbox_load_word(padded));
}

static inline size_t most_for(tbox_slice_t value)
{
    return 2 * value.size + TBOX_DECIMAL_KEY_SIZE;
}

/* Makes room after `to`, and returns where that now is. */
static char *make_room(tbox_buffer_t *bytes, const char *to, size_t size)
{
    if ((bytes->size = (size_t)(to - bytes->data)) > LARGEST_KEYS) {
        tbox_set_error("the keys are far larger than the records");
        return NULL;
    }
    return tbox_buffer_reserve(bytes, size) < 0 ? NULL : bytes->data + bytes->size;
}

/* Whether exactly so many of the bytes are below 2. */
static bool has_low_bytes(tbox_slice_t bytes, size_t count)
{
    enum { STRIDE = 128 }; /* fixed, so that the compiler may take many bytes at once */
    const unsigned char *at = (const unsigned char *)bytes.data, *const end = at + bytes.size;
    for (; end - at >= STRIDE; at += STRIDE) {
        unsigned char found = 0;
        for (size_t i = 0; i < STRIDE; i++)
            found += at[i] < 2;
        count -= found;
    }
    for (; at < end; at++)
        count -= *at < 2;
    return count == 0;
}

/* Each of the functions below appends bytes for every record, and lists where those end.
 *
 * Plain parts are only copied, and the whole is then checked for bytes that need escaping. Returns
 * false if there are any, or if the buffer has yet to grow. */
static inline __attribute__((always_inline)) bool copy_plain(const dfile_vector_t vectors[],
                                                             size_t part_count,
                                                             const dfile_frame_t *frame,
                                                             tbox_buffer_t *bytes, uint32_t ends[])
{
    const uint32_t *const rows = frame->rows;
    char *const base = bytes->data;
    const size_t count = frame->count, capacity = tbox_min(bytes->capacity, LARGEST_KEYS);
    size_t size = bytes->size;
    for (size_t position = 0; position < count; position++) {
        const uint32_t row = rows[position];
#pragma GCC unroll 2
        for (size_t i = 0; i < part_count; i++) {
            const tbox_slice_t value = dfile_text_at(vectors[i].texts, row);
            const size_t end = size + value.size;
            if (end >= capacity)
                return false;
            memcpy(base + size, value.data, 16);
            if (value.size > 16)
                tbox_padded_copy(base + size + 16, value.data + 16, value.size - 16);
            base[end] = 0;
            size = end + 1;
        }
        ends[position] = (uint32_t)size;
    }
    if (!has_low_bytes(tbox_slice_from((tbox_slice_t){base, size}, bytes->size),
                       count * part_count))
        return false;
    bytes->size = size;
    return true;
}

/* The commonest keys, of one part or two, each get a loop of their own. */
static bool try_plain(const dfile_vector_t vectors[], size_t part_count, const dfile_frame_t *frame,
                      tbox_buffer_t *bytes, uint32_t ends[])
{
    if (part_count == 1)
        return copy_plain((dfile_vector_t[]){{.texts = vectors[0].texts}}, 1, frame, bytes, ends);
    if (part_count == 2)
        return copy_plain(
            (dfile_vector_t[]){{.texts = vectors[0].texts}, {.texts = vectors[1].texts}}, 2, frame,
            bytes, ends);
    return copy_plain(vectors, part_count, frame, bytes, ends);
}

/* Ids and times are often digits of one size, from 9 to 16. This takes rows for as long as they
 * are, and returns how many. The bytes have room for them. */
__attribute__((noinline)) static size_t encode_alike(dfile_texts_t texts, size_t size,
                                                     const uint32_t rows[], size_t count,
                                                     tbox_buffer_t *bytes, uint32_t ends[])
{
    const uint64_t zeros = tbox_repeat_byte('0'), to_end = tbox_move_to_end(1, size - 8);
    char *const base = bytes->data;
    size_t done = 0, end = bytes->size;
    for (; done < count; done++) {
        const tbox_slice_t value = dfile_text_at(texts, rows[done]);
        const uint64_t high = (tbox_load_word(value.data) ^ zeros) * to_end;
        const uint64_t low = tbox_load_word(value.data + size - 8) ^ zeros;
        if (value.size != size || (tbox_non_digits(high) | tbox_non_digits(low)) != 0)
            break;
        end += tbox_decimal_word_key(tbox_join_digits(high) * 100000000 + tbox_join_digits(low),
                                     false, 0, base + end);
        ends[done] = (uint32_t)end;
    }
    bytes->size = end;
    return done;
}

/* The records that it refuses leave the frame. */
static inline __attribute__((always_inline)) int
encode_texts(dfile_part_encoder_t *encoder, dfile_method_t method, const char *name,
             dfile_frame_t *frame, tbox_buffer_t *bytes, uint32_t ends[])
{
    const dfile_texts_t texts = encoder->texts;
    uint32_t *const rows = frame->rows;
    char *base = bytes->data, *to = base + bytes->size, *limit = base + bytes->capacity;
    size_t kept = 0;
    for (const uint32_t *next = rows, *const last = rows + frame->count; next < last; next++) {
        const uint32_t row = *next;
        const tbox_slice_t value = dfile_text_at(texts, row);
        if (__builtin_expect(most_for(value) >= (size_t)(limit - to), false)) {
            if ((to = make_room(bytes, to, most_for(value))) == NULL)
                return -1;
            base = bytes->data;
            limit = base + bytes->capacity;
        }
        char *const end = put_part(to, value, method, encoder, row);
        if (end == NULL) {
            dfile_frame_judge(frame, row, name, encoder->verdict);
            continue;
        }
        rows[kept] = row;
        ends[kept++] = (uint32_t)((to = end) - base);
        if (method != DFILE_BY_VALUE || next != rows || value.size <= 8 || value.size > 16 ||
            !takes_whole(encoder, value.size))
            continue;
        if (make_room(bytes, to, frame->count * TBOX_DECIMAL_KEY_SIZE) == NULL)
            return -1;
        kept += encode_alike(texts, value.size, rows + 1, frame->count - 1, bytes, ends + 1);
        next = rows + kept - 1;
        to = (base = bytes->data) + bytes->size;
        limit = base + bytes->capacity;
    }
    frame->count = kept;
    bytes->size = (size_t)(to - base);
    return 0;
}

static int encode_numbers(dfile_numbers_t numbers, const dfile_frame_t *frame, tbox_buffer_t *bytes,
                          uint32_t ends[])
{
    const uint32_t *const rows = frame->rows;
    const size_t count = frame->count;
    char *to = make_room(bytes, bytes->data + bytes->size, count * TBOX_DECIMAL_KEY_SIZE);
    char *const base = bytes->data;
    if (to == NULL)
        return -1;
    const bool are_words = numbers.wide == NULL && numbers.scale <= 8;
    const uint64_t one = tbox_word_powers[are_words ? numbers.scale : 0];
    const uint64_t factor = tbox_word_powers[are_words ? 8 - numbers.scale : 0];
    for (size_t position = 0; position < count; position++) {
        const uint64_t units = are_words ? (uint64_t)numbers.units[rows[position]] : UINT64_MAX;
        tbox_decimal_t number;
        if (units >> 62 == 0 && one == 1)
            to += tbox_decimal_word_key(units, false, 0, to);
        else if (units >> 62 == 0)
            to += tbox_decimal_word_key(units / one, true,
                                        tbox_split_digits((uint32_t)(units % one * factor)), to);
        else if (dfile_number_at(&numbers, rows[position], &number))
            to += tbox_decimal_key(number, to);
        else
            *to++ = 0;
        ends[position] = (uint32_t)(to - base);
    }
    bytes->size = (size_t)(to - base);
    return 0;
}

/* Whether a part can be encoded with no text. */
static bool has_numbers(const dfile_key_part_t *part, const dfile_vector_t *vector)
{
    return part->method == DFILE_BY_NUMBER &&
           (vector->numbers.units != NULL || vector->numbers.wide != NULL);
}

static int encode_part(const dfile_key_t *key, size_t index, const dfile_vector_t *vector,
                       dfile_frame_t *frame, tbox_buffer_t *bytes, uint32_t ends[])
{
    const dfile_key_part_t *part = &key->parts[index];
    const char *const name = key->layout->names[part->field];
    const size_t start = bytes->size;
    dfile_part_encoder_t encoder = dfile_part_encoder(key, index, frame);
    encoder.texts = vector->texts;
    int status;
    if (has_numbers(part, vector))
        status = encode_numbers(vector->numbers, frame, bytes, ends);
    else if (part->method == DFILE_BY_BYTES)
        status = try_plain(vector, 1, frame, bytes, ends)
                     ? 0
                     : encode_texts(&encoder, DFILE_BY_BYTES, name, frame, bytes, ends);
    else if (part->method == DFILE_BY_HIGH_EMPTY)
        status = encode_texts(&encoder, DFILE_BY_HIGH_EMPTY, name, frame, bytes, ends);
    else
        status = encode_texts(&encoder, DFILE_BY_VALUE, name, frame, bytes, ends);
    if (status < 0)
        return -1;
    if (part->descending)
        invert(bytes->data + start, bytes->data + bytes->size);
    uint32_t row;
    if (dfile_ordering_check(&encoder, &row) < 0)
        dfile_frame_fault(frame, row, name);
    return 0;
}

/* Part i of the record at position p is number i * count + p in `parts`. */
static int join_parts(const dfile_keys_t *parts, size_t part_count, size_t count,
                      dfile_keys_t *keys)
{
    if (tbox_buffer_reserve(&keys->bytes, parts->bytes.size) < 0)
        return -1;
    const char *const from = parts->bytes.data;
    const uint32_t *const starts = parts->offsets;
    char *const to = keys->bytes.data;
    uint32_t *const offsets = keys->offsets, size = offsets[0] = 0;
    for (size_t position = 0; position < count; position++) {
        for (size_t i = position; i < part_count * count; i += count) {
            const uint32_t start = starts[i], part_size = starts[i + 1] - start;
            memcpy(to + size, from + start, 16);
            if (part_size > 16)
                tbox_padded_copy(to + size + 16, from + start + 16, part_size - 16);
            size += part_size;
        }
        offsets[position + 1] = size;
    }
    keys->bytes.size = size;
    return 0;
}

/* Parts go by position, so if a later one costs the frame a record, all are encoded again. */
static int encode_by_parts(const dfile_key_t *key, const dfile_vector_t vectors[],
                           dfile_frame_t *frame, dfile_keys_t *keys)
{
    if (key->count > 1 && keys->parts == NULL && !(keys->parts = tbox_new(1, sizeof *keys)))
        return -1;
    dfile_keys_t *parts = key->count > 1 ? keys->parts : keys;
    if (TBOX_RESERVE(parts->offsets, parts->capacity, key->count * frame->count + 1) < 0 ||
        tbox_buffer_reserve(&parts->bytes, 0) < 0)
        return -1;
    parts->offsets[0] = 0;
    for (size_t i = 0; i < key->count;) {
        const size_t count = frame->count;
        parts->bytes.size = parts->offsets[i * count];
        if (encode_part(key, i, &vectors[i], frame, &parts->bytes, parts->offsets + i * count + 1) <
            0)
            return -1;
        i = i == 0 || frame->count == count ? i + 1 : 0;
    }
    return key->count > 1 ? join_parts(parts, key->count, frame->count, keys) : 0;
}

/* There is a vector for each part. */
static int encode(const dfile_key_t *key, const dfile_vector_t vectors[], dfile_frame_t *frame,
                  dfile_keys_t *keys)
{
    keys->bytes.size = 0;
    if (TBOX_RESERVE(keys->offsets, keys->capacity, frame->count + 1) < 0 ||
        tbox_buffer_reserve(&keys->bytes, 0) < 0)
        return -1;
    keys->offsets[0] = 0;
    if (dfile_key_text_count(key) == key->count &&
        try_plain(vectors, key->count, frame, &keys->bytes, keys->offsets + 1))
        return 0;
    return encode_by_parts(key, vectors, frame, keys);
}

int dfile_key_encode_frame(const dfile_key_t *key, dfile_frame_t *frame, dfile_keys_t *keys)
{
    dfile_vector_t *vectors = tbox_stack_push(frame->stack, key->count, sizeof *vectors);
    if (vectors == NULL)
        return -1;
    for (size_t i = 0; i < key->count; i++) {
        dfile_vector_t *vector = &frame->vectors[key->parts[i].field];
        if (!has_numbers(&key->parts[i], vector) && dfile_vector_print(vector, frame) < 0)
            return -1;
        vectors[i] = *vector;
    }
    return encode(key, vectors, frame, keys);
}

int dfile_key_encode(const dfile_key_t *key, dfile_batch_t *batch, dfile_keys_t *keys)
{
    dfile_vector_t *vectors = tbox_new(key->count, sizeof *vectors);
    if (vectors == NULL)
        return -1;
    for (size_t i = 0; i < key->count; i++)
        vectors[i].texts = dfile_batch_texts(batch, key->parts[i].field);
    dfile_origin_t origin = {.records = batch};
    dfile_frame_t frame = {.rows = batch->rows, .count = batch->count, .origin = &origin};
    int status = encode(key, vectors, &frame, keys);
    batch->count = frame.count;
    free(vectors);
    return status < 0 ? -1 : dfile_origin_check(&origin);
}

int dfile_key_encode_value(const dfile_key_t *key, size_t index, tbox_slice_t value,
                           tbox_buffer_t *bytes)
{
    if (tbox_buffer_reserve(bytes, most_for(value)) < 0)
        return -1;
    dfile_part_encoder_t encoder = dfile_part_encoder(key, index, NULL);
    char *const start = bytes->data + bytes->size;
    const char *const end = put_part(start, value, encoder.part.method, &encoder, 0);
    if (end == NULL)
        return -1;
    if (encoder.part.descending)
        invert(start, end);
    bytes->size = (size_t)(end - bytes->data);
    return 0;
}

int dfile_key_encode_record(const dfile_key_t *key, dfile_record_t record, tbox_buffer_t *bytes)
{
    bytes->size = 0;
    for (size_t i = 0; i < key->count; i++)
        if (dfile_key_encode_value(key, i, dfile_record_value(record, key->parts[i].field), bytes) <
            0)
            return -1;
    return 0;
}

void dfile_keys_free(dfile_keys_t *keys)
{
    if (keys->parts != NULL)
        dfile_keys_free(keys->parts);
    free(keys->parts);
    tbox_buffer_free(&keys->bytes);
    free(keys->offsets);
    *keys = (dfile_keys_t){0};
}
