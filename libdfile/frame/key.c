/* Text is its own bytes and then a 0; to keep that 0 lowest, the bytes 0 and 1 become 1 1 and 1 2.
 * Numbers and times are as value/ordering.h has them. Where empty is highest, a first byte tells
 * the two kinds apart. A descending part has every bit inverted. */
#include "dfile/key.h"

#include "../value/ordering.h"
#include "tbox/text.h"

enum { LARGEST_KEYS = 1 << 30 };

int dfile_key_add(dfile_key_t *key, dfile_key_part_t part)
{
    if (TBOX_RESERVE(key->parts, key->capacity, key->count + 1) < 0)
        return -1;
    if (!part.stated && part.method == DFILE_BY_BYTES && key->layout != NULL &&
        key->layout->types[part.field].kind == DFILE_NUMBER)
        part.method = DFILE_BY_NUMBER;
    if (part.method >= DFILE_BY_TIME && part.ordering == NULL &&
        !(part.ordering = dfile_ordering_new(&key->layout->types[part.field], 1, 1, &key->arena)))
        return -1;
    key->parts[key->count++] = part;
    return 0;
}

static dfile_key_part_t *last_part(const dfile_key_t *key)
{
    return &key->parts[key->count - 1];
}

/* Dates alone are in order as bytes, which is quicker. */
int dfile_key_order_by_value(dfile_key_t *const keys[], size_t count)
{
    dfile_type_t types[DFILE_MOST_ORDERED];
    size_t sought = 0;
    dfile_method_t method = last_part(keys[0])->method;
    bool has_text = false, has_only_dates = true;
    for (size_t i = 0; i < count; i++) {
        types[i] = keys[i]->layout->types[last_part(keys[i])->field];
        sought += !last_part(keys[i])->is_bound;
        has_text |= types[i].kind == DFILE_TEXT;
        has_only_dates &= types[i].kind == DFILE_DATE;
    }
    if (method == DFILE_BY_BYTES && !last_part(keys[0])->stated && !has_text && !has_only_dates)
        method = DFILE_BY_VALUE;
    if (method < DFILE_BY_TIME)
        return 0;
    dfile_ordering_t *ordering = dfile_ordering_new(types, count, sought, &keys[0]->arena);
    for (size_t i = 0; i < count; i++) {
        last_part(keys[i])->method = method;
        last_part(keys[i])->ordering = ordering;
    }
    return ordering != NULL ? 0 : -1;
}

/* Takes a last ".x" off the name, if x is one of the letters, and returns x. A field's own name
 * may end that way too; then it stays whole. */
static char take_suffix(const dfile_layout_t *layout, tbox_slice_t *name, const char *letters)
{
    if (name->size < 3 || name->data[name->size - 2] != '.' ||
        dfile_layout_find(layout, *name) >= 0)
        return '\0';
    char letter = tbox_lower(name->data[name->size - 1]);
    if (strchr(letters, letter) == NULL)
        return '\0';
    name->size -= 2;
    return letter;
}

int dfile_key_parse_part(dfile_key_t *key, tbox_slice_t text)
{
    tbox_slice_t name = tbox_slice_trim(text);
    char method = take_suffix(key->layout, &name, "anht");
    char direction = take_suffix(key->layout, &name, "ad");
    ssize_t field = dfile_layout_require(key->layout, name);
    if (field < 0) {
        const char *dot = memchr(name.data, '.', name.size);
        tbox_slice_t stem = {name.data, dot != NULL ? (size_t)(dot - name.data) : 0};
        if (dot != NULL && dfile_layout_find(key->layout, stem) >= 0)
            return tbox_fail("the key %s has a bad suffix; write FIELD[.a|.d][.a|.n|.t|.h]",
                             tbox_show(text).text);
        return -1;
    }
    dfile_key_part_t part = {.field = (size_t)field, .descending = direction == 'd'};
    part.stated = method != '\0' && (method != 'a' || direction != '\0'); /* .a alone: ascending */
    part.method = method == 'n'   ? DFILE_BY_NUMBER
                  : method == 't' ? DFILE_BY_TIME
                  : method == 'h' ? DFILE_BY_HIGH_EMPTY
                                  : DFILE_BY_BYTES;
    return dfile_key_add(key, part);
}

