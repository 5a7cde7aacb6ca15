/* AVX-512 with VBMI2, whose byte compression does the work of both loops over bits. */
#include "scanners.h"

#ifdef __x86_64__
#include <immintrin.h>

#define KERNEL \
    static inline __attribute__((target("avx512bw,avx512vbmi,avx512vbmi2,bmi,bmi2,popcnt")))

typedef __m512i vector_t;

static bool usable(void)
{
    return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vbmi") &&
           __builtin_cpu_supports("avx512vbmi2") && __builtin_cpu_supports("bmi2");
}

KERNEL vector_t load(const char *bytes)
{
    return _mm512_loadu_si512(bytes);
}

KERNEL uint64_t match(vector_t bytes, char wanted)
{
    return _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8(wanted));
}

KERNEL uint64_t below(vector_t bytes, char limit)
{
    return _mm512_cmplt_epi8_mask(bytes, _mm512_set1_epi8(limit));
}

/* The form that zeroes the rest waits, on AMD, for whatever last wrote its register. */
KERNEL __m512i compress(uint64_t kept, __m512i bytes)
{
    return _mm512_mask_compress_epi8(bytes, kept, bytes);
}

KERNEL void store_sixteen(__m512i places, __m512i bases, uint32_t *offsets)
{
    __m512i widened = _mm512_cvtepu8_epi32(_mm512_castsi512_si128(places));
    _mm512_storeu_si512(offsets, _mm512_add_epi32(widened, bases));
}

#define OWN_LIST_BITS
KERNEL void list_bits(uint64_t bits, uint32_t base, uint32_t *offsets)
{
    const __m512i zero_to_63 = _mm512_set_epi64(
        0x3f3e3d3c3b3a3938, 0x3736353433323130, 0x2f2e2d2c2b2a2928, 0x2726252423222120,
        0x1f1e1d1c1b1a1918, 0x1716151413121110, 0x0f0e0d0c0b0a0908, 0x0706050403020100);
    const __m512i bases = _mm512_set1_epi32((int)base);
    __m512i places = compress(bits, zero_to_63);
    store_sixteen(places, bases, offsets);
    for (int done = 16; __builtin_expect(done < __builtin_popcountll(bits), 0); done += 16) {
        places = _mm512_alignr_epi32(places, places, 4);
        store_sixteen(places, bases, offsets + done);
    }
}

#define OWN_SQUEEZE_WORD
KERNEL uint64_t squeeze_word(const char *from, uint64_t drop, uint64_t ends, char *to)
{
    _mm512_storeu_si512(to, compress(~drop, load(from)));
    return _pext_u64(ends, ~drop);
}

/* One permutation looks in half of the table, and a byte's top bit chooses the half. */
#define OWN_TRANSLATE
KERNEL void translate(char *bytes, size_t size, const unsigned char table[256])
{
    const char *const entries = (const char *)table;
    const __m512i quarters[] = {load(entries), load(entries + 64), load(entries + 128),
                                load(entries + 192)};
    for (size_t at = 0; at < size; at += 64) {
        const __m512i codes = load(bytes + at);
        const __m512i low = _mm512_permutex2var_epi8(quarters[0], codes, quarters[1]);
        const __m512i high = _mm512_permutex2var_epi8(quarters[2], codes, quarters[3]);
        _mm512_storeu_si512(bytes + at,
                            _mm512_mask_blend_epi8(_mm512_movepi8_mask(codes), low, high));
    }
}

#include "kernels.h"

const tbox_scanner_t tbox_scan_avx512 = SCANNER("avx512", usable);
#endif
