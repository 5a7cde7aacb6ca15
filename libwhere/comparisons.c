/* Comparisons. The first argument is compared with each of the others: one, or between's two.
 *
 * dfile/value.h says how any two values compare. The sides' types often say more, and then a
 * quicker loop gives the same answer: over bytes, over numbers, or against one constant. Those last
 * loops leave any unusual value to the general rule. */
#include "constants.h"
#include "folding.h"
#include "functions.h"
#include "operand.h"
#include "sexpr/clause.h"
#include "tbox/iso_order.h"

enum { SHORT_SCALES = 8 }; /* those that tbox_decimal_parse_short gives */

typedef enum { BY_BYTES, BY_NUMBERS, BY_VALUES } method_t;

typedef struct {
    const where_node_t *left, *right;
    int outcomes;

    /* For each short scale, twice a constant in such units: odd if it lies between two of them. */
    int64_t thresholds[SHORT_SCALES];
    size_t odd_size; /* of the values that may be a time beside that constant; or 0 */
} pair_t;

typedef struct {
    method_t method;
    pair_t pairs[2];
} comparison_t;

static inline int accepts(int outcomes, int order)
{
    return outcomes >> (1 + (order > 0) - (order < 0)) & 1;
}

/* An empty value equals only itself, and has no order beside a number or a time. */
static inline int accepts_empty(int outcomes, bool both)
{
    return outcomes == (both ? WHERE_EQUAL : WHERE_UNEQUAL);
}

static inline int text_passes(int outcomes, tbox_slice_t text, tbox_slice_t constant,
                              uint64_t constant_head)
{
    const uint64_t head = tbox_padded_head(text);
    if (head == constant_head)
        return accepts(outcomes, tbox_padded_compare(text, constant));
    return outcomes >> 2 * (head > constant_head) & 1;
}

static ssize_t keep_texts(const where_run_t *run, int outcomes, dfile_texts_t a, dfile_texts_t b,
                          uint32_t passed[])
{
    if (!where_orders(outcomes) && b.stride == 0 && dfile_text_at(b, 0).size < 8) {
        const uint64_t word = tbox_short_word(dfile_text_at(b, 0));
        const bool negated = outcomes != WHERE_EQUAL;
        WHERE_PASS_IF(row, run, passed,
                      (tbox_short_word(dfile_text_at(a, row)) == word) != negated);
    }
    if (!where_orders(outcomes))
        WHERE_PASS_IF(row, run, passed,
                      tbox_padded_equal(dfile_text_at(a, row), dfile_text_at(b, row)) ==
                          (outcomes == WHERE_EQUAL));
    if (b.stride == 0) {
        const tbox_slice_t constant = dfile_text_at(b, 0);
        const uint64_t head = tbox_padded_head(constant);
        WHERE_PASS_IF(row, run, passed,
                      text_passes(outcomes, dfile_text_at(a, row), constant, head));
    }
    WHERE_PASS_IF(
        row, run, passed,
        accepts(outcomes, tbox_padded_compare(dfile_text_at(a, row), dfile_text_at(b, row))));
}

static inline int words_pass(int outcomes, int64_t a, int64_t a_factor, int64_t b, int64_t b_factor)
{
    const __int128_t x = (__int128_t)a * a_factor, y = (__int128_t)b * b_factor;
    const int compared = outcomes >> ((x >= y) + (x > y)) & 1;
    const bool has_empty = (a == DFILE_EMPTY_UNITS) | (b == DFILE_EMPTY_UNITS);
    return has_empty ? accepts_empty(outcomes, a == b) : compared;
}

static inline int numbers_pass(int outcomes, const where_numbers_t *a, const where_numbers_t *b,
                               uint32_t row)
{
    const int empty_count = where_is_empty_at(a, row) + where_is_empty_at(b, row);
    return empty_count > 0 ? accepts_empty(outcomes, empty_count == 2)
                           : accepts(outcomes, where_order_at(a, b, row));
}

