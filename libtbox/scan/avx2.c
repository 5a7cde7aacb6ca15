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

#include "kernels.h"

const tbox_scanner_t tbox_scan_avx2 = SCANNER("avx2", usable);
#endif
