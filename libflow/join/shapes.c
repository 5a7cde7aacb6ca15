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

static inline uint64_t shape_of_digits(tbox_slice_t text)
{
    return (1 | (uint64_t)(text.data[0] == '0') << ZERO_LED) << text.size;
}

static inline uint64_t shape_of(tbox_slice_t text)
{
    const size_t digits = dfile_count_digits(text);
    return digits == text.size && digits - 1 < MOST_DIGITS ? shape_of_digits(text)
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

/* The commonest key, of one part, has a loop of its own. */
static inline __attribute__((always_inline)) uint64_t
shapes_of_values(dfile_keys_t keys, const uint32_t positions[], size_t count)
{
    uint64_t shapes = 0;
    for (size_t i = 0; i < count; i++) {
        const tbox_slice_t encoded = dfile_keys_at(&keys, positions != NULL ? positions[i] : i);
        shapes |= shape_of((tbox_slice_t){encoded.data, encoded.size - 1});
    }
    return shapes;
}

shapes_t flow_shapes_of_keys(const dfile_key_t *key, const dfile_keys_t *keys,
                             const uint32_t positions[], size_t count)
{
    shapes_t shapes = {0};
    if (key->count == 1 && is_unsettled(key->parts))
        shapes.of[0] = positions != NULL ? shapes_of_values(*keys, positions, count)
                                         : shapes_of_values(*keys, NULL, count);
    for (size_t i = 0; i < count && key->count > 1; i++)
        add_key(&shapes, key, dfile_keys_at(keys, positions != NULL ? positions[i] : i));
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
