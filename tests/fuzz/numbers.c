/* Two numbers, with a form feed between: each reading against the C library's, the quick parser
 * against the full one, printing against parsing, and keys against comparison. */
#include <math.h>

#include "harness.h"
#include "tbox/decimal_key.h"
#include "tbox/text.h"

static int sign_of(int order)
{
    return (order > 0) - (order < 0);
}

static void compare_with_strtold(tbox_slice_t text, char point, tbox_decimal_t number)
{
    char *string = tbox_string(text), *end;
    require(string != NULL);
    char *mark = strchr(string, point);
    if (mark != NULL)
        *mark = '.';
    long double theirs = strtold(string, &end);
    long double ours = (long double)number.units / (long double)tbox_power_of_ten(number.scale);
    require(tbox_slice_trim(tbox_slice_of(end)).size == 0);
    require(fabsl(ours - theirs) <= fabsl(theirs) * 1e-14L);
    free(string);
}

static bool read_number(tbox_slice_t text, char point, tbox_decimal_t *number)
{
    tbox_decimal_t again;
    tbox_reading_t reading = tbox_decimal_parse(text, point, number);
    require(tbox_decimal_parse_padded(text, point, &again) == reading);
    if (reading != TBOX_NUMBER) {
        if (reading != TBOX_NO_NUMBER && tbox_decimal_refuse(text, reading) < 0)
            fuzz_check_reason();
        return false;
    }
    require(tbox_decimal_compare(*number, again) == 0);
    compare_with_strtold(text, point, *number);

    char printed[TBOX_DECIMAL_TEXT_SIZE];
    size_t size = tbox_decimal_print(*number, point, printed);
    require(tbox_decimal_parse((tbox_slice_t){printed, size}, point, &again) == TBOX_NUMBER);
    require(tbox_decimal_compare(*number, again) == 0);
    return true;
}

void fuzz_one(tbox_slice_t input)
{
    char point = fuzz_take_byte(&input) == ',' ? ',' : '.';
    uint64_t count;
    size_t size;
    if (tbox_parse_count(input, 0, UINT64_MAX, &count) == 0)
        require(count == strtoull(input.data, NULL, 10));
    if (tbox_parse_size(input, &size) == 0)
        require(size >= strtoull(input.data, NULL, 10));

    tbox_decimal_t a, b;
    if (!read_number(fuzz_take_part(&input), point, &a) || !read_number(input, point, &b))
        return;
    char a_bytes[TBOX_DECIMAL_KEY_SIZE], b_bytes[TBOX_DECIMAL_KEY_SIZE];
    tbox_slice_t a_key = {a_bytes, tbox_decimal_key(a, a_bytes)};
    tbox_slice_t b_key = {b_bytes, tbox_decimal_key(b, b_bytes)};
    int order = sign_of(tbox_decimal_compare(a, b));
    require(sign_of(memcmp(a_bytes, b_bytes, tbox_min(a_key.size, b_key.size))) == order);
    require(order != 0 || a_key.size == b_key.size);
}
