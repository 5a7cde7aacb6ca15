/* Converting and checking a typed field's values. */
#include "conversion.h"

#include "tbox/decimal.h"

enum { MOST_VALUES_SHOWN = 8 };

bool dfile_conversion_is_needed(const dfile_conversion_t *conversion)
{
    const dfile_type_t from = conversion->from.type, to = conversion->to.type;
    const dfile_field_t *rules = conversion->rules;
    if (rules != NULL && (rules->required || rules->value_count > 0))
        return true;
    if (to.kind == DFILE_UNTYPED || to.kind == DFILE_TEXT)
        return false;
    if (!conversion->writing)
        return rules == NULL || !rules->is_cobol_number;
    if (rules != NULL && rules->type.kind != DFILE_UNTYPED)
        return true; /* a C program's values are whatever it made them */
    if (to.kind != DFILE_NUMBER)
        return from.kind != to.kind || (to.kind == DFILE_TIME &&
                                        (conversion->drops_offsets || conversion->to.shows_offset));
    return from.kind != DFILE_NUMBER || from.point != to.point ||
           (to.has_places && (!from.has_places || from.places != to.places));
}

dfile_converting_t dfile_converting(const dfile_conversion_t *conversion)
{
    return (dfile_converting_t){conversion, dfile_interpreter(conversion->from.type, NULL),
                                .has_met_local_time = conversion->clock == NULL};
}

static int heed(dfile_converting_t *self, dfile_verdict_t verdict)
{
    self->is_fatal = verdict == DFILE_FATAL;
    return verdict == DFILE_ACCEPTED ? 0 : -1;
}

/* A number's digits on each side of its point, without leading zeros. */
typedef struct {
    bool negative;
    tbox_slice_t whole, fraction;
} digits_t;

static tbox_slice_t take_digits(tbox_slice_t *text)
{
    size_t count = 0;
    while (count < text->size && text->data[count] >= '0' && text->data[count] <= '9')
        count++;
    const tbox_slice_t digits = {text->data, count};
    *text = tbox_slice_from(*text, count);
    return digits;
}

/* False for any text but a sign, digits and a point. */
static bool split_number(tbox_slice_t text, char point, digits_t *digits)
{
    digits->negative = text.data[0] == '-';
    text = tbox_slice_from(text, digits->negative || text.data[0] == '+');
    digits->whole = take_digits(&text);
    text = tbox_slice_from(text, text.size > 0 && text.data[0] == point);
    digits->fraction = take_digits(&text);
    const bool has_digits = digits->whole.size + digits->fraction.size > 0;
    while (digits->whole.size > 0 && digits->whole.data[0] == '0')
        digits->whole = tbox_slice_from(digits->whole, 1);
    return has_digits && text.size == 0;
}

static int refuse_places(tbox_slice_t value, dfile_type_t type, bool writing)
{
    const char *remedy = writing ? "; round it first, with the function round" : "";
    if (type.places == 0)
        return tbox_fail("%s is not an integer%s", tbox_show(value).text, remedy);
    return tbox_fail("%s has more than %u decimal place%s%s", tbox_show(value).text, type.places,
                     tbox_plural(type.places), remedy);
}

static char *put_number(char *to, digits_t digits, size_t places, char point)
{
    if (digits.negative && digits.whole.size + digits.fraction.size > 0)
        *to++ = '-';
    *to = '0';
    tbox_padded_copy(to + (digits.whole.size == 0), digits.whole.data, digits.whole.size);
    to += tbox_max(digits.whole.size, 1);
    if (places == 0)
        return to;
    *to++ = point;
    tbox_padded_copy(to, digits.fraction.data, digits.fraction.size);
    for (size_t i = digits.fraction.size; i < places; i++)
        to[i] = '0';
    return to + places;
}

static bool split_plain(const dfile_converting_t *self, tbox_slice_t value, digits_t *digits)
{
    const char mark = self->interpreter.mark;
    return split_number(value, mark, digits) &&
           dfile_takes_plain(self, mark, digits->fraction.size);
}

