/* Times as people write them: a date of three parts in some order, and then perhaps a clock. */
#include "tbox/text.h"
#include "tbox/value.h"

/* Outside these years, three numbers with marks between are more likely a version or a code. 9999
 * stands for "for ever". */
enum { FIRST_LIKELY_YEAR = 1800, FIRST_DIGIT_YEAR = 1900, LAST_LIKELY_YEAR = 2199 };

enum { SHORTEST = sizeof "1/2/26" - 1, LONGEST = 64 };

/* One part of a date. A month's name has no digits. */
typedef struct {
    int number, digits;
} part_t;

static bool is_likely_year(int year, int first)
{
    return (year >= first && year <= LAST_LIKELY_YEAR) || year == TBOX_LAST_YEAR;
}

/* Takes one to four digits. */
static bool take_digits(tbox_slice_t *text, part_t *part)
{
    *part = (part_t){0};
    for (; text->size > 0 && text->data[0] >= '0' && text->data[0] <= '9' && part->digits <= 4;
         part->digits++) {
        part->number = part->number * 10 + (text->data[0] - '0');
        *text = tbox_slice_from(*text, 1);
    }
    return part->digits >= 1 && part->digits <= 4;
}

static bool take_word(tbox_slice_t *text, const char *word)
{
    const size_t size = strlen(word);
    if (text->size < size ||
        !tbox_equal_ignoring_case((tbox_slice_t){text->data, size}, (tbox_slice_t){word, size}))
        return false;
    *text = tbox_slice_from(*text, size);
    return true;
}

/* Takes a whole name, its first three letters, or Sept. */
static bool take_month_name(tbox_slice_t *text, part_t *part)
{
    static const char *const names[] = {"january",   "february", "march",    "april",
                                        "may",       "june",     "july",     "august",
                                        "september", "october",  "november", "december"};
    for (int month = 1; month <= 12; month++) {
        const char *name = names[month - 1];
        size_t size = 0;
        while (size < text->size && name[size] != '\0' &&
               tbox_lower(text->data[size]) == name[size])
            size++;
        if (size == 3 || name[size] == '\0' || (month == 9 && size == 4)) {
            *text = tbox_slice_from(*text, size);
            *part = (part_t){month, 0};
            return true;
        }
    }
    return false;
}

static bool take_part(tbox_slice_t *text, part_t *part)
{
    return text->size > 0 &&
           (text->data[0] <= '9' ? take_digits(text, part) : take_month_name(text, part));
}

/* Returns one of "/-. ", or 0 if there is none. A space may follow a comma or a point. */
static char take_separator(tbox_slice_t *text)
{
    if (take_word(text, ", "))
        return ' ';
    if (take_word(text, ". "))
        return '.';
    if (text->size == 0 || text->data[0] == '\0' || strchr("/-. ", text->data[0]) == NULL)
        return '\0';
    *text = tbox_slice_from(*text, 1);
    return text->data[-1];
}

static bool read_clock(tbox_slice_t text, tbox_time_t *time)
{
    part_t hour, minute, second = {0, 2};
    if (!(take_word(&text, ", ") || take_word(&text, " ") || take_word(&text, "T") ||
          take_word(&text, ":")))
        return false;
    text = tbox_slice_trim(text);
    if (!take_digits(&text, &hour) || hour.digits > 2 || !take_word(&text, ":") ||
        !take_digits(&text, &minute) || minute.digits != 2)
        return false;
    if (take_word(&text, ":")) {
        if (!take_digits(&text, &second) || second.digits != 2)
            return false;
        text = tbox_time_take_fraction(text, time);
    }
    text = tbox_slice_from(text, tbox_slice_starts(text, "\xe2\x80\xaf") ? 3 : 0);
    text = tbox_slice_trim(text);
    const bool is_pm = take_word(&text, "PM");
    if (is_pm || take_word(&text, "AM")) {
        if (hour.number < 1 || hour.number > 12)
            return false;
        hour.number = hour.number % 12 + 12 * is_pm;
    }
    time->has_clock = true;
    time->hour = hour.number;
    time->minute = minute.number;
    time->second = second.number;
    text = tbox_slice_trim(text);
    if (take_word(&text, "UTC") || take_word(&text, "GMT"))
        time->has_offset = time->is_zulu = text.size == 0;
    return text.size == 0 || tbox_time_read_offset(text, time);
}

static bool is_name(part_t part)
{
    return part.digits == 0;
}

static bool set_date(tbox_time_t *time, part_t year, part_t month, part_t day)
{
    time->year = year.number;
    time->month = month.number;
    time->day = day.number;
    return month.digits <= 2 && !is_name(day) && day.digits <= 2 && tbox_time_exists(time);
}

