/* Plain C, eight bytes to a word. */
#include "scanners.h"

#define KERNEL static inline

typedef const char *vector_t;

KERNEL vector_t load(const char *bytes)
{
    return bytes;
}

/* The top bit of each byte, as eight bits. */
KERNEL uint64_t gather(uint64_t word)
{
    return ((word & tbox_repeat_byte(0x80)) >> 7) * UINT64_C(0x0102040810204080) >> 56;
}

KERNEL uint64_t match(vector_t bytes, char wanted)
{
    const uint64_t low_bits = tbox_repeat_byte(0x7f);
    uint64_t found = 0;
    for (size_t at = 0; at < 64; at += 8) {
        uint64_t word = tbox_load_word(bytes + at) ^ tbox_repeat_byte((unsigned char)wanted);
        found |= gather(~(((word & low_bits) + low_bits) | word)) << at;
    }
    return found;
}

KERNEL uint64_t below(vector_t bytes, char limit)
{
    const uint64_t shortfall = tbox_repeat_byte((unsigned char)(0x80 - limit));
    uint64_t found = 0;
    for (size_t at = 0; at < 64; at += 8) {
        uint64_t word = tbox_load_word(bytes + at);
        found |= gather(word | ~((word & tbox_repeat_byte(0x7f)) + shortfall)) << at;
    }
    return found;
}

#include "kernels.h"

const tbox_scanner_t tbox_scan_portable = SCANNER("portable", tbox_always_usable);
