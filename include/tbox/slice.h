/* A run of bytes that someone else owns. It may hold NUL and need not end in one. */
#ifndef TBOX_SLICE_H
#define TBOX_SLICE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define TBOX_COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum { TBOX_CACHE_LINE = 64 };

/* GCC takes a function that only prefetches for one that does nothing, and drops calls to it. */
#define TBOX_PREFETCHER static inline __attribute__((always_inline))

/* Buffers, arenas, regions and batches are "padded": this many bytes past their end may be read
 * and, by the owner, overwritten. Hot loops use that to move whole words and vectors. */
enum { TBOX_PADDING = 64 };

typedef struct {
    const char *data;
    size_t size;
} tbox_slice_t;

static inline size_t tbox_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t tbox_max(size_t a, size_t b)
{
    return a > b ? a : b;
}

static inline tbox_slice_t tbox_slice_of(const char *string)
{
    return (tbox_slice_t){string, strlen(string)};
}

static inline tbox_slice_t tbox_slice_from(tbox_slice_t slice, size_t offset)
{
    return (tbox_slice_t){slice.data + offset, slice.size - offset};
}

static inline bool tbox_slice_equal(tbox_slice_t a, tbox_slice_t b)
{
    return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

/* Unsigned byte order, whatever the locale; a prefix comes first. */
static inline int tbox_slice_compare(tbox_slice_t a, tbox_slice_t b)
{
    int order = memcmp(a.data, b.data, tbox_min(a.size, b.size));
    return order != 0 ? order : (a.size > b.size) - (a.size < b.size);
}

static inline bool tbox_slice_starts(tbox_slice_t slice, const char *prefix)
{
    size_t size = strlen(prefix);
    return slice.size >= size && memcmp(slice.data, prefix, size) == 0;
}

/* Without the spaces and tabs at either end. */
static inline tbox_slice_t tbox_slice_trim(tbox_slice_t slice)
{
    while (slice.size > 0 && (slice.data[0] == ' ' || slice.data[0] == '\t'))
        slice = tbox_slice_from(slice, 1);
    while (slice.size > 0 &&
           (slice.data[slice.size - 1] == ' ' || slice.data[slice.size - 1] == '\t'))
        slice.size--;
    return slice;
}

/* Eight bytes as a word whose lowest byte is the first. */
static inline uint64_t tbox_load_word(const char *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    word = __builtin_bswap64(word);
#endif
    return word;
}

static inline void tbox_store_word(char *bytes, uint64_t word)
{
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    word = __builtin_bswap64(word);
#endif
    memcpy(bytes, &word, sizeof word);
}

/* The word that has `byte` in each of its eight places. */
static inline uint64_t tbox_repeat_byte(unsigned char byte)
{
    return UINT64_C(0x0101010101010101) * byte;
}

/* A mask for the first `count` bytes of a word, up to 8. This and the next read tables, as a shift
 * by a variable takes three steps on many processors. */
static inline uint64_t tbox_first_bytes(size_t count)
{
    static const uint64_t masks[9] = {
        0,     0xff, 0xffff, 0xffffff, 0xffffffff, 0xffffffffff, 0xffffffffffff, 0xffffffffffffff,
        ~0ULL,
    };
    return masks[count];
}

/* Moves the first `count` bytes of a word, from 1 to 8, to its end, and zeroes the rest. */
static inline uint64_t tbox_move_to_end(uint64_t word, size_t count)
{
    static const uint64_t factors[9] = {
        0, 1ULL << 56, 1ULL << 48, 1ULL << 40, 1ULL << 32, 1 << 24, 1 << 16, 1 << 8, 1,
    };
    return word * factors[count];
}

/* tbox_slice_compare for padded slices: quicker on short ones. */
static inline int tbox_padded_compare(tbox_slice_t a, tbox_slice_t b)
{
    size_t common = tbox_min(a.size, b.size);
    for (size_t at = 0; at < common; at += 8) {
        uint64_t difference = tbox_load_word(a.data + at) ^ tbox_load_word(b.data + at);
        if (difference != 0) {
            at += (size_t)__builtin_ctzll(difference) / 8;
            if (at >= common)
                break;
            return (unsigned char)a.data[at] - (unsigned char)b.data[at];
        }
    }
    return (a.size > b.size) - (a.size < b.size);
}

/* How many bytes two padded texts start with alike. */
static inline size_t tbox_padded_common_size(tbox_slice_t a, tbox_slice_t b)
{
    const size_t most = tbox_min(a.size, b.size);
    for (size_t at = 0; at < most; at += 8) {
        const uint64_t difference = tbox_load_word(a.data + at) ^ tbox_load_word(b.data + at);
        if (difference != 0)
            return tbox_min(at + (size_t)__builtin_ctzll(difference) / 8, most);
    }
    return most;
}

/* The first eight bytes, as a number that orders as they do. Those that are missing count as 0. */
static inline uint64_t tbox_padded_head(tbox_slice_t text)
{
    return __builtin_bswap64(tbox_load_word(text.data) & tbox_first_bytes(tbox_min(text.size, 8)));
}

/* A padded text of under 8 bytes as one word, which no text of any size shares with it. */
static inline uint64_t tbox_short_word(tbox_slice_t text)
{
    const size_t size = tbox_min(text.size, 8);
    return (tbox_load_word(text.data) & tbox_first_bytes(size)) << 8 | size;
}

static inline bool tbox_padded_equal(tbox_slice_t a, tbox_slice_t b)
{
    if (a.size != b.size)
        return false;
    uint64_t difference = 0;
    size_t at = 0;
    for (; a.size - at >= 8; at += 8)
        difference |= tbox_load_word(a.data + at) ^ tbox_load_word(b.data + at);
    uint64_t tail = tbox_load_word(a.data + at) ^ tbox_load_word(b.data + at);
    return (difference | (tail & tbox_first_bytes(a.size - at))) == 0;
}

/* memcpy between padded places. It copies in steps of 32 bytes, so it spoils what follows. */
static inline void tbox_padded_copy(char *to, const char *from, size_t size)
{
    size_t at = 0;
    do {
        memcpy(to + at, from + at, 32);
        at += 32;
    } while (at < size);
}

#endif
