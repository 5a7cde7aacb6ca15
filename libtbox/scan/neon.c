/* The scanners' primitives in NEON. */
#include "scanners.h"

#ifdef TBOX_HAVE_NEON
#include <arm_neon.h>

#define KERNEL static inline

typedef const uint8_t *vector_t;

KERNEL vector_t load(const char *bytes)
{
    return (const uint8_t *)bytes;
}

/* NEON cannot gather a bit from each byte. So each match keeps its own bit of eight, and three
 * rounds of adding neighbours fold every eight bytes into one. */
KERNEL uint64_t gather(uint8x16_t found[4])
{
    const uint8x16_t own_bit = vreinterpretq_u8_u64(vdupq_n_u64(UINT64_C(0x8040201008040201)));
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++)
        found[i] = vandq_u8(found[i], own_bit);
    uint8x16_t folded = vpaddq_u8(vpaddq_u8(found[0], found[1]), vpaddq_u8(found[2], found[3]));
    return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(folded, folded)), 0);
}

KERNEL uint64_t match(vector_t bytes, char wanted)
{
    uint8x16_t found[4];
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++)
        found[i] = vceqq_u8(vld1q_u8(bytes + 16 * i), vdupq_n_u8((uint8_t)wanted));
    return gather(found);
}

KERNEL uint64_t below(vector_t bytes, char limit)
{
    uint8x16_t found[4];
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++)
        found[i] =
            vcltq_s8(vreinterpretq_s8_u8(vld1q_u8(bytes + 16 * i)), vdupq_n_s8((int8_t)limit));
    return gather(found);
}

#include "kernels.h"

const tbox_scanner_t tbox_scan_neon = SCANNER("neon", tbox_always_usable);
#endif
