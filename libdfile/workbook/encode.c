/* A value becomes a number or a date only if the cell will give it back. */
#include "encode.h"

#include "../format/codecs.h"
#include "../format/encode.h"
#include "cell_text.h"
#include "dfile/value.h"
#include "sheet.h"

enum { LARGEST_NUMBER_CELL = 2 + sizeof(double), EXACT_POWERS = 22 };

size_t dfile_text_cell_size(size_t text_size)
{
    return LARGEST_NUMBER_CELL + DFILE_CELL_ESCAPE_SIZE * text_size;
}

/* In tenths of a digit's width. From U+2E80 on, most characters are East Asian, or pictures. */
static size_t width_of(uint32_t code)
{
    return code >= 0x2e80 ? 20 : code >= 'A' && code <= 'Z' ? 13 : 10;
}

char *dfile_put_text_cell(char *to, tbox_slice_t text)
{
    if (!tbox_utf8_is_ascii(text) && dfile_require_utf8(text, "a workbook") < 0)
        return NULL;
    char *const cell = to;
    size_t units = 0, width = 0;
    to += 2;
    for (const char *at = text.data, *const end = at + text.size; at < end;) {
        const tbox_slice_t rest = {at, (size_t)(end - at)};
        const uint32_t code = tbox_utf8_take(&at);
        units += 1 + (code > 0xffff);
        width += width_of(code);

        /* What follows the digits may itself become an escape, and so start with an underscore. */
        const int after = code == '_' && dfile_cell_escape_at(rest) >= 0
                              ? (unsigned char)rest.data[DFILE_CELL_ESCAPE_SIZE - 1]
                              : ' ';
        if ((code < ' ' && code != '\t' && code != '\n') || code == 0xfffe || code == 0xffff ||
            after == '_' || after < ' ' || after == 0xef)
            to += sprintf(to, "_x%04X_", (unsigned)code);
        else
            to = tbox_utf8_put(to, code);
    }
    if (units > DFILE_LONGEST_CELL) {
        tbox_set_error("%s is longer than a cell's limit of %d characters", tbox_show(text).text,
                       DFILE_LONGEST_CELL);
        return NULL;
    }
    *to++ = '\0';

    /* Excel shows a long text in the text format as ####. */
    const bool is_code = units <= UINT8_MAX && cell[2] != '\0' && strchr("=+-@0123456789", cell[2]);
    const bool is_digits = is_code && cell[2 + strspn(cell + 2, "0123456789")] == '\0';
    cell[0] = (char)(is_digits ? DFILE_DIGITS_STYLE
                     : is_code ? DFILE_CODE_STYLE
                               : DFILE_TEXT_STYLE);
    cell[1] = (char)tbox_min((width + 9) / 10, DFILE_WIDEST_COLUMN);
    return to;
}

static char *put_double(char *to, int style, size_t width, double number)
{
    *to++ = (char)style;
    *to++ = (char)tbox_min(width, DFILE_WIDEST_COLUMN);
    return mempcpy(to, &number, sizeof number);
}

/* Whether it is spelled as a cell is shown: with no +, space, exponent or 0 to spare in front. */
static bool is_plain_number(tbox_slice_t text, tbox_decimal_t number, char point)
{
    const size_t first = text.data[0] == '-';
    size_t end = first;
    while (end < text.size && text.data[end] >= '0' && text.data[end] <= '9')
        end++;
    const size_t whole = end - first;
    if (whole == 0 || whole > DFILE_CELL_DIGITS || (whole > 1 && text.data[first] == '0') ||
        (first > 0 && number.units == 0))
        return false;
    if (end == text.size)
        return true;
    const tbox_slice_t places = tbox_slice_from(text, end + 1);
    for (size_t i = 0; i < places.size; i++)
        if (places.data[i] < '0' || places.data[i] > '9')
            return false;
    return text.data[end] == point && places.size > 0 && places.size == (size_t)number.scale;
}

/* Returns 1 if the field reads this number's mark as one that parts thousands. */
static int groups_thousands(tbox_slice_t text, tbox_decimal_t number, dfile_type_t type, char point)
{
    tbox_numeral_t numeral;
    char mark = point;
    if (number.scale != 3 || point != '.' || type.notation == NULL ||
        tbox_read_numeral(text, &numeral) != TBOX_NUMBER || !numeral.is_ambiguous)
        return 0;
    return dfile_find_mark(type, &mark) == DFILE_ACCEPTED ? mark == ',' : -1;
}

/* Sets the nearest double, unless the number has more digits than that would give back. */
static bool fits_cell(tbox_decimal_t number, double *nearest)
{
    const __int128_t limit = tbox_power_of_ten(DFILE_CELL_DIGITS);
    for (; number.units <= -limit || number.units >= limit; number.units /= 10, number.scale--)
        if (number.units % 10 != 0)
            return false;
    if (number.scale >= 0 && number.scale <= EXACT_POWERS) {
        *nearest = (double)(int64_t)number.units / (double)tbox_power_of_ten(number.scale);
    } else {
        char text[TBOX_DECIMAL_TEXT_SIZE];
        snprintf(text, sizeof text, "%llde%d", (long long)number.units, -number.scale);
        *nearest = strtod(text, NULL);
    }
    return true;
}

