/* Finding bytes, 64 at a time, with the best vector instructions that the CPU has.
 * All text is padded. In a bitmap, bit i of word w stands for byte 64 * w + i. */
#ifndef TBOX_SCAN_H
#define TBOX_SCAN_H

#include "tbox/slice.h"

/* An array of offsets needs room for one to each byte of text, and this many more. */
enum { TBOX_SCAN_SPARE_OFFSETS = 80 };

/* Four bytes to look for. Repeat one to look for fewer. */
typedef struct {
    char bytes[4];
} tbox_wanted_t;

/* What marking the four has found: how many of the second, and whether any of the last two. */
typedef struct {
    size_t seconds;
    bool any_third, any_fourth;
} tbox_marked_t;

typedef struct {
    const char *name;
    bool (*usable)(void);

    /* How many bytes of the text are wanted. */
    size_t (*count)(tbox_slice_t text, tbox_wanted_t wanted);

    /* Lists the offset just past each of the first two wanted bytes, and counts both (counts[0])
     * and the second alone (counts[1]). Gives up, with false, at any other wanted byte. */
    bool (*split)(tbox_slice_t text, tbox_wanted_t wanted, uint32_t *offsets, size_t counts[2]);

    /* Makes a bitmap for each wanted byte. */
    tbox_marked_t (*mark)(tbox_slice_t text, tbox_wanted_t wanted, uint64_t *const bitmaps[4]);

    /* Makes one bitmap for both of two bytes. */
    void (*mark_either)(tbox_slice_t text, char one, char other, uint64_t *bitmap);

    /* Marks each place where the needle starts. It is not empty, and its matches may overlap. */
    void (*find)(tbox_slice_t text, tbox_slice_t needle, uint64_t *bitmap);

    /* For each byte that is in both bitmaps, lists the offset just past it, and its rank: how many
     * bytes of `all` come before that offset. Each list needs TBOX_SCAN_SPARE_OFFSETS to spare.
     * Returns their length. */
    size_t (*rank)(const uint64_t *all, const uint64_t *some, size_t words, uint32_t *offsets,
                   uint32_t *ranks);

    /* Copies the text less the bytes in `drop`, and lists the offset in the copy just past each
     * byte in `ends`. The two bitmaps share no bit. Returns the number of offsets. */
    size_t (*squeeze)(tbox_slice_t text, const uint64_t *drop, const uint64_t *ends, char *copy,
                      uint32_t *offsets);

    /* Puts each byte through the table. It may spoil the padding. */
    void (*translate)(char *bytes, size_t size, const unsigned char table[256]);

    /* Finds where JSON's values may end. Lists the offset of each byte for which
     * tbox_is_json_stop holds, and returns their number. Marks all but 0 to 9 in `non_digits`,
     * which is laid out for tbox_next_marked and needs 8 bytes for every 64 of text. */
    size_t (*mark_json)(tbox_slice_t text, uint32_t *stops, char *non_digits);
} tbox_scanner_t;

/* Those built in, slowest first, and then NULL. */
extern const tbox_scanner_t *const tbox_scanners[];

/* The fastest usable one, going no further in the list than any that DFILE_SIMD names. */
const tbox_scanner_t *tbox_scanner(void);

static inline size_t tbox_bitmap_words(size_t bits)
{
    return (bits + 63) / 64;
}

/* A quote, a backslash, a control character, or a byte beyond ASCII. */
static inline bool tbox_is_json_stop(char c)
{
    return c == '"' || c == '\\' || (signed char)c < ' ';
}

/* The first marked place from `at` on; there must be one. These marks are padded, and bit i of
 * byte b stands for place 8 * b + i, so one load gives at least the next 56 wherever `at` is. */
static inline size_t tbox_next_marked(const char *marks, size_t at)
{
    uint64_t next;
    while ((next = tbox_load_word(marks + at / 8) >> at % 8) == 0)
        at += 56;
    return at + (unsigned)__builtin_ctzll(next);
}

#endif