int dfile_key_parse(dfile_key_t *key, const char *text)
{
    tbox_strings_t parts = {0};
    int status = dfile_split_fields(&parts, text);
    for (size_t i = 0; i < parts.count && status == 0; i++)
        status = dfile_key_parse_part(key, tbox_slice_of(parts.items[i]));
    tbox_strings_free(&parts);
    return status;
}

void dfile_key_agree(dfile_key_t *a, dfile_key_t *b)
{
    for (size_t i = 0; i < a->count && i < b->count; i++) {
        dfile_key_part_t *first = &a->parts[i], *second = &b->parts[i];
        if (first->method == DFILE_BY_TIME || second->method == DFILE_BY_TIME) {
            first->ordering = second->ordering =
                (first->ordering != NULL ? first : second)->ordering;
            first->method = second->method = DFILE_BY_TIME;
        } else if (first->method == DFILE_BY_NUMBER || second->method == DFILE_BY_NUMBER) {
            first->method = second->method = DFILE_BY_NUMBER;
        }
    }
}

int dfile_key_spell(const dfile_key_t *key, tbox_buffer_t *text)
{
    static const char *const suffixes[][2] = {
        [DFILE_BY_BYTES] = {"", ".d"},
        [DFILE_BY_NUMBER] = {".a.n", ".d.n"},
        [DFILE_BY_HIGH_EMPTY] = {".a.h", ".d.h"},
        [DFILE_BY_TIME] = {".a.t", ".d.t"},
        [DFILE_BY_VALUE] = {"", ".d"},
    };
    for (size_t i = 0; i < key->count; i++) {
        const dfile_key_part_t *part = &key->parts[i];
        const char *suffix = suffixes[part->method][part->descending];
        if (part->stated && part->method == DFILE_BY_BYTES)
            suffix = part->descending ? ".d.a" : ".a.a";
        if (tbox_buffer_format(text, "%s%s%s", i > 0 ? "," : "", key->layout->names[part->field],
                               suffix) < 0)
            return -1;
    }
    return 0;
}

void dfile_key_free(dfile_key_t *key)
{
    free(key->parts);
    tbox_arena_free(&key->arena);
    *key = (dfile_key_t){0};
}

bool dfile_key_starts(const dfile_key_t *key, const dfile_key_t *start)
{
    for (size_t i = 0; i < start->count; i++)
        if (i == key->count || key->parts[i].field != start->parts[i].field ||
            key->parts[i].descending != start->parts[i].descending ||
            key->parts[i].method != start->parts[i].method)
            return false;
    return true;
}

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

