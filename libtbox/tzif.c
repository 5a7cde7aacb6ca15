/* Reading a time zone's file, in the format of RFC 8536.
 *
 * The file lists the zone's transitions up to some year, and ends with the rule for later years,
 * spelt as POSIX spells TZ: CET-1CEST,M3.5.0,M10.5.0/3. That rule is turned into more transitions.
 */
#include "tzif.h"

enum { HOUR = 3600, DAY = 24 * HOUR, HEADER_SIZE = 44, COUNTS_AT = 20, TYPE_SIZE = 6 };

/* Transitions outside these years cannot bear on the years 1 to 9999. */
enum { FIRST_YEAR = -2, LAST_YEAR = 10001 };

/* The days from 1970 to a year after -400. */
static int64_t days_before_year(int64_t year)
{
    const int64_t whole = year + 399;
    return whole * 365 + whole / 4 - whole / 100 + whole / 400 - 865259;
}

/* One that is no later than the last takes its place. */
static int add_transition(tbox_tzif_t *zone, int64_t utc, int32_t offset)
{
    tbox_transition_t *last = &zone->transitions[zone->count - 1];
    if (utc <= last->utc || utc < days_before_year(FIRST_YEAR) * DAY) {
        last->offset = offset;
        return 0;
    }
    if (TBOX_RESERVE(zone->transitions, zone->capacity, zone->count + 1) < 0)
        return -1;
    zone->transitions[zone->count++] = (tbox_transition_t){utc, offset};
    return 0;
}

/* When in the year the clocks change. */
typedef struct {
    enum { WEEK_OF_MONTH, DAY_WITHOUT_LEAP, DAY_FROM_ZERO } form; /* Mm.w.d, Jn and n */
    int month, week, day;
    int32_t time; /* by the clock before the change */
} change_t;

typedef struct {
    int32_t standard, summer; /* offsets */
    bool has_summer;
    change_t start, end;
} rule_t;

static bool take(const char **at, char wanted)
{
    const bool is_there = **at == wanted;
    *at += is_there;
    return is_there;
}

static bool take_number(const char **at, int least, int most, int *number)
{
    const char *start = *at;
    for (*number = 0; **at >= '0' && **at <= '9' && *number <= most; ++*at)
        *number = *number * 10 + (**at - '0');
    return *at > start && *number >= least && *number <= most;
}

/* [+|-]hh[:mm[:ss]] */
static bool take_time(const char **at, int most_hours, int32_t *time)
{
    const bool is_negative = !take(at, '+') && take(at, '-');
    int hours, minutes = 0, seconds = 0;
    if (!take_number(at, 0, most_hours, &hours) ||
        (take(at, ':') && !take_number(at, 0, 59, &minutes)) ||
        (take(at, ':') && !take_number(at, 0, 59, &seconds)))
        return false;
    *time = (hours * HOUR + minutes * 60 + seconds) * (is_negative ? -1 : 1);
    return true;
}

/* TZ counts its offsets westwards. */
static bool take_offset(const char **at, int32_t *offset)
{
    if (!take_time(at, 24, offset))
        return false;
    *offset = -*offset;
    return true;
}

/* CET, or <+03>. */
static bool take_abbreviation(const char **at)
{
    const bool is_quoted = take(at, '<');
    const size_t size = strcspn(*at, is_quoted ? ">\n" : "0123456789+-,\n");
    *at += size;
    return size > 0 && (!is_quoted || take(at, '>'));
}

static bool take_change(const char **at, change_t *change)
{
    bool is_valid = take(at, ',');
    if (take(at, 'M')) {
        change->form = WEEK_OF_MONTH;
        is_valid = is_valid && take_number(at, 1, 12, &change->month) && take(at, '.') &&
                   take_number(at, 1, 5, &change->week) && take(at, '.') &&
                   take_number(at, 0, 6, &change->day);
    } else {
        change->form = take(at, 'J') ? DAY_WITHOUT_LEAP : DAY_FROM_ZERO;
        is_valid = is_valid && take_number(at, change->form == DAY_WITHOUT_LEAP, 365, &change->day);
    }
    change->time = 2 * HOUR;
    return is_valid && (!take(at, '/') || take_time(at, 167, &change->time));
}

static bool parse_rule(const char *at, rule_t *rule)
{
    *rule = (rule_t){0};
    if (!take_abbreviation(&at) || !take_offset(&at, &rule->standard))
        return false;
    if (*at == '\n')
        return true;
    rule->has_summer = true;
    rule->summer = rule->standard + HOUR;
    return take_abbreviation(&at) && (*at == ',' || take_offset(&at, &rule->summer)) &&
           take_change(&at, &rule->start) && take_change(&at, &rule->end) && *at == '\n';
}

static int64_t local_time_of(const change_t *change, int64_t year)
{
    static const int days_before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    const int64_t new_year = days_before_year(year);
    const bool is_leap = days_before_year(year + 1) - new_year == 366;
    int64_t day = new_year + change->day;
    if (change->form == DAY_WITHOUT_LEAP) {
        day -= !is_leap || change->day <= days_before[2];
    } else if (change->form == WEEK_OF_MONTH) {
        const int month = change->month;
        const int64_t first = new_year + days_before[month - 1] + (is_leap && month > 2);
        const int64_t next = new_year + days_before[month] + (is_leap && month >= 2);
        const int64_t weekday = (first % 7 + 11) % 7; /* 1970 began on a Thursday, day 4 */
        day = first + (change->day - weekday + 7) % 7 + INT64_C(7) * (change->week - 1);
        day -= day >= next ? 7 : 0; /* week 5 is the last, which may be the fourth */
    }
    return day * DAY + change->time;
}

