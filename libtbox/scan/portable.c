/* Plain C, eight bytes to a word. */
#include "scanners.h"

#define KERNEL static inline

typedef const char *vector_t;

KERNEL vector_t load(const char *bytes)
{
    return bytes;
}

KERNEL uint64_t match(vector_t bytes, char wanted)
{
    const uint64_t low_bits = tbox_repeat_byte(0x7f), gather = UINT64_C(0x0102040810204080);
    uint64_t found = 0;
    for (size_t at = 0; at < 64; at += 8) {
        uint64_t word = tbox_load_word(bytes + at) ^ tbox_repeat_byte((unsigned char)wanted);
        uint64_t zeros = ~(((word & low_bits) + low_bits) | word | low_bits);
        found |= ((zeros >> 7) * gather >> 56) << at;
    }
    return found;
}

#include "kernels.h"

const tbox_scanner_t tbox_scan_portable = SCANNER("portable", tbox_always_usable);
