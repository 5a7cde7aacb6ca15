/* Exact arithmetic.
 *
 * `/` does not divide: its result carries the divisors, and the others follow the school rules for
 * fractions. So ( * ( / 10 30 ) 0.015 ) is 150 units at scale 3 over 30, and the one division comes
 * when that is rounded, is compared or leaves the expression.
 *
 * Each operation is tried on words, then on 128-bit decimals, and then on fractions, which cannot
 * overflow where the true value fits. The first two return 1, 0 to pass the batch on, or -1. */
#include "evaluate.h"
#include "functions.h"
#include "sharing.h"

typedef enum { ADD, SUBTRACT, MULTIPLY, DIVIDE, REMAINDER } operator_t;

typedef struct {
    const where_node_t *node, *operand; /* the call, and its argument on the right */
    operator_t operator;
    bool is_last; /* only a call's last result must be in range */
} operation_t;

static int fault_division(where_run_t *run, const operation_t *operation, uint32_t row)
{
    tbox_set_error(
        "division by zero; test the divisor first, as in ( if ( != $n 0 ) ( %s $a $n ) )",
        operation->node->function->name);
    return where_fault(run, operation->operand, row);
}

/* Puts both at one scale and over the same divisors, which are left in `a`. */
static int align_words(where_run_t *run, where_numbers_t *a, where_numbers_t *b)
{
    where_numbers_t *coarse = a->scale < b->scale ? a : b;
    const where_words_t power = where_power_of_ten(abs(a->scale - b->scale));
    a->scale = a->scale > b->scale ? a->scale : b->scale;
    int status = where_multiply_words(run, coarse->units, power, &coarse->units);
    if (status > 0)
        status = where_multiply_words(run, a->units, b->divisors, &a->units);
    if (status > 0)
        status = where_multiply_words(run, b->units, a->divisors, &b->units);
    return status > 0 ? where_multiply_words(run, a->divisors, b->divisors, &a->divisors) : status;
}

/* A remainder by zero is left for the fractions to report. */
static int combine_aligned(where_run_t *run, operator_t operator, where_words_t a, where_words_t b,
                           where_words_t *combined)
{
    int64_t *result = where_by_row(run, sizeof *result);
    if (result == NULL)
        return -1;
    const int64_t sign = operator== SUBTRACT ? -1 : 1;
    WHERE_EACH (row, run) {
        const int64_t x = where_word_at(a, row), y = where_word_at(b, row);
        int64_t z = DFILE_EMPTY_UNITS;
        if (x != DFILE_EMPTY_UNITS && y != DFILE_EMPTY_UNITS) {
            if (operator== REMAINDER && y != 0)
                z = x % y;
            else if (operator== REMAINDER || __builtin_add_overflow(x, sign *y, &z) ||
                     z == DFILE_EMPTY_UNITS)
                return 0;
        }
        result[row] = z;
    }
    *combined = (where_words_t){result, WHERE_EACH_ROW};
    return 1;
}

static int multiply_words(where_run_t *run, where_numbers_t *a, const where_numbers_t *b)
{
    a->scale += b->scale;
    if (a->scale > WHERE_WORD_SCALE)
        return 0;
    int status = where_multiply_words(run, a->units, b->units, &a->units);
    if (status > 0 && a->scale < 0) {
        status = where_multiply_words(run, a->units, where_power_of_ten(-a->scale), &a->units);
        a->scale = 0;
    }
    return status > 0 ? where_multiply_words(run, a->divisors, b->divisors, &a->divisors) : status;
}

static bool are_positive(const where_run_t *run, where_words_t words)
{
    bool positive = true;
    WHERE_EACH (row, run)
        positive &= where_word_at(words, row) > 0;
    return positive;
}

