/* Dates and times. They are text, in the spellings of tbox/calendar.h. */
#include "call.h"
#include "functions.h"
#include "sexpr/clause.h"
#include "tbox/zone.h"

typedef enum { SECONDS, MINUTES, HOURS, DAYS, MONTHS, YEARS } unit_t;
typedef enum { YEAR, MONTH, DAY, HOUR, MINUTE, SECOND, WEEKDAY, DAYS_IN_MONTH } part_t;

/* In seconds, and from MONTHS on in months. */
static const int64_t unit_sizes[] = {1, 60, 3600, TBOX_DAY_SECONDS, 1, 12};

static int give_time(where_call_t *call, const tbox_time_t *time)
{
    if (tbox_buffer_reserve(call->text, TBOX_TIME_SIZE) < 0)
        return -1;
    call->text->size += tbox_time_print(time, call->text->data + call->text->size);
    return 0;
}

static int fail_range(where_call_t *call)
{
    return where_call_fail(call, call->node->count, WHERE_FAULT,
                           "the result of ( %s ... ) is outside the years 1 to %d",
                           call->node->function->name, TBOX_LAST_YEAR);
}

static int give_seconds(where_call_t *call, int64_t seconds, bool has_clock)
{
    tbox_time_t time = {.has_clock = has_clock};
    return tbox_time_of_seconds(seconds, &time) ? give_time(call, &time) : fail_range(call);
}

static int prepare_format(where_expression_t *expression, where_node_t *node)
{
    const where_node_t *text = &node->arguments[1];
    const bool for_reading = node->function->takes[0] == 't';
    tbox_time_format_t *format = node->state = where_allocate(expression, 1, sizeof *format);
    if (format == NULL)
        return -1;
    if (tbox_time_format_init(format, text->constant->text.data, for_reading) < 0)
        return sexpr_fail_within(text->source);
    if (for_reading)
        node->type.kind = format->has_clock || format->has_offset ? DFILE_TIME : DFILE_DATE;
    return 0;
}

/* The result has no place for an offset, so a time that has one is given in UTC. */
static int parse_time(where_call_t *call)
{
    tbox_time_t time;
    if (tbox_slice_trim(call->arguments[0].text).size == 0)
        return 0;
    if (tbox_time_read(call->node->state, call->arguments[0].text, &time) < 0)
        return WHERE_REFUSED;
    return time.has_offset ? give_seconds(call, tbox_time_seconds(&time) - time.offset, true)
                           : give_time(call, &time);
}

static int format_time(where_call_t *call)
{
    return tbox_time_write(call->node->state, &call->arguments[0].time, call->text);
}

static int date(where_call_t *call)
{
    tbox_time_t time = call->arguments[0].time;
    time.has_clock = false;
    return give_time(call, &time);
}

static int part(where_call_t *call)
{
    const tbox_time_t *time = &call->arguments[0].time;
    const int parts[] = {time->year, time->month,  time->day,
                         time->hour, time->minute, time->second};
    const part_t wanted = (part_t)call->node->function->variant;
    call->whole = wanted == WEEKDAY         ? tbox_weekday(time)
                  : wanted == DAYS_IN_MONTH ? tbox_days_in_month(time->year, time->month)
                                            : parts[wanted];
    return 0;
}

static int prepare_unit(where_expression_t *expression, where_node_t *node)
{
    static const char *const names[] = {"seconds", "minutes", "hours", "days",
                                        "months",  "years",   NULL};
    unit_t *unit = node->state = where_allocate(expression, 1, sizeof *unit);
    const int found = sexpr_choose(node->arguments[2].source, "unit", names);
    if (unit == NULL || found < 0)
        return -1;
    *unit = (unit_t)found;
    return 0;
}

static unit_t unit_of(const where_node_t *node)
{
    return *(const unit_t *)node->state;
}

/* With days and longer, a date stays one; and untyped values may be dates in some records only. */
static int prepare_add(where_expression_t *expression, where_node_t *node)
{
    if (prepare_unit(expression, node) < 0)
        return -1;
    if (unit_of(node) < DAYS)
        node->type.kind = DFILE_TIME;
    else if (where_is_time(node->arguments))
        node->type.kind = node->arguments->type.kind;
    return 0;
}

/* A day that the new month lacks becomes its last. Returns false outside the calendar. */
static bool add_months(tbox_time_t *time, int64_t count)
{
    const int64_t months = time->year * 12 + time->month - 1 + count;
    if (months < 12 || months / 12 > TBOX_LAST_YEAR)
        return false;
    time->year = (int)(months / 12);
    time->month = (int)(months % 12) + 1;
    const int last = tbox_days_in_month(time->year, time->month);
    time->day = time->day < last ? time->day : last;
    return true;
}

