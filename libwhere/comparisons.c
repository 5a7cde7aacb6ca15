/* Comparisons. The first argument is compared with each of the others: one, or between's two.
 *
 * A comparison is plain if each side is a constant, a field or ( number $FIELD ). There a value
 * that is not a number makes it false, and is counted. Anywhere else such a value is refused. */
#include "evaluate.h"
#include "functions.h"
#include "sexpr/clause.h"
#include "slips.h"

enum { SHORT_SCALES = 8 }; /* those that tbox_decimal_parse_short gives */

typedef struct {
    const where_node_t *left, *right; /* if it is plain, without ( number ... ) */
    int outcomes;

    /* For each short scale, twice a constant in such units: odd if it lies between two of them. */
    int64_t thresholds[SHORT_SCALES];
} pair_t;

typedef struct {
    bool numeric, plain;
    pair_t pairs[2];
} comparison_t;

static inline int accepts(int outcomes, int order)
{
    return outcomes >> (1 + (order > 0) - (order < 0)) & 1;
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
    return (a != DFILE_EMPTY_UNITS) & (b != DFILE_EMPTY_UNITS) & outcomes >> ((x >= y) + (x > y));
}

static ssize_t keep_numbers(const where_run_t *run, int outcomes, const where_numbers_t *a,
                            const where_numbers_t *b, uint32_t passed[])
{
    if (a->units.at == NULL || b->units.at == NULL || !where_are_decimals(a) ||
        !where_are_decimals(b))
        WHERE_PASS_IF(row, run, passed,
                      !where_is_empty_at(a, row) && !where_is_empty_at(b, row) &&
                          accepts(outcomes, where_order_at(a, b, row)));
    const where_words_t x = a->units, y = b->units;
    const int64_t x_factor = (int64_t)tbox_word_powers[b->scale];
    const int64_t y_factor = (int64_t)tbox_word_powers[a->scale];
    WHERE_PASS_IF(
        row, run, passed,
        words_pass(outcomes, where_word_at(x, row), x_factor, where_word_at(y, row), y_factor));
}

/* Whether a side of a plain comparison is a field that has not been read as numbers. */
static bool is_unread(const where_run_t *run, const where_node_t *side)
{
    if (side->field < 0)
        return false;
    const dfile_numbers_t *numbers = &run->frame->vectors[side->field].numbers;
    return numbers->units == NULL && numbers->wide == NULL;
}

static inline __attribute__((always_inline)) tbox_reading_t
read_side(where_run_t *run, const where_node_t *side, uint32_t row, tbox_decimal_t *number)
{
    if (side->constant != NULL) {
        *number = side->constant->number;
        return side->constant->reading;
    }
    const tbox_reading_t reading = where_peek_number(run, side, row, number);
    if (reading == TBOX_NOT_A_NUMBER)
        where_count_non_number(run, side, row, 1);
    return reading;
}

/* A number that is too long, as the code 98E743 is, equals none that is not. */
static int plain_pair_passes(where_run_t *run, const pair_t *pair, uint32_t row)
{
    tbox_decimal_t a, b;
    const tbox_reading_t first = read_side(run, pair->left, row, &a);
    const tbox_reading_t second = read_side(run, pair->right, row, &b);
    if (first == TBOX_NUMBER && second == TBOX_NUMBER)
        return accepts(pair->outcomes, tbox_decimal_compare(a, b));
    if (first != TBOX_NUMBER_TOO_LONG && second != TBOX_NUMBER_TOO_LONG)
        return 0;
    if (first != second && !where_orders(pair->outcomes))
        return pair->outcomes == WHERE_UNEQUAL && (first == TBOX_NUMBER || second == TBOX_NUMBER);
    const where_node_t *side = first == TBOX_NUMBER_TOO_LONG ? pair->left : pair->right;
    tbox_decimal_refuse(dfile_text_at(run->frame->vectors[side->field].texts, row),
                        side->type.point, TBOX_NUMBER_TOO_LONG);
    return where_refuse(run, side, row);
}

static inline int threshold_passes(where_run_t *run, const pair_t *pair, tbox_slice_t value,
                                   char point, uint32_t row)
{
    uint64_t units;
    int scale;
    if (!tbox_decimal_parse_short(value, point, &units, &scale))
        return plain_pair_passes(run, pair, row);
    const int64_t doubled = 2 * (int64_t)units, threshold = pair->thresholds[scale];
    return pair->outcomes >> ((doubled >= threshold) + (doubled > threshold)) & 1;
}

static ssize_t keep_plain(where_run_t *run, const pair_t *pair, uint32_t passed[])
{
    if (!is_unread(run, pair->left) && !is_unread(run, pair->right)) {
        where_numbers_t a, b;
        if (where_numbers(run, pair->left, &a) < 0 || where_numbers(run, pair->right, &b) < 0)
            return -1;
        return keep_numbers(run, pair->outcomes, &a, &b, passed);
    }
    if (pair->right->constant == NULL)
        WHERE_PASS_IF(row, run, passed, plain_pair_passes(run, pair, row));
    const dfile_texts_t texts = run->frame->vectors[pair->left->field].texts;
    const char point = pair->left->type.point;
    WHERE_PASS_IF(row, run, passed,
                  threshold_passes(run, pair, dfile_text_at(texts, row), point, row));
}

