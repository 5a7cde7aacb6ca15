/* Making intervals. A compared value is encoded as a tag, its key, and a last byte that says
 * whether the interval ends just below the value, at it, or just above:
 *
 *     0            below everything, for a value that is not understood
 *     1 1          empty, which has no order beside a number or a time
 *     2            below every value
 *     2 KEY 0..2   a value */
#include "intervals.h"

#include "tbox/text.h"

enum { LOW, HIGH, COMPARED };
enum { JUST_BELOW, EXACTLY, JUST_ABOVE };
enum { VALUE_TAG = 2 };

/* Values of one domain compare as their keys do. Fourteen digits may be a time beside eight. */
typedef enum { UNKNOWN, NUMBERS, FOURTEEN_DIGITS, DATES, TIMES, TEXTS, EMPTY } domain_t;

struct comparison {
    size_t field;
    struct limit {
        bool is_given, is_strict;
        size_t held; /* its place in a held record */
    } limits[2];
    bool is_equality;
    bool is_whole; /* the condition has nothing more */
    bool by_bytes, is_untyped;
    _Atomic domain_t domain;
};

static const char constants[4 + TBOX_PADDING] = {0, 1, 1, VALUE_TAG};
static const tbox_slice_t lowest = {constants, 1}, empty = {constants + 1, 2},
                          below_values = {constants + 3, 1};

static size_t side_field(const join_t *join, size_t held)
{
    return join->plan.copies[join->used_copies[held]].field;
}

/* The field of a pair that an argument names, or -1. */
static ssize_t field_of(const join_t *join, const sexpr_t *argument)
{
    if (argument->text == NULL || argument->bare == 0 || argument->text[0] != '$')
        return -1;
    return dfile_layout_find(join->paired, tbox_slice_of(argument->text + 1));
}

/* Returns false unless the first is a field of the input, and the second a copied one. */
static bool add_limit(const join_t *join, comparison_t *comparison, const sexpr_t *const sides[2],
                      int end, bool is_strict)
{
    const ssize_t field = field_of(join, sides[0]), copy = field_of(join, sides[1]);
    const ssize_t first_copy = (ssize_t)join->input->count;
    if (field < 0 || field >= first_copy || copy < first_copy || comparison->limits[end].is_given ||
        (comparison->limits[!end].is_given && comparison->field != (size_t)field))
        return false;
    size_t held = 0;
    while (held < join->used_count && join->used_copies[held] != (size_t)(copy - first_copy))
        held++;
    comparison->field = (size_t)field;
    comparison->limits[end] = (struct limit){true, is_strict, held};
    return held < join->used_count;
}

static bool is_call(const sexpr_t *node, const char *name)
{
    return node->text == NULL && node->count > 1 && node->items[0].text != NULL &&
           tbox_is_keyword(tbox_slice_of(node->items[0].text), name);
}

static bool add_term(const join_t *join, comparison_t *comparison, const sexpr_t *term)
{
    if (term->text != NULL || term->count < 3)
        return false;
    const sexpr_t *sides[2] = {&term->items[1], &term->items[2]};
    if (is_call(term, "between") && term->count == 4)
        return add_limit(join, comparison, sides, LOW, false) &&
               add_limit(join, comparison, (const sexpr_t *[]){sides[0], &term->items[3]}, HIGH,
                         false);
    const bool is_reversed = field_of(join, sides[0]) >= (ssize_t)join->input->count;
    sides[is_reversed] = &term->items[1];
    sides[!is_reversed] = &term->items[2];
    if ((comparison->is_equality = is_call(term, "=")))
        return add_limit(join, comparison, sides, LOW, false) &&
               add_limit(join, comparison, sides, HIGH, false);
    const bool is_below = is_call(term, "<") || is_call(term, "<=");
    return (is_below || is_call(term, ">") || is_call(term, ">=")) &&
           add_limit(join, comparison, sides, is_below != is_reversed ? HIGH : LOW,
                     term->items[0].text[1] != '=');
}

