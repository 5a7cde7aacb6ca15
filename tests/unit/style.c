/* Formats for exact numbers, against the C library's. */
#include "tbox/style.h"
#include "support.h"

static void expect(const char *format, tbox_decimal_t number, uint64_t divisor,
                   const char *expected)
{
    tbox_style_t style;
    tbox_buffer_t text = {0};
    require(tbox_style_parse(format, &style) == 0);
    require(tbox_style_print(&style, number, divisor, '.', &text) == 0);
    require(tbox_buffer_add(&text, tbox_slice_of("")) == 0);
    assert_string_equal(text.data, expected);
    tbox_buffer_free(&text);
}

/* Sevenths never end in a half, and a double has them right to far more places than are asked. */
static void sevenths_print_as_printf_has_them(void **state)
{
    (void)state;
    static const char *const flags[] = {"", "-", "+", " ", "0", "+0", "#", "- "};
    for (int trial = 0; trial < 50000; trial++) {
        int units = (int)draw(3000) * 7 + 1 + (int)draw(6), scale = (int)draw(12);
        char format[32], expected[64];
        snprintf(format, sizeof format, "%%%%<%%%s%d.%d%c>", flags[draw(TBOX_COUNT(flags))],
                 1 + (int)draw(14), (int)draw(8), "feEgG"[draw(5)]);
        if (strchr(format, '#') != NULL && strpbrk(format, "gG") != NULL)
            continue; /* glibc drops the zeros of a %#g that rounds up to a power of ten */
        if (strchr(format, 'f') == NULL && draw(2))
            units = -units;
        snprintf(expected, sizeof expected, format, units / 7.0 / (double)tbox_word_powers[scale]);
        expect(format, (tbox_decimal_t){units, scale}, 7, expected);
    }
}

static void halves_go_away_from_zero(void **state)
{
    (void)state;
    expect("%.2f", (tbox_decimal_t){125, 3}, 1, "0.13");
    expect("%.2f", (tbox_decimal_t){-1, 2}, 2, "-0.01");
    expect("%.0f", (tbox_decimal_t){1999, 0}, 2, "1000");
    expect("%g", (tbox_decimal_t){9999995, 1}, 1, "1e+06");
    expect("%#.3g", (tbox_decimal_t){15, 1}, 1, "1.50");
    expect("%+.1f", (tbox_decimal_t){-49, 3}, 1, "+0.0");
    expect("%.1Le", (tbox_decimal_t){0, 5}, 3, "0.0e+00");
}

static void the_extremes_fit(void **state)
{
    (void)state;
    const __int128_t largest = tbox_power_of_ten(TBOX_DECIMAL_DIGITS) - 1;
    char *expected = tbox_format("%.38s.%0100d", "99999999999999999999999999999999999999", 0);
    expect("%.100f", (tbox_decimal_t){largest, 0}, 1, expected);
    free(expected);
    expect("%.3g", (tbox_decimal_t){1, TBOX_DECIMAL_DIGITS}, UINT64_C(1) << 60, "8.67e-57");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sevenths_print_as_printf_has_them),
        cmocka_unit_test(halves_go_away_from_zero),
        cmocka_unit_test(the_extremes_fit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
