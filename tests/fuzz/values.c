/* Two values, with a form feed between: the quick readers against the general ones, printing
 * against reading, and comparison against itself the other way round. */
#include "dfile/value.h"
#include "harness.h"

static bool are_same(tbox_instant_t a, tbox_instant_t b)
{
    return a.seconds == b.seconds && a.nanosecond == b.nanosecond && a.offset == b.offset &&
           a.form == b.form;
}

static void check_numeral(tbox_slice_t text, char mark)
{
    tbox_numeral_t numeral;
    uint64_t units;
    int scale;
    const bool is_number = tbox_read_numeral(text, &numeral) == TBOX_NUMBER;
    require(!is_number || tbox_may_be_value(text));
    if (!tbox_read_grouped(text, mark, &units, &scale))
        return;
    require(is_number && (numeral.is_ambiguous ? numeral.point != mark : numeral.mark == mark));
    numeral.number.scale *= !numeral.is_ambiguous;
    require(tbox_decimal_compare(numeral.number, (tbox_decimal_t){units, scale}) == 0);
}

static void check_time(tbox_slice_t text)
{
    tbox_instant_t quick;
    tbox_time_t time, again;
    const tbox_time_spelling_t spelling = tbox_read_time(text, &time);
    if (tbox_instant_parse_quickly(text, &quick))
        require(spelling == TBOX_ISO_TIME && are_same(quick, tbox_instant_of(&time)));
    if (spelling == TBOX_NOT_A_TIME)
        return;
    char printed[TBOX_INSTANT_SIZE];
    const size_t size = tbox_instant_print(tbox_instant_of(&time), printed);
    require(tbox_may_be_value(text) && tbox_time_parse((tbox_slice_t){printed, size}, &again));
    require(are_same(tbox_instant_of(&time), tbox_instant_of(&again)));
}

static bool is_accepted(dfile_verdict_t verdict)
{
    if (verdict != DFILE_ACCEPTED)
        fuzz_check_reason();
    return verdict == DFILE_ACCEPTED;
}

static bool read_value(dfile_interpreter_t *interpreter, tbox_slice_t text, tbox_class_t beside,
                       dfile_value_t *value)
{
    dfile_interpreter_t other = dfile_interpreter(interpreter->type, NULL);
    tbox_decimal_t number;
    tbox_instant_t time;
    check_numeral(text, tbox_decimal_mark(interpreter->type.point));
    check_time(text);
    const bool is_number = is_accepted(dfile_read_number(&other, text, 0, &number));
    const bool is_time = is_accepted(dfile_read_time(&other, text, 0, &time));
    if (!is_accepted(dfile_read_value(interpreter, text, 0, beside, value)))
        return false;
    require(value->class != TBOX_IS_NUMBER ||
            (is_number && tbox_decimal_compare(number, value->number) == 0));
    require(value->class != TBOX_IS_TIME || (is_time && are_same(time, value->time)));
    return true;
}

void fuzz_one(tbox_slice_t input)
{
    const unsigned choices = fuzz_take_byte(&input);
    const char point = (char)((choices & 1 ? ',' : '.') | (choices & 2 ? TBOX_ACCOUNTING : 0));
    const tbox_class_t beside = choices & 4 ? TBOX_IS_NUMBER : TBOX_IS_TEXT;
    dfile_interpreter_t interpreter =
        dfile_interpreter((dfile_type_t){DFILE_UNTYPED, .point = point}, NULL);
    dfile_value_t a, b;
    if (!read_value(&interpreter, fuzz_take_part(&input), beside, &a) ||
        !read_value(&interpreter, input, beside, &b))
        return;
    int order, reverse;
    bool equal;
    const bool has_order = is_accepted(dfile_compare_values(&a, &b, &order));
    require(is_accepted(dfile_compare_values(&b, &a, &reverse)) == has_order);
    if (!has_order)
        return;
    require(reverse == (order == DFILE_UNORDERED ? order : -order));
    require(is_accepted(dfile_equal_values(&a, &b, &equal)) && (!equal || order == 0));
}
