/* The scanners' primitives in SSE2. */
#include "scanners.h"

#ifdef __x86_64__
#include <emmintrin.h>

#define KERNEL static inline

typedef const __m128i *vector_t;

KERNEL vector_t load(const char *bytes)
{
    return (const __m128i *)(const void *)bytes;
}

KERNEL uint64_t match(vector_t bytes, char wanted)
{
    uint64_t found = 0;
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        __m128i equal = _mm_cmpeq_epi8(_mm_loadu_si128(bytes + i), _mm_set1_epi8(wanted));
        found |= (uint64_t)(unsigned)_mm_movemask_epi8(equal) << 16 * i;
    }
    return found;
}

KERNEL uint64_t below(vector_t bytes, char limit)
{
    uint64_t found = 0;
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        __m128i less = _mm_cmplt_epi8(_mm_loadu_si128(bytes + i), _mm_set1_epi8(limit));
        found |= (uint64_t)(unsigned)_mm_movemask_epi8(less) << 16 * i;
    }
    return found;
}

#include "kernels.h"

const tbox_scanner_t tbox_scan_sse2 = SCANNER("sse2", tbox_always_usable);
#endif