static int add_time(where_call_t *call)
{
    const int64_t far = INT64_C(1) << 40; /* more seconds than the calendar has */
    const unit_t unit = unit_of(call->node);
    tbox_time_t time = call->arguments[0].time;
    const int64_t count = call->arguments[1].whole;
    if (count <= -far || count >= far)
        return fail_range(call);
    if (unit >= MONTHS)
        return add_months(&time, count * unit_sizes[unit]) ? give_time(call, &time)
                                                           : fail_range(call);
    return give_seconds(call, tbox_time_seconds(&time) + count * unit_sizes[unit],
                        time.has_clock || unit < DAYS);
}

/* The whole seconds from one to the other, toward zero, and in `order` the sign of the exact span.
 */
static int64_t seconds_between(const tbox_time_t *from, const tbox_time_t *to, int *order)
{
    const bool zoned = from->has_offset && to->has_offset;
    const int64_t seconds =
        tbox_time_seconds(to) - tbox_time_seconds(from) - (zoned ? to->offset - from->offset : 0);
    const int fraction = (to->nanosecond > from->nanosecond) - (to->nanosecond < from->nanosecond);
    *order = seconds != 0 ? (seconds > 0) - (seconds < 0) : fraction;
    return fraction == -*order ? seconds + fraction : seconds;
}

/* As many months as add-time can add to the first without passing the second. */
static int64_t months_between(const tbox_time_t *from, const tbox_time_t *to)
{
    int direction, order;
    seconds_between(from, to, &direction);

    /* Offsets can put the second in the month before or after the one that it is written in. */
    int64_t months = (to->year - from->year) * 12 + to->month - from->month + direction;
    for (; months * direction > 0; months -= direction) {
        tbox_time_t reached = *from;
        if (!add_months(&reached, months))
            continue;
        seconds_between(&reached, to, &order);
        if (order != -direction)
            return months;
    }
    return 0;
}

static int time_between(where_call_t *call)
{
    const tbox_time_t *from = &call->arguments[0].time, *to = &call->arguments[1].time;
    const unit_t unit = unit_of(call->node);
    int order;
    call->whole = (unit >= MONTHS ? months_between(from, to) : seconds_between(from, to, &order)) /
                  unit_sizes[unit];
    return 0;
}

/* The state has the zones that are constants, by argument. */
static int prepare_zones(where_expression_t *expression, where_node_t *node)
{
    const tbox_zone_t **zones = node->state =
        where_allocate(expression, node->count, sizeof *zones);
    if (zones == NULL)
        return -1;
    for (size_t i = 1; i < node->count; i++) {
        const where_node_t *name = &node->arguments[i];
        if (name->constant != NULL && tbox_zone_find(name->constant->text, &zones[i]) <= 0)
            return sexpr_fail_within(name->source);
    }
    return 0;
}

static int find_zone(where_call_t *call, size_t argument, const tbox_zone_t **zone)
{
    const tbox_zone_t *const *constants = call->node->state;
    if ((*zone = constants[argument]) != NULL)
        return 0;
    call->culprit = argument;
    const int found = tbox_zone_find(call->arguments[argument].text, zone);
    return found > 0 ? 0 : found == 0 ? WHERE_REFUSED : -1;
}

static int convert_time(where_call_t *call)
{
    const tbox_time_t *time = &call->arguments[0].time;
    const tbox_zone_t *from, *to;
    int status = find_zone(call, 1, &from);
    if (status != 0 || (status = find_zone(call, 2, &to)) != 0)
        return status;
    const int64_t seconds = tbox_time_seconds(time);
    const int64_t utc = time->has_offset ? seconds - time->offset : tbox_zone_utc(from, seconds);
    return give_seconds(call, tbox_zone_local(to, utc), true);
}

#define PART(which) "X", "d", DFILE_NUMBER, WHERE_GIVES_WHOLE(part), .variant = (which)

const where_function_t where_time[] = {
    {"parse-time", "X FORMAT", "tk", DFILE_TIME, prepare_format, WHERE_GIVES_TEXT(parse_time)},
    {"format-time", "X FORMAT", "dk", DFILE_TEXT, prepare_format, WHERE_GIVES_TEXT(format_time)},
    {"date", "X", "d", DFILE_DATE, WHERE_GIVES_TEXT(date)},
    {"year", PART(YEAR)},
    {"month", PART(MONTH)},
    {"day", PART(DAY)},
    {"hour", PART(HOUR)},
    {"minute", PART(MINUTE)},
    {"second", PART(SECOND)},
    {"weekday", PART(WEEKDAY)},
    {"days-in-month", PART(DAYS_IN_MONTH)},
    {"add-time", "X N UNIT", "dwk", DFILE_TEXT, prepare_add, WHERE_GIVES_TEXT(add_time)},
    {"time-between", "FROM TO UNIT", "ddk", DFILE_NUMBER, prepare_unit,
     WHERE_GIVES_WHOLE(time_between)},
    {"convert-time", "X FROM-ZONE TO-ZONE", "dtt", DFILE_TIME, prepare_zones,
     WHERE_GIVES_TEXT(convert_time)},
    {0},
};
