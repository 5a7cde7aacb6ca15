/* Finding the shapes of keys, and whether two sets of shapes may spell one value. */
#include "shapes.h"

#include "dfile/guess.h"

/* Digits alone have the bit of their count, and so far above it another if the first is 0. */
enum { MOST_DIGITS = 24, ZERO_LED = 32 };

#define BIT(index) (UINT64_C(1) << (index))
#define DIGITS (BIT(MOST_DIGITS + 1) - BIT(1))
#define TEXT BIT(0)                  /* or empty */
#define DECIMAL BIT(MOST_DIGITS + 1) /* -5 or 1.25, with no 0 to spare */
#define DATE BIT(MOST_DIGITS + 2)    /* 2026-03-09 */
#define TIME BIT(MOST_DIGITS + 3)    /* 2026-03-09 14:05:00 */
#define TIME_WITH_T BIT(MOST_DIGITS + 4)
#define IRREGULAR BIT(MOST_DIGITS + 5) /* any other number or time */
#define SPACED BIT(MOST_DIGITS + 6)    /* at either end */

/* Three places are left out, as their point may group thousands. */
static bool is_plain_decimal(tbox_slice_t text)
{
    text = tbox_slice_from(text, text.data[0] == '-');
    const size_t whole = dfile_count_digits(text);
    if (whole == 0 || whole == text.size)
        return whole > 0 && text.data[0] != '0';
    const tbox_slice_t places = tbox_slice_from(text, whole + 1);
    return text.data[whole] == '.' && (whole == 1 || text.data[0] != '0') && places.size > 0 &&
           places.size != 3 && dfile_count_digits(places) == places.size &&
           places.data[places.size - 1] != '0';
}

static uint64_t shape_of_other(tbox_slice_t text, size_t digits)
{
    tbox_instant_t time;
    if (text.size == 0)
        return TEXT;
    if (tbox_slice_trim(text).size < text.size)
        return SPACED;
    if (dfile_is_evident_text(text, digits))
        return TEXT;
    if ((text.size == TBOX_DATE_SIZE || text.size == TBOX_TIME_SIZE) &&
        tbox_instant_parse_quickly(text, &time))
        return text.size == TBOX_DATE_SIZE        ? DATE
               : text.data[TBOX_DATE_SIZE] == 'T' ? TIME_WITH_T
                                                  : TIME;
    if (digits < text.size && is_plain_decimal(text))
        return DECIMAL;
    return tbox_classify(text) == TBOX_IS_TEXT ? TEXT : IRREGULAR;
}

static inline uint64_t shape_of(tbox_slice_t text)
{
    const size_t digits = dfile_count_digits(text);
    return digits == text.size && digits - 1 < MOST_DIGITS
               ? (1 | (uint64_t)(text.data[0] == '0') << ZERO_LED) << digits
               : shape_of_other(text, digits);
}

static inline void add_key(shapes_t *shapes, const dfile_key_t *key, tbox_slice_t encoded)
{
    for (size_t i = 0; i < key->count; i++) {
        const dfile_key_part_t *part = &key->parts[i];
        const size_t size = i + 1 == key->count  ? encoded.size
                            : is_unsettled(part) ? strlen(encoded.data) + 1
                                                 : dfile_key_part_size(part, encoded.data);
        if (is_unsettled(part))
            shapes->of[i % SHAPE_SETS] |= shape_of((tbox_slice_t){encoded.data, size - 1});
        encoded = tbox_slice_from(encoded, size);
    }
}

shapes_t flow_shapes_of_key(const dfile_key_t *key, tbox_slice_t encoded)
{
    shapes_t shapes = {0};
    add_key(&shapes, key, encoded);
    return shapes;
}

/* Fixed, so that the compiler may take many bytes, or offsets, at once. */
enum { STRIDE = 256 };

static const unsigned char *start_of(const dfile_keys_t *keys, size_t position)
{
    return (const unsigned char *)keys->bytes.data + keys->offsets[position];
}

enum { NOT_A_DIGIT = 1, LEADING_ZERO = 2 };

/* What a byte shows, with the one after it. A NUL ends each key. */
static inline unsigned char examine(const unsigned char *at)
{
    const unsigned char is_end = at[0] == 0 ? UINT8_MAX : 0;
    const unsigned char other = (unsigned char)(at[0] - '0') > 9 ? NOT_A_DIGIT : 0;
    const unsigned char zero = at[1] == '0' ? LEADING_ZERO : 0;
    return (is_end & zero) | (~is_end & other);
}

static bool have_one_size(const uint32_t *offset, const uint32_t *last)
{
    const uint32_t size = offset[1] - offset[0];
    uint32_t differences = 0;
    for (; last - offset >= STRIDE; offset += STRIDE)
        for (size_t i = 0; i < STRIDE; i++)
            differences |= (offset[i + 1] - offset[i]) ^ size;
    for (; offset < last; offset++)
        differences |= (offset[1] - offset[0]) ^ size;
    return differences == 0;
}