static ssize_t keep_numbers(where_run_t *run, const pair_t *pair, int outcomes, uint32_t passed[])
{
    where_numbers_t a, b;
    if (where_numbers(run, pair->left, &a) < 0 || where_numbers(run, pair->right, &b) < 0)
        return -1;
    if (a.units.at == NULL || b.units.at == NULL || !where_are_decimals(&a) ||
        !where_are_decimals(&b))
        WHERE_PASS_IF(row, run, passed, numbers_pass(outcomes, &a, &b, row));
    const where_words_t x = a.units, y = b.units;
    const int64_t x_factor = (int64_t)tbox_word_powers[b.scale];
    const int64_t y_factor = (int64_t)tbox_word_powers[a.scale];
    WHERE_PASS_IF(
        row, run, passed,
        words_pass(outcomes, where_word_at(x, row), x_factor, where_word_at(y, row), y_factor));
}

static inline int is_number_or_empty(where_run_t *run, where_operand_t *operand, uint32_t row)
{
    dfile_value_t value;
    const int status = where_value_at(run, operand, row, &value);
    return status <= 0 ? status : value.class <= TBOX_IS_NUMBER;
}

static ssize_t keep_readable(where_run_t *run, const where_node_t *side, uint32_t passed[])
{
    where_operand_t operand;
    if (where_operand(run, side, TBOX_IS_NUMBER, &operand) < 0)
        return -1;
    WHERE_PASS_IF(row, run, passed, is_number_or_empty(run, &operand, row));
}

/* Text is simply unequal to a number, so only the other rows are read as numbers. */
static ssize_t keep_by_equality(where_run_t *run, const pair_t *pair, uint32_t passed[])
{
    const where_run_t before = *run;
    uint32_t *equal = where_row_list(run);
    ssize_t count =
        equal != NULL
            ? keep_readable(run, where_is_numeric(pair->left) ? pair->right : pair->left, equal)
            : -1;
    run->rows = equal;
    run->count = (size_t)count;
    if (count > 0)
        count = keep_numbers(run, pair, WHERE_EQUAL, equal);
    if (count < 0)
        return -1;
    if (pair->outcomes == WHERE_UNEQUAL)
        return (ssize_t)where_remove_rows(before.rows, before.count, equal, (size_t)count, passed);
    memcpy(passed, equal, (size_t)count * sizeof *passed);
    return count;
}

/* The general rule. With a bare number, even 007 equals 7. */
__attribute__((noinline)) static int values_pass(where_run_t *run, const pair_t *pair,
                                                 where_operand_t sides[2], uint32_t row)
{
    dfile_value_t a, b;
    int status = where_value_at(run, &sides[0], row, &a);
    if (status <= 0 || (status = where_value_at(run, &sides[1], row, &b)) <= 0)
        return status;
    dfile_verdict_t verdict;
    if (where_orders(pair->outcomes)) {
        int order;
        if ((verdict = dfile_compare_values(&a, &b, &order)) == DFILE_ACCEPTED)
            return order != DFILE_UNORDERED && accepts(pair->outcomes, order) &&
                   (a.class != TBOX_IS_EMPTY || sides[0].beside == TBOX_IS_TEXT);
    } else {
        bool equal;
        if (sides[0].beside == TBOX_IS_NUMBER)
            a.is_label = b.is_label = false;
        if ((verdict = dfile_equal_values(&a, &b, &equal)) == DFILE_ACCEPTED)
            return equal == (pair->outcomes == WHERE_EQUAL);
    }
    const bool blames_right =
        !b.is_constant && (a.is_constant || b.class == TBOX_IS_TEXT ||
                           (a.class == TBOX_IS_TIME && b.class == TBOX_IS_NUMBER));
    return where_judge(run, blames_right ? pair->right : pair->left, row, verdict);
}

__attribute__((noinline)) static int longer_number_passes(where_run_t *run, const pair_t *pair,
                                                          where_operand_t sides[2],
                                                          tbox_slice_t value, uint32_t row)
{
    tbox_decimal_t number;
    return dfile_read_usual_number(&sides[0].interpreter, value, &number)
               ? accepts(pair->outcomes,
                         tbox_decimal_compare(number, pair->right->constant->number))
               : values_pass(run, pair, sides, row);
}

