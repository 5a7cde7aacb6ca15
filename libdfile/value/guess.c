/* Reading a value with no verdict. */
#include "dfile/guess.h"

#include "notation.h"
#include "sample.h"

enum { NANOSECOND_PLACES = 9, YEAR_DIGITS = 4 };

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_letter(char c)
{
    return ((unsigned char)c | 0x20U) - 'a' < 26;
}

static bool starts_with_year(tbox_slice_t text)
{
    text = tbox_slice_trim(text);
    size_t digits = 0;
    while (digits < text.size && is_digit(text.data[digits]))
        digits++;
    return digits >= YEAR_DIGITS;
}

static int order_of_dates(dfile_notation_t *notation)
{
    if (notation == NULL)
        return 0;
    return notation->dates == DFILE_DMY || notation->dates == DFILE_MDY
               ? (int)notation->dates
               : dfile_sampled_sign(notation, DFILE_DATE_ORDER);
}

int dfile_guess_time(dfile_type_t type, tbox_slice_t text, dfile_guess_t *guess)
{
    tbox_time_t time;
    const tbox_time_spelling_t spelling = tbox_read_time(text, &time);
    *guess = (dfile_guess_t){.class = TBOX_IS_TEXT};
    if (spelling == TBOX_NOT_A_TIME)
        return 0;
    const bool is_ambiguous = spelling == TBOX_EITHER_FIRST || spelling == TBOX_DOTTED_TIME;
    const int order = is_ambiguous ? order_of_dates(type.notation) : 0;
    if (order < 0)
        return -1;
    if (order == DFILE_MDY) {
        const int day = time.day;
        time.day = time.month;
        time.month = day;
    }
    const dfile_value_t value = {TBOX_IS_TIME, text, .time = tbox_instant_of(&time),
                                 .notation = type.notation};
    int64_t offset = 0;
    if (time.has_clock)
        dfile_find_offset(&value, &offset);
    const __int128_t second = tbox_power_of_ten(NANOSECOND_PLACES);
    *guess = (dfile_guess_t){
        TBOX_IS_TIME,
        {(value.time.seconds - offset) * second + time.nanosecond, NANOSECOND_PLACES},
        .has_late_year = !starts_with_year(text)};
    return 0;
}

int dfile_guess_value(dfile_type_t type, tbox_slice_t text, dfile_guess_t *guess)
{
    tbox_numeral_t numeral;
    const tbox_reading_t reading = tbox_read_numeral(text, &numeral);
    if (reading == TBOX_NO_NUMBER) {
        *guess = (dfile_guess_t){.class = TBOX_IS_EMPTY};
        return 0;
    }
    if (reading != TBOX_NUMBER || numeral.is_code)
        return dfile_guess_time(type, text, guess);
    char mark = numeral.point;
    if (numeral.is_ambiguous && dfile_find_mark(type, &mark) != DFILE_ACCEPTED)
        return -1;
    if (mark != numeral.point)
        numeral.number.scale = 0;
    const bool has_point = numeral.point != '\0';
    *guess = (dfile_guess_t){TBOX_IS_NUMBER, numeral.number, has_point,
                             .is_formatted =
                                 numeral.is_formatted ||
                                 (has_point && numeral.point != tbox_decimal_mark(type.point))};
    return 0;
}

int dfile_may_hold_only(dfile_type_t type, tbox_class_t class)
{
    if (type.kind >= DFILE_NUMBER)
        return (type.kind == DFILE_NUMBER) == (class == TBOX_IS_NUMBER);
    const dfile_tally_t *tally =
        type.notation != NULL ? dfile_tally(type.notation) : &(dfile_tally_t){0};
    if (tally == NULL)
        return -1;
    return tally->texts == 0 &&
           (class == TBOX_IS_NUMBER ? tally->dates + tally->times == 0
                                    : tally->numbers == tally->eights + tally->fourteens);
}

static bool seek_version(void *context, tbox_slice_t text, dfile_place_t place)
{
    (void)place;
    size_t points = 0;
    for (size_t i = 1; i + 1 < text.size; i++)
        points += text.data[i] == '.' && is_digit(text.data[i - 1]) && is_digit(text.data[i + 1]);
    bool *is_found = context;
    *is_found = points >= 2 && tbox_classify(text) == TBOX_IS_TEXT;
    return !*is_found;
}

int dfile_holds_versions(dfile_type_t type)
{
    bool is_found = false;
    for (size_t i = 0; type.notation != NULL && i < type.notation->contributor_count; i++) {
        const dfile_contributor_t *from = &type.notation->contributors[i];
        if (!is_found && from->sample != NULL && dfile_sample_file_count(from->sample) > 0 &&
            dfile_sample_visit(from->sample, 0, from->field, seek_version, &is_found) < 0)
            return -1;
    }
    return is_found;
}

static bool starts_with_month(const char *padded)
{
    static const char months[] = "janfebmaraprmayjunjulaugsepoctnovdec     ";
    const uint64_t mask = tbox_first_bytes(3);
    const uint64_t word = (tbox_load_word(padded) | tbox_repeat_byte(0x20)) & mask;
    bool is_found = false;
#pragma GCC unroll 12
    for (size_t month = 0; month < 12; month++)
        is_found |= (tbox_load_word(months + 3 * month) & mask) == word;
    return is_found;
}

/* After its digits, a number may have an exponent or a last minus, and a date a month's name, a
 * hyphen, or the T before its clock. */
bool dfile_is_evident_text(tbox_slice_t text, size_t digits)
{
    enum { DAY_DIGITS = 2, DATE_DIGITS = 8 };
    const tbox_slice_t rest = tbox_slice_from(text, digits);
    if (rest.size == 0)
        return false;
    const char first = rest.data[0], second = (char)(rest.size > 1 ? rest.data[1] : '\0');
    if (!is_letter(first))
        return first == '-' && digits > DAY_DIGITS && digits != YEAR_DIGITS &&
               (is_digit(second) || is_letter(second));
    if (digits > 0 && (second == '+' || second == '-' || (digits == DATE_DIGITS && first == 'T')))
        return false;
    return digits > YEAR_DIGITS || !tbox_may_be_value(text) || !starts_with_month(rest.data);
}