/* Returns 0 unless the keys are one part of digits, and of one size if any starts with 0. */
static uint64_t shapes_of_digits(const dfile_key_t *key, const dfile_keys_t *keys, size_t first,
                                 size_t end)
{
    if (key->count != 1 || !is_unsettled(key->parts))
        return 0;
    const unsigned char *at = start_of(keys, first), *const last = start_of(keys, end) - 1;
    unsigned char found = *at == '0' ? LEADING_ZERO : 0;
    for (; last - at >= STRIDE && !(found & NOT_A_DIGIT); at += STRIDE)
        for (size_t i = 0; i < STRIDE; i++)
            found |= examine(at + i);
    for (; at < last && !(found & NOT_A_DIGIT); at++)
        found |= examine(at);
    if (found & NOT_A_DIGIT)
        return 0;
    if (have_one_size(keys->offsets + first, keys->offsets + end))
        end = first + 1;
    else if (found & LEADING_ZERO)
        return 0;
    uint64_t sizes = 0;
    for (size_t position = first; position < end; position++)
        sizes |= BIT(tbox_min(dfile_keys_at(keys, position).size - 1, MOST_DIGITS + 1));
    return sizes & ~(DIGITS | TEXT) ? 0 : sizes | (found & LEADING_ZERO ? sizes << ZERO_LED : 0);
}

/* Whether a space may stand beside the NUL that ends a part. It errs only toward true. */
static inline bool is_spaced(const unsigned char *at)
{
    return (at[0] <= ' ') & (at[1] <= ' ') & ((at[0] | at[1]) != 0);
}

static bool may_be_spaced(const dfile_keys_t *keys, size_t first, size_t end)
{
    const unsigned char *at = start_of(keys, first), *const last = start_of(keys, end) - 1;
    unsigned char found = *at == ' ' || *at == '\t';
    for (; last - at >= STRIDE; at += STRIDE)
        for (size_t i = 0; i < STRIDE; i++)
            found |= is_spaced(at + i);
    for (; at < last; at++)
        found |= is_spaced(at);
    return found;
}

/* After a part that is encoded otherwise, a part's start cannot be seen. */
shapes_t flow_glance_at_shapes(const dfile_key_t *key, const dfile_keys_t *keys, size_t first,
                               size_t end)
{
    shapes_t shapes = {0};
    if (first == end || (shapes.of[0] = shapes_of_digits(key, keys, first, end)) != 0)
        return shapes;
    const bool has_spaces =
        dfile_key_text_count(key) < key->count || may_be_spaced(keys, first, end);
    for (size_t i = 0; i < SHAPE_SETS; i++)
        shapes.of[i] = has_spaces ? ~UINT64_C(0) : ~SPACED;
    return shapes;
}

shapes_t flow_shapes_of_keys(const dfile_key_t *key, const dfile_keys_t *keys, size_t first,
                             size_t end)
{
    shapes_t shapes = {0};
    if (first == end || (shapes.of[0] = shapes_of_digits(key, keys, first, end)) != 0)
        return shapes;
    for (size_t position = first; position < end; position++)
        add_key(&shapes, key, dfile_keys_at(keys, position));
    return shapes;
}

void flow_shapes_add(shapes_t *shapes, shapes_t more)
{
    for (size_t i = 0; i < SHAPE_SETS; i++)
        if (more.of[i] & ~__atomic_load_n(&shapes->of[i], __ATOMIC_RELAXED))
            __atomic_fetch_or(&shapes->of[i], more.of[i], __ATOMIC_RELAXED);
}

/* Eight or fourteen digits may be a time, and so may more than eight that start with 0. */
static uint64_t shapes_of_times(uint64_t shapes)
{
    return (shapes & (DATE | TIME | TIME_WITH_T | BIT(8) | BIT(14))) |
           (shapes >> ZERO_LED & -BIT(9));
}

/* Whether a value with a shape of the first set may be a longer or odder spelling of one with a
 * shape of the second. */
static bool may_respell(uint64_t a, uint64_t b)
{
    const uint64_t sizes = b & DIGITS, shortest = sizes & -sizes;
    return (a & SPACED && b != 0) || (a & IRREGULAR && b & ~TEXT) ||
           (shortest != 0 && a >> ZERO_LED >= 2 * shortest);
}

bool flow_shapes_overlap(shapes_t a, shapes_t b)
{
    for (size_t i = 0; i < SHAPE_SETS; i++) {
        const uint64_t a_times = shapes_of_times(a.of[i]), b_times = shapes_of_times(b.of[i]);
        if (may_respell(a.of[i], b.of[i]) || may_respell(b.of[i], a.of[i]) ||
            (a_times != 0 && b_times != 0 && __builtin_popcountll(a_times | b_times) > 1))
            return true;
    }
    return false;
}
