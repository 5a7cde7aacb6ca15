/* Judging a field's type: each type that is still possible reads every value, until one fails. */
#include "likely_type.h"

#include <stdio.h>

#include "tbox/calendar.h"

static const char *const calendar_formats[] = {
    "%Y%m%d",
    "%Y%m%d%H%M%S",
    "%Y/%m/%d",
    "%Y/%m/%d %H:%M:%S",
    "%d/%m/%Y",
    "%d/%m/%Y %H:%M",
    "%d/%m/%Y %H:%M:%S",
    "%m/%d/%Y",
    "%m/%d/%Y %H:%M",
    "%m/%d/%Y %H:%M:%S",
    "%d.%m.%Y",
    "%d.%m.%Y %H:%M",
    "%d.%m.%Y %H:%M:%S",
    "%d-%m-%Y",
    "%m-%d-%Y",
    "%d-%b-%Y",
    "%d %b %Y",
    "%b %d, %Y",
};

struct calendar_guess {
    tbox_time_format_t format;
    bool has_clock;
    extremes_t extremes;
};

static void keep(likely_type_t *type, tbox_buffer_t *text, tbox_slice_t value)
{
    text->size = 0;
    type->has_failed |= tbox_buffer_add(text, value) < 0;
}

static void widen_by_rank(likely_type_t *type, extremes_t *extremes, tbox_slice_t value,
                          tbox_decimal_t rank)
{
    for (int greatest = 0; greatest < 2; greatest++) {
        const int order = tbox_decimal_compare(rank, extremes->ranks[greatest]);
        if (extremes->texts[greatest].size == 0 || (greatest ? order > 0 : order < 0)) {
            keep(type, &extremes->texts[greatest], value);
            extremes->ranks[greatest] = rank;
        }
    }
}

static void widen_by_bytes(likely_type_t *type, tbox_slice_t value)
{
    for (int greatest = 0; greatest < 2; greatest++) {
        tbox_buffer_t *text = &type->by_bytes.texts[greatest];
        const int order = tbox_slice_compare(value, tbox_buffer_slice(text));
        if (text->size == 0 || (greatest ? order > 0 : order < 0))
            keep(type, text, value);
    }
}