/* The commonest numbers: short ones, and whole ones of two words. Returns 0 for any other text. */
static inline __attribute__((always_inline)) size_t put_digits(char *to, tbox_slice_t value,
                                                               const dfile_part_encoder_t *encoder)
{
    uint64_t digits;
    int scale;
    if (value.size <= 8)
        return tbox_decimal_short_digits(value, encoder->interpreter.mark, &digits, &scale) &&
                       digits != 0 &&
                       (encoder->interpreter.plain_scales >> scale &
                        encoder->plain_sizes >> (value.size - (size_t)scale) & 1)
                   ? tbox_decimal_short_key(digits, scale, to)
                   : 0;
    if (value.size > 16 || !(encoder->plain_sizes >> value.size & 1))
        return 0;
    const uint64_t high = tbox_load_word(value.data) ^ tbox_repeat_byte('0');
    const uint64_t low = (tbox_load_word(value.data + value.size - 8) ^ tbox_repeat_byte('0')) >>
                         8 * (16 - value.size);
    if ((tbox_non_digits(high) | tbox_non_digits(low)) != 0)
        return 0;
    if (__builtin_expect(value.data[0] != '0', 1))
        return tbox_decimal_whole_key(high, low, (int)value.size, to);
    return (high | low) == 0 ? 0
           : high != 0       ? tbox_decimal_long_key(high, low, 16 - (int)value.size, to)
                             : tbox_decimal_short_key(low, 16 - (int)value.size, to);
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

/* Returns the end of the part, or NULL for a bad value. */
static inline __attribute__((always_inline)) char *
put_part(char *to, tbox_slice_t value, dfile_part_encoder_t *encoder, uint32_t row)
{
    const dfile_key_part_t *part = &encoder->part;
    char *end = to;
    if (part->method == DFILE_BY_BYTES) {
        end = put_text(to, value);
    } else if (part->method == DFILE_BY_HIGH_EMPTY) {
        *end++ = (char)(value.size == 0);
        end = put_text(end, value);
    } else {
        const size_t size = put_digits(to, value, encoder);
        end = size > 0 ? to + size : put_meaning(to, value, encoder, row);
    }
    for (; part->descending && end != NULL && to < end; to += 8)
        tbox_store_word(to, ~tbox_load_word(to));
    return end;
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
    return tbox_buffer_grow(bytes, size) < 0 ? NULL : bytes->data + bytes->size;
}

/* Stores through char might change anything, so the loop works on copies. */
static int encode_parts(const dfile_key_t *key, dfile_part_encoder_t encoders[],
                        dfile_frame_t *frame, dfile_keys_t *keys)
{
    const dfile_key_t own = *key;
    uint32_t *const rows = frame->rows, *const offsets = keys->offsets;
    char *base = keys->bytes.data, *to = base, *limit = base + keys->bytes.capacity;
    size_t kept = 0;

    offsets[0] = 0;
    for (size_t position = 0, count = frame->count; position < count; position++) {
        const uint32_t row = rows[position];
        size_t i = 0;
        for (; i < own.count; i++) {
            tbox_slice_t value = dfile_text_at(encoders[i].texts, row);
            size_t most = most_for(value);
            if (__builtin_expect(most >= (size_t)(limit - to), 0)) {
                if ((to = make_room(&keys->bytes, to, most)) == NULL)
                    return -1;
                base = keys->bytes.data;
                limit = base + keys->bytes.capacity;
            }
            if ((to = put_part(to, value, &encoders[i], row)) == NULL)
                break;
        }
        if (i < own.count) {
            dfile_frame_judge(frame, row, key->layout->names[own.parts[i].field],
                              encoders[i].verdict);
            to = base + offsets[kept];
            continue;
        }
        rows[kept] = row;
        offsets[++kept] = (uint32_t)(to - base);
    }
    frame->count = kept;
    keys->bytes.size = (size_t)(to - base);
    return 0;
}

static int encode_any(const dfile_key_t *key, const dfile_texts_t texts[], dfile_frame_t *frame,
                      dfile_keys_t *keys)
{
    dfile_part_encoder_t *encoders = tbox_new(key->count, sizeof *encoders);
    if (encoders == NULL)
        return -1;
    for (size_t i = 0; i < key->count; i++) {
        encoders[i] = dfile_part_encoder(key, i, frame);
        encoders[i].texts = texts[i];
    }
    const int status = encode_parts(key, encoders, frame, keys);
    for (size_t i = 0; i < key->count && status == 0; i++) {
        uint32_t row;
        if (dfile_ordering_check(&encoders[i], &row) < 0)
            dfile_frame_fault(frame, row, key->layout->names[key->parts[i].field]);
    }
    free(encoders);
    return status;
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

/* Plain parts are only copied, and the whole is then checked for bytes that need escaping. Returns
 * false if there are any, or if the buffer has yet to grow. */
static inline __attribute__((always_inline)) bool encode_plain(const dfile_texts_t texts[],
                                                               size_t part_count,
                                                               const dfile_frame_t *frame,
                                                               dfile_keys_t *keys)
{
    const uint32_t *const rows = frame->rows;
    uint32_t *const offsets = keys->offsets;
    char *const base = keys->bytes.data;
    const size_t count = frame->count, capacity = tbox_min(keys->bytes.capacity, LARGEST_KEYS);
    size_t size = offsets[0] = 0;
    for (size_t position = 0; position < count; position++) {
        const uint32_t row = rows[position];
#pragma GCC unroll 2
        for (size_t i = 0; i < part_count; i++) {
            const tbox_slice_t value = dfile_text_at(texts[i], row);
            const size_t end = size + value.size;
            if (end >= capacity)
                return false;
            memcpy(base + size, value.data, 16);
            if (value.size > 16)
                tbox_padded_copy(base + size + 16, value.data + 16, value.size - 16);
            base[end] = 0;
            size = end + 1;
        }
        offsets[position + 1] = (uint32_t)size;
    }
    keys->bytes.size = size;
    return has_low_bytes((tbox_slice_t){base, size}, count * part_count);
}

/* The commonest keys, of one part or two, each get a loop of their own. */
static bool try_plain(const dfile_key_t *key, const dfile_texts_t texts[],
                      const dfile_frame_t *frame, dfile_keys_t *keys)
{
    if (dfile_key_text_count(key) < key->count)
        return false;
    if (key->count == 1)
        return encode_plain((dfile_texts_t[]){texts[0]}, 1, frame, keys);
    if (key->count == 2)
        return encode_plain((dfile_texts_t[]){texts[0], texts[1]}, 2, frame, keys);
    return encode_plain(texts, key->count, frame, keys);
}

/* `texts` has a vector for each part. */
static int encode_texts(const dfile_key_t *key, const dfile_texts_t texts[], dfile_frame_t *frame,
                        dfile_keys_t *keys)
{
    keys->bytes.size = 0;
    if (TBOX_RESERVE(keys->offsets, keys->capacity, frame->count + 1) < 0 ||
        tbox_buffer_reserve(&keys->bytes, 0) < 0)
        return -1;
    return try_plain(key, texts, frame, keys) ? 0 : encode_any(key, texts, frame, keys);
}

int dfile_key_encode_frame(const dfile_key_t *key, dfile_frame_t *frame, dfile_keys_t *keys)
{
    dfile_texts_t *texts = tbox_stack_push(frame->stack, key->count, sizeof *texts);
    if (texts == NULL)
        return -1;
    for (size_t i = 0; i < key->count; i++) {
        dfile_vector_t *vector = &frame->vectors[key->parts[i].field];
        if (dfile_vector_print(vector, frame) < 0)
            return -1;
        texts[i] = vector->texts;
    }
    return encode_texts(key, texts, frame, keys);
}

int dfile_key_encode(const dfile_key_t *key, dfile_batch_t *batch, dfile_keys_t *keys)
{
    dfile_texts_t *texts = tbox_new(key->count, sizeof *texts);
    if (texts == NULL)
        return -1;
    for (size_t i = 0; i < key->count; i++)
        texts[i] = dfile_batch_texts(batch, key->parts[i].field);
    dfile_origin_t origin = {.records = batch};
    dfile_frame_t frame = {.rows = batch->rows, .count = batch->count, .origin = &origin};
    int status = encode_texts(key, texts, &frame, keys);
    batch->count = frame.count;
    free(texts);
    return status < 0 ? -1 : dfile_origin_check(&origin);
}

int dfile_key_encode_record(const dfile_key_t *key, dfile_record_t record, tbox_buffer_t *bytes)
{
    bytes->size = 0;
    for (size_t i = 0; i < key->count; i++) {
        const tbox_slice_t value = dfile_record_value(record, key->parts[i].field);
        if (tbox_buffer_reserve(bytes, most_for(value)) < 0)
            return -1;
        dfile_part_encoder_t encoder = dfile_part_encoder(key, i, NULL);
        const char *to = put_part(bytes->data + bytes->size, value, &encoder, 0);
        if (to == NULL)
            return -1;
        bytes->size = (size_t)(to - bytes->data);
    }
    return 0;
}

size_t dfile_key_text_count(const dfile_key_t *key)
{
    size_t count = 0;
    while (count < key->count && dfile_key_part_is_plain(&key->parts[count]))
        count++;
    return count;
}

size_t dfile_key_part_size(const dfile_key_part_t *part, const char *encoded)
{
    const unsigned char inverted = part->descending ? 0xff : 0;
    const unsigned char tag = (unsigned char)*encoded ^ inverted;
    if (part->method != DFILE_BY_BYTES && part->method != DFILE_BY_HIGH_EMPTY &&
        tag != DFILE_TEXT_TAG)
        return tag == 0                ? 1
               : tag == DFILE_TIME_TAG ? dfile_time_key_size(encoded, inverted)
                                       : tbox_decimal_key_size(encoded, inverted);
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

int dfile_key_take_text(tbox_slice_t *encoded, tbox_buffer_t *value)
{
    const size_t size = strlen(encoded->data);
    if (tbox_buffer_reserve(value, size) < 0)
        return -1;
    value->size += dfile_key_decode_text(value->data + value->size, encoded->data);
    *encoded = tbox_slice_from(*encoded, size + 1);
    return 0;
}

void dfile_keys_free(dfile_keys_t *keys)
{
    tbox_buffer_free(&keys->bytes);
    free(keys->offsets);
    *keys = (dfile_keys_t){0};
}
