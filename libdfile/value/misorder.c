/* Values fall into *families*, within which bytes give the right order or, as for negative numbers,
 * its reverse: numbers with three whole digits, say, or the times of one hour. Only each family's
 * ends are kept, and the check sorts them. They show any misplacement, unless two spellings mingle,
 * as 3,998 does among 1000, 3326 and 9999; so that is refused too. */
#include "dfile/misorder.h"

#include <stdatomic.h>

#include "dfile/guess.h"
#include "notation.h"
#include "tbox/table.h"

/* A longer value counts as text. Families past the most are left out, to bound the memory. */
enum { LONGEST_VALUE = 44, MOST_FAMILIES = 1 << 16, RECENT_BITS = 6, VALUES_TO_A_TEXT = 10 };
enum { YEAR_DIGITS = 4, LONGEST_NULL = 6, GROUP_DIGITS = 3 };

/* Where only dates matter, so many other values settle it, and the rest are not looked at. */
enum { ENOUGH_TEXTS = 1000 };

/* Within one size of number, or one day, bytes order values by this before their worth. */
typedef enum { ANY_SPELLING, USUAL_SPELLING, WITH_GROUPS_OR_T } spelling_t;

/* A family's number has one of these in its lowest byte. The first two are no families. */
enum { IGNORED, TEXT, PLAIN_NUMBERS, OTHER_NUMBERS, ISO_TIMES, TIMES_OF_AN_HOUR, BOUNDS };

typedef struct {
    tbox_decimal_t amount;
    char text[LONGEST_VALUE];
    uint8_t size;
    bool is_time, is_bound;
    spelling_t spelling;
} end_t;

typedef struct {
    uint64_t family;
    end_t ends[2]; /* the least by bytes, and the greatest */
} span_t;

/* The same, while its values are in a frame. */
typedef struct {
    uint64_t family;
    tbox_slice_t ends[2];
} recent_t;

typedef struct {
    span_t *items;
    size_t count, capacity;
} spans_t;

struct dfile_misorder {
    dfile_misorder_plan_t plan;
    pthread_mutex_t lock;
    spans_t spans;
    tbox_table_t indexes; /* into the spans, by family */
    uint64_t values, bounds;
    _Atomic uint64_t texts;
};