/* A field of the type text asks for bytes. Returns false if it might do so for only one limit. */
static bool check_types(const join_t *join, comparison_t *comparison)
{
    const dfile_kind_t own = join->input->types[comparison->field].kind;
    size_t limits = 0, texts = 0, untyped = 0;
    for (int end = LOW; end <= HIGH; end++) {
        const struct limit limit = comparison->limits[end];
        if (!limit.is_given)
            continue;
        const dfile_kind_t kind = join->side->types[side_field(join, limit.held)].kind;
        limits++;
        texts += kind == DFILE_TEXT;
        untyped += kind == DFILE_UNTYPED;
    }
    comparison->is_untyped = own == DFILE_UNTYPED && untyped == limits;
    comparison->by_bytes =
        own == DFILE_TEXT ? texts + untyped == limits : own == DFILE_UNTYPED && texts == limits;
    return comparison->by_bytes || (own != DFILE_TEXT && texts == 0);
}

/* Only the first terms serve, since a pair that is passed over must not have been a fault. */
int flow_find_comparison(join_t *join)
{
    const sexpr_t *match = join->plan.match;
    const bool is_and = is_call(match, "and");
    const sexpr_t *terms = is_and ? match->items + 1 : match;
    const size_t count = is_and ? match->count - 1 : 1;
    comparison_t found = {0};
    size_t taken = 0;
    for (; taken < count; taken++) {
        comparison_t more = found;
        if (!add_term(join, &more, &terms[taken]))
            break;
        found = more;
    }
    if (taken == 0 || !check_types(join, &found))
        return 0;
    found.is_whole = taken == count;
    if ((join->comparison = flow_allocate(join->step->run, 1, sizeof found)) == NULL)
        return -1;
    *join->comparison = found;
    return 0;
}

size_t flow_compared_field(const comparison_t *comparison)
{
    return comparison->field;
}

void flow_interval_maker_init(interval_maker_t *maker, const join_t *join)
{
    const comparison_t *comparison = join->comparison;
    maker->join = join;
    if (comparison == NULL)
        return;
    *maker = (interval_maker_t){join, .frame.is_tentative = true};
    for (int end = LOW; end <= HIGH; end++)
        if (comparison->limits[end].is_given)
            maker->interpreters[end] = dfile_interpreter(
                join->side->types[side_field(join, comparison->limits[end].held)], &maker->frame);
    maker->interpreters[COMPARED] =
        dfile_interpreter(join->input->types[comparison->field], &maker->frame);
}

static domain_t read_value(interval_maker_t *maker, int role, tbox_slice_t text,
                           dfile_value_t *value)
{
    const comparison_t *comparison = maker->join->comparison;
    *value = (dfile_value_t){TBOX_IS_TEXT, .text = text};
    if (text.size > LONGEST_COMPARED || (text.size > 0 && memchr(text.data, 0, text.size) != NULL))
        return UNKNOWN;
    if (comparison->by_bytes)
        return TEXTS;
    if (dfile_read_value(&maker->interpreters[role], text, 0, TBOX_IS_TEXT, value) !=
        DFILE_ACCEPTED)
        return UNKNOWN;
    switch (value->class) {
    case TBOX_IS_EMPTY:
        return comparison->domain == TEXTS ? TEXTS : EMPTY;
    case TBOX_IS_NUMBER:
        return value->text.size == 14 && value->number.scale == 0 ? FOURTEEN_DIGITS : NUMBERS;
    case TBOX_IS_TIME:
        if (value->time.form == TBOX_DATE || (role == COMPARED && comparison->domain == DATES))
            return DATES;
        return tbox_has_offset(value->time) || dfile_zone_of(value) != NULL ||
                       dfile_check_zones(value) != DFILE_ACCEPTED
                   ? UNKNOWN
                   : TIMES;
    default:
        return comparison->is_untyped ? TEXTS : UNKNOWN;
    }
}

