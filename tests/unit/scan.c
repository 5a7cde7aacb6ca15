/* Every scanner that this CPU can run, the portable one included, against plain loops. */
#include "tbox/scan.h"
#include "support.h"

enum { LONGEST = 400, WORDS = LONGEST / 64 + 1, ROOM = LONGEST + 2 * TBOX_PADDING };

static const tbox_wanted_t wanted = {{'|', '\n', '\0', (char)0xff}};

static bool has_bit(const uint64_t *bitmap, size_t at)
{
    return bitmap[at / 64] >> at % 64 & 1;
}

static void check_count_and_mark(const tbox_scanner_t *scanner, tbox_slice_t text)
{
    uint64_t marks[4][WORDS];
    const tbox_marked_t marked =
        scanner->mark(text, wanted, (uint64_t *[]){marks[0], marks[1], marks[2], marks[3]});
    size_t counts[4] = {0};
    for (size_t at = 0; at < 64 * tbox_bitmap_words(text.size); at++) {
        for (size_t i = 0; i < 4; i++) {
            bool is_there = at < text.size && text.data[at] == wanted.bytes[i];
            require(has_bit(marks[i], at) == is_there);
            counts[i] += is_there;
        }
    }
    assert_int_equal(scanner->count(text, wanted), counts[0] + counts[1] + counts[2] + counts[3]);
    require(marked.seconds == counts[1] && marked.any_third == (counts[2] > 0) &&
            marked.any_fourth == (counts[3] > 0));
}

static void check_mark_either_and_find(const tbox_scanner_t *scanner, tbox_slice_t text)
{
    const tbox_slice_t needle = {text.data + draw(text.size + 1), 1 + draw(draw(4) > 0 ? 3 : 31)};
    uint64_t either[WORDS], found[WORDS];
    scanner->mark_either(text, '|', '\n', either);
    scanner->find(text, needle, found);
    for (size_t at = 0; at < 64 * tbox_bitmap_words(text.size); at++) {
        require(has_bit(either, at) ==
                (at < text.size && (text.data[at] == '|' || text.data[at] == '\n')));
        require(has_bit(found, at) == (at + needle.size <= text.size &&
                                       memcmp(text.data + at, needle.data, needle.size) == 0));
    }
}

static void check_rank(const tbox_scanner_t *scanner, size_t size)
{
    uint64_t all[WORDS] = {0}, some[WORDS] = {0};
    for (size_t at = 0, odds = 1 + draw(8); at < size; at++) {
        all[at / 64] |= (uint64_t)(draw(odds) == 0) << at % 64;
        some[at / 64] |= (uint64_t)(draw(odds) == 0) << at % 64;
    }
    uint32_t offsets[LONGEST + TBOX_SCAN_SPARE_OFFSETS], ranks[LONGEST + TBOX_SCAN_SPARE_OFFSETS];
    const size_t count = scanner->rank(all, some, tbox_bitmap_words(size), offsets, ranks);
    size_t listed = 0;
    for (size_t at = 0, rank = 0; at < size; at++) {
        rank += has_bit(all, at);
        if (has_bit(all, at) && has_bit(some, at))
            require(listed < count && offsets[listed] == at + 1 && ranks[listed++] == rank);
    }
    assert_int_equal(count, listed);
}

static void check_split(const tbox_scanner_t *scanner, tbox_slice_t text)
{
    uint32_t offsets[LONGEST + TBOX_SCAN_SPARE_OFFSETS];
    size_t counts[2], listed = 0, newlines = 0;
    bool simple = !memchr(text.data, 0, text.size) && !memchr(text.data, 0xff, text.size);
    require(scanner->split(text, wanted, offsets, counts) == simple);
    for (size_t at = 0; simple && at < text.size; at++) {
        if (text.data[at] == '|' || text.data[at] == '\n')
            require(listed < counts[0] && offsets[listed++] == at + 1);
        newlines += text.data[at] == '\n';
    }
    require(!simple || (counts[0] == listed && counts[1] == newlines));
}

static void check_squeeze(const tbox_scanner_t *scanner, tbox_slice_t text)
{
    uint64_t drop[WORDS] = {0}, ends[WORDS] = {0};
    for (size_t at = 0, odds = 2 + draw(20); at < text.size; at++) {
        size_t lot = draw(odds);
        drop[at / 64] |= (uint64_t)(lot == 0) << at % 64;
        ends[at / 64] |= (uint64_t)(lot == 1) << at % 64;
    }
    char copy[ROOM];
    uint32_t offsets[LONGEST + TBOX_SCAN_SPARE_OFFSETS];
    size_t count = scanner->squeeze(text, drop, ends, copy, offsets), kept = 0, listed = 0;
    for (size_t at = 0; at < text.size; at++) {
        if (!has_bit(drop, at))
            require(copy[kept++] == text.data[at]);
        if (has_bit(ends, at))
            require(listed < count && offsets[listed++] == kept);
    }
    assert_int_equal(count, listed);
}

static void check_translate(const tbox_scanner_t *scanner, tbox_slice_t text)
{
    unsigned char table[256];
    for (size_t code = 0, shift = draw(256); code < sizeof table; code++)
        table[code] = (unsigned char)(code * 37 + shift);
    char copy[ROOM] = "";
    scanner->translate(memcpy(copy, text.data, text.size), text.size, table);
    for (size_t at = 0; at < text.size; at++)
        require((unsigned char)copy[at] == table[(unsigned char)text.data[at]]);
}

static void check_mark_json(const tbox_scanner_t *scanner, tbox_slice_t text)
{
    uint32_t stops[LONGEST + TBOX_SCAN_SPARE_OFFSETS];
    char non_digits[8 * WORDS + TBOX_PADDING] = {0};
    size_t count = scanner->mark_json(text, stops, non_digits), next_non_digit = SIZE_MAX;
    for (size_t at = text.size; at-- > 0;) {
        const char c = text.data[at];
        if (tbox_is_json_stop(c))
            require(count > 0 && stops[--count] == at);
        if (c < '0' || c > '9')
            next_non_digit = at;
        require(next_non_digit == SIZE_MAX || tbox_next_marked(non_digits, at) == next_non_digit);
    }
    assert_int_equal(count, 0);
}

static void scanner_agrees_with_loops(void **state)
{
    const tbox_scanner_t *scanner = *state;
    if (!scanner->usable())
        skip();
    for (int trial = 0; trial < 3000; trial++) {
        char bytes[ROOM];
        size_t odds = 1 + draw(30), kinds = 2 + 2 * draw(2);
        for (size_t at = 0; at < sizeof bytes; at++)
            bytes[at] = (char)(draw(odds) == 0 ? wanted.bytes[draw(kinds)] : (char)(1 + draw(254)));
        tbox_slice_t text = {bytes + draw(8), draw(LONGEST)};
        check_count_and_mark(scanner, text);
        check_mark_either_and_find(scanner, text);
        check_rank(scanner, text.size);
        check_split(scanner, text);
        check_squeeze(scanner, text);
        check_translate(scanner, text);
        check_mark_json(scanner, text);
        memset(bytes + draw(LONGEST / 2), '7', draw(LONGEST / 2)); /* a long way with no mark */
        check_mark_json(scanner, text);
    }
}

int main(void)
{
    int failures = 0;
    for (const tbox_scanner_t *const *scanner = tbox_scanners; *scanner != NULL; scanner++) {
        const struct CMUnitTest tests[] = {
            {(*scanner)->name, scanner_agrees_with_loops, NULL, NULL, (void *)*scanner},
        };
        failures += cmocka_run_group_tests(tests, NULL, NULL);
    }
    return failures;
}
