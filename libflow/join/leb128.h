/* Numbers in LEB128, which has seven bits to a byte; and values that follow their size in it. */
#ifndef FLOW_JOIN_LEB128_H
#define FLOW_JOIN_LEB128_H

#include "tbox/memory.h"

static inline size_t leb128_size(uint64_t number)
{
    return (size_t)(63 - __builtin_clzll(number | 1)) / 7 + 1;
}

static inline char *put_leb128(char *to, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *to++ = (char)(number | 0x80);
    *to++ = (char)number;
    return to;
}

static inline uint64_t take_leb128(const char **at)
{
    uint64_t number = 0;
    for (unsigned shift = 0;; shift += 7) {
        const unsigned char byte = (unsigned char)*(*at)++;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
}

static inline size_t value_size(tbox_slice_t value)
{
    return leb128_size(value.size) + value.size;
}

/* Both the value and the room for it are padded. */
static inline char *put_value(char *to, tbox_slice_t value)
{
    to = put_leb128(to, value.size);
    if (value.size > 0)
        tbox_padded_copy(to, value.data, value.size);
    return to + value.size;
}

static inline tbox_slice_t take_value(const char **at)
{
    const size_t size = take_leb128(at);
    *at += size;
    return (tbox_slice_t){*at - size, size};
}

#endif
