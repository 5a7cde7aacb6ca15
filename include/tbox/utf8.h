/* UTF-8, as RFC 3629 has it: no overlong form, no surrogate, and nothing past U+10FFFF. */
#ifndef TBOX_UTF8_H
#define TBOX_UTF8_H

#include "tbox/slice.h"

/* The size of the character that starts the text, which is not empty; or 0 if it is not valid. */
static inline size_t tbox_utf8_size(tbox_slice_t text)
{
    const unsigned char *bytes = (const unsigned char *)text.data;
    const unsigned first = bytes[0];
    if (first < 0x80)
        return 1;
    const size_t size = first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
    const unsigned least = first == 0xe0 ? 0xa0 : first == 0xf0 ? 0x90 : 0x80;
    const unsigned most = first == 0xed ? 0x9f : first == 0xf4 ? 0x8f : 0xbf;
    if (first < 0xc2 || first > 0xf4 || text.size < size || bytes[1] < least || bytes[1] > most)
        return 0;
    for (size_t i = 2; i < size; i++)
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
    return size;
}

/* How many of the text's first bytes are valid: all of them, if it is UTF-8. */
static inline size_t tbox_utf8_valid_size(tbox_slice_t text)
{
    size_t at = 0;
    for (size_t size; at < text.size && (size = tbox_utf8_size(tbox_slice_from(text, at))) > 0;)
        at += size;
    return at;
}

static inline bool tbox_utf8_is_ascii(tbox_slice_t text)
{
    uint64_t bits = 0, word;
    uint32_t halves[2];
    if (text.size >= sizeof word) {
        for (size_t at = 0; at < text.size; at += sizeof word, bits |= word)
            memcpy(&word, text.data + tbox_min(at, text.size - sizeof word), sizeof word);
    } else if (text.size >= sizeof *halves) {
        memcpy(&halves[0], text.data, sizeof *halves);
        memcpy(&halves[1], text.data + text.size - sizeof *halves, sizeof *halves);
        bits = halves[0] | halves[1];
    } else {
        for (size_t at = 0; at < text.size; at++)
            bits |= (unsigned char)text.data[at];
    }
    return (bits & UINT64_C(0x8080808080808080)) == 0;
}

/* Reads the character at *at, which is valid, and moves past it. */
static inline uint32_t tbox_utf8_take(const char **at)
{
    const unsigned first = (unsigned char)*(*at)++;
    unsigned more = (first >= 0xc0) + (first >= 0xe0) + (first >= 0xf0);
    uint32_t code = first & 0x7fU >> more;
    while (more-- > 0)
        code = code << 6 | ((unsigned char)*(*at)++ & 0x3fU);
    return code;
}

/* Writes a character, and returns the place after it. */
static inline char *tbox_utf8_put(char *to, uint32_t code)
{
    static const unsigned char leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    unsigned more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *to++ = (char)(leads[more] | code >> 6 * more);
    while (more-- > 0)
        *to++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    return to;
}

#endif
