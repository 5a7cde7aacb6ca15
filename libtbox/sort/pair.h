/* A pair as the sorter keeps it, in memory and in scratch files: the two sizes, the key and the
 * payload. Pairs lie end to end, unaligned, in padded memory. */
#ifndef TBOX_SORT_PAIR_H
#define TBOX_SORT_PAIR_H

#include "tbox/sorter.h"

/* The sizes take a byte each. If either is too large for that, both bytes are PAIR_LONG, and two
 * uint32_t follow. */
enum { PAIR_LONG = 255, PAIR_SHORT_HEADER = 2, PAIR_LONG_HEADER = 2 + 2 * sizeof(uint32_t) };

typedef struct {
    size_t size, key_size, payload_size;
} pair_header_t;

/* Bounds on the sizes of some pairs. Zeroed, it has seen none. */
typedef struct {
    size_t smallest, largest;
} pair_sizes_t;

static inline void pair_sizes_join(pair_sizes_t *sizes, pair_sizes_t more)
{
    if (sizes->largest == 0 || (more.largest > 0 && more.smallest < sizes->smallest))
        sizes->smallest = more.smallest;
    sizes->largest = tbox_max(sizes->largest, more.largest);
}

/* What is sorted in place of a pair. */
typedef struct {
    uint64_t prefix; /* see prefix.h */
    const char *pair;
} entry_t;

static inline bool pair_is_short(size_t key_size, size_t payload_size)
{
    return __builtin_expect(key_size < PAIR_LONG && payload_size < PAIR_LONG, 1);
}

static inline pair_header_t pair_header(const char *pair)
{
    const unsigned char *bytes = (const unsigned char *)pair;
    if (__builtin_expect(bytes[0] != PAIR_LONG, 1))
        return (pair_header_t){PAIR_SHORT_HEADER, bytes[0], bytes[1]};
    uint32_t sizes[2];
    memcpy(sizes, pair + PAIR_SHORT_HEADER, sizeof sizes);
    return (pair_header_t){PAIR_LONG_HEADER, sizes[0], sizes[1]};
}

static inline tbox_slice_t pair_key(const char *pair)
{
    const pair_header_t header = pair_header(pair);
    return (tbox_slice_t){pair + header.size, header.key_size};
}

static inline tbox_slice_t pair_payload(const char *pair)
{
    tbox_slice_t key = pair_key(pair);
    return (tbox_slice_t){key.data + key.size, pair_header(pair).payload_size};
}

static inline size_t pair_size(const char *pair)
{
    const pair_header_t header = pair_header(pair);
    return header.size + header.key_size + header.payload_size;
}

/* The bytes of a pair that go into a block: all of them, if it is to be taken apart again. */
static inline tbox_slice_t pair_delivered(const char *pair, tbox_delivery_t delivery)
{
    return delivery == TBOX_BY_PAIR ? (tbox_slice_t){pair, pair_size(pair)} : pair_payload(pair);
}

/* Compares keys that are known to agree in their first `shared` bytes. */
static inline int pair_compare(const char *a, const char *b, size_t shared)
{
    return tbox_padded_compare(tbox_slice_from(pair_key(a), shared),
                               tbox_slice_from(pair_key(b), shared));
}

/* The size of a batch that is not empty, as pairs. */
static inline size_t pairs_size(const tbox_pairs_t *pairs)
{
    const uint32_t *keys = pairs->keys.starts, *payloads = pairs->payloads.starts;
    size_t long_count = 0;
    for (size_t i = 0; i < pairs->count; i++)
        long_count += !pair_is_short(keys[i + 1] - keys[i], payloads[i + 1] - payloads[i]);
    return (pairs->count - long_count) * PAIR_SHORT_HEADER + long_count * PAIR_LONG_HEADER +
           (keys[pairs->count] - keys[0]) + (payloads[pairs->count] - payloads[0]);
}

/* Returns the end of the pair. */
static inline char *pair_write(char *to, tbox_slice_t key, tbox_slice_t payload)
{
    if (pair_is_short(key.size, payload.size)) {
        *to++ = (char)key.size;
        *to++ = (char)payload.size;
    } else {
        const uint32_t sizes[2] = {(uint32_t)key.size, (uint32_t)payload.size};
        memset(to, PAIR_LONG, PAIR_SHORT_HEADER);
        memcpy(to + PAIR_SHORT_HEADER, sizes, sizeof sizes);
        to += PAIR_LONG_HEADER;
    }
    tbox_padded_copy(to, key.data, key.size);
    tbox_padded_copy(to + key.size, payload.data, payload.size);
    return to + key.size + payload.size;
}

/* Eight bytes of a key as a number that orders as they do, with zeros past the key's end. */
static inline uint64_t key_word(tbox_slice_t key, size_t at)
{
    if (at + 8 <= key.size)
        return __builtin_bswap64(tbox_load_word(key.data + at));
    at = tbox_min(at, key.size);
    return __builtin_bswap64(tbox_load_word(key.data + at) & tbox_first_bytes(key.size - at));
}

#endif