static int add_number(dfile_converting_t *self, tbox_slice_t value, char to_point,
                      tbox_buffer_t *text)
{
    const dfile_conversion_t *conversion = self->conversion;
    const dfile_type_t type = conversion->to.type;
    char plain[TBOX_DECIMAL_TEXT_SIZE + TBOX_PADDING];
    tbox_decimal_t number = {0};
    digits_t digits;
    if (!split_plain(self, value, &digits)) {
        if (heed(self, dfile_read_number(&self->interpreter, value, 0, &number)) < 0)
            return -1;
        if (!split_plain(self, value, &digits)) /* it may have been the first of its shape */
            split_number((tbox_slice_t){plain, tbox_decimal_print(number, '.', plain)}, '.',
                         &digits);
    }

    const size_t places =
        type.has_places ? type.places : tbox_max(digits.fraction.size, (size_t)number.scale);
    while (digits.fraction.size > 0 && digits.fraction.data[digits.fraction.size - 1] == '0')
        digits.fraction.size--;
    if (digits.fraction.size > places)
        return refuse_places(value, type, conversion->writing);
    if (digits.whole.size + digits.fraction.size > TBOX_DECIMAL_DIGITS)
        return tbox_decimal_refuse(value, TBOX_NUMBER_TOO_LONG);
    if (tbox_buffer_reserve(text, TBOX_DECIMAL_TEXT_SIZE + places) < 0)
        return -1;
    text->size =
        (size_t)(put_number(text->data + text->size, digits, places, to_point) - text->data);
    return 0;
}

static bool read_by_format(const tbox_time_format_t *format, tbox_slice_t value,
                           tbox_instant_t *time)
{
    tbox_time_t parts;
    if (tbox_time_read(format, value, &parts) < 0)
        return false;
    *time = tbox_instant_of(&parts);
    return true;
}

/* What is to be written may already be in its field's format. That decides between day and month,
 * unless the source has an order of its own. Returns 1 if the format has read it, 0 if that is left
 * to the source's notation, or -1. */
static int read_as_written(dfile_converting_t *self, tbox_slice_t value, tbox_instant_t *time)
{
    const dfile_conversion_t *conversion = self->conversion;
    tbox_time_t parts;
    const tbox_time_spelling_t spelling = tbox_read_time(value, &parts);
    const bool has_order = spelling > TBOX_CLEAR_TIME && spelling != TBOX_SHORT_YEAR;
    dfile_dates_t order = DFILE_DATES_UNSTATED;
    if (has_order && heed(self, dfile_find_date_order(conversion->from.type, &order)) < 0)
        return -1;
    if (spelling == TBOX_ISO_TIME || order != DFILE_DATES_UNSTATED)
        return 0;
    if (read_by_format(conversion->to.format, value, time))
        return 1;
    if (spelling != TBOX_DAY_FIRST && spelling != TBOX_MONTH_FIRST)
        return 0;
    return tbox_fail_remedy("give its dfile the option dates=dmy or dates=mdy");
}

static int read_time(dfile_converting_t *self, tbox_slice_t value, tbox_instant_t *time)
{
    const dfile_conversion_t *conversion = self->conversion;
    if (conversion->from.format != NULL)
        return read_by_format(conversion->from.format, value, time) ? 0 : -1;
    const int is_read = conversion->to.format != NULL ? read_as_written(self, value, time) : 0;
    if (is_read != 0)
        return is_read < 0 ? -1 : 0;
    if (heed(self, dfile_read_time(&self->interpreter, value, 0, time)) == 0)
        return 0;
    const bool is_unknown = tbox_classify(value) == TBOX_IS_TEXT;
    const size_t leading = take_digits(&value).size;
    return conversion->writing || !is_unknown || leading == 0 || leading >= strlen("2026")
               ? -1
               : tbox_fail_remedy("give its format in the layout, as in ( date \"%d/%m/%Y\" )");
}

