#include "dfile/slips.h"

#include "tbox/calendar.h"
#include "tbox/text.h"

enum { MOST_SAMPLED = 1024, FEW_SAMPLED = 64 }; /* records of a batch */

typedef struct {
    size_t values, numbers, dates; /* empty values are not counted */
} tally_t;

typedef struct {
    tbox_slice_t text;
    tbox_decimal_t number;
} sample_t;

/* Takes one to four digits, and returns how many there were; or 0. */
static size_t take_digits(tbox_slice_t *text, int *number)
{
    size_t count = 0;
    for (*number = 0; count < text->size && text->data[count] >= '0' && text->data[count] <= '9';
         count++) {
        if (count == 4)
            return 0;
        *number = *number * 10 + (text->data[count] - '0');
    }
    *text = tbox_slice_from(*text, count);
    return count;
}

static bool take_month_name(tbox_slice_t *text)
{
    static const char *const months[] = {"january",   "february", "march",    "april",
                                         "may",       "june",     "july",     "august",
                                         "september", "october",  "november", "december"};
    for (size_t i = 0; i < TBOX_COUNT(months); i++) {
        size_t size = 0;
        while (size < text->size && months[i][size] != '\0' &&
               tbox_lower(text->data[size]) == months[i][size])
            size++;
        if (size >= 3) {
            *text = tbox_slice_from(*text, size);
            return true;
        }
    }
    return false;
}

/* Takes a day or a month. Returns its number, -1 for a month's name, or 0. */
static int take_day_or_month(tbox_slice_t *text)
{
    if (take_month_name(text))
        return -1;
    int number;
    const size_t digits = take_digits(text, &number);
    return digits >= 1 && digits <= 2 && number <= 31 ? number : 0;
}

static char take_separator(tbox_slice_t *text)
{
    if (tbox_slice_starts(*text, ", ") || tbox_slice_starts(*text, ". "))
        *text = tbox_slice_from(*text, 1);
    if (text->size == 0 || text->data[0] == '\0' || strchr("/-. ", text->data[0]) == NULL)
        return '\0';
    *text = tbox_slice_from(*text, 1);
    return text->data[-1];
}

bool dfile_is_date_with_late_year(tbox_slice_t value)
{
    value = tbox_slice_trim(value);
    const int first = take_day_or_month(&value);
    const char separator = take_separator(&value);
    const int second = take_day_or_month(&value);
    const bool named = first < 0 || second < 0;
    if (first == 0 || second == 0 || (first > 12 && second > 12) ||
        take_separator(&value) != separator || (!named && (separator == ' ' || separator == '\0')))
        return false;

    /* 1.2.10 may be a version, and 26-03-09 may start with its year. */
    int year;
    const size_t digits = take_digits(&value, &year);
    return (digits == 4 ? year >= 1800 && year < 2200
                        : digits == 2 && (named || separator == '/')) &&
           (value.size == 0 || strchr(" T:,", value.data[0]) != NULL);
}

static bool is_examined(const dfile_frame_t *frame, size_t field)
{
    return frame->origin->number < DFILE_FIRST_BATCHES &&
           frame->layout->types[field].kind == DFILE_UNTYPED &&
           frame->vectors[field].texts.text != NULL;
}

/* Returns whether the value is a number. A code such as 12E3 is not taken for one. */
static bool take_sample(const dfile_frame_t *frame, size_t field, uint32_t row, tally_t *tally,
                        sample_t *sample)
{
    const tbox_slice_t text = sample->text = dfile_text_at(frame->vectors[field].texts, row);
    const tbox_reading_t reading =
        tbox_decimal_parse(text, frame->layout->types[field].point, &sample->number);
    const bool is_number = reading == TBOX_NUMBER && memchr(text.data, 'e', text.size) == NULL &&
                           memchr(text.data, 'E', text.size) == NULL;
    tally->values += reading != TBOX_NO_NUMBER;
    tally->numbers += is_number;
    tally->dates += reading == TBOX_NOT_A_NUMBER && dfile_is_date_with_late_year(text);
    return is_number;
}

static int compare_bytes(const void *a, const void *b)
{
    return tbox_slice_compare(((const sample_t *)a)->text, ((const sample_t *)b)->text);
}

static bool is_misordered(const sample_t *a, const sample_t *b)
{
    const int order = tbox_decimal_compare(a->number, b->number);
    return order != 0 && (order < 0) != (compare_bytes(a, b) < 0);
}

static dfile_slip_t verdict(tally_t tally, bool misordered)
{
    if (misordered && 2 * tally.numbers > tally.values)
        return DFILE_NUMBERS_SLIP;
    return 2 * tally.dates > tally.values ? DFILE_DATES_SLIP : DFILE_NO_SLIP;
}

