/* The functions that round a number, each once, from its exact value. */
#include "evaluate.h"
#include "functions.h"
#include "sexpr/clause.h"
#include "tbox/style.h"

typedef struct {
    int places; /* unless each record has its own */
    tbox_rounding_t mode;
} rounding_t;

static bool are_places(int64_t places)
{
    return places >= -TBOX_DECIMAL_DIGITS && places <= TBOX_DECIMAL_DIGITS;
}

static int fail_places(void)
{
    return tbox_fail("the places of round must be a whole number from -%d to %d",
                     TBOX_DECIMAL_DIGITS, TBOX_DECIMAL_DIGITS);
}

static bool has_one_precision(const where_node_t *node)
{
    return node->count == 1 || node->arguments[1].constant != NULL;
}

static int prepare_round(where_expression_t *expression, where_node_t *node)
{
    static const char *const modes[] = {"half-up", "half-even", "up", "down", NULL};
    rounding_t *rounding = node->state = where_allocate(expression, 1, sizeof *rounding);
    const int mode = node->count > 2 ? sexpr_choose(node->arguments[2].source, "mode", modes) : 0;
    if (rounding == NULL || mode < 0)
        return -1;
    rounding->mode = (tbox_rounding_t)mode;
    node->is_spelled = true;
    if (node->count > 1 && has_one_precision(node)) {
        const where_constant_t *places = node->arguments[1].constant;
        if (places->reading != TBOX_NUMBER || !are_places(places->units)) {
            fail_places();
            return sexpr_fail_within(node->arguments[1].source);
        }
        rounding->places = (int)places->units;
    }
    node->type.has_places = has_one_precision(node);
    node->type.places = (uint8_t)(rounding->places > 0 ? rounding->places : 0);
    return 0;
}

static int round_each(where_run_t *run, const where_node_t *node, tbox_rounding_t mode,
                      where_numbers_t *numbers)
{
    where_numbers_t precisions;
    tbox_decimal_t *wide = where_by_row(run, sizeof *wide);
    if (wide == NULL || where_numbers(run, &node->arguments[1], &precisions) < 0)
        return -1;
    WHERE_EACH (row, run) {
        wide[row] = (tbox_decimal_t){.scale = DFILE_EMPTY_SCALE};
        if (where_is_empty_at(numbers, row) || where_is_empty_at(&precisions, row))
            continue;
        int64_t places;
        tbox_decimal_t rounded;
        int status = 0;
        if (!where_whole_at(&precisions, row, &places) || !are_places(places)) {
            fail_places();
            status = where_refuse(run, &node->arguments[1], row);
        } else if (where_round_at(numbers, row, (int)places, mode, &rounded) &&
                   rounded.scale >= places) {
            wide[row] = rounded;
        } else {
            status = where_overflow(run, node, row);
        }
        if (status < 0)
            return -1;
    }
    return where_of_decimals(run, wide, true, numbers);
}

static int round_to_places(where_run_t *run, const where_node_t *node, where_numbers_t *result)
{
    const rounding_t *rounding = node->state;
    if (where_numbers(run, &node->arguments[0], result) < 0)
        return -1;
    return has_one_precision(node)
               ? where_round(run, node, rounding->places, rounding->mode, true, result)
               : round_each(run, node, rounding->mode, result);
}

static int round_to_whole(where_run_t *run, const where_node_t *node, where_numbers_t *result)
{
    if (where_numbers(run, &node->arguments[0], result) < 0)
        return -1;
    return where_round(run, node, 0, (tbox_rounding_t)node->function->variant, false, result);
}

bool where_rounds_alike(const where_node_t *node, int *places, tbox_rounding_t *mode)
{
    const bool has_places = node->function->numbers == round_to_places && has_one_precision(node);
    const rounding_t rounding = has_places
                                    ? *(const rounding_t *)node->state
                                    : (rounding_t){0, (tbox_rounding_t)node->function->variant};
    *places = rounding.places;
    *mode = rounding.mode;
    return has_places ? rounding.places >= 0 : node->function->numbers == round_to_whole;
}

static int prepare_format(where_expression_t *expression, where_node_t *node)
{
    if ((node->state = where_allocate(expression, 1, sizeof(tbox_style_t))) == NULL)
        return -1;
    const where_node_t *format = &node->arguments[1];
    if (tbox_style_parse(format->constant->text.data, node->state) < 0)
        return sexpr_fail_within(format->source);
    return 0;
}

/* As many digits as a decimal holds. They are cut, not rounded, so a style rounds only once. */
static tbox_decimal_t leading_digits(const where_numbers_t *numbers, uint32_t row)
{
    if (where_are_decimals(numbers))
        return where_decimal_at(numbers, row);
    tbox_decimal_t number = {0};
    where_round_at(numbers, row, 0, TBOX_DOWN, &number);
    char digits[TBOX_DECIMAL_TEXT_SIZE], *const end = digits + sizeof digits;
    const int whole = number.units != 0 ? (int)(end - tbox_spell_magnitude(number.units, end)) : 0;
    where_round_at(numbers, row, TBOX_DECIMAL_DIGITS - whole, TBOX_DOWN, &number);
    return number;
}

static int format(where_run_t *run, const where_node_t *node, dfile_texts_t *result)
{
    const tbox_style_t *style = node->state;
    where_numbers_t numbers;
    uint32_t *starts = where_by_row(run, sizeof *starts);
    if (starts == NULL || where_numbers(run, &node->arguments[0], &numbers) < 0)
        return -1;
    if (style->notation == TBOX_FIXED && style->precision <= TBOX_DECIMAL_DIGITS &&
        where_round(run, node, style->precision, TBOX_HALF_UP, false, &numbers) < 0)
        return -1;
    WHERE_EACH (row, run) {
        const size_t start = run->text.size;
        if ((!where_is_empty_at(&numbers, row) &&
             tbox_style_print(style, leading_digits(&numbers, row), 1, '.', &run->text) < 0) ||
            where_end_text(run, starts, row, start) < 0)
            return -1;
    }
    return where_finish_texts(run, starts, result);
}

const where_function_t where_rounding[] = {
    {"round", "X [PLACES [MODE]]", "n[wk", DFILE_NUMBER, prepare_round, .numbers = round_to_places},
    {"floor", "X", "n", DFILE_NUMBER, .numbers = round_to_whole, .variant = TBOX_FLOOR},
    {"ceiling", "X", "n", DFILE_NUMBER, .numbers = round_to_whole, .variant = TBOX_CEILING},
    {"format", "X FORMAT", "nk", DFILE_UNTYPED, prepare_format, .texts = format},
    {0},
};