dfile_misorder_t *dfile_misorder_new(dfile_misorder_plan_t plan)
{
    dfile_misorder_t *misorder = tbox_new(1, sizeof *misorder);
    if (misorder == NULL)
        return NULL;
    *misorder = (dfile_misorder_t){plan, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (tbox_table_init(&misorder->indexes) == 0)
        return misorder;
    dfile_misorder_free(misorder);
    return NULL;
}

static inline uint64_t make_family(int kind, uint64_t a, uint64_t b, uint64_t c)
{
    return (uint64_t)kind | (a & 0xff) << 8 | (b & 0xff) << 16 | c << 24;
}

/* Three places stand apart, as their point may group thousands. Returns 0 for any other text than
 * digits and a point. */
static inline uint64_t family_of_plain_number(tbox_slice_t text, size_t digits)
{
    const tbox_slice_t places = tbox_slice_from(text, tbox_min(digits + 1, text.size));
    if (digits == 0 || (digits < text.size &&
                        (text.data[digits] != '.' || dfile_count_digits(places) < places.size)))
        return 0;
    size_t zeros = 0;
    while (zeros < digits && text.data[zeros] == '0')
        zeros++;
    return make_family(PLAIN_NUMBERS, digits, zeros, places.size == 3);
}

static spelling_t spelling_of(tbox_slice_t text, const dfile_guess_t *guess)
{
    const size_t digits = dfile_count_digits(text);
    if (guess->class == TBOX_IS_TIME) {
        if (digits != YEAR_DIGITS || text.size <= TBOX_DATE_SIZE)
            return ANY_SPELLING;
        return text.data[TBOX_DATE_SIZE] == 'T' ? WITH_GROUPS_OR_T : USUAL_SPELLING;
    }
    const size_t whole_digits = (size_t)tbox_decimal_whole_digits(guess->amount);
    if (digits == 0 || text.data[0] == '0' || whole_digits <= GROUP_DIGITS)
        return ANY_SPELLING;
    return digits < whole_digits ? WITH_GROUPS_OR_T : USUAL_SPELLING;
}

static uint64_t family_of_guess(tbox_slice_t text, const dfile_guess_t *guess)
{
    enum { HOUR_SECONDS = 3600 };
    if (guess->class == TBOX_IS_NUMBER) {
        const char first = text.data[0];
        return make_family(
            OTHER_NUMBERS, text.size,
            first > '0' && first <= '9' ? '1' + (int)spelling_of(text, guess) : first,
            2 * (uint64_t)tbox_decimal_whole_digits(guess->amount) + (guess->amount.units < 0));
    }
    const __int128_t hour = tbox_power_of_ten(guess->amount.scale) * HOUR_SECONDS;
    return make_family(TIMES_OF_AN_HOUR, text.size, spelling_of(text, guess),
                       (uint64_t)(guess->amount.units / hour));
}

/* By its shape alone, as such a date is only to be left out of the count. */
static inline bool is_year_first(tbox_slice_t text, size_t digits)
{
    return digits == YEAR_DIGITS && text.size >= TBOX_DATE_SIZE && text.data[4] == text.data[7] &&
           (text.data[4] == '-' || text.data[4] == '/' || text.data[4] == '.');
}

/* Returns -1 if the sample cannot be read. */
static inline int find_family(bool only_late_years, dfile_type_t type, tbox_slice_t text,
                              uint64_t *family)
{
    const size_t digits = dfile_count_digits(text);
    tbox_instant_t time;
    *family = text.size == 0 ? IGNORED : TEXT;
    if (text.size == 0 || text.size > LONGEST_VALUE)
        return 0;
    const uint64_t plain = family_of_plain_number(text, digits);
    if (plain != 0) {
        *family = only_late_years ? TEXT : plain;
        return 0;
    }
    if (digits == YEAR_DIGITS && only_late_years) {
        *family = is_year_first(text, digits) ? IGNORED : TEXT;
        return 0;
    }
    if (digits == YEAR_DIGITS && tbox_instant_parse_quickly(text, &time)) {
        *family = make_family(ISO_TIMES, text.size,
                              text.size > TBOX_DATE_SIZE ? text.data[TBOX_DATE_SIZE] : 0,
                              (uint16_t)time.offset);
        return 0;
    }
    dfile_guess_t guess = {.class = TBOX_IS_TEXT};
    if (!dfile_is_evident_text(text, digits) &&
        (only_late_years ? dfile_guess_time : dfile_guess_value)(type, text, &guess) < 0)
        return -1;
    if (guess.class == TBOX_IS_TEXT || guess.class == TBOX_IS_EMPTY)
        *family = tbox_slice_trim(text).size == 0 ||
                          (text.size <= LONGEST_NULL && dfile_stands_for_null(text))
                      ? IGNORED
                      : TEXT;
    else
        *family = only_late_years && !guess.has_late_year ? IGNORED : family_of_guess(text, &guess);
    return 0;
}

static tbox_slice_t text_of(const end_t *end)
{
    return (tbox_slice_t){end->text, end->size};
}

/* Does nothing for a value that turns out to be text. */
static int add_span(spans_t *spans, dfile_type_t type, const recent_t *recent)
{
    span_t span = {.family = recent->family};
    for (size_t i = 0; i < 2; i++) {
        const tbox_slice_t text = recent->ends[i];
        dfile_guess_t guess;
        if (dfile_guess_value(type, text, &guess) < 0)
            return -1;
        if (guess.class != TBOX_IS_NUMBER && guess.class != TBOX_IS_TIME)
            return 0;
        span.ends[i] = (end_t){
            guess.amount, .size = (uint8_t)text.size, .is_time = guess.class == TBOX_IS_TIME,
            .is_bound = (recent->family & 0xff) == BOUNDS, .spelling = spelling_of(text, &guess)};
        memcpy(span.ends[i].text, text.data, text.size);
    }
    if (TBOX_RESERVE(spans->items, spans->capacity, spans->count + 1) < 0)
        return -1;
    spans->items[spans->count++] = span;
    return 0;
}

static int merge_span(dfile_misorder_t *misorder, const span_t *span)
{
    spans_t *spans = &misorder->spans;
    const tbox_slice_t family = {(const char *)&span->family, sizeof span->family};
    bool is_new = false;
    void *index;
    if (TBOX_RESERVE(spans->items, spans->capacity, spans->count + 1) < 0)
        return -1;
    const int status =
        tbox_table_lookup(&misorder->indexes, family, sizeof(size_t),
                          misorder->indexes.count < MOST_FAMILIES ? &is_new : NULL, &index);
    if (status <= 0)
        return status;
    if (is_new)
        spans->items[*(size_t *)index = spans->count++] = *span;
    end_t *ends = spans->items[*(size_t *)index].ends;
    if (tbox_slice_compare(text_of(&span->ends[0]), text_of(&ends[0])) < 0)
        ends[0] = span->ends[0];
    if (tbox_slice_compare(text_of(&span->ends[1]), text_of(&ends[1])) > 0)
        ends[1] = span->ends[1];
    return 0;
}

/* A short cut for the commonest keys of an ascending sort: ids, and long words. A shorter text may
 * be a word for no value. */
static inline bool is_evidently_no_date(tbox_slice_t text)
{
    const uint64_t others = tbox_non_digits(tbox_load_word(text.data) ^ tbox_repeat_byte('0'));
    return text.size > LONGEST_NULL &&
           ((others & tbox_first_bytes(YEAR_DIGITS + 1)) == 0 || !tbox_may_be_value(text));
}

/* What one frame adds. */
typedef struct {
    spans_t spans;
    uint64_t values, texts;
} summary_t;

static int summarise(const dfile_misorder_t *misorder, const dfile_frame_t *frame, size_t field,
                     summary_t *summary)
{
    const dfile_texts_t texts = frame->vectors[field].texts;
    const dfile_type_t type = frame->layout->types[field];
    const bool only_late_years = misorder->plan.only_late_years;
    recent_t recents[1 << RECENT_BITS] = {0};
    for (size_t position = 0; position < frame->count; position++) {
        const tbox_slice_t text = dfile_text_at(texts, frame->rows[position]);
        uint64_t family = TEXT;
        if (!(only_late_years && is_evidently_no_date(text)) &&
            find_family(only_late_years, type, text, &family) < 0)
            return -1;
        summary->texts += family == TEXT;
        if (family <= TEXT)
            continue;
        summary->values++;
        recent_t *recent = &recents[family * UINT64_C(0x9e3779b97f4a7c15) >> (64 - RECENT_BITS)];
        if (recent->family != family) {
            if (recent->family != 0 && add_span(&summary->spans, type, recent) < 0)
                return -1;
            *recent = (recent_t){family, {text, text}};
        } else if (tbox_padded_compare(text, recent->ends[0]) < 0) {
            recent->ends[0] = text;
        } else if (tbox_padded_compare(text, recent->ends[1]) > 0) {
            recent->ends[1] = text;
        }
    }
    for (size_t i = 0; i < TBOX_COUNT(recents); i++)
        if (recents[i].family != 0 && add_span(&summary->spans, type, &recents[i]) < 0)
            return -1;
    return 0;
}

static bool has_enough_texts(const dfile_misorder_t *misorder)
{
    return misorder->plan.only_late_years && misorder->texts >= ENOUGH_TEXTS;
}

int dfile_misorder_add(dfile_misorder_t *misorder, const dfile_frame_t *frame, size_t field)
{
    if (has_enough_texts(misorder))
        return 0;
    summary_t summary = {0};
    int status = summarise(misorder, frame, field, &summary);
    pthread_mutex_lock(&misorder->lock);
    for (size_t i = 0; i < summary.spans.count && status == 0; i++)
        status = merge_span(misorder, &summary.spans.items[i]);
    misorder->values += summary.values;
    misorder->texts += summary.texts;
    pthread_mutex_unlock(&misorder->lock);
    free(summary.spans.items);
    return status;
}

int dfile_misorder_add_bound(dfile_misorder_t *misorder, tbox_slice_t bound)
{
    misorder->bounds++;
    if (bound.size > LONGEST_VALUE)
        return 0;
    char padded[LONGEST_VALUE + TBOX_PADDING] = {0};
    bound.data = memcpy(padded, bound.data, bound.size);
    return add_span(&misorder->spans, misorder->plan.type, &(recent_t){BOUNDS, {bound, bound}});
}

static int compare_ends(const void *a, const void *b)
{
    const end_t *left = a, *right = b;
    const int order = tbox_slice_compare(text_of(left), text_of(right));
    return order != 0 ? order : right->is_bound - left->is_bound;
}

/* Bytes put dates of digits in order among times of digits, and among bounds such as 202603. */
static bool is_dated(const end_t *end, const end_t *other)
{
    tbox_instant_t time;
    return tbox_read_digit_time(text_of(end), &time) ||
           (end->is_bound && end->size >= YEAR_DIGITS && end->size < other->size &&
            tbox_read_digit_time(text_of(other), &time));
}

static int check_ends(const dfile_misorder_t *misorder, const end_t ends[], size_t count)
{
    const dfile_misorder_plan_t *plan = &misorder->plan;
    const end_t *greatest[2] = {0}, *greatest_bound[2] = {0}; /* so far, of numbers and of times */
    for (const end_t *end = ends; end < ends + count; end++) {
        const end_t *earlier =
            (misorder->bounds == 0 || end->is_bound ? greatest : greatest_bound)[end->is_time];
        if (earlier != NULL && tbox_decimal_compare(earlier->amount, end->amount) > 0 &&
            !(is_dated(earlier, end) && is_dated(end, earlier)))
            return tbox_fail("%s: field %s: bytes put %s above %s; %s", plan->dfile, plan->field,
                             tbox_show(text_of(end)).text, tbox_show(text_of(earlier)).text,
                             end->is_time ? plan->advice_for_times : plan->advice_for_numbers);
        const end_t **best = &greatest[end->is_time];
        if (*best == NULL || tbox_decimal_compare(end->amount, (*best)->amount) > 0)
            *best = end;
        if (end->is_bound)
            greatest_bound[end->is_time] = end;
    }
    return 0;
}

/* Fails if one spelling has a value between two of the other. */
static int check_spellings(const dfile_misorder_plan_t *plan, const end_t ends[], size_t count,
                           bool of_times)
{
    const end_t *before = NULL, *between = NULL;
    for (const end_t *end = ends; end < ends + count; end++) {
        if (end->is_time != of_times || end->spelling == ANY_SPELLING)
            continue;
        if (before != NULL && end->spelling != before->spelling)
            between = end;
        else if (between == NULL)
            before = end;
        else
            return tbox_fail(
                "%s: field %s: bytes cannot place %s among values that are spelt as %s "
                "is; %s",
                plan->dfile, plan->field, tbox_show(text_of(between)).text,
                tbox_show(text_of(end)).text,
                of_times ? plan->advice_for_times : plan->advice_for_numbers);
    }
    return 0;
}

int dfile_misorder_check(const dfile_misorder_t *misorder)
{
    if (has_enough_texts(misorder) || misorder->texts * VALUES_TO_A_TEXT >= misorder->values ||
        misorder->spans.count == 0)
        return 0;
    const size_t count = 2 * misorder->spans.count;
    end_t *ends = tbox_new(count, sizeof *ends);
    if (ends == NULL)
        return -1;
    for (size_t i = 0; i < count; i++)
        ends[i] = misorder->spans.items[i / 2].ends[i % 2];
    qsort(ends, count, sizeof *ends, compare_ends);
    const bool failed =
        check_ends(misorder, ends, count) < 0 ||
        (misorder->bounds == 0 && (check_spellings(&misorder->plan, ends, count, false) < 0 ||
                                   check_spellings(&misorder->plan, ends, count, true) < 0));
    free(ends);
    return failed ? -1 : 0;
}

void dfile_misorder_free(dfile_misorder_t *misorder)
{
    if (misorder == NULL)
        return;
    free(misorder->spans.items);
    tbox_table_free(&misorder->indexes);
    free(misorder);
}