int flow_settle_comparison(const join_t *join, dfile_frame_t *frame)
{
    comparison_t *comparison = join->comparison;
    if (comparison == NULL || comparison->domain != UNKNOWN)
        return 0;
    const int end = comparison->limits[LOW].is_given ? LOW : HIGH;
    dfile_vector_t *vector = &frame->vectors[side_field(join, comparison->limits[end].held)];
    if (dfile_vector_print(vector, frame) < 0)
        return -1;
    interval_maker_t maker;
    flow_interval_maker_init(&maker, join);
    for (size_t i = 0; i < frame->count && comparison->domain == UNKNOWN; i++) {
        dfile_value_t value;
        const domain_t domain =
            read_value(&maker, end, dfile_text_at(vector->texts, frame->rows[i]), &value);
        if (domain != EMPTY)
            atomic_compare_exchange_strong(&comparison->domain, &(domain_t){UNKNOWN}, domain);
    }
    return 0;
}

static tbox_slice_t encode(char *to, domain_t domain, const dfile_value_t *value, char nearness)
{
    size_t size = 0;
    to[size++] = VALUE_TAG;
    if (domain == TEXTS) {
        tbox_padded_copy(to + size, value->text.data, value->text.size);
        size += value->text.size;
        to[size++] = 0;
    } else {
        const tbox_instant_t time = value->time;
        const tbox_decimal_t number =
            domain == DATES ? (tbox_decimal_t){tbox_day_of(time.seconds), 0}
            : domain == TIMES
                ? (tbox_decimal_t){(__int128_t)time.seconds * 1000000000 + time.nanosecond, 9}
                : value->number;
        size += tbox_decimal_key(number, to + size);
    }
    to[size++] = nearness;
    return (tbox_slice_t){to, size};
}

/* Returns whether the value is of the comparison's domain, or empty. */
static bool is_usual(const comparison_t *comparison, domain_t domain)
{
    return domain == EMPTY || (domain != UNKNOWN && domain == comparison->domain);
}

static interval_t interval_of_limits(interval_maker_t *maker, const char *record)
{
    const comparison_t *comparison = maker->join->comparison;
    tbox_slice_t ends[2] = {below_values};
    bool has_empty = false;
    for (int end = LOW; end <= HIGH; end++) {
        const struct limit limit = comparison->limits[end];
        if (!limit.is_given)
            continue;
        dfile_value_t value;
        const domain_t domain = read_value(maker, end, flow_flat_value(record, limit.held), &value);
        if (!is_usual(comparison, domain))
            return (interval_t){.start = lowest};
        const char nearness = (char)(!limit.is_strict ? EXACTLY
                                     : end == LOW     ? JUST_ABOVE
                                                      : JUST_BELOW);
        if (domain == EMPTY)
            has_empty = true;
        else
            ends[end] = encode(maker->ends[end], domain, &value, nearness);
    }
    return has_empty ? (interval_t){empty, empty, false}
                     : (interval_t){ends[LOW], ends[HIGH],
                                    comparison->is_whole && !comparison->is_equality};
}

/* An input's period excludes its end. So the start of a join record's takes in the NUL after it,
 * which puts it just above the value. A period of no length overlaps nothing. */
interval_t flow_record_interval(interval_maker_t *maker, const char *record)
{
    const join_t *join = maker->join;
    if (join->comparison != NULL)
        return interval_of_limits(maker, record);
    interval_t interval = {lowest, .is_sure = join->match == NULL};
    if (!seeks_ranges(&join->plan))
        return interval;
    interval.start = flow_flat_value(record, join->bounds_at);
    interval.end = flow_flat_value(record, join->bounds_at + 1);
    if (is_empty_value(interval.end))
        interval.end.size = 0;
    if (join->plan.search == FLOW_OVERLAPS) {
        if (!ends_late_enough(join, interval.end, interval.start))
            interval.end = lowest;
        interval.start.size++;
    }
    return interval;
}

interval_t flow_compared_interval(interval_maker_t *maker, tbox_slice_t text)
{
    const comparison_t *comparison = maker->join->comparison;
    if (comparison == NULL)
        return (interval_t){lowest, lowest, false};
    dfile_value_t value;
    const domain_t domain = read_value(maker, COMPARED, text, &value);
    if (!is_usual(comparison, domain))
        return (interval_t){.start = lowest};
    const tbox_slice_t point =
        domain == EMPTY ? empty : encode(maker->ends[0], domain, &value, EXACTLY);
    return (interval_t){point, point, false};
}