static inline int threshold_passes(where_run_t *run, const pair_t *pair, where_operand_t sides[2],
                                   tbox_slice_t value, uint32_t row)
{
    uint64_t units;
    int scale;
    if (value.size == pair->odd_size)
        return values_pass(run, pair, sides, row);
    if (!dfile_read_short_number(&sides[0].interpreter, value, &units, &scale))
        return longer_number_passes(run, pair, sides, value, row);
    const int64_t doubled = 2 * (int64_t)units, threshold = pair->thresholds[scale];
    return pair->outcomes >> ((doubled >= threshold) + (doubled > threshold)) & 1;
}

/* The constant has no offset, so the clock counts as it is written. */
static inline int time_passes(where_run_t *run, const pair_t *pair, where_operand_t sides[2],
                              tbox_instant_t constant, uint32_t row)
{
    tbox_instant_t time;
    if (sides[0].times != NULL)
        time = sides[0].times[row];
    else if (!tbox_instant_parse_quickly(dfile_text_at(sides[0].texts, row), &time))
        time.form = TBOX_NO_TIME;
    if (time.form == TBOX_NO_TIME || (time.form == TBOX_DATE) > (constant.form == TBOX_DATE))
        return values_pass(run, pair, sides, row);
    const int64_t ahead = time.seconds - constant.seconds;
    if (constant.form == TBOX_DATE)
        return pair->outcomes >> ((ahead >= 0) + (ahead >= TBOX_DAY_SECONDS)) & 1;
    return accepts(pair->outcomes,
                   ahead != 0 ? (ahead > 0) - (ahead < 0) : time.nanosecond - constant.nanosecond);
}

__attribute__((noinline)) static int other_time_passes(where_run_t *run, const pair_t *pair,
                                                       where_operand_t sides[2], uint32_t row)
{
    return time_passes(run, pair, sides, pair->right->constant->value.time, row);
}

/* The commonest spellings compare by their digits. A date stands for its whole day. */
static inline int digits_pass(where_run_t *run, const pair_t *pair, where_operand_t sides[2],
                              tbox_slice_t text, tbox_iso_order_t constant, bool is_date,
                              uint32_t row)
{
    tbox_iso_order_t time;
    if (!tbox_read_iso_order(text, &time))
        return other_time_passes(run, pair, sides, row);
    const bool by_date = is_date || text.size == TBOX_DATE_SIZE || time.date != constant.date;
    const uint64_t a = by_date ? time.date : time.clock,
                   b = by_date ? constant.date : constant.clock;
    return pair->outcomes >> ((a >= b) + (a > b)) & 1;
}

/* Eight digits beside fourteen may be times. */
__attribute__((noinline)) static int longer_numbers_pass(where_run_t *run, const pair_t *pair,
                                                         where_operand_t sides[2], tbox_slice_t a,
                                                         tbox_slice_t b, uint32_t row)
{
    tbox_decimal_t x, y;
    return a.size + b.size != 8 + 14 && dfile_read_usual_number(&sides[0].interpreter, a, &x) &&
                   dfile_read_usual_number(&sides[1].interpreter, b, &y)
               ? accepts(pair->outcomes, tbox_decimal_compare(x, y))
               : values_pass(run, pair, sides, row);
}

static inline int untyped_pass(where_run_t *run, const pair_t *pair, where_operand_t sides[2],
                               uint32_t row)
{
    const tbox_slice_t a = dfile_text_at(sides[0].texts, row),
                       b = dfile_text_at(sides[1].texts, row);
    const int text_count = !tbox_may_be_value(a) + !tbox_may_be_value(b);
    if (!where_orders(pair->outcomes) && (text_count > 0 || tbox_padded_equal(a, b)))
        return tbox_padded_equal(a, b) == (pair->outcomes == WHERE_EQUAL);
    if (text_count == 2)
        return accepts(pair->outcomes, tbox_padded_compare(a, b));
    if (!where_orders(pair->outcomes))
        return values_pass(run, pair, sides, row);
    uint64_t x, y;
    int x_scale, y_scale;
    if (dfile_read_short_number(&sides[0].interpreter, a, &x, &x_scale) &&
        dfile_read_short_number(&sides[1].interpreter, b, &y, &y_scale))
        return words_pass(pair->outcomes, (int64_t)x, (int64_t)tbox_word_powers[y_scale],
                          (int64_t)y, (int64_t)tbox_word_powers[x_scale]);
    return longer_numbers_pass(run, pair, sides, a, b, row);
}

