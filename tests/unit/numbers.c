/* Reading, comparing, printing and encoding exact decimals. */
#include "support.h"
#include "tbox/decimal_key.h"

#define NINES "99999999999999999999999999999999999999"

static tbox_decimal_t number_of(const char *text)
{
    tbox_decimal_t number;
    require(tbox_decimal_parse(tbox_slice_of(text), '.', &number) == TBOX_NUMBER);
    return number;
}

static void spellings_print_in_one_form(void **state)
{
    (void)state;
    static const char *const pairs[][2] = {
        {"0012", "12"},
        {"+1.50", "1.5"},
        {"-0.00", "0"},
        {" \t7 ", "7"},
        {".5", "0.5"},
        {"5.", "5"},
        {"1e3", "1000"},
        {"-12.5E-3", "-0.0125"},
        {"0e999999999999", "0"},
        {"100", "100"},
        {NINES, NINES},
        {"-." NINES, "-0." NINES},
        {"0000000000000000000000000000000000000000001.0000000000000000000000000000000000000000",
         "1"},
        {"7300000000000000101", "7300000000000000101"},
    };
    for (size_t i = 0; i < TBOX_COUNT(pairs); i++) {
        char text[TBOX_DECIMAL_TEXT_SIZE] = "";
        tbox_decimal_print(number_of(pairs[i][0]), '.', text);
        assert_string_equal(text, pairs[i][1]);
    }
}

static void expect_reading(const char *const texts[], tbox_reading_t reading)
{
    tbox_decimal_t number;
    for (; *texts != NULL; texts++)
        assert_int_equal(tbox_decimal_parse(tbox_slice_of(*texts), '.', &number), reading);
}

static void other_text_is_refused(void **state)
{
    (void)state;
    expect_reading((const char *[]){"", "  ", NULL}, TBOX_NO_NUMBER);
    expect_reading((const char *[]){".", "-", "+.", "e5", "1e", "1e+", "1 2", "- 1", "--1", "1.2.3",
                                    "1,234.50", "0x10", "inf", "nan", "12AB", "5-", NULL},
                   TBOX_NOT_A_NUMBER);
    expect_reading((const char *[]){"9" NINES, "1e38", "1e-39", "1." NINES, "1e99999999999", NULL},
                   TBOX_NUMBER_TOO_LONG);
}

static void the_short_way_agrees_with_the_long(void **state)
{
    (void)state;
    static const char bytes[] = "0123456789012345678901234567899.,.,-/: \xb0\xae";
    size_t taken[2] = {0};
    for (int trial = 0; trial < 300000; trial++) {
        char padded[32], point = draw(2) ? '.' : ',';
        for (size_t i = 0; i < sizeof padded; i++)
            padded[i] = bytes[draw(sizeof bytes)];
        tbox_slice_t text = {padded, draw(trial % 2 ? 10 : 18)};
        uint64_t units;
        int scale;
        tbox_decimal_t number;
        if (!(trial % 2 ? tbox_decimal_parse_short : tbox_decimal_parse_long)(text, point, &units,
                                                                              &scale))
            continue;
        require(tbox_decimal_parse(text, point, &number) == TBOX_NUMBER);
        require(tbox_decimal_compare(number, (tbox_decimal_t){units, scale}) == 0);
        taken[text.size > 8]++;
    }
    assert_true(taken[0] > 40000 && taken[1] > 1000);
}

static int compare_keys(tbox_decimal_t a, tbox_decimal_t b)
{
    char left[TBOX_DECIMAL_KEY_SIZE], right[TBOX_DECIMAL_KEY_SIZE];
    size_t left_size = tbox_decimal_key(a, left), right_size = tbox_decimal_key(b, right);
    int order = memcmp(left, right, tbox_min(left_size, right_size));
    require(left[0] != 0 && (order != 0 || left_size == right_size));
    return sign_of(order);
}

static void comparisons_and_keys_follow_the_number_line(void **state)
{
    (void)state;
    static const char *const rising[] = {
        "-9.9e37",
        "-100",
        "-10.01",
        "-10",
        "-1.5",
        "-1",
        "-1e-38",
        "0",
        "1e-38",
        "0.1",
        "0.1001",
        "0.11",
        "1",
        "1.00000000000000000001",
        "9",
        "10",
        "7300000000000000101",
        "7300000000000000102",
        NINES,
    };
    for (int i = 0; i < (int)TBOX_COUNT(rising); i++) {
        for (int j = 0; j < (int)TBOX_COUNT(rising); j++) {
            tbox_decimal_t a = number_of(rising[i]), b = number_of(rising[j]);
            assert_int_equal(tbox_decimal_compare(a, b), sign_of(i - j));
            assert_int_equal(compare_keys(a, b), sign_of(i - j));
        }
    }
    for (int trial = 0; trial < 100000; trial++) {
        tbox_decimal_t a = {(int)draw(4000) - 2000, (int)draw(4)};
        tbox_decimal_t b = {(int)draw(400) - 200, (int)draw(3)};
        assert_int_equal(compare_keys(a, b), tbox_decimal_compare(a, b));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spellings_print_in_one_form),
        cmocka_unit_test(other_text_is_refused),
        cmocka_unit_test(the_short_way_agrees_with_the_long),
        cmocka_unit_test(comparisons_and_keys_follow_the_number_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
