/* The scanner for each instruction set that this build has. */
#ifndef TBOX_SCANNERS_H
#define TBOX_SCANNERS_H

#include "tbox/scan.h"

#if defined(__aarch64__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#define TBOX_HAVE_NEON
#endif

extern const tbox_scanner_t tbox_scan_portable, tbox_scan_sse2, tbox_scan_avx2, tbox_scan_avx512,
    tbox_scan_neon;

static inline bool tbox_always_usable(void)
{
    return true;
}

#endif
