/* Encoding values for keys, and checking that those of one key have an order. */
#include "ordering.h"

#include "notation.h"

enum { SECONDS_SIZE = 5, FRACTION_SIZE = 4, END_OF_DAY = 0xff };

#define BIT(kind) (1U << DFILE_MET_##kind)
#define DIGITS (BIT(EIGHT_DIGITS) | BIT(FOURTEEN_DIGITS))
#define NUMBERS (BIT(NUMBER) | DIGITS)
#define TIMES (BIT(DATE) | BIT(LOCAL_TIME) | BIT(UTC_TIME) | BIT(OFFSET_TIME))

/* What eight or fourteen digits are, where they could be a time. */
typedef enum { UNDECIDED, PLAIN_NUMBERS, WATCHED_NUMBERS, DIGIT_TIMES } digits_t;

/* Offsets do not count in a search where one side has only dates. */
typedef enum { UNSETTLED, BY_INSTANT, SOUGHT_ARE_DATES, BOUNDS_ARE_DATES } basis_t;

struct dfile_ordering {
    dfile_type_t types[DFILE_MOST_ORDERED];
    size_t count, sought;

    /* These come from the samples, when a value first needs them. */
    _Atomic digits_t digits;
    _Atomic basis_t basis;

    pthread_mutex_t lock;
    atomic_uint met;
    tbox_shown_t examples[DFILE_MET_COUNT];
};

dfile_ordering_t *dfile_ordering_new(const dfile_type_t types[], size_t count, size_t sought,
                                     tbox_arena_t *arena)
{
    dfile_ordering_t *ordering = tbox_arena_new(arena, 1, sizeof *ordering);
    if (ordering == NULL)
        return NULL;
    *ordering =
        (dfile_ordering_t){.count = count, .sought = sought, .lock = PTHREAD_MUTEX_INITIALIZER};
    memcpy(ordering->types, types, count * sizeof *types);
    return ordering;
}

dfile_part_encoder_t dfile_part_encoder(const dfile_key_t *key, size_t part,
                                        const dfile_frame_t *frame)
{
    return (dfile_part_encoder_t){
        key->parts[part], dfile_interpreter(key->layout->types[key->parts[part].field], frame),
        .plain_sizes = key->parts[part].method == DFILE_BY_NUMBER ? ~0U : 0};
}

static int tally_of(dfile_type_t type, dfile_tally_t *tally)
{
    *tally = (dfile_tally_t){.dates = type.kind == DFILE_DATE, .times = type.kind == DFILE_TIME};
    if (type.kind != DFILE_UNTYPED || type.notation == NULL)
        return 0;
    const dfile_tally_t *sampled = dfile_tally(type.notation);
    if (sampled != NULL)
        *tally = *sampled;
    return sampled != NULL ? 0 : -1;
}

/* Digits that are mostly not dates are so only by chance. Returns UNDECIDED for a failure. */
static digits_t decide_digits(dfile_ordering_t *ordering)
{
    size_t numbers = 0, eights = 0, fourteens = 0, times = 0;
    for (size_t i = 0; i < ordering->count && ordering->digits == UNDECIDED; i++) {
        dfile_tally_t tally;
        if (tally_of(ordering->types[i], &tally) < 0)
            return UNDECIDED;
        numbers += tally.numbers;
        eights += tally.eights;
        fourteens += tally.fourteens;
        times += tally.dates + tally.times;
        if (i + 1 < ordering->count)
            continue;
        const bool are_dates = 2 * (eights + fourteens) >= numbers;
        const bool have_both_sizes = ordering->count > 1 && eights > 0 && fourteens > 0;
        ordering->digits = times > 0 && (are_dates || ordering->count > 1) ? DIGIT_TIMES
                           : !are_dates                                    ? PLAIN_NUMBERS
                           : have_both_sizes                               ? DIGIT_TIMES
                                                                           : WATCHED_NUMBERS;
    }
    return ordering->digits;
}

static basis_t decide_basis(dfile_ordering_t *ordering)
{
    if (ordering->basis != UNSETTLED)
        return ordering->basis;
    size_t dates[2] = {0}, times[2] = {0}; /* of the value sought, and of its bounds */
    for (size_t i = 0; i < ordering->count && ordering->count > 1; i++) {
        dfile_tally_t tally;
        if (tally_of(ordering->types[i], &tally) < 0)
            return UNSETTLED;
        dates[i >= ordering->sought] += tally.dates + tally.eights;
        times[i >= ordering->sought] += tally.times + tally.fourteens;
    }
    ordering->basis = dates[1] > 0 && times[1] == 0   ? BOUNDS_ARE_DATES
                      : dates[0] > 0 && times[0] == 0 ? SOUGHT_ARE_DATES
                                                      : BY_INSTANT;
    return ordering->basis;
}