static ssize_t keep_values(where_run_t *run, const pair_t *pair, where_operand_t sides[2],
                           uint32_t passed[])
{
    const where_constant_t *constant = pair->right->constant;
    const dfile_texts_t texts = sides[0].texts;
    if (sides[0].beside == TBOX_IS_NUMBER)
        WHERE_PASS_IF(row, run, passed,
                      threshold_passes(run, pair, sides, dfile_text_at(texts, row), row));
    if (constant != NULL && constant->value.class == TBOX_IS_TIME &&
        !tbox_has_offset(constant->value.time)) {
        const tbox_instant_t time = constant->value.time;
        char spelling[TBOX_INSTANT_SIZE + TBOX_PADDING] = "";
        tbox_iso_order_t order;
        if (sides[0].times == NULL &&
            tbox_read_iso_order((tbox_slice_t){spelling, tbox_instant_print(time, spelling)},
                                &order))
            WHERE_PASS_IF(row, run, passed,
                          digits_pass(run, pair, sides, dfile_text_at(texts, row), order,
                                      time.form == TBOX_DATE, row));
        WHERE_PASS_IF(row, run, passed, time_passes(run, pair, sides, time, row));
    }
    if (sides[0].times == NULL && sides[1].times == NULL && sides[0].beside == TBOX_IS_TEXT)
        WHERE_PASS_IF(row, run, passed, untyped_pass(run, pair, sides, row));
    WHERE_PASS_IF(row, run, passed, values_pass(run, pair, sides, row));
}

/* Whether text that is beside a constant number is best compared as it stands. A choice among
 * fields is better read as numbers, each with its own notation. */
static bool is_unread(const where_run_t *run, const pair_t *pair)
{
    const where_node_t *left = pair->left;
    if (pair->right->constant == NULL || left->constant != NULL)
        return false;
    if (left->type.kind != DFILE_NUMBER)
        return !left->is_choice || !where_orders(pair->outcomes) || pair->odd_size != 0;
    const dfile_numbers_t *numbers =
        left->field >= 0 ? &run->frame->vectors[left->field].numbers : NULL;
    return numbers != NULL && numbers->units == NULL && numbers->wide == NULL &&
           pair->odd_size == 0;
}

static bool is_time(const where_node_t *node)
{
    return where_is_time(node) ||
           (node->constant != NULL && node->constant->value.class == TBOX_IS_TIME);
}

static ssize_t compare_pair(where_run_t *run, method_t method, const pair_t *pair,
                            uint32_t passed[])
{
    where_operand_t sides[2];
    if (method == BY_BYTES)
        return where_texts(run, pair->left, &sides[0].texts) < 0 ||
                       where_texts(run, pair->right, &sides[1].texts) < 0
                   ? -1
                   : keep_texts(run, pair->outcomes, sides[0].texts, sides[1].texts, passed);
    if (method == BY_NUMBERS && !is_unread(run, pair))
        return where_orders(pair->outcomes) ||
                       (where_is_numeric(pair->left) && where_is_numeric(pair->right))
                   ? keep_numbers(run, pair, pair->outcomes, passed)
                   : keep_by_equality(run, pair, passed);
    const tbox_class_t beside = method == BY_NUMBERS                          ? TBOX_IS_NUMBER
                                : is_time(pair->left) || is_time(pair->right) ? TBOX_IS_TIME
                                                                              : TBOX_IS_TEXT;
    if (where_operand(run, pair->left, beside, &sides[0]) < 0 ||
        where_operand(run, pair->right, beside, &sides[1]) < 0)
        return -1;
    return keep_values(run, pair, sides, passed);
}