/* Turns `b` upside down. Its scale becomes negative, and its signs and empty values stay above. */
static int invert_words(where_run_t *run, const operation_t *operation, const where_numbers_t *a,
                        where_numbers_t *b)
{
    const where_numbers_t given = *b;
    b->scale = -given.scale;
    if (are_positive(run, given.units)) {
        b->units = given.divisors.at != NULL ? given.divisors : where_power_of_ten(0);
        b->divisors = given.units;
        return 0;
    }
    int64_t *above = where_by_row(run, sizeof *above), *below = where_by_row(run, sizeof *below);
    if (above == NULL || below == NULL)
        return -1;
    WHERE_EACH (row, run) {
        const int64_t units = where_word_at(given.units, row);
        const int64_t divisor = (int64_t)where_divisor_at(&given, row);
        const bool none = units == 0 || units == DFILE_EMPTY_UNITS;
        if (units == 0 && !where_is_empty_at(a, row) && fault_division(run, operation, row) < 0)
            return -1;
        above[row] = none ? DFILE_EMPTY_UNITS : units < 0 ? -divisor : divisor;
        below[row] = none ? 1 : units < 0 ? -units : units;
    }
    b->units = (where_words_t){above, WHERE_EACH_ROW};
    b->divisors = (where_words_t){below, WHERE_EACH_ROW};
    return 0;
}

static int operate_on_words(where_run_t *run, const operation_t *operation, where_numbers_t *left,
                            const where_numbers_t *right)
{
    if (left->units.at == NULL || right->units.at == NULL)
        return 0;
    where_numbers_t a = *left, b = *right;
    int status;
    if (operation->operator== DIVIDE && invert_words(run, operation, &a, &b) < 0)
        return -1;
    if (operation->operator== MULTIPLY || operation->operator== DIVIDE)
        status = multiply_words(run, &a, &b);
    else if ((status = align_words(run, &a, &b)) > 0)
        status = combine_aligned(run, operation->operator, a.units, b.units, &a.units);
    if (status > 0)
        *left = a;
    return status;
}

static bool combine_decimals(operator_t operator, tbox_decimal_t * a, tbox_decimal_t b)
{
    if (operator!= MULTIPLY)
        return tbox_decimal_add(a, (tbox_decimal_t){operator== ADD ? b.units : - b.units, b.scale});
    a->scale += b.scale;
    return a->scale <= TBOX_DECIMAL_DIGITS && !__builtin_mul_overflow(a->units, b.units, &a->units);
}

static int operate_on_decimals(where_run_t *run, const operation_t *operation,
                               where_numbers_t *left, const where_numbers_t *right)
{
    if (operation->operator> MULTIPLY || !where_are_decimals(left) || !where_are_decimals(right))
        return 0;
    const __int128_t limit = tbox_power_of_ten(TBOX_DECIMAL_DIGITS);
    tbox_decimal_t *wide = where_by_row(run, sizeof *wide);
    if (wide == NULL)
        return -1;
    WHERE_EACH (row, run) {
        if (where_is_empty_at(left, row) || where_is_empty_at(right, row)) {
            wide[row] = (tbox_decimal_t){.scale = DFILE_EMPTY_SCALE};
            continue;
        }
        wide[row] = where_decimal_at(left, row);
        if (!combine_decimals(operation->operator, & wide[row], where_decimal_at(right, row)) ||
            wide[row].units <= -limit || wide[row].units >= limit)
            return 0;
    }
    *left = (where_numbers_t){.wide = wide};
    return 1;
}

static int operate_on_fractions(where_run_t *run, const operation_t *operation,
                                where_numbers_t *left, const where_numbers_t *right)
{
    static bool (*const combine[])(tbox_fraction_t *, const tbox_fraction_t *) = {
        tbox_fraction_add, tbox_fraction_subtract, tbox_fraction_multiply, tbox_fraction_divide,
        tbox_fraction_remainder};
    const uint64_t **fractions = where_by_row(run, sizeof *fractions);
    if (fractions == NULL)
        return -1;
    WHERE_EACH (row, run) {
        fractions[row] = NULL;
        if (where_is_empty_at(left, row) || where_is_empty_at(right, row))
            continue;
        tbox_fraction_t a, b;
        where_fraction_at(left, row, &a);
        where_fraction_at(right, row, &b);
        int status;
        if (operation->operator>= DIVIDE && tbox_fraction_sign(&b) == 0)
            status = fault_division(run, operation, row);
        else if (!combine[operation->operator](&a, &b) ||
                 (operation->is_last && !tbox_fraction_in_range(&a)))
            status = where_overflow(run, operation->node, row);
        else
            status = (fractions[row] = where_pack(run, &a)) != NULL ? 0 : -1;
        if (status < 0)
            return -1;
    }
    *left = (where_numbers_t){.fractions = fractions};
    return 0;
}