static void free_extremes(extremes_t *extremes)
{
    tbox_buffer_free(&extremes->texts[0]);
    tbox_buffer_free(&extremes->texts[1]);
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* 007, +4722 and 12e3 are likelier to be codes, whose spelling matters, than numbers. */
static bool looks_like_code(tbox_slice_t value)
{
    value = tbox_slice_trim(value);
    const size_t sign = tbox_slice_starts(value, "-");
    return tbox_slice_starts(value, "+") ||
           (value.size > sign + 1 && value.data[sign] == '0' && is_digit(value.data[sign + 1])) ||
           memchr(value.data, 'e', value.size) != NULL ||
           memchr(value.data, 'E', value.size) != NULL;
}

static bool add_number(likely_type_t *type, tbox_slice_t value)
{
    const bool is_declared = type->given.kind == DFILE_NUMBER || type->given.was_json_number;
    dfile_value_t read;
    if (dfile_read_value(&type->interpreter, value, 0, TBOX_IS_TEXT, &read) != DFILE_ACCEPTED ||
        read.class != TBOX_IS_NUMBER || (!is_declared && looks_like_code(value)))
        return false;
    const tbox_decimal_t number = read.number;
    const int digits = tbox_decimal_whole_digits(number);
    type->whole_digits = digits > type->whole_digits ? digits : type->whole_digits;
    type->places = number.scale > type->places ? number.scale : type->places;
    widen_by_rank(type, &type->by_number, value, number);
    return type->whole_digits + type->places <= TBOX_DECIMAL_DIGITS;
}

static tbox_decimal_t rank_of(int64_t seconds, int nanosecond)
{
    return (tbox_decimal_t){seconds * tbox_power_of_ten(9) + nanosecond, 9};
}

static bool add_any_time(likely_type_t *type, tbox_slice_t value)
{
    dfile_value_t read;
    if (dfile_read_value(&type->interpreter, value, 0, TBOX_IS_TEXT, &read) != DFILE_ACCEPTED ||
        read.class != TBOX_IS_TIME ||
        (type->given.kind != DFILE_TIME &&
         dfile_check_clock(type->given, value, read.time) != DFILE_ACCEPTED))
        return false;
    int64_t offset;
    dfile_find_offset(&read, &offset);
    type->has_clock |= read.time.form != TBOX_DATE;
    widen_by_rank(type, &type->by_time, value,
                  rank_of(read.time.seconds - offset, read.time.nanosecond));
    return true;
}

/* Digits alone are a date only if there are just enough, and the year is of our times. */
static bool read_time(const tbox_time_format_t *format, tbox_slice_t value, tbox_time_t *time)
{
    if (tbox_time_read(format, value, time) < 0)
        return false;
    if (strncmp(format->text, "%Y%m", 4) == 0)
        return value.size == format->size && time->year >= 1900 && time->year < 2100;
    return time->year >= 1000;
}

static bool add_time(likely_type_t *type, struct calendar_guess *guess, tbox_slice_t value)
{
    tbox_time_t time;
    if (!read_time(&guess->format, value, &time))
        return false;
    guess->has_clock |= time.has_clock;
    widen_by_rank(type, &guess->extremes, value,
                  rank_of(tbox_time_seconds(&time), time.nanosecond));
    return true;
}

/* The first value rules out nearly all, so only those that it fits are given memory. */
static void start_calendars(likely_type_t *type, tbox_slice_t value)
{
    size_t capacity = 0;
    for (size_t i = 0; i < TBOX_COUNT(calendar_formats); i++) {
        struct calendar_guess guess = {0};
        if (tbox_time_format_init(&guess.format, calendar_formats[i], true) < 0 ||
            !add_time(type, &guess, value))
            continue;
        if (TBOX_RESERVE(type->calendars, capacity, type->calendar_count + 1) == 0) {
            type->calendars[type->calendar_count++] = guess;
        } else {
            free_extremes(&guess.extremes);
            type->has_failed = true;
        }
    }
}

void flow_likely_type_start(likely_type_t *type, dfile_type_t given)
{
    *type = (likely_type_t){given, .interpreter = dfile_interpreter(given, NULL), .is_number = true,
                            .is_time = true};
}

static void add_value(likely_type_t *type, tbox_slice_t value)
{
    const bool is_short = value.size <= LONGEST_KEPT;
    widen_by_bytes(type, (tbox_slice_t){value.data, is_short ? value.size : LONGEST_KEPT});
    type->is_number = type->is_number && is_short && add_number(type, value);
    type->is_time = type->is_time && is_short && add_any_time(type, value);

    size_t kept = 0;
    for (size_t i = 0; i < type->calendar_count; i++) {
        if (is_short && add_time(type, &type->calendars[i], value))
            type->calendars[kept++] = type->calendars[i];
        else
            free_extremes(&type->calendars[i].extremes);
    }
    type->calendar_count = kept;
    if (type->count++ == 0 && is_short && type->given.kind != DFILE_NUMBER)
        start_calendars(type, value);
}

int flow_likely_type_add(likely_type_t *type, const dfile_frame_t *frame, size_t field)
{
    const dfile_texts_t texts = frame->vectors[field].texts;
    for (size_t position = 0; position < frame->count && !type->has_failed; position++) {
        const tbox_slice_t value = dfile_text_at(texts, frame->rows[position]);
        if (value.size > 0)
            add_value(type, value);
    }
    return type->has_failed ? tbox_fail("out of memory") : 0;
}

void flow_likely_type_report(const likely_type_t *type, flow_field_profile_t *profile)
{
    const extremes_t *extremes = &type->by_number;
    const bool has_format =
        type->calendar_count == 1 &&
        !(type->is_time && dfile_field_dates(type->given) != DFILE_DATES_UNSTATED);
    if (type->is_time && type->count > 0 && !has_format) {
        snprintf(profile->type, sizeof profile->type, "%s", type->has_clock ? "time" : "date");
        extremes = &type->by_time;
    } else if (has_format) {
        const struct calendar_guess *guess = type->calendars;
        snprintf(profile->type, sizeof profile->type, "%s \"%s\"",
                 guess->has_clock ? "time" : "date", guess->format.text);
        extremes = &guess->extremes;
    } else if (type->is_number && type->count > 0) {
        snprintf(profile->type, sizeof profile->type, type->places > 0 ? "decimal %d" : "integer",
                 type->places);
    } else {
        snprintf(profile->type, sizeof profile->type, "text");
        profile->is_text = true;
        profile->is_ambiguous = type->calendar_count > 1;
        extremes = &type->by_bytes;
    }
    profile->count = type->count;
    for (size_t i = 0; i < TBOX_COUNT(profile->extremes); i++)
        profile->extremes[i] = tbox_buffer_slice(&extremes->texts[i]);
}

void flow_likely_type_free(likely_type_t *type)
{
    free_extremes(&type->by_bytes);
    free_extremes(&type->by_number);
    free_extremes(&type->by_time);
    for (size_t i = 0; i < type->calendar_count; i++)
        free_extremes(&type->calendars[i].extremes);
    free(type->calendars);
}