static int follow_rule(tbox_tzif_t *zone, const rule_t *rule)
{
    if (!rule->has_summer)
        return add_transition(zone, INT64_MIN, rule->standard);
    int64_t first = FIRST_YEAR;
    if (zone->count > 1)
        first = 1968 + zone->transitions[zone->count - 1].utc / (TBOX_CYCLE_SECONDS / 400);

    /* That guess is up to three years early, and a change may fall in the year beside its own. */
    zone->cycle_start = days_before_year(first + 6) * DAY;
    for (int64_t year = first; year <= first + 6 + 400; year++) {
        const tbox_transition_t pair[] = {
            {local_time_of(&rule->start, year) - rule->standard, rule->summer},
            {local_time_of(&rule->end, year) - rule->summer, rule->standard}};
        const bool is_southern = pair[1].utc < pair[0].utc;
        if (add_transition(zone, pair[is_southern].utc, pair[is_southern].offset) < 0 ||
            add_transition(zone, pair[!is_southern].utc, pair[!is_southern].offset) < 0)
            return -1;
    }
    return 0;
}

/* A header and its data. Version 1 has one, with times of 4 bytes; later versions add a second,
 * with times of 8. */
typedef struct {
    const unsigned char *times, *type_numbers, *types;
    size_t time_size, time_count, type_count, leap_count;
} block_t;

static uint64_t big_endian(const unsigned char *bytes, size_t size)
{
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value = value << 8 | bytes[i];
    return value;
}

static int64_t signed_big_endian(const unsigned char *bytes, size_t size)
{
    return size == 4 ? (int32_t)big_endian(bytes, 4) : (int64_t)big_endian(bytes, 8);
}

static int take_block(tbox_slice_t *file, size_t time_size, block_t *block)
{
    enum { UT_FLAGS, STANDARD_FLAGS, LEAPS, TIMES, TYPES, CHARACTERS, COUNTS };
    if (file->size < HEADER_SIZE || memcmp(file->data, "TZif", 4) != 0)
        return tbox_fail("a header is missing");
    const unsigned char *header = (const unsigned char *)file->data;
    uint64_t counts[COUNTS];
    for (size_t i = 0; i < COUNTS; i++)
        counts[i] = big_endian(header + COUNTS_AT + 4 * i, 4);
    const uint64_t size = HEADER_SIZE + counts[TIMES] * (time_size + 1) +
                          counts[TYPES] * TYPE_SIZE + counts[CHARACTERS] +
                          counts[LEAPS] * (time_size + 4) + counts[STANDARD_FLAGS] +
                          counts[UT_FLAGS];
    if (size > file->size)
        return tbox_fail("the file is cut short");
    *block = (block_t){.times = header + HEADER_SIZE,
                       .time_size = time_size,
                       .time_count = counts[TIMES],
                       .type_count = counts[TYPES],
                       .leap_count = counts[LEAPS]};
    block->type_numbers = block->times + block->time_count * time_size;
    block->types = block->type_numbers + block->time_count;
    *file = tbox_slice_from(*file, size);
    return 0;
}

static int add_listed(tbox_tzif_t *zone, const block_t *block, int64_t utc, size_t type)
{
    if (type >= block->type_count)
        return tbox_fail("a transition has no offset");
    const int64_t offset = signed_big_endian(block->types + type * TYPE_SIZE, 4);
    if (offset < -TBOX_LARGEST_OFFSET || offset > TBOX_LARGEST_OFFSET)
        return tbox_fail("an offset is more than 26 hours");
    return add_transition(zone, utc, (int32_t)offset);
}

/* Returns 1 if the list goes on past the calendar's end, so that the rule never applies. */
static int read_transitions(tbox_tzif_t *zone, const block_t *block)
{
    int64_t previous = INT64_MIN;
    if (add_listed(zone, block, previous, 0) < 0)
        return -1;
    for (size_t i = 0; i < block->time_count; i++) {
        const int64_t utc =
            signed_big_endian(block->times + i * block->time_size, block->time_size);
        if (utc < previous)
            return tbox_fail("the transitions are out of order");
        if (utc > days_before_year(LAST_YEAR) * DAY)
            return 1;
        if (add_listed(zone, block, utc, block->type_numbers[i]) < 0)
            return -1;
        previous = utc;
    }
    return 0;
}

int tbox_tzif_parse(tbox_slice_t file, tbox_tzif_t *zone)
{
    *zone = (tbox_tzif_t){.cycle_start = INT64_MAX};
    if (TBOX_RESERVE(zone->transitions, zone->capacity, 1) < 0)
        return -1;
    zone->transitions[zone->count++] = (tbox_transition_t){.utc = INT64_MIN};

    const bool has_footer = file.size > 4 && file.data[4] != '\0'; /* the version */
    block_t block;
    if (take_block(&file, 4, &block) < 0 || (has_footer && take_block(&file, 8, &block) < 0))
        return -1;
    if (block.leap_count > 0)
        return tbox_fail("this zone counts leap seconds; use the one that is not under right/");
    const int is_complete = read_transitions(zone, &block);
    if (is_complete != 0 || !has_footer)
        return is_complete < 0 ? -1 : 0;

    if (strncmp(file.data, "\n\n", 2) == 0)
        return 0;
    rule_t rule;
    if (file.data[0] != '\n' || !parse_rule(file.data + 1, &rule))
        return tbox_fail("the rule at the file's end is damaged");
    return follow_rule(zone, &rule);
}
