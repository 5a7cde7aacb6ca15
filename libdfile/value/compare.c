/* The order and the equality of two values. */
#include "notation.h"

static int sign_of(int64_t difference)
{
    return (difference > 0) - (difference < 0);
}

bool dfile_number_as_time(const dfile_value_t *value, tbox_instant_t *time)
{
    const tbox_slice_t text = tbox_slice_trim(value->text);
    if ((text.size == 8 || text.size == 14) && tbox_instant_parse_quickly(text, time))
        return true;
    return value->notation != NULL && value->notation->dates == DFILE_EXCEL &&
           tbox_read_serial_time(value->number, time);
}

const tbox_zone_t *dfile_zone_of(const dfile_value_t *value)
{
    return value->notation != NULL ? value->notation->zone : NULL;
}

bool dfile_find_offset(const dfile_value_t *value, int64_t *offset)
{
    const tbox_zone_t *zone = dfile_zone_of(value);
    const tbox_instant_t time = value->time;
    *offset = zone == NULL || tbox_has_offset(time)
                  ? time.offset * 60
                  : time.seconds - tbox_zone_utc(zone, time.seconds);
    return zone != NULL || tbox_has_offset(time);
}

dfile_verdict_t dfile_check_zones(const dfile_value_t *value)
{
    if (value->time.form != TBOX_LOCAL_TIME || value->notation == NULL ||
        !value->notation->has_several_zones)
        return DFILE_ACCEPTED;
    tbox_set_error("%s has no offset, and the inputs of its field differ in their zone=; first put "
                   "them in one zone, with convert-time",
                   tbox_show(value->text).text);
    return DFILE_FATAL;
}

/* A computed time may have no text yet. */
static tbox_shown_t show_time(const dfile_value_t *value)
{
    char text[TBOX_INSTANT_SIZE];
    return tbox_show(value->text.size > 0
                         ? value->text
                         : (tbox_slice_t){text, tbox_instant_print(value->time, text)});
}

dfile_verdict_t dfile_align_times(const dfile_value_t *a, const dfile_value_t *b, int64_t *shift)
{
    *shift = 0;
    if (a->time.form == TBOX_DATE || b->time.form == TBOX_DATE ||
        (a->is_constant && !tbox_has_offset(a->time)) ||
        (b->is_constant && !tbox_has_offset(b->time)))
        return DFILE_ACCEPTED;
    if (dfile_check_zones(a) != DFILE_ACCEPTED || dfile_check_zones(b) != DFILE_ACCEPTED)
        return DFILE_FATAL;
    int64_t first, second;
    const bool has_first = dfile_find_offset(a, &first), has_second = dfile_find_offset(b, &second);
    if (has_first && has_second)
        *shift = second - first;
    else if (first + second != 0 && !a->is_constant && !b->is_constant) {
        tbox_set_error("%s is a local time, and %s is not; give the dfile of the first its zone, "
                       "with the option zone=NAME",
                       show_time(has_first ? b : a).text, show_time(has_first ? a : b).text);
        return DFILE_FATAL;
    }
    return DFILE_ACCEPTED;
}

/* A date stands for its whole day. */
static dfile_verdict_t compare_times(const dfile_value_t *a, const dfile_value_t *b, int *order)
{
    if (a->time.form == TBOX_DATE || b->time.form == TBOX_DATE) {
        *order = sign_of(tbox_day_of(a->time.seconds) - tbox_day_of(b->time.seconds));
        return DFILE_ACCEPTED;
    }
    int64_t shift;
    const dfile_verdict_t verdict = dfile_align_times(a, b, &shift);
    const int64_t seconds = a->time.seconds - (b->time.seconds - shift);
    *order = sign_of(seconds != 0 ? seconds : a->time.nanosecond - b->time.nanosecond);
    return verdict;
}

/* Two values as times, if that is what they are beside each other. */
static bool as_times(const dfile_value_t *a, const dfile_value_t *b, dfile_value_t times[2])
{
    times[0] = *a;
    times[1] = *b;
    if (a->class == TBOX_IS_NUMBER && b->class == TBOX_IS_NUMBER)
        return a->text.size != b->text.size && a->text.size + b->text.size == 8 + 14 &&
               tbox_read_digit_time(a->text, &times[0].time) &&
               tbox_read_digit_time(b->text, &times[1].time);
    for (dfile_value_t *each = times; each < times + 2; each++)
        if (each->class != TBOX_IS_TIME &&
            (each->class != TBOX_IS_NUMBER || !dfile_number_as_time(each, &each->time)))
            return false;
    return true;
}

