/* Dates and times. They are integers, and keep the fraction and the offset that they came with. */
#include "call.h"
#include "constants.h"
#include "evaluate.h"
#include "functions.h"
#include "sexpr/clause.h"
#include "tbox/periods.h"
#include "tbox/zone.h"

typedef enum { YEAR, MONTH, DAY, HOUR, MINUTE, SECOND, WEEKDAY, DAYS_IN_MONTH } part_t;

static int fail_range(where_call_t *call)
{
    return where_call_fail(call, call->node->count, WHERE_FAULT,
                           "the result of ( %s ... ) is outside the years 1 to %d",
                           call->node->function->name, TBOX_LAST_YEAR);
}

static int give_time(where_call_t *call, tbox_instant_t time)
{
    call->time = time;
    return tbox_is_in_calendar(time.seconds) ? 0 : fail_range(call);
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
    if (!for_reading)
        return 0;
    node->type.kind = format->has_clock || format->has_offset ? DFILE_TIME : DFILE_DATE;
    return format->is_epoch ? 0 : where_keep_options(expression, node);
}

/* Seconds since 1970 have no offset to keep. */
static int parse_time(where_call_t *call)
{
    const tbox_time_format_t *format = call->node->state;
    tbox_time_t time;
    call->time = (tbox_instant_t){0};
    if (tbox_slice_trim(call->arguments[0].text).size == 0)
        return 0;
    if (tbox_time_read(format, call->arguments[0].text, &time) < 0)
        return WHERE_REFUSED;
    time.has_offset &= !format->is_epoch;
    return give_time(call, tbox_instant_of(&time));
}

static int format_time(where_call_t *call)
{
    const tbox_time_t time = tbox_time_of_instant(call->arguments[0].time);
    return tbox_time_write(call->node->state, &time, call->text);
}

static int date(where_call_t *call)
{
    const int64_t day = tbox_day_of(call->arguments[0].time.seconds);
    return give_time(call, (tbox_instant_t){day * TBOX_DAY_SECONDS, .form = TBOX_DATE});
}

static int part(where_call_t *call)
{
    const tbox_time_t time = tbox_time_of_instant(call->arguments[0].time);
    const int parts[] = {time.year, time.month, time.day, time.hour, time.minute, time.second};
    const part_t wanted = (part_t)call->node->function->variant;
    call->whole = wanted == WEEKDAY         ? tbox_weekday(&time)
                  : wanted == DAYS_IN_MONTH ? tbox_days_in_month(time.year, time.month)
                                            : parts[wanted];
    return 0;
}

static int prepare_unit(where_expression_t *expression, where_node_t *node)
{
    tbox_unit_t *unit = node->state = where_allocate(expression, 1, sizeof *unit);
    return unit != NULL ? tbox_parse_unit(node->arguments[node->count - 1].source, unit) : -1;
}

static tbox_unit_t unit_of(const where_node_t *node)
{
    return *(const tbox_unit_t *)node->state;
}

/* With days and longer, a date stays one; and untyped values may be dates in some records only. */
static int prepare_add(where_expression_t *expression, where_node_t *node)
{
    if (prepare_unit(expression, node) < 0)
        return -1;
    if (unit_of(node) < TBOX_DAYS)
        node->type.kind = DFILE_TIME;
    else if (where_is_time(node->arguments))
        node->type.kind = node->arguments->type.kind;
    return where_keep_options(expression, node);
}

static int add_time(where_call_t *call)
{
    call->time = call->arguments[0].time;
    return tbox_add_time(&call->time, call->arguments[1].whole, unit_of(call->node))
               ? 0
               : fail_range(call);
}

static int prepare_truncation(where_expression_t *expression, where_node_t *node)
{
    if (prepare_unit(expression, node) < 0)
        return -1;
    node->type.kind = unit_of(node) < TBOX_DAYS ? DFILE_TIME : DFILE_DATE;
    return where_keep_options(expression, node);
}

static int truncate_time(where_call_t *call)
{
    return give_time(call, tbox_truncate_time(call->arguments[0].time, unit_of(call->node)));
}

/* The call gets its value as an argument, and is then folded like any call of constants. */
static int prepare_present(where_expression_t *expression, where_node_t *node)
{
    tbox_instant_t own = {0}, *now = expression->now != NULL ? expression->now : &own;
    char text[TBOX_INSTANT_SIZE + 1] = "";
    if ((now->form == TBOX_NO_TIME && tbox_present(now) < 0) ||
        (node->arguments = where_allocate(expression, 1, sizeof *node)) == NULL)
        return -1;
    tbox_instant_t time =
        node->type.kind == DFILE_DATE ? tbox_truncate_time(*now, TBOX_DAYS) : *now;
    if (node->type.kind == DFILE_TIME && time.form == TBOX_DATE)
        time.form = TBOX_LOCAL_TIME;
    tbox_instant_print(time, text);
    const int status =
        where_compile_constant(expression, &(sexpr_t){text, .quoted = true}, node->arguments);
    node->arguments->source = node->source;
    node->count = 1;
    return status;
}