static inline void meet(dfile_part_encoder_t *encoder, dfile_met_t kind, uint32_t row)
{
    if (!(encoder->met >> kind & 1)) {
        encoder->met |= 1U << kind;
        encoder->first_rows[kind] = row;
    }
}

static char *fail(dfile_part_encoder_t *encoder, dfile_verdict_t verdict)
{
    encoder->verdict = verdict;
    return NULL;
}

static char *put_empty(char *to)
{
    *to = 0;
    return to + 1;
}

char *dfile_put_number(dfile_part_encoder_t *encoder, char *to, tbox_slice_t text, uint32_t row)
{
    tbox_decimal_t number;
    const dfile_verdict_t verdict = dfile_read_number(&encoder->interpreter, text, row, &number);
    if (verdict != DFILE_ACCEPTED)
        return fail(encoder, verdict);
    tbox_numeral_t numeral;
    if (encoder->part.is_declared && !encoder->interpreter.type.was_json_number &&
        tbox_read_numeral(text, &numeral) == TBOX_NUMBER && numeral.is_code) {
        tbox_set_error(
            "%s may be a code, and is then in no order of numbers; leave out the option sorted=",
            tbox_show(text).text);
        return fail(encoder, DFILE_FATAL);
    }
    return number.scale == DFILE_EMPTY_SCALE ? put_empty(to) : to + tbox_decimal_key(number, to);
}

static inline char *put_instant(char *to, int64_t seconds, int32_t nanosecond, bool ends_day)
{
    const int64_t earliest = ((int64_t)TBOX_FIRST_DAY - 2) * TBOX_DAY_SECONDS;
    const uint64_t count = (uint64_t)(seconds - earliest + (ends_day ? TBOX_DAY_SECONDS - 1 : 0));
    tbox_store_word(to, __builtin_bswap64((uint64_t)DFILE_TIME_TAG << 56 | count << 16 |
                                          (ends_day ? END_OF_DAY << 8 : 0)));
    to += 1 + SECONDS_SIZE;
    if (nanosecond == 0)
        return to + 1;
    tbox_store_word(to, __builtin_bswap64(((uint64_t)nanosecond | 1U << 31) << 32));
    return to + FRACTION_SIZE;
}

size_t dfile_time_key_size(const char *encoded, unsigned char inverted)
{
    const unsigned char fraction = (unsigned char)encoded[1 + SECONDS_SIZE] ^ inverted;
    return 1 + SECONDS_SIZE + (fraction == 0 || fraction == END_OF_DAY ? 1 : FRACTION_SIZE);
}

/* For a time that has an offset or a zone. */
static char *put_placed_time(dfile_part_encoder_t *encoder, char *to, const dfile_value_t *value,
                             uint32_t row)
{
    const bool is_date = value->time.form == TBOX_DATE;
    const basis_t basis = decide_basis(encoder->part.ordering);
    if (basis == UNSETTLED || dfile_check_zones(value) != DFILE_ACCEPTED)
        return fail(encoder, DFILE_FATAL);
    dfile_value_t last = *value;
    last.time.seconds += is_date && encoder->part.ends_range ? TBOX_DAY_SECONDS - 1 : 0;
    int64_t offset;
    const bool is_placed = dfile_find_offset(&last, &offset);
    if (!is_date && basis == (encoder->part.is_bound ? BOUNDS_ARE_DATES : SOUGHT_ARE_DATES))
        meet(encoder, DFILE_MET_STRAY_TIME, row);
    meet(encoder,
         is_date && (!is_placed || basis != BY_INSTANT) ? DFILE_MET_DATE
         : offset != 0                                  ? DFILE_MET_OFFSET_TIME
                                                        : DFILE_MET_UTC_TIME,
         row);
    return put_instant(to, value->time.seconds - (basis == BY_INSTANT ? offset : 0),
                       value->time.nanosecond, is_date && encoder->part.ends_range);
}

static inline char *put_time(dfile_part_encoder_t *encoder, char *to, tbox_slice_t text,
                             tbox_instant_t time, uint32_t row)
{
    const dfile_notation_t *notation = encoder->interpreter.type.notation;
    if (tbox_has_offset(time) ||
        (notation != NULL && (notation->zone != NULL || notation->has_several_zones)))
        return put_placed_time(
            encoder, to, &(dfile_value_t){TBOX_IS_TIME, text, .time = time, .notation = notation},
            row);
    const bool is_date = time.form == TBOX_DATE;
    meet(encoder, is_date ? DFILE_MET_DATE : DFILE_MET_LOCAL_TIME, row);
    return put_instant(to, time.seconds, time.nanosecond, is_date && encoder->part.ends_range);
}