/* For a date that ends with its year. */
static tbox_time_spelling_t order_day_and_month(const part_t parts[3], char separator,
                                                tbox_time_t *time)
{
    const bool has_name = is_name(parts[0]) || is_name(parts[1]);
    const bool month_first = !is_name(parts[1]) && set_date(time, parts[2], parts[0], parts[1]);
    const bool day_first = !is_name(parts[0]) && set_date(time, parts[2], parts[1], parts[0]);
    if (!day_first && !(month_first && set_date(time, parts[2], parts[0], parts[1])))
        return TBOX_NOT_A_TIME;
    if (has_name || parts[0].number == parts[1].number)
        return TBOX_CLEAR_TIME;
    if (day_first && month_first)
        return separator == '.' ? TBOX_DOTTED_TIME : TBOX_EITHER_FIRST;
    return day_first ? TBOX_DAY_FIRST : TBOX_MONTH_FIRST;
}

static tbox_time_spelling_t read_other_than_iso(tbox_slice_t text, tbox_time_t *time)
{
    part_t parts[3];
    *time = (tbox_time_t){0};
    if (text.size < SHORTEST || text.size > LONGEST || !take_part(&text, &parts[0]))
        return TBOX_NOT_A_TIME;
    const char first = take_separator(&text);
    if (!take_part(&text, &parts[1]) || (is_name(parts[0]) && first == '\0'))
        return TBOX_NOT_A_TIME;
    const char second = take_separator(&text);
    const bool has_name = is_name(parts[0]) || is_name(parts[1]);
    if (!take_digits(&text, &parts[2]) || (text.size > 0 && !read_clock(text, time)) ||
        (!has_name && (first != second || first == ' ')))
        return TBOX_NOT_A_TIME;

    /* 2026.1.5 is more often a version. */
    if (parts[0].digits == 4)
        return is_likely_year(parts[0].number, FIRST_LIKELY_YEAR) &&
                       (first != '.' || parts[1].digits + parts[2].digits == 4) &&
                       set_date(time, parts[0], parts[1], parts[2])
                   ? TBOX_CLEAR_TIME
                   : TBOX_NOT_A_TIME;
    if (parts[2].digits == 4 && is_likely_year(parts[2].number, FIRST_LIKELY_YEAR))
        return order_day_and_month(parts, first, time);

    /* 1.2.10 may be a version, and 12-03-26 a bank's sort code. */
    parts[2].number += 2000;
    return parts[2].digits == 2 && (has_name || first == '/') &&
                   order_day_and_month(parts, first, time) != TBOX_NOT_A_TIME
               ? TBOX_SHORT_YEAR
               : TBOX_NOT_A_TIME;
}

tbox_time_spelling_t tbox_read_time(tbox_slice_t text, tbox_time_t *time)
{
    return tbox_time_parse(text, time) ? TBOX_ISO_TIME
                                       : read_other_than_iso(tbox_slice_trim(text), time);
}

bool tbox_read_digit_time(tbox_slice_t text, tbox_instant_t *instant)
{
    tbox_time_t time;
    if ((text.size != 8 && text.size != 14) || !tbox_time_parse(text, &time) ||
        !is_likely_year(time.year, FIRST_DIGIT_YEAR))
        return false;
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] < '0' || text.data[i] > '9')
            return false;
    *instant = tbox_instant_of(&time);
    return true;
}

/* Spreadsheets give 1900 a leap day, so only the days after it are right. */
bool tbox_read_serial_time(tbox_decimal_t days, tbox_instant_t *instant)
{
    enum { FIRST_RIGHT = 61, OF_1970 = 25569, AFTER_LAST = 2958466, MOST_PLACES = 20 };
    if (days.scale > MOST_PLACES ||
        tbox_decimal_compare(days, (tbox_decimal_t){FIRST_RIGHT, 0}) < 0 ||
        tbox_decimal_compare(days, (tbox_decimal_t){AFTER_LAST, 0}) >= 0)
        return false;
    const __int128_t one = tbox_power_of_ten(days.scale);
    const int64_t seconds = (int64_t)((days.units * TBOX_DAY_SECONDS + one / 2) / one);
    *instant = (tbox_instant_t){seconds - (int64_t)OF_1970 * TBOX_DAY_SECONDS,
                                .form = days.units % one == 0 ? TBOX_DATE : TBOX_LOCAL_TIME};
    return tbox_is_in_calendar(instant->seconds);
}

tbox_class_t tbox_classify(tbox_slice_t text)
{
    tbox_numeral_t numeral;
    tbox_time_t time;
    const tbox_reading_t reading = tbox_read_numeral(text, &numeral);
    if (reading == TBOX_NO_NUMBER)
        return TBOX_IS_EMPTY;
    if (reading == TBOX_NUMBER && !numeral.is_code)
        return TBOX_IS_NUMBER;
    return tbox_read_time(text, &time) != TBOX_NOT_A_TIME ? TBOX_IS_TIME : TBOX_IS_TEXT;
}