/* Puts a time on the clock of the zone, with the offset that a format may ask for. */
static int place_time(dfile_converting_t *self, tbox_slice_t value, const dfile_spelling_t *to,
                      tbox_instant_t *time)
{
    const dfile_conversion_t *conversion = self->conversion;
    const dfile_value_t source = {TBOX_IS_TIME, value, .time = *time,
                                  .notation = conversion->from.type.notation};
    if (heed(self, dfile_check_clock((dfile_type_t){.notation = conversion->clock}, value, *time)) <
            0 ||
        (to->zone != NULL && heed(self, dfile_check_zones(&source)) < 0))
        return -1;
    self->has_met_local_time |= time->form == TBOX_LOCAL_TIME;
    if (heed(self, dfile_move_time(value, time, conversion->from.zone, to->zone)) < 0)
        return -1;
    if ((to->format != NULL || to->shows_offset) && to->zone != NULL && !tbox_has_offset(*time))
        time->offset = (int16_t)((time->seconds - tbox_zone_utc(to->zone, time->seconds)) / 60);
    return 0;
}

static int add_fraction(int nanosecond, tbox_buffer_t *text)
{
    if (tbox_buffer_format(text, ".%09d", nanosecond) < 0)
        return -1;
    while (text->data[text->size - 1] == '0')
        text->size--;
    return 0;
}

/* As PostgreSQL writes it. */
static int add_offset(int minutes, tbox_buffer_t *text)
{
    if (tbox_buffer_format(text, "%c%02d", minutes < 0 ? '-' : '+', abs(minutes) / 60) < 0)
        return -1;
    return minutes % 60 != 0 ? tbox_buffer_format(text, ":%02d", abs(minutes) % 60) : 0;
}

static int add_time(dfile_converting_t *self, tbox_slice_t value, const dfile_spelling_t *to,
                    tbox_buffer_t *text)
{
    const bool has_clock = to->type.kind == DFILE_TIME;
    tbox_instant_t instant;
    if (read_time(self, value, &instant) < 0 ||
        (has_clock && place_time(self, value, to, &instant) < 0))
        return -1;
    tbox_time_t time = tbox_time_of_instant(instant);
    time.has_clock = has_clock;
    if (!has_clock && (time.hour | time.minute | time.second | time.nanosecond) != 0)
        return tbox_fail("%s has a time of day, and the field is a date; %s", tbox_show(value).text,
                         self->conversion->writing ? "take its date first, with the function date"
                                                   : "give it the type time");
    if (to->format != NULL)
        return tbox_time_write(to->format, &time, text);
    if (tbox_buffer_reserve(text, TBOX_TIME_SIZE) < 0)
        return -1;
    text->size += tbox_time_print(&time, text->data + text->size);
    if (time.nanosecond != 0 && add_fraction(time.nanosecond, text) < 0)
        return -1;
    return has_clock && to->shows_offset ? add_offset(instant.offset, text) : 0;
}