static int operate(where_run_t *run, const operation_t *operation, where_numbers_t *left,
                   const where_numbers_t *right)
{
    int status = operate_on_words(run, operation, left, right);
    if (status == 0)
        status = operate_on_decimals(run, operation, left, right);
    if (status == 0)
        status = operate_on_fractions(run, operation, left, right);
    left->keeps_zeros = false;
    return status < 0 ? -1 : 0;
}

/* Works from left to right. With one argument, which only `-` may have, the left is 0. */
static int fold(where_run_t *run, const where_node_t *node, where_numbers_t *result)
{
    static const int64_t zero = 0;
    *result = (where_numbers_t){.units = {&zero, 0}};
    const where_memo_t *start = where_memo(run, node->start_memo);
    const bool has_start = start != NULL && start->has_numbers;
    if (has_start)
        *result = start->numbers;
    else if (node->count > 1 && where_numbers(run, &node->arguments[0], result) < 0)
        return -1;
    for (size_t i = has_start ? node->start_count : node->count > 1; i < node->count; i++) {
        const operation_t operation = {node, &node->arguments[i],
                                       (operator_t)node->function->variant, i == node->count - 1};
        where_numbers_t right;
        if (where_numbers(run, operation.operand, &right) < 0 ||
            operate(run, &operation, result, &right) < 0)
            return -1;
    }
    return 0;
}

static int number(where_run_t *run, const where_node_t *node, where_numbers_t *result)
{
    if (where_numbers(run, &node->arguments[0], result) < 0)
        return -1;
    result->keeps_zeros = false;
    return 0;
}

/* Multiplies each by its sign. */
static int absolute(where_run_t *run, const where_node_t *node, where_numbers_t *result)
{
    static const int64_t zero = 0;
    const where_numbers_t zeros = {.units = {&zero, 0}};
    int64_t *signs = where_by_row(run, sizeof *signs);
    if (signs == NULL || where_numbers(run, &node->arguments[0], result) < 0)
        return -1;
    WHERE_EACH (row, run) {
        const bool negative =
            result->units.at != NULL
                ? where_word_at(result->units, row) < 0
                : !where_is_empty_at(result, row) && where_order_at(result, &zeros, row) < 0;
        signs[row] = negative ? -1 : 1;
    }
    const operation_t operation = {node, &node->arguments[0], MULTIPLY, true};
    return operate(run, &operation, result, &(where_numbers_t){.units = {signs, WHERE_EACH_ROW}});
}

static int prepare(where_expression_t *expression, where_node_t *node)
{
    (void)expression;
    node->is_quotient = node->function->variant == DIVIDE;
    for (size_t i = 0; i < node->count; i++)
        node->is_quotient |= node->arguments[i].is_quotient;
    return 0;
}

const where_function_t where_arithmetic[] = {
    {"number", "X", "n", DFILE_NUMBER, prepare, .numbers = number},
    {"/", "A B...", "nn*", DFILE_NUMBER, prepare, fold, .variant = DIVIDE},
    {"+", "A B...", "nn*", DFILE_NUMBER, prepare, fold, .variant = ADD},
    {"-", "A [B...]", "n*", DFILE_NUMBER, prepare, fold, .variant = SUBTRACT},
    {"*", "A B...", "nn*", DFILE_NUMBER, prepare, fold, .variant = MULTIPLY},
    {"mod", "A B", "nn", DFILE_NUMBER, prepare, fold, .variant = REMAINDER},
    {"abs", "X", "n", DFILE_NUMBER, prepare, .numbers = absolute},
    {0},
};