char *dfile_put_time(dfile_part_encoder_t *encoder, char *to, tbox_slice_t text, uint32_t row)
{
    tbox_instant_t time;
    const dfile_verdict_t verdict = dfile_read_time(&encoder->interpreter, text, row, &time);
    if (verdict != DFILE_ACCEPTED)
        return fail(encoder, verdict);
    return time.form == TBOX_NO_TIME ? put_empty(to) : put_time(encoder, to, text, time, row);
}

/* Once a number has been met, others of its size need not be looked at so closely. */
static char *put_number_or_time(dfile_part_encoder_t *encoder, char *to, const dfile_value_t *value,
                                uint32_t row)
{
    const unsigned size = value->text.size <= 16 ? 1U << value->text.size : 0;
    const unsigned of_times = 1U << 8 | 1U << 14;
    const bool may_be_serial = value->notation != NULL && value->notation->dates == DFILE_EXCEL;
    const digits_t digits = may_be_serial || (size & of_times && value->number.scale == 0)
                                ? decide_digits(encoder->part.ordering)
                                : WATCHED_NUMBERS;
    tbox_instant_t time;
    dfile_met_t kind = DFILE_MET_NUMBER;
    if (digits == UNDECIDED)
        return fail(encoder, DFILE_FATAL);
    if (digits == DIGIT_TIMES && dfile_number_as_time(value, &time)) {
        encoder->time_sizes = of_times;
        return put_time(encoder, to, value->text, time, row);
    }
    if (digits == WATCHED_NUMBERS && tbox_read_digit_time(value->text, &time)) {
        kind = time.form == TBOX_DATE ? DFILE_MET_EIGHT_DIGITS : DFILE_MET_FOURTEEN_DIGITS;
        encoder->plain_sizes |= size;
    } else if (digits != DIGIT_TIMES) {
        encoder->plain_sizes |= digits == PLAIN_NUMBERS ? ~0U : ~of_times;
    }
    meet(encoder, kind, row);
    return to + tbox_decimal_key(value->number, to);
}

dfile_verdict_t dfile_check_stray_text(const dfile_interpreter_t *interpreter, tbox_slice_t text)
{
    const dfile_frame_t *frame = interpreter->frame;
    dfile_tally_t tally;
    if (frame == NULL || frame->origin->refused == NULL)
        return DFILE_ACCEPTED;
    if (tally_of(interpreter->type, &tally) < 0)
        return DFILE_FATAL;
    if (tally.numbers + tally.dates + tally.times < tbox_max(tally.texts, 1))
        return DFILE_ACCEPTED;
    return tally.numbers >= tally.dates + tally.times ? dfile_refuse_number(interpreter->type, text)
                                                      : dfile_refuse_time(text);
}

static char *put_text_tag(dfile_part_encoder_t *encoder, char *to, tbox_slice_t text, uint32_t row)
{
    const dfile_verdict_t verdict = encoder->part.ranks && !(encoder->met & BIT(TEXT))
                                        ? dfile_check_stray_text(&encoder->interpreter, text)
                                        : DFILE_ACCEPTED;
    if (verdict != DFILE_ACCEPTED)
        return fail(encoder, verdict);
    meet(encoder, DFILE_MET_TEXT, row);
    *to = (char)DFILE_TEXT_TAG;
    return to + 1;
}

char *dfile_put_value(dfile_part_encoder_t *encoder, char *to, tbox_slice_t text, uint32_t row)
{
    tbox_instant_t time;
    const bool may_be_time = text.size < 16 && encoder->time_sizes >> text.size & 1;
    if ((may_be_time || (text.size >= TBOX_DATE_SIZE && text.data[4] == '-')) &&
        tbox_instant_parse_quickly(text, &time))
        return put_time(encoder, to, text, time, row);
    dfile_value_t value;
    const dfile_verdict_t verdict =
        dfile_read_value(&encoder->interpreter, text, row, TBOX_IS_TEXT, &value);
    if (verdict != DFILE_ACCEPTED)
        return fail(encoder, verdict);
    if (value.class == TBOX_IS_NUMBER)
        return put_number_or_time(encoder, to, &value, row);
    if (value.class == TBOX_IS_TIME)
        return put_time(encoder, to, text, value.time, row);
    return value.class == TBOX_IS_EMPTY ? put_empty(to) : put_text_tag(encoder, to, text, row);
}

/* Kinds that have no order beside each other. The message is "'ODD' IS, and 'OTHER' IS_NOT; ...".
 */
