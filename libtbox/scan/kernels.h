/* The scanner's loops, written once. A file for an instruction set includes this after defining
 *
 *     KERNEL          the attributes of a function that may use those instructions
 *     vector_t        64 bytes
 *     load(bytes)     a vector_t
 *     match(v, byte)  a bit for each place where the vector has that byte
 *     below(v, limit) a bit for each place where it has less, with bytes taken as signed
 *
 * and, if it can do better than the general ones here, any of match_either, list_bits,
 * translate, and squeeze_word or squeeze_half, each with its OWN_ macro. SCANNER(name, usable) then
 * fills in a tbox_scanner_t.
 *
 * Each loop turns 64 bytes into a word with a bit for each, and then works on the word. To split
 * "ab|c|d\n", the matches of '|' and of '\n' give bits 2, 4 and 6; list_bits adds one to each, and
 * so the next values start at 3, 5 and 7. The text is padded, so the last load may pass its end,
 * and within() clears the bits that this finds there. */

KERNEL size_t count_bits(uint64_t bits)
{
    return (size_t)__builtin_popcountll(bits);
}

#ifndef OWN_MATCH_EITHER
KERNEL uint64_t match_either(vector_t bytes, char one, char other)
{
    return match(bytes, one) | match(bytes, other);
}
#endif

#ifndef OWN_LIST_BITS
/* Lists `base` plus the place of each set bit. It goes four at a time, past the end if need be:
 * stores are cheaper than a branch that depends on the count. */
KERNEL void list_bits(uint64_t bits, uint32_t base, uint32_t *offsets)
{
    for (size_t done = 0; done < 12 || bits != 0; done += 4) {
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; i++) {
            offsets[done + i] = base + (uint32_t)__builtin_ctzll(bits | UINT64_C(1) << 63);
            bits &= bits - 1;
        }
    }
}
#endif

#ifndef OWN_SQUEEZE_WORD
/* Copies 64 bytes less those in `drop`, and returns `ends` as it falls in the copy. */
KERNEL uint64_t squeeze_word(const char *from, uint64_t drop, uint64_t ends, char *to)
{
#ifdef OWN_SQUEEZE_HALF
    if (count_bits(drop) > 3) {
        const size_t size = count_bits((uint32_t)~drop);
        const uint64_t low = squeeze_half(from, (uint32_t)~drop, (uint32_t)ends, to);
        return low | (uint64_t)squeeze_half(from + 32, (uint32_t)(~drop >> 32),
                                            (uint32_t)(ends >> 32), to + size)
                         << size;
    }
#endif
    char bytes[128] = {0};
    memcpy(bytes, from, 64);
    memcpy(to, from, 64);
    for (size_t dropped = 0; drop != 0; drop &= drop - 1, dropped++) {
        size_t place = (size_t)__builtin_ctzll(drop);
        memcpy(to + place - dropped, bytes + place + 1, 64);
        uint64_t earlier = (UINT64_C(1) << (place - dropped)) - 1;
        ends = (ends & earlier) | (ends >> 1 & ~earlier);
    }
    return ends;
}
#endif

#ifndef OWN_TRANSLATE
KERNEL void translate(char *bytes, size_t size, const unsigned char table[256])
{
    for (unsigned char *at = (unsigned char *)bytes, *end = at + size; at < end; at += 8) {
#pragma GCC unroll 8
        for (size_t i = 0; i < 8; i++)
            at[i] = table[at[i]];
    }
}
#endif

/* The bits of the word at `at` that lie within the text. */
KERNEL uint64_t within(tbox_slice_t text, size_t at)
{
    return text.size - at >= 64 ? UINT64_MAX : (UINT64_C(1) << (text.size - at)) - 1;
}

KERNEL size_t count(tbox_slice_t text, tbox_wanted_t wanted)
{
    size_t total = 0;
    for (size_t at = 0; at < text.size; at += 64) {
        vector_t bytes = load(text.data + at);
        uint64_t found = match_either(bytes, wanted.bytes[0], wanted.bytes[1]) |
                         match_either(bytes, wanted.bytes[2], wanted.bytes[3]);
        total += count_bits(found & within(text, at));
    }
    return total;
}

/* Returns the bits of any other wanted bytes. */
KERNEL __attribute__((always_inline)) uint64_t split_word(const char *text, size_t at,
                                                          uint64_t real, tbox_wanted_t wanted,
                                                          uint32_t *offsets, size_t counts[2])
{
    const vector_t bytes = load(text + at);
    const uint64_t second = match(bytes, wanted.bytes[1]) & real;
    const uint64_t either = (match(bytes, wanted.bytes[0]) & real) | second;
    list_bits(either, (uint32_t)at + 1, offsets + counts[0]);
    counts[0] += count_bits(either);
    counts[1] += count_bits(second);
    return match_either(bytes, wanted.bytes[2], wanted.bytes[3]) & real & ~either;
}