/* This and the next return `to` itself for a value that must stay text. */
static char *put_number(char *to, tbox_slice_t text, dfile_type_t type, char point)
{
    tbox_decimal_t number;
    double nearest;
    if (tbox_decimal_parse_padded(text, point, &number) != TBOX_NUMBER ||
        number.scale > DFILE_MOST_CELL_PLACES || !fits_cell(number, &nearest))
        return to;
    if (type.kind == DFILE_UNTYPED) {
        const int is_text =
            is_plain_number(text, number, point) ? groups_thousands(text, number, type, point) : 1;
        if (is_text != 0)
            return is_text < 0 ? NULL : to;
    }
    const size_t width = type.kind == DFILE_UNTYPED
                             ? text.size
                             : (size_t)(tbox_decimal_whole_digits(number) + number.scale + 2);
    return put_double(to, DFILE_NUMBER_STYLE + number.scale, width, nearest);
}

/* A cell stores 16 digits. LibreOffice may show the second before if they are at all short of the
 * time, so the last is rounded up. */
static double serial_of(int64_t seconds, int32_t nanosecond)
{
    const int64_t whole_days = seconds / TBOX_DAY_SECONDS;
    const double day = (double)whole_days, steps = whole_days <= UINT16_MAX ? 1e11 : 1e9;
    const double of_day = (double)(seconds % TBOX_DAY_SECONDS) + nanosecond / 1e9;
    double step = (double)(int64_t)(of_day / TBOX_DAY_SECONDS * steps);
    while ((day + step / steps - day) * TBOX_DAY_SECONDS < of_day)
        step++;
    return day + step / steps;
}

/* Programs disagree on the days before March 1900, and a cell has no offset. */
static char *put_time(char *to, tbox_slice_t text)
{
    tbox_instant_t instant;
    tbox_time_t time;
    char again[TBOX_INSTANT_SIZE];
    if (!tbox_instant_parse_quickly(text, &instant)) {
        if (!tbox_time_parse(text, &time))
            return to;
        instant = tbox_instant_of(&time);
    }
    const int64_t seconds = instant.seconds - (int64_t)DFILE_SERIAL_EPOCH * TBOX_DAY_SECONDS;
    if (tbox_has_offset(instant) || instant.places > DFILE_MOST_SECOND_PLACES ||
        seconds < (int64_t)DFILE_FIRST_SOUND_SERIAL * TBOX_DAY_SECONDS ||
        !tbox_slice_equal(text, (tbox_slice_t){again, tbox_instant_print(instant, again)}))
        return to;
    return put_double(
        to, instant.form == TBOX_DATE ? DFILE_DATE_STYLE : DFILE_TIME_STYLE + instant.places,
        text.size, serial_of(seconds, instant.nanosecond));
}

static char *put_cell(char *to, tbox_slice_t text, const dfile_type_t *type, char point)
{
    if (text.size == 0) {
        if (dfile_indicator(type, text) == DFILE_STRING)
            return dfile_put_text_cell(to, text);
        *to = DFILE_BLANK_STYLE;
        return to + 1;
    }
    char *end = to;
    if (type->kind != DFILE_TEXT && text.size >= TBOX_DATE_SIZE && text.data[4] == '-')
        end = put_time(to, text);
    else if (type->kind == DFILE_NUMBER || (type->kind == DFILE_UNTYPED && text.data[0] <= '9'))
        end = put_number(to, text, *type, point);
    return end != to ? end : dfile_put_text_cell(to, text);
}

ssize_t dfile_sheet_encode(dfile_encoding_t *self)
{
    const size_t field_count = self->batch.field_count;
    const char point = tbox_decimal_mark(self->layout->point);
    for (size_t position = 0; position < self->batch.count; position++) {
        const dfile_record_t record = dfile_batch_record(&self->batch, position);
        const size_t text_size = record.starts[field_count] - record.starts[0];
        uint32_t size;
        char *const start = dfile_encoding_begin_record(
            self, position,
            sizeof size + dfile_text_cell_size(text_size) + field_count * LARGEST_NUMBER_CELL);
        if (start == NULL)
            return -1;
        char *to = start + sizeof size;
        for (size_t field = 0; field < field_count; field++) {
            to =
                put_cell(to, dfile_record_value(record, field), &self->layout->types[field], point);
            if (to == NULL)
                return dfile_fail_at(&self->batch, position, self->layout->names[field]);
        }
        size = (uint32_t)(to - start);
        memcpy(start, &size, sizeof size);
        dfile_encoding_end_record(self, to);
    }
    return (ssize_t)self->size;
}