/* The sample is spread over the batch, as the first values of a rising field are often alike. */
static size_t stride_of(const dfile_frame_t *frame)
{
    return frame->count / MOST_SAMPLED + 1;
}

dfile_slip_t dfile_slip_in_order(const dfile_frame_t *frame, size_t field)
{
    if (!is_examined(frame, field))
        return DFILE_NO_SLIP;
    sample_t samples[MOST_SAMPLED + 1];
    tally_t tally = {0};
    for (size_t i = 0; i < frame->count; i += stride_of(frame))
        take_sample(frame, field, frame->rows[i], &tally, &samples[tally.numbers]);
    qsort(samples, tally.numbers, sizeof *samples, compare_bytes);
    bool misordered = false;
    for (size_t i = 1; i < tally.numbers; i++)
        misordered |= is_misordered(&samples[i - 1], &samples[i]);
    return verdict(tally, misordered);
}

dfile_slip_t dfile_slip_in_comparison(const dfile_frame_t *frame, size_t field, size_t other)
{
    if (!is_examined(frame, field) || !is_examined(frame, other))
        return DFILE_NO_SLIP;
    tally_t tally = {0};
    bool misordered = false;

    /* A field agrees with itself, so only dates can be found, and a few records show those. */
    const size_t stride = field == other ? frame->count / FEW_SAMPLED + 1 : 1;
    for (size_t i = 0; i < frame->count; i += stride) {
        sample_t a, b;
        const bool first = take_sample(frame, field, frame->rows[i], &tally, &a);
        const bool second = take_sample(frame, other, frame->rows[i], &tally, &b);
        misordered |= first && second && is_misordered(&a, &b);
    }
    return verdict(tally, misordered);
}

void dfile_warn_of_slip(atomic_bool *warned, dfile_slip_t slip, const dfile_layout_t *layout,
                        size_t field, const char *remedy)
{
    if (slip == DFILE_NO_SLIP || atomic_exchange(warned, true))
        return;
    tbox_warn("%s: field %s: %s; %s", layout->owner, layout->names[field],
              slip == DFILE_NUMBERS_SLIP
                  ? "its numbers are ordered as text, which puts 9 above 10"
                  : "its dates do not start with the year, so as text they are out of order",
              remedy);
}

static bool is_misread(tbox_slice_t text, char own, char point)
{
    tbox_decimal_t meant, read;
    return tbox_decimal_parse(text, own, &meant) == TBOX_NUMBER &&
           (tbox_decimal_parse(text, point, &read) != TBOX_NUMBER ||
            tbox_decimal_compare(meant, read) != 0);
}

void dfile_doubt_decimal_mark(const dfile_frame_t *frame, size_t field, char point,
                              atomic_bool *warned)
{
    const dfile_layout_t *layout = frame->layout;
    const dfile_texts_t texts = frame->vectors[field].texts;
    const char own = layout->types[field].point;
    if (tbox_decimal_mark(own) == tbox_decimal_mark(point) || texts.text == NULL)
        return;
    for (size_t i = 0; i < frame->count && !*warned; i++) {
        const tbox_slice_t text = dfile_text_at(texts, frame->rows[i]);
        if (is_misread(text, own, point) && !atomic_exchange(warned, true))
            tbox_warn("%s: field %s: %s is put among numbers whose decimal mark is '%c'; on each "
                      "side, first "
                      "give the field a type in a layout, or convert it with the function number",
                      layout->owner, layout->names[field], tbox_show(text).text,
                      tbox_decimal_mark(point));
    }
}

static bool is_unusual_date(tbox_slice_t text)
{
    tbox_time_t time;
    char standard[TBOX_TIME_SIZE];
    if (!tbox_time_parse(text, &time))
        return dfile_is_date_with_late_year(text);
    return tbox_slice_compare(text, (tbox_slice_t){standard, tbox_time_print(&time, standard)}) !=
           0;
}

void dfile_doubt_date_spelling(const dfile_frame_t *frame, size_t field, atomic_bool *warned)
{
    if (!is_examined(frame, field))
        return;
    tbox_slice_t text = {"", 0};
    for (size_t i = 0; i < frame->count && text.size == 0; i++)
        text = dfile_text_at(frame->vectors[field].texts, frame->rows[i]);
    if (is_unusual_date(text) && !atomic_exchange(warned, true))
        tbox_warn(
            "%s: field %s: %s is compared as text with dates spelled as 2026-03-09; give it a "
            "date or time type in a layout, or convert it with parse-time",
            frame->layout->owner, frame->layout->names[field], tbox_show(text).text);
}