static int present(where_run_t *run, const where_node_t *node, const tbox_instant_t **result)
{
    return where_times(run, node->arguments, result);
}

/* The whole seconds from one clock to another, toward zero, and in `order` the sign of the exact
 * span. */
static int64_t seconds_between(tbox_instant_t from, tbox_instant_t to, int *order)
{
    const int64_t seconds = to.seconds - from.seconds;
    const int fraction = (to.nanosecond > from.nanosecond) - (to.nanosecond < from.nanosecond);
    *order = seconds != 0 ? (seconds > 0) - (seconds < 0) : fraction;
    return fraction == -*order ? seconds + fraction : seconds;
}

/* As many months as add-time can add to the first without passing the second, which was written
 * `shift` seconds ahead of the first one's clock. */
static int64_t months_between(tbox_instant_t from, tbox_instant_t to, int64_t shift)
{
    const tbox_time_t first = tbox_time_of_instant(from), last = tbox_time_of_instant(to);
    int direction, order;
    to.seconds -= shift;
    seconds_between(from, to, &direction);

    /* Offsets can put the second in the month before or after the one that it is written in. */
    int64_t months = (last.year - first.year) * 12 + last.month - first.month + direction;
    for (; months * direction > 0; months -= direction) {
        tbox_instant_t reached = from;
        if (!tbox_add_time(&reached, months, TBOX_MONTHS))
            continue;
        seconds_between(reached, to, &order);
        if (order != -direction)
            return months;
    }
    return 0;
}

static dfile_value_t time_argument(const where_call_t *call, size_t argument)
{
    const where_node_t *node = &call->node->arguments[argument];
    return (dfile_value_t){TBOX_IS_TIME, .time = call->arguments[argument].time,
                           .notation = node->type.notation, .is_constant = node->constant != NULL};
}

static int time_between(where_call_t *call)
{
    dfile_value_t from = time_argument(call, 0), to = time_argument(call, 1);
    const tbox_unit_t unit = unit_of(call->node);
    int64_t shift;
    int order;
    if (dfile_align_times(&from, &to, &shift) != DFILE_ACCEPTED)
        return WHERE_FAULT;

    /* In one zone, a day is a day of the calendar, however many hours it has. */
    if (unit >= TBOX_DAYS && !tbox_has_offset(from.time) && !tbox_has_offset(to.time) &&
        dfile_zone_of(&from) == dfile_zone_of(&to))
        shift = 0;
    if (unit >= TBOX_MONTHS) {
        call->whole = months_between(from.time, to.time, shift) / tbox_unit_size(unit);
        return 0;
    }
    to.time.seconds -= shift;
    call->whole = seconds_between(from.time, to.time, &order) / tbox_unit_size(unit);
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
    const tbox_instant_t time = call->arguments[0].time;
    const tbox_zone_t *from, *to;
    int status = find_zone(call, 1, &from);
    if (status != 0 || (status = find_zone(call, 2, &to)) != 0)
        return status;
    const int64_t utc =
        tbox_has_offset(time) ? time.seconds - time.offset * 60 : tbox_zone_utc(from, time.seconds);
    return give_time(call, (tbox_instant_t){tbox_zone_local(to, utc), time.nanosecond,
                                            .places = time.places, .form = TBOX_LOCAL_TIME});
}

#define PART(which) "X", "d", DFILE_NUMBER, WHERE_GIVES_WHOLE(part), .variant = (which)

const where_function_t where_time[] = {
    {"parse-time", "X FORMAT", "tk", DFILE_TIME, prepare_format, WHERE_GIVES_TIME(parse_time)},
    {"format-time", "X FORMAT", "dk", DFILE_UNTYPED, prepare_format, WHERE_GIVES_TEXT(format_time)},
    {"date", "X", "d", DFILE_DATE, where_keep_options, WHERE_GIVES_TIME(date)},
    {"year", PART(YEAR)},
    {"month", PART(MONTH)},
    {"day", PART(DAY)},
    {"hour", PART(HOUR)},
    {"minute", PART(MINUTE)},
    {"second", PART(SECOND)},
    {"weekday", PART(WEEKDAY)},
    {"days-in-month", PART(DAYS_IN_MONTH)},
    {"add-time", "X N UNIT", "dwk", DFILE_UNTYPED, prepare_add, WHERE_GIVES_TIME(add_time)},
    {"truncate-time", "X UNIT", "dk", DFILE_DATE, prepare_truncation,
     WHERE_GIVES_TIME(truncate_time)},
    {"today", "", "", DFILE_DATE, prepare_present, .times = present},
    {"now", "", "", DFILE_TIME, prepare_present, .times = present},
    {"time-between", "FROM TO UNIT", "ddk", DFILE_NUMBER, prepare_unit,
     WHERE_GIVES_WHOLE(time_between)},
    {"convert-time", "X FROM-ZONE TO-ZONE", "dtt", DFILE_TIME, prepare_zones,
     WHERE_GIVES_TIME(convert_time)},
    {0},
};
