/* Each quick way to read a number or a time, against the general one. */
#include "dfile/value.h"
#include "support.h"
#include "tbox/decimal_key.h"

enum { TRIALS = 150000, ROOM = 48 + TBOX_PADDING };

/* Fills a picture's # with digits, which are often 0, and now and then spoils or drops a byte.
 * What follows the text could pass for more of it. */
static tbox_slice_t draw_text(const char *const pictures[], size_t count, char padded[ROOM])
{
    static const char others[] = "0123456789.,-+:/ TZe\xb0\xac";
    const char *picture = pictures[draw(count)];
    for (size_t i = 0; i < ROOM; i++)
        padded[i] = others[draw(sizeof others)];
    size_t size = 0;
    for (; *picture != '\0'; picture++) {
        if (draw(60) == 0)
            size += draw(2);
        else
            padded[size++] = *(*picture != '#' ? picture : &"0000123456789"[draw(13)]);
    }
    return (tbox_slice_t){padded, size};
}

static tbox_slice_t draw_numeral(char mark, char padded[ROOM])
{
    static const char *const pictures[] = {
        "#",         "##.#",        "#.###",      "###.###",          "#,###",
        "##,###.##", "###,###,###", "#,###.####", "#,###.#####",      "###,###,###,###.####",
        "-#,###.##", "-#####.###",  "#########",  "#.#######",        "########.#######",
        "#,##.###",  "##########.", "#,###,##",   "################", "#,###,###,###,###,###",
    };
    const tbox_slice_t text = draw_text(pictures, TBOX_COUNT(pictures), padded);
    for (size_t i = 0; i < text.size && mark == ','; i++)
        if (padded[i] == '.' || padded[i] == ',')
            padded[i] = (char)('.' + ',' - padded[i]);
    return text;
}

static void groups_read_as_numerals_do(void **state)
{
    (void)state;
    size_t taken = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        char padded[ROOM];
        const char mark = draw(2) ? '.' : ',';
        const tbox_slice_t text = draw_numeral(mark, padded);
        tbox_numeral_t numeral;
        uint64_t units;
        int scale;
        if (!tbox_read_grouped(text, mark, &units, &scale))
            continue;
        require(tbox_read_numeral(text, &numeral) == TBOX_NUMBER);
        require(numeral.is_ambiguous ? numeral.point != mark : numeral.mark == mark);
        numeral.number.scale *= !numeral.is_ambiguous;
        require(tbox_decimal_compare(numeral.number, (tbox_decimal_t){units, scale}) == 0);
        taken++;
    }
    assert_true(taken > TRIALS / 10);
}

/* An interpreter with no shapes to let through takes the general way. */
static void an_interpreter_learns_nothing_wrong(void **state)
{
    (void)state;
    static const char points[] = {'.', ',', '.' | TBOX_ACCOUNTING, ',' | TBOX_ACCOUNTING};
    for (size_t i = 0; i < TBOX_COUNT(points); i++) {
        const dfile_type_t type = {DFILE_UNTYPED, .point = points[i]};
        dfile_interpreter_t practised = dfile_interpreter(type, NULL);
        for (int trial = 0; trial < TRIALS / 4; trial++) {
            char padded[ROOM];
            const tbox_slice_t text = draw_numeral(tbox_decimal_mark(type.point), padded);
            dfile_interpreter_t fresh = dfile_interpreter(type, NULL);
            dfile_value_t quick, general;
            fresh.plain_scales = 0;
            const dfile_verdict_t verdict =
                dfile_read_value(&fresh, text, 0, TBOX_IS_NUMBER, &general);
            const bool is_number = verdict == DFILE_ACCEPTED && general.class == TBOX_IS_NUMBER;
            if (dfile_read_value(&practised, text, 0, TBOX_IS_NUMBER, &quick) != verdict ||
                (verdict == DFILE_ACCEPTED && quick.class != general.class) ||
                (is_number && (tbox_decimal_compare(quick.number, general.number) != 0 ||
                               quick.is_label != general.is_label)))
                fail_msg("%s is read in two ways", tbox_show(text).text);
        }
        assert_true(practised.grouped_scales != 0);
    }
}

static tbox_decimal_t draw_decimal(void)
{
    tbox_decimal_t number = {0, draw(2) ? (int)draw(4) : (int)draw(TBOX_DECIMAL_DIGITS + 1)};
    for (size_t left = draw(2) ? draw(6) : draw(TBOX_DECIMAL_DIGITS + 1); left > 0; left--)
        number.units = 10 * number.units + (draw(3) ? draw(10) : 0);
    number.units *= draw(3) ? 1 : -1;
    return number;
}

static void keys_have_the_order_of_their_numbers_and_give_them_back(void **state)
{
    (void)state;
    for (int trial = 0; trial < TRIALS; trial++) {
        char keys[2][TBOX_DECIMAL_KEY_SIZE + TBOX_PADDING] = {{0}};
        tbox_decimal_t a = draw_decimal(), b = draw_decimal(), back;
        if (draw(2) && tbox_decimal_whole_digits(a) + a.scale < 26) {
            const int more = (int)draw(12);
            b = (tbox_decimal_t){a.units * tbox_power_of_ten(more) + draw(3) - 1, a.scale + more};
        }
        const size_t size = tbox_decimal_key(a, keys[0]);
        const int order = memcmp(keys[0], keys[1], tbox_min(size, tbox_decimal_key(b, keys[1])));
        const int expected = tbox_decimal_compare(a, b);
        assert_int_equal((order > 0) - (order < 0), (expected > 0) - (expected < 0));
        assert_int_equal(tbox_decimal_key_size(keys[0], 0), size);
        assert_int_equal(tbox_decimal_of_key(keys[0], 0, &back), size);
        assert_int_equal(tbox_decimal_compare(a, back), 0);
    }
}

static void instants_read_as_times_do(void **state)
{
    (void)state;
    static const char *const pictures[] = {
        "####-0#-2#",
        "20##-02-2#",
        "20##-1#-3#",
        "20##0#1#",
        "####1#0#2#5#6#",
        "####0#2#1#3#5#",
        "20##-0#-1# 2#:5#:5#",
        "20##-0#-1#T1#:##:##Z",
        "20##-0#-1#T1#:3#:3#+1#:3#",
        "20##-0#-1#T1#:3#:3#-##:##",
        "20##-0#-1#T1#:3#:3#.#",
        "20##-0#-1# 0#:3#:3#.###Z",
        "20##-0#-1# 0#:3#:3#.######-0#:00",
        "20##-0#-1# 0#:3#:3#.#######+0#00",
        "20##-0#-1# 0#:3#:3#.#########",
    };
    size_t taken = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        char padded[ROOM], quick[TBOX_INSTANT_SIZE + 1] = "", general[TBOX_INSTANT_SIZE + 1] = "";
        const tbox_slice_t text = draw_text(pictures, TBOX_COUNT(pictures), padded);
        tbox_instant_t instant;
        tbox_time_t time;
        if (!tbox_instant_parse_quickly(text, &instant))
            continue;
        if (tbox_read_time(text, &time) != TBOX_ISO_TIME)
            fail_msg("%s is no time", tbox_show(text).text);
        tbox_instant_print(instant, quick);
        tbox_instant_print(tbox_instant_of(&time), general);
        assert_string_equal(quick, general);
        taken++;
    }
    assert_true(taken > TRIALS / 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(groups_read_as_numerals_do),
        cmocka_unit_test(an_interpreter_learns_nothing_wrong),
        cmocka_unit_test(keys_have_the_order_of_their_numbers_and_give_them_back),
        cmocka_unit_test(instants_read_as_times_do),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