static ssize_t compare(where_run_t *run, const where_node_t *node, uint32_t passed[])
{
    const comparison_t *comparison = node->state;
    for (size_t i = 0; i + 1 < node->count; i++) {
        const ssize_t count = compare_pair(run, comparison->method, &comparison->pairs[i], passed);
        if (count <= 0)
            return count;
        run->rows = passed;
        run->count = (size_t)count;
    }
    return (ssize_t)run->count;
}

/* Short values are never negative and have at most 8 digits, so the rest can be clamped. */
static int64_t threshold(tbox_decimal_t number, int scale)
{
    const int64_t beyond = 100000000;
    if (number.units < 0)
        return -1;
    if (tbox_decimal_compare(number, (tbox_decimal_t){beyond, 0}) >= 0)
        return INT64_MAX;
    if (scale >= number.scale)
        return 2 * (int64_t)(number.units * tbox_power_of_ten(scale - number.scale));
    const __int128_t unit = tbox_power_of_ten(number.scale - scale);
    return 2 * (int64_t)(number.units / unit) + (number.units % unit != 0);
}

/* Text that is a constant, or has that type, asks for bytes, unless it is beside a number. */
static method_t choose_method(const where_node_t *node, int outcomes)
{
    bool has_number = false, has_time = false, has_text = false, has_only_dates = true,
         constants = true;
    for (const where_node_t *side = node->arguments; side < node->arguments + node->count; side++) {
        const where_constant_t *constant = side->constant;
        if (side->function == WHERE_TEXT ||
            (constant != NULL && constant->text.size == 0 && !where_orders(outcomes)))
            return BY_BYTES;
        has_number |= where_is_numeric(side);
        has_time |= is_time(side);
        has_text |= side->type.kind == DFILE_TEXT;
        has_only_dates &= side->type.kind == DFILE_DATE;
        constants &= constant != NULL;
    }
    if (has_number && !has_time)
        return constants && has_text ? BY_BYTES : BY_NUMBERS;
    return has_text || (has_only_dates && !where_orders(outcomes)) ? BY_BYTES : BY_VALUES;
}

static int check_side(const where_node_t *node, const where_node_t *side, method_t method,
                      int outcomes)
{
    if (where_refuse_odd_numeral(side) < 0)
        return -1;
    if (method == BY_NUMBERS && side->constant != NULL && side->constant->reading == TBOX_NO_NUMBER)
        return sexpr_fail(node->source, "'' is not a number, but is compared with one; write "
                                        "( empty X ) to test for no value");
    if (method == BY_NUMBERS)
        return where_require_number(side, node->source);
    if (method == BY_VALUES && side->constant != NULL && side->constant->is_numeral) {
        tbox_instant_t time;
        if (!dfile_number_as_time(&side->constant->value, &time))
            return sexpr_fail(node->source, "a date or time is not a number; see add-time and "
                                            "time-between in dfile_expression(5)");
    }
    return where_orders(outcomes) && node->arguments->type.kind != DFILE_TEXT
               ? where_refuse_doubtful_date(side)
               : 0;
}

/* A constant goes on the right. Returns the outcomes that then pass. */
static int put_in_order(where_node_t *node)
{
    const int outcomes = node->function->variant;
    where_node_t *sides = node->arguments;
    if (node->count > 2 || sides[0].constant == NULL || sides[1].constant != NULL)
        return outcomes;
    const where_node_t constant = sides[0];
    sides[0] = sides[1];
    sides[1] = constant;
    return (outcomes & WHERE_EQUAL) | (outcomes & WHERE_BELOW ? WHERE_ABOVE : 0) |
           (outcomes & WHERE_ABOVE ? WHERE_BELOW : 0);
}

