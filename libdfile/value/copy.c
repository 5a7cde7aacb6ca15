/* Checking that a copy keeps a value's meaning. */
#include "copy.h"

#include "notation.h"

static bool is_order(dfile_dates_t dates)
{
    return dates == DFILE_DMY || dates == DFILE_MDY;
}

static bool options_differ(char point, dfile_dates_t dates, const dfile_entry_t *output)
{
    const bool states_mark = point != '.';
    const bool marks_differ = tbox_decimal_mark(point) != tbox_decimal_mark(output->point) ||
                              (output->point != '.' && !states_mark);
    return marks_differ ||
           (dates != output->dates && (dates == DFILE_MDY || is_order(output->dates)));
}

static bool zones_differ(dfile_type_t source, const dfile_entry_t *output)
{
    const tbox_zone_t *zone = dfile_field_zone(source);
    return zone != NULL && output->zone != NULL && zone != output->zone;
}

bool dfile_copy_needs_check(dfile_type_t source, const dfile_entry_t *output)
{
    const dfile_notation_t *notation = source.notation;
    if (notation == NULL)
        return tbox_decimal_mark(source.point) != tbox_decimal_mark(output->point) &&
               source.point != '.'; /* a C program writes in the output's own spelling */
    bool differ = zones_differ(source, output);
    for (size_t i = 0; i < notation->contributor_count; i++)
        differ |= options_differ(notation->contributors[i].point, notation->contributors[i].dates,
                                 output);
    return differ;
}

static int refuse(tbox_slice_t text, const char *what, const char *option, const char *type)
{
    return tbox_fail("%s would be read back as another %s; give the output %s, or give the field a "
                     "type in its input's layout: %s to convert it, or ( text ) to copy it",
                     tbox_show(text).text, what, option, type);
}

/* With no option, a reader takes 1.200 for 1.2, and refuses 1,200 unless its field has a sign. */
static int check_number(dfile_interpreter_t *source, const dfile_entry_t *output, tbox_slice_t text,
                        const tbox_numeral_t *numeral)
{
    dfile_value_t value;
    if (dfile_read_value(source, text, 0, TBOX_IS_TEXT, &value) != DFILE_ACCEPTED)
        return source->type.notation != NULL && source->type.notation->contributor_count > 1 ? -1
                                                                                             : 0;
    if (value.class != TBOX_IS_NUMBER || (output->point == '.' && numeral->point == ','))
        return 0;
    const bool is_fraction = value.number.scale > 0;
    if (is_fraction == (numeral->point == tbox_decimal_mark(output->point)))
        return 0;
    return refuse(text, "number",
                  tbox_decimal_mark(output->point) == ',' ? "no decimal-comma option"
                                                          : "the option decimal-comma",
                  "( decimal 3 )");
}

/* With no option, a reader puts the day first in 03.04.2026, and refuses 03/04/2026 likewise. */
static int check_time(dfile_interpreter_t *source, const dfile_entry_t *output, tbox_slice_t text)
{
    tbox_time_t time;
    dfile_value_t value;
    const tbox_time_spelling_t spelling = tbox_read_time(text, &time);
    const bool has_order =
        spelling == TBOX_DOTTED_TIME || (spelling == TBOX_EITHER_FIRST && is_order(output->dates));
    const bool has_zone = spelling != TBOX_NOT_A_TIME && zones_differ(source->type, output);
    if ((!has_order && !has_zone) ||
        dfile_read_value(source, text, 0, TBOX_IS_TEXT, &value) != DFILE_ACCEPTED ||
        value.class != TBOX_IS_TIME)
        return 0;
    const int64_t seconds = value.time.seconds;
    const bool is_day_first = tbox_day_of(seconds) == tbox_time_days(&time);
    if (has_order && time.day != time.month && is_day_first == (output->dates == DFILE_MDY))
        return refuse(text, "date", is_day_first ? "the option dates=dmy" : "the option dates=mdy",
                      time.has_clock ? "( time )" : "( date )");
    if (has_zone && value.time.form == TBOX_LOCAL_TIME &&
        tbox_zone_utc(dfile_zone_of(&value), seconds) != tbox_zone_utc(output->zone, seconds))
        return refuse(text, "time", "the zone= of its input", "( time )");
    return 0;
}

int dfile_check_copy(dfile_interpreter_t *source, const dfile_entry_t *output, tbox_slice_t text)
{
    enum { SHORTEST_AMBIGUOUS = sizeof "1.200" - 1, SHORTEST_DATE = sizeof "1/2/2026" - 1 };
    uint64_t units;
    int scale;
    if (text.size < SHORTEST_AMBIGUOUS || !tbox_may_be_value(text) ||
        (tbox_decimal_parse_short(text, source->mark, &units, &scale) && scale != 3))
        return 0;
    tbox_instant_t instant;
    if (output->zone == NULL && tbox_instant_parse_quickly(text, &instant))
        return 0;
    tbox_numeral_t numeral;
    if (tbox_read_numeral(text, &numeral) == TBOX_NUMBER)
        return numeral.is_ambiguous ? check_number(source, output, text, &numeral) : 0;
    return text.size >= SHORTEST_DATE ? check_time(source, output, text) : 0;
}

