/* Whole powers, which are exact, and square roots, which are rounded once. */
#include "evaluate.h"
#include "functions.h"

/* Returns 1, 0 if words will not do, or -1. */
static int raise_words(where_run_t *run, int64_t exponent, where_numbers_t *numbers)
{
    if (numbers->units.at == NULL || exponent < 1 || exponent > WHERE_WORD_SCALE ||
        numbers->scale * exponent > WHERE_WORD_SCALE)
        return 0;
    where_numbers_t power = {numbers->units, numbers->divisors,
                             .scale = numbers->scale * (int)exponent};
    int status = 1;
    for (; exponent > 1 && status > 0; exponent--)
        if ((status = where_multiply_words(run, power.units, numbers->units, &power.units)) > 0)
            status = where_multiply_words(run, power.divisors, numbers->divisors, &power.divisors);
    if (status > 0)
        *numbers = power;
    return status;
}

/* By squaring. Returns false if a fraction grows too long. The base is spoilt. */
static bool raise_fraction(tbox_fraction_t *base, int64_t exponent, tbox_fraction_t *power)
{
    tbox_fraction_set(power, (tbox_decimal_t){1, 0}, 1);
    for (; exponent != 0; exponent /= 2) {
        if (exponent % 2 != 0 &&
            !(exponent > 0 ? tbox_fraction_multiply : tbox_fraction_divide)(power, base))
            return false;
        if (exponent / 2 != 0 && !tbox_fraction_multiply(base, base))
            return false;
    }
    return true;
}

static int raise_one(where_run_t *run, const where_node_t *node, const where_numbers_t *bases,
                     const where_numbers_t *exponents, uint32_t row, const uint64_t **result)
{
    int64_t exponent;
    tbox_fraction_t base, power;
    if (!where_whole_at(exponents, row, &exponent)) {
        tbox_set_error("the exponent of power must be a whole number of at most 18 digits");
        return where_refuse(run, &node->arguments[1], row);
    }
    where_fraction_at(bases, row, &base);
    if (exponent < 0 && tbox_fraction_sign(&base) == 0) {
        tbox_set_error("division by zero: 0 has no negative power");
        return where_fault(run, node->arguments, row);
    }
    if (!raise_fraction(&base, exponent, &power)) {
        tbox_set_error("the exact result of ( power ... ) needs more than the limit of %d digits",
                       TBOX_FRACTION_DIGITS);
        return where_fault(run, node, row);
    }
    if (!tbox_fraction_in_range(&power))
        return where_overflow(run, node, row);
    return (*result = where_pack(run, &power)) != NULL ? 0 : -1;
}

static int power(where_run_t *run, const where_node_t *node, where_numbers_t *result)
{
    const where_constant_t *constant = node->arguments[1].constant;
    if (where_numbers(run, node->arguments, result) < 0)
        return -1;
    const int status = constant != NULL ? raise_words(run, constant->units, result) : 0;
    if (status != 0)
        return status < 0 ? -1 : 0;

    where_numbers_t exponents;
    const uint64_t **fractions = where_by_row(run, sizeof *fractions);
    if (fractions == NULL || where_numbers(run, &node->arguments[1], &exponents) < 0)
        return -1;
    WHERE_EACH (row, run) {
        fractions[row] = NULL;
        if (!where_is_empty_at(result, row) && !where_is_empty_at(&exponents, row) &&
            raise_one(run, node, result, &exponents, row, &fractions[row]) < 0)
            return -1;
    }
    *result = (where_numbers_t){.fractions = fractions};
    return 0;
}

/* A power soon has more places than a number may, so it leaves its expression as a quotient does.
 */
static int prepare_power(where_expression_t *expression, where_node_t *node)
{
    (void)expression;
    node->is_quotient = true;
    return 0;
}

static int square_root(where_run_t *run, const where_node_t *node, where_numbers_t *result)
{
    tbox_decimal_t *roots = where_by_row(run, sizeof *roots);
    if (roots == NULL || where_numbers(run, node->arguments, result) < 0)
        return -1;
    WHERE_EACH (row, run) {
        tbox_fraction_t square;
        roots[row] = (tbox_decimal_t){.scale = DFILE_EMPTY_SCALE};
        if (where_is_empty_at(result, row))
            continue;
        where_fraction_at(result, row, &square);
        int status = 0;
        if (square.negative) {
            tbox_set_error("a negative number has no square root; test it first, as in "
                           "( if ( >= $x 0 ) ( sqrt $x ) )");
            status = where_fault(run, node->arguments, row);
        } else if (!tbox_fraction_root(&square, WHERE_QUOTIENT_PLACES, &roots[row])) {
            status = where_overflow(run, node, row);
        }
        if (status < 0)
            return -1;
    }
    return where_of_decimals(run, roots, false, result);
}

const where_function_t where_powers[] = {
    {"power", "X N", "nw", DFILE_NUMBER, prepare_power, .numbers = power},
    {"sqrt", "X", "n", DFILE_NUMBER, .numbers = square_root},
    {0},
};