static bool are_just_numbers(const dfile_value_t *a, const dfile_value_t *b)
{
    return a->class == TBOX_IS_NUMBER && b->class == TBOX_IS_NUMBER &&
           a->text.size + b->text.size != 8 + 14;
}

/* Blames the value that is not a constant; and of two such, text before a number before a time. */
static dfile_verdict_t refuse_mixture(const dfile_value_t *a, const dfile_value_t *b)
{
    const bool blames_a = a->is_constant != b->is_constant
                              ? b->is_constant
                              : a->class == TBOX_IS_TEXT || b->class == TBOX_IS_TIME;
    const dfile_value_t *odd = blames_a ? a : b, *other = blames_a ? b : a;
    if (other->class == TBOX_IS_TIME)
        dfile_refuse_time(odd->text);
    else if (odd->class == TBOX_IS_TEXT && tbox_classify(odd->text) == TBOX_IS_NUMBER &&
             !tbox_is_strict())
        tbox_set_error("%s is compared with a number, but its field also holds text; write "
                       "( number X ) for numbers",
                       tbox_show(odd->text).text);
    else
        dfile_refuse_number((dfile_type_t){.point = '.'}, odd->text);
    if (!other->is_constant)
        tbox_set_error(
            "%s; it is compared with %s, and ( text X ) would compare bytes", tbox_error(),
            other->class == TBOX_IS_TIME ? show_time(other).text : tbox_show(other->text).text);
    return DFILE_REFUSED;
}

dfile_verdict_t dfile_compare_values(const dfile_value_t *a, const dfile_value_t *b, int *order)
{
    dfile_value_t times[2];
    if (a->class == TBOX_IS_TIME && b->class == TBOX_IS_TIME)
        return compare_times(a, b, order);
    const bool a_is_text = a->class == TBOX_IS_TEXT || a->class == TBOX_IS_EMPTY;
    const bool b_is_text = b->class == TBOX_IS_TEXT || b->class == TBOX_IS_EMPTY;
    if (a_is_text && b_is_text)
        *order = sign_of(tbox_padded_compare(a->text, b->text));
    else if (a->class == TBOX_IS_EMPTY || b->class == TBOX_IS_EMPTY)
        *order = DFILE_UNORDERED;
    else if (!are_just_numbers(a, b) && as_times(a, b, times))
        return compare_times(&times[0], &times[1], order);
    else if (a->class == b->class)
        *order = tbox_decimal_compare(a->number, b->number);
    else
        return refuse_mixture(a, b);
    return DFILE_ACCEPTED;
}

dfile_verdict_t dfile_compare_in_order(const dfile_value_t *a, const dfile_value_t *b, int *order)
{
    dfile_value_t times[2];
    const dfile_verdict_t verdict = dfile_compare_values(a, b, order);
    if (verdict == DFILE_ACCEPTED && *order == 0 && as_times(a, b, times) &&
        (times[0].time.form == TBOX_DATE || times[1].time.form == TBOX_DATE)) {
        const int64_t seconds = times[0].time.seconds - times[1].time.seconds;
        *order =
            sign_of(seconds != 0 ? seconds : times[0].time.nanosecond - times[1].time.nanosecond);
    }
    return verdict;
}

dfile_verdict_t dfile_equal_values(const dfile_value_t *a, const dfile_value_t *b, bool *equal)
{
    dfile_value_t times[2];
    if (!are_just_numbers(a, b) && as_times(a, b, times)) {
        int order;
        const dfile_verdict_t verdict = compare_times(&times[0], &times[1], &order);
        *equal = order == 0;
        return verdict;
    }
    if (a->class == TBOX_IS_NUMBER && b->class == TBOX_IS_NUMBER && !a->is_label && !b->is_label)
        *equal = tbox_decimal_compare(a->number, b->number) == 0;
    else
        *equal = a->class == b->class && tbox_padded_equal(a->text, b->text);
    return DFILE_ACCEPTED;
}