static unsigned sign_of_mark(char mark)
{
    return mark == '.' ? DFILE_SHOWS_POINT : mark == ',' ? DFILE_SHOWS_COMMA : 0;
}

static unsigned sign_of_order(int order)
{
    return order == DFILE_DMY   ? DFILE_SHOWS_DAY_FIRST
           : order == DFILE_MDY ? DFILE_SHOWS_MONTH_FIRST
                                : 0;
}

static unsigned examine(tbox_slice_t text)
{
    uint64_t units;
    int scale;
    tbox_instant_t instant;
    tbox_numeral_t numeral;
    tbox_time_t time;
    if (tbox_decimal_parse_short(text, '.', &units, &scale) && scale != 3)
        return scale > 0 ? DFILE_SHOWS_POINT : 0;
    if (text.size == 0 || tbox_instant_parse_quickly(text, &instant))
        return 0;
    if (tbox_read_numeral(text, &numeral) != TBOX_NOT_A_NUMBER)
        return !numeral.is_ambiguous  ? sign_of_mark(numeral.mark)
               : numeral.point == '.' ? DFILE_SHOWS_POINT_OR_GROUP
                                      : DFILE_SHOWS_COMMA_OR_GROUP;
    const tbox_time_spelling_t spelling = tbox_read_time(text, &time);
    return spelling == TBOX_NOT_A_TIME ? DFILE_SHOWS_TEXT
           : spelling == TBOX_EITHER_FIRST || spelling == TBOX_DOTTED_TIME
               ? DFILE_SHOWS_EITHER_FIRST
               : sign_of_order(dfile_date_order_of(spelling));
}

unsigned dfile_gather_signs(const dfile_batch_t *batch, size_t field, unsigned signs,
                            unsigned enough)
{
    for (size_t position = 0; position < batch->count && !(signs & enough); position++)
        signs |= examine(dfile_batch_value(batch, position, field));
    return signs;
}

int dfile_settle_signs(dfile_type_t type, unsigned signs)
{
    char mark = 0;
    dfile_dates_t order = DFILE_DATES_UNSTATED;
    if (signs & DFILE_SHOWS_TEXT)
        return (int)signs;
    if ((signs & (DFILE_SHOWS_POINT_OR_GROUP | DFILE_SHOWS_COMMA_OR_GROUP) &&
         !(signs & (DFILE_SHOWS_POINT | DFILE_SHOWS_COMMA)) &&
         dfile_find_mark(type, &mark) != DFILE_ACCEPTED) ||
        (signs & DFILE_SHOWS_EITHER_FIRST &&
         !(signs & (DFILE_SHOWS_DAY_FIRST | DFILE_SHOWS_MONTH_FIRST)) &&
         dfile_find_date_order(type, &order) != DFILE_ACCEPTED))
        return -1;
    return (int)(signs | sign_of_mark(mark) | sign_of_order((int)order));
}

/* Among text, 1.200 is 1.2 whatever the sample shows; so the input is asked how it reads that. */
int dfile_check_strays(dfile_type_t source, unsigned signs)
{
    static const char example[sizeof "1.200" + TBOX_PADDING] = "1.200";
    if (!(signs & DFILE_SHOWS_POINT_OR_GROUP) ||
        signs & (DFILE_SHOWS_POINT | DFILE_SHOWS_COMMA | DFILE_SHOWS_TEXT))
        return 0;
    dfile_interpreter_t interpreter = dfile_interpreter(source, NULL);
    dfile_value_t value;
    if (dfile_read_value(&interpreter, tbox_slice_of(example), 0, TBOX_IS_TEXT, &value) !=
            DFILE_ACCEPTED ||
        value.number.scale > 0)
        return 0;
    return tbox_fail("its numbers such as 1.200 would be read back with a decimal point, as none "
                     "of those written shows the comma that its input has; give the output the "
                     "option decimal-comma, or give the field a type in its input's layout, such "
                     "as ( decimal 2 )");
}

/* A field that has both ways already is no worse for more. */
static bool brings_other(unsigned old, unsigned new, unsigned ways)
{
    return (old & ways) != 0 && (new &ways & ~old) != 0;
}

int dfile_check_signs(unsigned old, unsigned new)
{
    if ((old | new) & DFILE_SHOWS_TEXT)
        return 0;
    if (brings_other(old, new, DFILE_SHOWS_POINT | DFILE_SHOWS_COMMA))
        return tbox_fail("its numbers have the decimal mark '%c', and the new ones have '%c'; give "
                         "the output %s, and the field a type such as ( decimal 2 ) in its input's "
                         "layout, so that they are converted",
                         old & DFILE_SHOWS_POINT ? '.' : ',', old & DFILE_SHOWS_POINT ? ',' : '.',
                         old & DFILE_SHOWS_POINT ? "no decimal-comma option"
                                                 : "the option decimal-comma");
    if (brings_other(old, new, DFILE_SHOWS_DAY_FIRST | DFILE_SHOWS_MONTH_FIRST))
        return tbox_fail("its dates have the %s first, and the new ones have not; give the field "
                         "the type ( date ) or ( time ) in its input's layout, so that they start "
                         "with the year",
                         old & DFILE_SHOWS_DAY_FIRST ? "day" : "month");
    return 0;
}
