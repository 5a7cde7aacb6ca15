/* The scanners' primitives in AVX2. */
#include "scanners.h"

#ifdef __x86_64__
#include <immintrin.h>

#define KERNEL static inline __attribute__((target("avx2,bmi,bmi2,popcnt")))

typedef struct {
    __m256i low, high;
} vector_t;

static bool usable(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
}

KERNEL vector_t load(const char *bytes)
{
    return (vector_t){_mm256_loadu_si256((const void *)bytes),
                      _mm256_loadu_si256((const void *)(bytes + 32))};
}

KERNEL uint64_t bits_of(__m256i low, __m256i high)
{
    return (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)_mm256_movemask_epi8(high) << 32;
}

#define OWN_MATCH_EITHER
KERNEL uint64_t match_either(vector_t bytes, char one, char other)
{
    const __m256i a = _mm256_set1_epi8(one), b = _mm256_set1_epi8(other);
    return bits_of(_mm256_cmpeq_epi8(bytes.low, a) | _mm256_cmpeq_epi8(bytes.low, b),
                   _mm256_cmpeq_epi8(bytes.high, a) | _mm256_cmpeq_epi8(bytes.high, b));
}

KERNEL uint64_t match(vector_t bytes, char wanted)
{
    const __m256i repeated = _mm256_set1_epi8(wanted);
    return bits_of(_mm256_cmpeq_epi8(bytes.low, repeated), _mm256_cmpeq_epi8(bytes.high, repeated));
}

KERNEL uint64_t below(vector_t bytes, char limit)
{
    const __m256i repeated = _mm256_set1_epi8(limit);
    return bits_of(_mm256_cmpgt_epi8(repeated, bytes.low), _mm256_cmpgt_epi8(repeated, bytes.high));
}

/* For each value of a byte, the places of its set bits, one to a byte. */
#define PLACE(bits, i) \
    ((uint64_t)((bits) >> (i)&1) * (i) << 8 * __builtin_popcount((bits) % (1 << (i))))
#define PLACES(bits)                                                                      \
    (PLACE(bits, 1) | PLACE(bits, 2) | PLACE(bits, 3) | PLACE(bits, 4) | PLACE(bits, 5) | \
     PLACE(bits, 6) | PLACE(bits, 7))
#define PLACES_4(first) PLACES(first), PLACES((first) + 1), PLACES((first) + 2), PLACES((first) + 3)
#define PLACES_16(first) \
    PLACES_4(first), PLACES_4((first) + 4), PLACES_4((first) + 8), PLACES_4((first) + 12)
#define PLACES_64(first) \
    PLACES_16(first), PLACES_16((first) + 16), PLACES_16((first) + 32), PLACES_16((first) + 48)
static const uint64_t places_of[256] = {PLACES_64(0), PLACES_64(64), PLACES_64(128),
                                        PLACES_64(192)};

/* It takes the same time however many bits there are, and has no branch to mispredict. */
#define OWN_LIST_BITS
KERNEL void list_bits(uint64_t bits, uint32_t base, uint32_t *offsets)
{
    __m256i bases = _mm256_set1_epi32((int)base);
#pragma GCC unroll 8
    for (size_t i = 0; i < 8; i++, bits >>= 8) {
        const __m128i places = _mm_loadl_epi64((const void *)&places_of[bits & 0xff]);
        _mm256_storeu_si256((void *)offsets, _mm256_add_epi32(_mm256_cvtepu8_epi32(places), bases));
        offsets += __builtin_popcountll(bits & 0xff);
        bases = _mm256_add_epi32(bases, _mm256_set1_epi32(8));
    }
}

/* One shuffle closes the gaps in each eight bytes, and another moves the ends alike, as bytes. That
 * spares PEXT, which older AMD processors take hundreds of cycles over. */
#define OWN_SQUEEZE_HALF
KERNEL uint32_t squeeze_half(const char *from, uint32_t kept, uint32_t ends, char *to)
{
    const int64_t each = 0x0101010101010101;
    const __m256i places = _mm256_add_epi8(
        _mm256_setr_epi64x((int64_t)places_of[kept & 0xff], (int64_t)places_of[kept >> 8 & 0xff],
                           (int64_t)places_of[kept >> 16 & 0xff], (int64_t)places_of[kept >> 24]),
        _mm256_setr_epi64x(0, 8 * each, 0, 8 * each));
    const __m256i own_bit = _mm256_set1_epi64x((int64_t)UINT64_C(0x8040201008040201));
    const __m256i spread = _mm256_shuffle_epi8(_mm256_set1_epi32((int)ends),
                                               _mm256_setr_epi64x(0, each, 2 * each, 3 * each));
    const uint32_t shuffled = (uint32_t)_mm256_movemask_epi8(
        _mm256_shuffle_epi8(_mm256_cmpeq_epi8(spread & own_bit, own_bit), places));
    char bytes[32];
    _mm256_storeu_si256((void *)bytes,
                        _mm256_shuffle_epi8(_mm256_loadu_si256((const void *)from), places));
    uint32_t moved = 0, size = 0;
#pragma GCC unroll 4
    for (size_t at = 0; at < 32; at += 8) {
        const uint32_t count = (uint32_t)__builtin_popcount(kept >> at & 0xff);
        memcpy(to + size, bytes + at, 8);
        moved |= _bzhi_u32(shuffled >> at, count) << size;
        size += count;
    }
    return moved;
}

/* A shuffle looks in sixteen entries, and gives zero for an index whose top bit is set. */
#define OWN_TRANSLATE
KERNEL void translate(char *bytes, size_t size, const unsigned char table[256])
{
    for (size_t at = 0; at < size; at += 32) {
        const __m256i codes = _mm256_loadu_si256((const void *)(bytes + at));
        __m256i place = codes & _mm256_set1_epi8(0x7f), low = {0}, high = {0};
#pragma GCC unroll 8
        for (size_t first = 0; first < 128; first += 16) {
            const __m256i index = _mm256_adds_epu8(place, _mm256_set1_epi8(0x70));
            low |= _mm256_shuffle_epi8(
                _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)(table + first))), index);
            high |= _mm256_shuffle_epi8(
                _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)(table + 128 + first))),
                index);
            place = _mm256_sub_epi8(place, _mm256_set1_epi8(16));
        }
        _mm256_storeu_si256((void *)(bytes + at), _mm256_blendv_epi8(low, high, codes));
    }
}

#include "kernels.h"

const tbox_scanner_t tbox_scan_avx2 = SCANNER("avx2", usable);
#endif
