/* Why a value is not a number or a time. An option is named only if the value would then be one. */
#include "notation.h"
#include "tbox/text.h"

bool dfile_stands_for_null(tbox_slice_t text)
{
    static const char *const words[] = {"NA",  "N/A",  "#N/A", "n.a.", "NaN", "NULL", "(null)",
                                        "nil", "None", "\\N",  "-",    "--",  "?",    "."};
    for (size_t i = 0; i < TBOX_COUNT(words); i++)
        if (tbox_equal_ignoring_case(text, tbox_slice_of(words[i])))
            return true;
    return false;
}

static dfile_verdict_t refuse(tbox_slice_t text, const char *what, const char *remedy)
{
    if (dfile_stands_for_null(text))
        tbox_set_error("%s is not %s; if it means no value, give the dfile the option null=%.*s",
                       tbox_show(text).text, what, (int)text.size, text.data);
    else
        tbox_set_error("%s is not %s; %s", tbox_show(text).text, what, remedy);
    return DFILE_REFUSED;
}

/* For a numeral that the dfile's options, or a strict run, rule out. */
static const char *advise_options(dfile_type_t type, const tbox_numeral_t *numeral)
{
    const char mark = tbox_decimal_mark(type.point);
    if (numeral->mark == '.' && mark == ',')
        return "this dfile has the decimal-comma option, so correct the value or drop the option";
    if (numeral->mark == ',' && mark == '.')
        return numeral->is_formatted && tbox_is_strict()
                   ? "give the dfile the options decimal-comma,accounting if the comma is its "
                     "decimal mark"
                   : "give the dfile the decimal-comma option if the comma is its decimal mark";
    return numeral->is_ambiguous && numeral->point == ','
               ? "give the dfile the option accounting if the comma groups thousands, or "
                 "decimal-comma if it is the decimal mark"
               : "give the dfile the option accounting";
}

dfile_verdict_t dfile_refuse_number(dfile_type_t type, tbox_slice_t text)
{
    tbox_numeral_t numeral;
    const tbox_reading_t reading = tbox_read_numeral(text, &numeral);
    if (reading == TBOX_NUMBER_TOO_LONG) {
        tbox_decimal_refuse(text, reading);
        return DFILE_REFUSED;
    }
    if (reading == TBOX_NUMBER)
        return refuse(text, "a number",
                      numeral.is_code ? "write ( number X ) if its E is an exponent"
                                      : advise_options(type, &numeral));
    return refuse(text, "a number",
                  tbox_classify(text) == TBOX_IS_TIME
                      ? "compare it with a date, or take a part of it, as ( year X ) does"
                      : "correct the value or filter the record out");
}

dfile_verdict_t dfile_refuse_time(tbox_slice_t text)
{
    enum { SERIAL_OF_1920 = 7306, SERIAL_OF_2200 = 109575 };
    tbox_time_t time;
    tbox_numeral_t numeral;
    const tbox_time_spelling_t spelling = tbox_read_time(text, &time);
    if (spelling == TBOX_SHORT_YEAR)
        tbox_set_error("%s is a date whose year has two digits; read it with parse-time or a "
                       "layout's format, such as %%d/%%m/%%y",
                       tbox_show(text).text);
    else if (spelling != TBOX_NOT_A_TIME)
        refuse(text, "a date or time such as 2026-03-09, as --strict requires",
               "give the dfile the option dates=dmy or dates=mdy");
    else if (tbox_read_numeral(text, &numeral) == TBOX_NUMBER &&
             tbox_decimal_compare(numeral.number, (tbox_decimal_t){SERIAL_OF_1920, 0}) >= 0 &&
             tbox_decimal_compare(numeral.number, (tbox_decimal_t){SERIAL_OF_2200, 0}) < 0)
        refuse(text, "a date or time",
               "if it counts days as a spreadsheet does, give the dfile the option dates=excel");
    else if (dfile_stands_for_null(text))
        refuse(text, "a date or time", "");
    else
        tbox_time_refuse(text);
    return DFILE_REFUSED;
}