static void prepare_pair(pair_t *pair)
{
    const where_constant_t *constant = pair->right->constant;
    tbox_instant_t time;
    if (constant == NULL || constant->reading != TBOX_NUMBER)
        return;
    for (int scale = 0; scale < SHORT_SCALES; scale++)
        pair->thresholds[scale] = threshold(constant->number, scale);
    if (tbox_read_digit_time(constant->text, &time))
        pair->odd_size = 8 + 14 - constant->text.size;
    if (pair->left->type.kind == DFILE_NUMBER)
        pair->odd_size = 0;
}

static bool are_all(const where_node_t *node, dfile_kind_t kind)
{
    for (size_t i = 0; i < node->count; i++)
        if (node->arguments[i].type.kind != kind)
            return false;
    return true;
}

static int prepare(where_expression_t *expression, where_node_t *node)
{
    comparison_t *comparison = node->state = where_allocate(expression, 1, sizeof *comparison);
    const where_node_t *sides = node->arguments;
    if (comparison == NULL || where_refuse_two_constants(node) < 0 ||
        where_make_constants(expression, node) < 0 ||
        (sides->function != WHERE_TEXT && where_agree_on_times(expression, node) < 0))
        return -1;
    const int outcomes = put_in_order(node);
    comparison->method = choose_method(node, outcomes);
    for (size_t i = 0; i < node->count; i++) {
        if (check_side(node, &sides[i], comparison->method, outcomes) < 0)
            return -1;
        if (i == 0)
            continue;
        pair_t *pair = &comparison->pairs[i - 1];
        *pair =
            (pair_t){sides, &sides[i], .outcomes = i == 1 ? outcomes : WHERE_BELOW | WHERE_EQUAL};
        prepare_pair(pair);
    }
    node->is_sure =
        comparison->method == BY_BYTES || are_all(node, DFILE_NUMBER) || are_all(node, DFILE_DATE);
    return 0;
}

size_t where_bounds(const where_node_t *node, where_bound_t bounds[2])
{
    const comparison_t *comparison = node->state;
    if (node->function->test != compare || node->arguments->field < 0)
        return 0;
    for (size_t i = 1; i < node->count; i++) {
        const pair_t *pair = &comparison->pairs[i - 1];
        const where_constant_t *constant = pair->right->constant;
        if (constant == NULL ||
            (comparison->method == BY_VALUES &&
             (constant->value.class != TBOX_IS_TIME || tbox_has_offset(constant->value.time))))
            return 0;
        const where_scale_t scale = comparison->method == BY_BYTES           ? WHERE_BYTES
                                    : comparison->method == BY_NUMBERS       ? WHERE_NUMBERS
                                    : constant->value.time.form == TBOX_DATE ? WHERE_DAYS
                                                                             : WHERE_CLOCKS;
        bounds[i - 1] =
            (where_bound_t){pair->left, pair->right, pair->outcomes, scale, pair->odd_size};
    }
    return node->count - 1;
}

int where_numeric_outcomes(const where_node_t *node, size_t side)
{
    const comparison_t *comparison = node->state;
    if (node->function->test != compare || comparison->method != BY_NUMBERS)
        return 0;
    const int outcomes = comparison->pairs[side - 1].outcomes;
    for (size_t i = 0; i < node->count; i++)
        if (!where_is_numeric(&node->arguments[i]) &&
            (!where_orders(outcomes) || node->count > 2 || node->arguments[1].constant != NULL))
            return 0;
    return outcomes;
}

#define COMPARISON(outcomes) .prepare = prepare, .test = compare, .variant = (outcomes)

const where_function_t where_comparisons[] = {
    {"=", "A B", "vv", COMPARISON(WHERE_EQUAL)},
    {"!=", "A B", "vv", COMPARISON(WHERE_UNEQUAL)},
    {"<", "A B", "vv", COMPARISON(WHERE_BELOW)},
    {"<=", "A B", "vv", COMPARISON(WHERE_BELOW | WHERE_EQUAL)},
    {">", "A B", "vv", COMPARISON(WHERE_ABOVE)},
    {">=", "A B", "vv", COMPARISON(WHERE_ABOVE | WHERE_EQUAL)},
    {"between", "X LOW HIGH", "vvv", COMPARISON(WHERE_ABOVE | WHERE_EQUAL)},
    {0},
};
