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

KERNEL uint64_t match(vector_t bytes, char wanted)
{
    __m256i repeated = _mm256_set1_epi8(wanted);
    uint64_t low = (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes.low, repeated));
    uint64_t high = (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes.high, repeated));
    return low | high << 32;
}

KERNEL uint64_t below(vector_t bytes, char limit)
{
    __m256i repeated = _mm256_set1_epi8(limit);
    uint64_t low = (uint32_t)_mm256_movemask_epi8(_mm256_cmpgt_epi8(repeated, bytes.low));
    uint64_t high = (uint32_t)_mm256_movemask_epi8(_mm256_cmpgt_epi8(repeated, bytes.high));
    return low | high << 32;
}

#include "kernels.h"

const tbox_scanner_t tbox_scan_avx2 = SCANNER("avx2", usable);
#endif