KERNEL bool split(tbox_slice_t text, tbox_wanted_t wanted, uint32_t *offsets, size_t counts[2])
{
    size_t own[2] = {0}, at = 0;
    for (; at + 64 < text.size; at += 64)
        if (split_word(text.data, at, UINT64_MAX, wanted, offsets, own) != 0)
            return false;
    const uint64_t others = split_word(text.data, at, within(text, at), wanted, offsets, own);
    memcpy(counts, own, sizeof own);
    return others == 0;
}

KERNEL tbox_marked_t mark(tbox_slice_t text, tbox_wanted_t wanted, uint64_t *const bitmaps[4])
{
    size_t seconds = 0;
    uint64_t any[4] = {0};
    for (size_t at = 0; at < text.size; at += 64) {
        const vector_t bytes = load(text.data + at);
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; i++) {
            const uint64_t found = match(bytes, wanted.bytes[i]) & within(text, at);
            bitmaps[i][at / 64] = found;
            any[i] |= found;
            seconds += i == 1 ? count_bits(found) : 0;
        }
    }
    return (tbox_marked_t){seconds, any[2] != 0, any[3] != 0};
}

KERNEL void mark_either(tbox_slice_t text, char one, char other, uint64_t *bitmap)
{
    for (size_t at = 0; at < text.size; at += 64)
        bitmap[at / 64] = match_either(load(text.data + at), one, other) & within(text, at);
}

KERNEL void find(tbox_slice_t text, tbox_slice_t needle, uint64_t *bitmap)
{
    const tbox_slice_t places = {text.data, text.size - tbox_min(needle.size - 1, text.size)};
    size_t at = 0;
    for (; at < places.size; at += 64) {
        uint64_t found = within(places, at);
        for (size_t i = 0; i < needle.size; i++)
            found &= match(load(text.data + at + i), needle.data[i]);
        bitmap[at / 64] = found;
    }
    for (; at < text.size; at += 64)
        bitmap[at / 64] = 0;
}

/* A word seldom ends more than two records, so two are listed with no branch. */
KERNEL size_t rank(const uint64_t *all, const uint64_t *some, size_t words, uint32_t *offsets,
                   uint32_t *ranks)
{
    size_t listed = 0, earlier = 0;
    for (size_t word = 0; word < words; word++) {
        const uint64_t own = all[word];
        uint64_t bits = own & some[word];
        size_t next = listed;
        listed += count_bits(bits);
        do {
#pragma GCC unroll 2
            for (size_t i = 0; i < 2; i++, next++, bits &= bits - 1) {
                offsets[next] =
                    (uint32_t)(64 * word + 1) + (uint32_t)__builtin_ctzll(bits | UINT64_C(1) << 63);
                ranks[next] = (uint32_t)(earlier + count_bits(own & (bits ^ (bits - 1))));
            }
        } while (bits != 0);
        earlier += count_bits(own);
    }
    return listed;
}

KERNEL size_t squeeze(tbox_slice_t text, const uint64_t *drop, const uint64_t *ends, char *copy,
                      uint32_t *offsets)
{
    size_t listed = 0, copied = 0;
    for (size_t word = 0; word < tbox_bitmap_words(text.size); word++) {
        uint64_t moved = squeeze_word(text.data + 64 * word, drop[word], ends[word], copy + copied);
        list_bits(moved, (uint32_t)copied + 1, offsets + listed);
        listed += count_bits(moved);
        copied += count_bits(~drop[word]);
    }
    return listed;
}

KERNEL size_t mark_json(tbox_slice_t text, uint32_t *stops, char *non_digits)
{
    size_t listed = 0;
    for (size_t at = 0; at < text.size; at += 64) {
        vector_t bytes = load(text.data + at);
        uint64_t found = (match_either(bytes, '"', '\\') | below(bytes, ' ')) & within(text, at);
        list_bits(found, (uint32_t)at, stops + listed);
        listed += count_bits(found);
        tbox_store_word(non_digits + at / 8, below(bytes, '0') | ~below(bytes, '9' + 1));
    }
    return listed;
}

#define SCANNER(name, usable)                                                              \
    {                                                                                      \
        (name), (usable), count, split, mark, mark_either, find, rank, squeeze, translate, \
            mark_json                                                                      \
    }