typedef struct {
    unsigned odd, other;
    bool only_if_ranked, only_by_instant;
    const char *is, *other_is;
    const char *suffixes[2]; /* that would settle it; if none, a zone would */
} clash_t;

static const clash_t clashes[] = {
    {BIT(LOCAL_TIME), BIT(OFFSET_TIME), false, false, "a local time", "has an offset", {NULL}},
    {BIT(DATE), BIT(OFFSET_TIME), false, true, "a date", "has an offset", {NULL}},
    {BIT(STRAY_TIME), BIT(OFFSET_TIME), false, false, "a time among dates", "has an offset", {"t"}},
    {BIT(EIGHT_DIGITS),
     BIT(FOURTEEN_DIGITS),
     false,
     false,
     "a date or a number",
     "is a time or a number",
     {"t", "n"}},
    {DIGITS, TIMES, false, false, "a time or a number", "is a time", {"t", "a"}},
    {BIT(TEXT), NUMBERS, true, false, "text", "is a number", {"n", "a"}},
    {BIT(TEXT), TIMES, true, false, "text", "is a time", {"t", "a"}},
    {NUMBERS, TIMES, true, false, "a number", "is a time", {"t", "a"}},
};

/* The frame's first value of one of these kinds; or else one that another frame has shown. */
static tbox_shown_t find_example(const dfile_part_encoder_t *encoder, unsigned kinds, uint32_t *row)
{
    const dfile_ordering_t *ordering = encoder->part.ordering;
    *row = UINT32_MAX;
    for (int kind = 0; kind < DFILE_MET_COUNT; kind++)
        if ((encoder->met & kinds) >> kind & 1 && encoder->first_rows[kind] < *row)
            *row = encoder->first_rows[kind];
    return *row != UINT32_MAX ? tbox_show(dfile_text_at(encoder->texts, *row))
                              : ordering->examples[__builtin_ctz(ordering->met & kinds)];
}

static const char *describe_method(const char *suffix)
{
    return *suffix == 'n' ? "numbers" : *suffix == 't' ? "times" : "bytes";
}

static int fail_clash(const dfile_part_encoder_t *encoder, const clash_t *clash, uint32_t *row)
{
    uint32_t odd_row, other_row;
    const tbox_shown_t odd = find_example(encoder, clash->odd, &odd_row);
    const tbox_shown_t other = find_example(encoder, clash->other, &other_row);
    *row = odd_row != UINT32_MAX ? odd_row : other_row;
    tbox_set_error("%s is %s, and %s %s, so they have no order", odd.text, clash->is, other.text,
                   clash->other_is);
    if (clash->suffixes[0] == NULL)
        return tbox_fail_remedy("give the dfile of the first its zone, with the option zone=NAME");
    if (clash->suffixes[1] == NULL)
        return tbox_fail_remedy("give the field of dates the type time, in a layout");
    const char *way = encoder->part.descending ? ".d" : "";
    const bool asks_bytes = *clash->suffixes[1] == 'a';
    return tbox_fail("%s; %send the key with %s.%s for %s, or with %s.%s for %s", tbox_error(),
                     clash->odd == BIT(TEXT)
                         ? "give the dfile the option null= for text that means no value; or "
                         : "",
                     way, clash->suffixes[0], describe_method(clash->suffixes[0]),
                     asks_bytes && *way == '\0' ? ".a" : way, clash->suffixes[1],
                     describe_method(clash->suffixes[1]));
}

int dfile_ordering_check(const dfile_part_encoder_t *encoder, uint32_t *row)
{
    dfile_ordering_t *ordering = encoder->part.ordering;
    if (encoder->met == 0)
        return 0;
    if (encoder->met & ~ordering->met) {
        pthread_mutex_lock(&ordering->lock);
        for (int kind = 0; kind < DFILE_MET_COUNT; kind++)
            if ((encoder->met & ~ordering->met) >> kind & 1)
                ordering->examples[kind] =
                    tbox_show(dfile_text_at(encoder->texts, encoder->first_rows[kind]));
        ordering->met |= encoder->met;
        pthread_mutex_unlock(&ordering->lock);
    }
    const unsigned met = ordering->met;
    for (const clash_t *clash = clashes; clash < clashes + TBOX_COUNT(clashes); clash++)
        if (met & clash->odd && met & clash->other && encoder->met & (clash->odd | clash->other) &&
            (encoder->part.ranks || !clash->only_if_ranked) &&
            (ordering->basis == BY_INSTANT || !clash->only_by_instant))
            return fail_clash(encoder, clash, row);
    return 0;
}
