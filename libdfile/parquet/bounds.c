/* The least and the greatest of a chunk's values, in the order that the format gives their type. */
#include <math.h>

#include "chunks.h"
#include "spelling.h"

typedef struct {
    tbox_slice_t least, greatest;
} pair_t;

/* Most values are told from both bounds by their first bytes. */
static pair_t bound_arrays(tbox_slice_t plain, size_t fixed_size)
{
    pair_t pair = {{NULL, 0}, {NULL, 0}};
    uint64_t low = UINT64_MAX, high = 0;
    for (const char *at = plain.data, *end = at + plain.size; at < end;) {
        const tbox_slice_t value =
            fixed_size > 0 ? (tbox_slice_t){at, fixed_size}
                           : (tbox_slice_t){at + PARQUET_LENGTH_SIZE, parquet_load_32(at)};
        const uint64_t head = tbox_padded_head(value);
        at = value.data + value.size;
        if (head <= low &&
            (pair.least.data == NULL || tbox_padded_compare(value, pair.least) < 0)) {
            pair.least = value;
            low = head;
        }
        if (head >= high && (head > high || pair.greatest.data == NULL ||
                             tbox_padded_compare(value, pair.greatest) > 0)) {
            pair.greatest = value;
            high = head;
        }
    }
    return pair;
}

static inline __int128_t load_integer(const char *at, size_t size, bool is_unsigned)
{
    const uint64_t word = tbox_load_word(at);
    if (size == sizeof(__int128_t))
        return (__int128_t)((__uint128_t)__builtin_bswap64(word) << 64 |
                            __builtin_bswap64(tbox_load_word(at + 8)));
    const unsigned spare = 64 - 8 * (unsigned)size;
    return is_unsigned ? (__int128_t)(word << spare >> spare) : (int64_t)(word << spare) >> spare;
}

static pair_t bound_integers(tbox_slice_t plain, size_t size, bool is_unsigned)
{
    pair_t pair = {{plain.data, size}, {plain.data, size}};
    __int128_t low = load_integer(plain.data, size, is_unsigned), high = low;
    for (const char *at = plain.data, *end = at + plain.size; at < end; at += size) {
        const __int128_t number = load_integer(at, size, is_unsigned);
        if (number < low) {
            low = number;
            pair.least.data = at;
        } else if (number > high) {
            high = number;
            pair.greatest.data = at;
        }
    }
    return pair;
}

/* Readers differ on where NaN is in the order, so a chunk that has one has no bounds. */
static pair_t bound_floats(const parquet_type_t *type, tbox_slice_t plain)
{
    static const char zeros[] = {0, 0, 0, 0, 0, 0, 0, 0, (char)0x80};
    pair_t pair = {{plain.data, type->size}, {plain.data, type->size}};
    double low = dfile_parquet_load_float(type, plain.data), high = low;
    for (const char *at = plain.data, *end = at + plain.size; at < end; at += type->size) {
        const double number = dfile_parquet_load_float(type, at);
        if (isnan(number))
            return (pair_t){{NULL, 0}, {NULL, 0}};
        if (number < low) {
            low = number;
            pair.least.data = at;
        } else if (number > high) {
            high = number;
            pair.greatest.data = at;
        }
    }
    if (low == 0)
        pair.least.data = zeros + sizeof zeros - type->size; /* -0.0, as the format asks */
    if (high == 0)
        pair.greatest.data = zeros;
    return pair;
}

static bool keep(struct parquet_bound *bound, tbox_slice_t value)
{
    if (value.data == NULL || value.size > sizeof bound->bytes)
        return false;
    memcpy(bound->bytes, value.data, bound->size = value.size);
    return true;
}

void dfile_parquet_find_bounds(const parquet_type_t *type, tbox_slice_t plain,
                               parquet_summary_t *summary)
{
    if (plain.size == 0)
        return;
    const pair_t pair =
        type->size == 0 || type->meaning == PARQUET_UUID ? bound_arrays(plain, type->size)
        : parquet_is_float(type)                         ? bound_floats(type, plain)
                                 : bound_integers(plain, type->size, parquet_is_unsigned(type));
    summary->has_bounds =
        keep(&summary->least, pair.least) && keep(&summary->greatest, pair.greatest);
}