bool dfile_field_lists(const dfile_field_t *field, tbox_slice_t value)
{
    for (size_t low = 0, high = field->value_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        int order = tbox_padded_compare(value, field->values[middle]);
        if (order == 0)
            return true;
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return false;
}

static int refuse_unlisted(const dfile_field_t *rules, tbox_slice_t value)
{
    tbox_set_error("%s is not among the values that the layout %s:", tbox_show(value).text,
                   rules->selects ? "selects" : "allows");
    for (size_t i = 0; i < tbox_min(rules->value_count, MOST_VALUES_SHOWN); i++)
        tbox_set_error("%s %s", tbox_error(), tbox_show(rules->values[i]).text);
    return rules->value_count > MOST_VALUES_SHOWN ? tbox_fail("%s ...", tbox_error()) : -1;
}

static int add_empty(const dfile_field_t *rules, tbox_slice_t value)
{
    if (rules != NULL && rules->required)
        return tbox_fail("the value is empty, and the layout requires one");
    if (rules != NULL && rules->selects && !dfile_field_lists(rules, value))
        return refuse_unlisted(rules, value);
    return 0;
}

static int add_typed(dfile_converting_t *self, tbox_slice_t value, const dfile_spelling_t *to,
                     tbox_buffer_t *text)
{
    if (to->type.kind == DFILE_NUMBER)
        return add_number(self, value, to->type.point, text);
    if (to->type.kind == DFILE_DATE || to->type.kind == DFILE_TIME)
        return add_time(self, value, to, text);
    return tbox_buffer_add(text, value);
}

/* The standard spelling is made at the end of the text, and taken off again. */
static int check_listed(dfile_converting_t *self, tbox_slice_t value, tbox_buffer_t *text)
{
    const dfile_conversion_t *conversion = self->conversion;
    const dfile_spelling_t standard_spelling = {conversion->rules->type, NULL,
                                                .zone = conversion->to.zone};
    const size_t start = text->size;
    if (tbox_buffer_reserve(text, 0) < 0 || add_typed(self, value, &standard_spelling, text) < 0)
        return -1;
    const tbox_slice_t standard = tbox_slice_from(tbox_buffer_slice(text), start);
    text->size = start;
    return dfile_field_lists(conversion->rules, standard)
               ? 0
               : refuse_unlisted(conversion->rules, value);
}

int dfile_convert_next(dfile_converting_t *self, tbox_slice_t value, tbox_buffer_t *text)
{
    const dfile_conversion_t *conversion = self->conversion;
    self->is_fatal = false;
    const dfile_field_t *rules = conversion->rules;
    const dfile_kind_t kind = conversion->to.type.kind;
    if (kind != DFILE_UNTYPED && kind != DFILE_TEXT)
        value = tbox_slice_trim(value);
    if (value.size == 0 && conversion->writing && rules != NULL && rules->selects &&
        rules->value_count == 1) {
        const dfile_conversion_t fill = {
            .from.type = rules->type, .to = conversion->to, .writing = true};
        return dfile_convert(&fill, rules->values[0], text);
    }
    if (value.size == 0)
        return add_empty(rules, value);
    if (rules != NULL && rules->value_count > 0 && check_listed(self, value, text) < 0)
        return -1;
    return add_typed(self, value, &conversion->to, text);
}

int dfile_convert(const dfile_conversion_t *conversion, tbox_slice_t value, tbox_buffer_t *text)
{
    dfile_converting_t converting = dfile_converting(conversion);
    return dfile_convert_next(&converting, value, text);
}

int dfile_convert_alone(const dfile_schema_t *schema, const dfile_field_t *field, bool is_checked,
                        tbox_slice_t value, tbox_buffer_t *text)
{
    dfile_conversion_t conversion = {.from = dfile_field_source(schema, field, NULL),
                                     .to = {field->type, NULL, .zone = schema->zone},
                                     .rules = is_checked ? field : NULL};
    tbox_arena_t arena = {0};
    int status = dfile_state_notation(&conversion.from.type, schema->dates, schema->zone, &arena);
    if (status == 0)
        status = dfile_convert(&conversion, value, text);
    tbox_arena_free(&arena);
    return status;
}

/* Of the spellings of a time, only ISO's may be read without the field's format or options. */
int dfile_convert_constant(const dfile_schema_t *schema, const dfile_field_t *field,
                           const char *constant, tbox_buffer_t *text)
{
    const dfile_conversion_t standard = {.from.type.point = '.',
                                         .to = {field->type, NULL, .zone = schema->zone}};
    tbox_time_t time;
    const bool may_be_standard = tbox_read_time(tbox_slice_of(constant), &time) <= TBOX_ISO_TIME;
    tbox_buffer_t padded = {0};
    int status = tbox_buffer_add(&padded, tbox_slice_of(constant));
    if (status == 0 && tbox_buffer_reserve(text, 0) == 0 &&
        (!may_be_standard || dfile_convert(&standard, tbox_buffer_slice(&padded), text) < 0))
        status = dfile_convert_alone(schema, field, false, tbox_buffer_slice(&padded), text);
    tbox_buffer_free(&padded);
    return text->data != NULL ? status : -1;
}