static ssize_t compare(where_run_t *run, const where_node_t *node, uint32_t passed[])
{
    const comparison_t *comparison = node->state;
    where_numbers_t numbers[3];
    dfile_texts_t texts[3];
    for (size_t i = 0; i < node->count; i++)
        if (comparison->numeric
                ? !comparison->plain && where_numbers(run, &node->arguments[i], &numbers[i]) < 0
                : where_texts(run, &node->arguments[i], &texts[i]) < 0)
            return -1;
    for (size_t i = 1; i < node->count; i++) {
        const pair_t *pair = &comparison->pairs[i - 1];
        if (!comparison->numeric && where_orders(pair->outcomes))
            where_look_at_order(run, pair->left, texts[0], pair->right, texts[i]);
        const ssize_t count =
            !comparison->numeric ? keep_texts(run, pair->outcomes, texts[0], texts[i], passed)
            : comparison->plain  ? keep_plain(run, pair, passed)
                                 : keep_numbers(run, pair->outcomes, numbers, &numbers[i], passed);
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

/* The field or constant that a side is; or NULL. */
static const where_node_t *plain_side(const where_node_t *side)
{
    if (side->function == WHERE_NUMBER && side->arguments->field >= 0)
        return side->arguments;
    return side->field >= 0 || side->constant != NULL ? side : NULL;
}

/* Returns whether the sides could be numbers. Two constants that could not are simply unequal. */
static int check_numbers(const where_node_t *node, bool constants)
{
    for (const where_node_t *side = node->arguments; side < node->arguments + node->count; side++) {
        if (side->constant != NULL && side->constant->reading != TBOX_NUMBER && constants)
            return 0;
        if (side->constant != NULL && side->constant->reading == TBOX_NO_NUMBER)
            return sexpr_fail(node->source, "'' is not a number, but is compared with one; write "
                                            "( empty X ) to test for no value");
        if (where_require_number(side, node->source) < 0)
            return -1;
    }
    return 1;
}

static ssize_t never(where_run_t *run, const where_node_t *node, uint32_t passed[])
{
    (void)run, (void)node, (void)passed;
    return 0;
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

static int prepare(where_expression_t *expression, where_node_t *node)
{
    static const where_function_t false_function = {"never", .test = never};
    comparison_t *comparison = node->state = where_allocate(expression, 1, sizeof *comparison);
    if (comparison == NULL || where_agree_on_times(expression, node) < 0)
        return -1;
    const int outcomes = put_in_order(node);
    const where_node_t *sides = node->arguments;
    bool constants = true;
    comparison->plain = true;
    for (size_t i = 0; i < node->count; i++) {
        comparison->numeric |= where_is_numeric(&sides[i]);
        comparison->plain &= plain_side(&sides[i]) != NULL;
        constants &= sides[i].constant != NULL;
    }
    if (!where_orders(outcomes) && !constants && sides[1].constant != NULL &&
        sides[1].constant->text.size == 0)
        comparison->numeric = false; /* a number, too, may be asked whether it is '' */
    const int possible = comparison->numeric ? check_numbers(node, constants) : 1;
    if (possible < 0)
        return -1;
    where_check_comparison(expression, node, where_orders(outcomes));
    if (!possible)
        node->function = &false_function;

    for (size_t i = 1; i < node->count; i++) {
        pair_t *pair = &comparison->pairs[i - 1];
        pair->outcomes = i == 1 ? outcomes : WHERE_BELOW | WHERE_EQUAL;
        pair->left = comparison->plain ? plain_side(&sides[0]) : &sides[0];
        pair->right = comparison->plain ? plain_side(&sides[i]) : &sides[i];
        if (sides[i].constant == NULL || sides[i].constant->reading != TBOX_NUMBER)
            continue;
        for (int scale = 0; scale < SHORT_SCALES; scale++)
            pair->thresholds[scale] = threshold(sides[i].constant->number, scale);
    }
    return 0;
}

size_t where_bounds(const where_node_t *node, where_bound_t bounds[2])
{
    const comparison_t *comparison = node->state;
    if (node->function->test != compare || !comparison->plain ||
        (comparison->numeric ? comparison->pairs->left : node->arguments)->field < 0)
        return 0;
    for (size_t i = 1; i < node->count; i++) {
        const pair_t *pair = &comparison->pairs[i - 1];
        if (pair->right->constant == NULL)
            return 0;
        bounds[i - 1] =
            (where_bound_t){pair->left, pair->right, pair->outcomes, comparison->numeric};
    }
    return node->count - 1;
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
