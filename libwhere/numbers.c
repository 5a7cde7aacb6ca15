/* The forms of numbers: reading them from text, rounding them, and going from one to another. */
#include "numbers.h"

#include <assert.h>

#include "run.h"

void where_fraction_at(const where_numbers_t *numbers, uint32_t row, tbox_fraction_t *fraction)
{
    if (numbers->fractions != NULL)
        tbox_fraction_unpack(fraction, numbers->fractions[row]);
    else
        tbox_fraction_set(fraction, where_decimal_at(numbers, row), where_divisor_at(numbers, row));
}

int where_order_at(const where_numbers_t *a, const where_numbers_t *b, uint32_t row)
{
    if ((a->units.at != NULL && b->units.at != NULL) ||
        (where_are_decimals(a) && where_are_decimals(b))) {
        tbox_decimal_t left = where_decimal_at(a, row), right = where_decimal_at(b, row);
        left.units *= where_divisor_at(b, row);
        right.units *= where_divisor_at(a, row);
        return tbox_decimal_compare(left, right);
    }
    tbox_fraction_t left, right;
    where_fraction_at(a, row, &left);
    where_fraction_at(b, row, &right);
    return tbox_fraction_compare(&left, &right);
}

bool where_round_at(const where_numbers_t *numbers, uint32_t row, int places, tbox_rounding_t mode,
                    tbox_decimal_t *rounded)
{
    if (numbers->fractions == NULL)
        return tbox_decimal_round(where_decimal_at(numbers, row), where_divisor_at(numbers, row),
                                  places, mode, rounded);
    tbox_fraction_t fraction;
    where_fraction_at(numbers, row, &fraction);
    return tbox_fraction_round(&fraction, places, mode, rounded);
}

bool where_whole_at(const where_numbers_t *numbers, uint32_t row, int64_t *whole)
{
    if (numbers->units.at != NULL && numbers->divisors.at == NULL) {
        const int64_t units = where_word_at(numbers->units, row);
        const int64_t one = (int64_t)tbox_word_powers[numbers->scale];
        *whole = one == 1 ? units : units / one;
        return *whole * one == units;
    }
    tbox_decimal_t number;
    if (!where_round_at(numbers, row, 0, TBOX_UNROUNDED, &number))
        return false;
    *whole = (int64_t)number.units;
    return *whole == number.units && *whole != DFILE_EMPTY_UNITS;
}

const uint64_t *where_pack(where_run_t *run, const tbox_fraction_t *fraction)
{
    uint64_t *packed =
        tbox_stack_push(run->frame->stack, tbox_fraction_packed_words(fraction), sizeof *packed);
    if (packed != NULL)
        tbox_fraction_pack(fraction, packed);
    return packed;
}

/* The scale is at least the number's own. */
static inline bool fits_word(tbox_decimal_t number, int scale, int64_t *units)
{
    return scale <= WHERE_WORD_SCALE && number.units == (int64_t)number.units &&
           !__builtin_mul_overflow((int64_t)number.units,
                                   (int64_t)tbox_word_powers[scale - number.scale], units) &&
           *units != DFILE_EMPTY_UNITS;
}

int where_of_decimals(where_run_t *run, const tbox_decimal_t wide[], bool keeps_zeros,
                      where_numbers_t *result)
{
    *result = (where_numbers_t){.wide = wide, .keeps_zeros = keeps_zeros};
    int scale = 0;
    WHERE_EACH (row, run)
        scale = wide[row].scale > scale ? wide[row].scale : scale;
    int64_t *units = where_by_row(run, sizeof *units);
    if (units == NULL)
        return -1;
    WHERE_EACH (row, run) {
        if (wide[row].scale == DFILE_EMPTY_SCALE)
            units[row] = DFILE_EMPTY_UNITS;
        else if ((keeps_zeros && wide[row].scale != scale) ||
                 !fits_word(wide[row], scale, &units[row]))
            return 0;
    }
    *result =
        (where_numbers_t){{units, WHERE_EACH_ROW}, .scale = scale, .keeps_zeros = keeps_zeros};
    return 0;
}

static bool is_one(where_words_t words)
{
    return words.at == NULL || (words.mask == 0 && words.at[0] == 1);
}

int where_multiply_words(where_run_t *run, where_words_t a, where_words_t b, where_words_t *product)
{
    if (is_one(a) || is_one(b)) {
        *product = a.at == NULL || (is_one(a) && b.at != NULL) ? b : a;
        return 1;
    }
    const uint32_t mask = a.mask | b.mask;
    int64_t *result = where_by_row(run, sizeof *result);
    if (result == NULL)
        return -1;
    WHERE_EACH (row, run) {
        const int64_t x = where_word_at(a, row), y = where_word_at(b, row);
        int64_t z;
        const bool overflows = __builtin_mul_overflow(x, y, &z);
        if (x == DFILE_EMPTY_UNITS || y == DFILE_EMPTY_UNITS)
            z = DFILE_EMPTY_UNITS;
        else if (overflows || z == DFILE_EMPTY_UNITS)
            return 0;
        result[row & mask] = z;
        if (mask == 0)
            break;
    }
    *product = (where_words_t){result, mask};
    return 1;
}

static inline int64_t round_word(int64_t units, uint64_t quotient, uint64_t remainder,
                                 uint64_t divisor, tbox_rounding_t mode)
{
    quotient += tbox_rounds_away(mode, units < 0, quotient % 2, remainder, divisor);
    const uint64_t sign = -(uint64_t)(units < 0);
    return units == DFILE_EMPTY_UNITS ? units : (int64_t)((quotient ^ sign) - sign);
}

static inline uint64_t magnitude_of(int64_t units)
{
    return units < 0 ? -(uint64_t)units : (uint64_t)units;
}

/* Multiplying by the reciprocal, which is rounded down, gives the quotient or one less. */
static inline __attribute__((always_inline)) void
divide_by_constant(const where_run_t *run, where_words_t dividends, uint64_t divisor,
                   tbox_rounding_t mode, int64_t result[])
{
    const uint64_t reciprocal = UINT64_MAX / divisor;
    WHERE_EACH (row, run) {
        const int64_t units = where_word_at(dividends, row);
        const uint64_t magnitude = magnitude_of(units);
        uint64_t quotient = (uint64_t)((__uint128_t)magnitude * reciprocal >> 64);
        quotient += magnitude - quotient * divisor >= divisor;
        result[row] = round_word(units, quotient, magnitude - quotient * divisor, divisor, mode);
    }
}

/* Many CPUs divide 32 bits several times as fast as 64. */
static void divide_by_each(const where_run_t *run, where_words_t dividends,
                           const int64_t divisors[], tbox_rounding_t mode, int64_t result[])
{
    WHERE_EACH (row, run) {
        const int64_t units = where_word_at(dividends, row);
        const uint64_t magnitude = magnitude_of(units), divisor = (uint64_t)divisors[row];
        const uint64_t quotient = (magnitude | divisor) <= UINT32_MAX
                                      ? (uint32_t)magnitude / (uint32_t)divisor
                                      : magnitude / divisor;
        result[row] = round_word(units, quotient, magnitude - quotient * divisor, divisor, mode);
    }
}

/* Returns 1, 0 if words will not do, or -1. */
static int round_words(where_run_t *run, int places, tbox_rounding_t mode, where_numbers_t *numbers)
{
    if (numbers->units.at == NULL || places < 0 || places > WHERE_WORD_SCALE)
        return 0;
    where_words_t units = numbers->units, divisors = numbers->divisors;
    where_words_t *scaled = places >= numbers->scale ? &units : &divisors;
    const int status = where_multiply_words(
        run, *scaled, where_power_of_ten(abs(places - numbers->scale)), scaled);
    if (status <= 0)
        return status;
    if (!is_one(divisors)) {
        int64_t *result = where_by_row(run, sizeof *result);
        if (result == NULL)
            return -1;
        if (divisors.mask == 0 && mode == TBOX_HALF_UP) /* the usual mode has a loop of its own */
            divide_by_constant(run, units, (uint64_t)divisors.at[0], TBOX_HALF_UP, result);
        else if (divisors.mask == 0)
            divide_by_constant(run, units, (uint64_t)divisors.at[0], mode, result);
        else
            divide_by_each(run, units, divisors.at, mode, result);
        units = (where_words_t){result, WHERE_EACH_ROW};
    }
    *numbers = (where_numbers_t){units, .scale = places};
    return 1;
}

int where_round(where_run_t *run, const where_node_t *node, int places, tbox_rounding_t mode,
                bool keeps_zeros, where_numbers_t *numbers)
{
    const int status = round_words(run, places, mode, numbers);
    numbers->keeps_zeros = keeps_zeros;
    if (status != 0)
        return status < 0 ? -1 : 0;
    tbox_decimal_t *wide = where_by_row(run, sizeof *wide);
    if (wide == NULL)
        return -1;
    WHERE_EACH (row, run) {
        const bool empty = where_is_empty_at(numbers, row);
        if (!empty && where_round_at(numbers, row, places, mode, &wide[row]) &&
            (!keeps_zeros || wide[row].scale >= places))
            continue;
        wide[row] = (tbox_decimal_t){.scale = DFILE_EMPTY_SCALE};
        if (!empty && where_overflow(run, node, row) < 0)
            return -1;
    }
    return where_of_decimals(run, wide, keeps_zeros, numbers);
}

int where_settle(where_run_t *run, const where_node_t *node, where_numbers_t *numbers,
                 dfile_numbers_t *settled)
{
    if (node->is_quotient || numbers->fractions != NULL) {
        const int places = node->is_quotient ? WHERE_QUOTIENT_PLACES : TBOX_DECIMAL_DIGITS;
        const tbox_rounding_t mode = node->is_quotient ? TBOX_HALF_UP : TBOX_UNROUNDED;
        if (where_round(run, node, places, mode, false, numbers) < 0)
            return -1;
    }
    assert(where_are_decimals(numbers));
    *settled = (dfile_numbers_t){numbers->units.at, numbers->wide, numbers->scale,
                                 .keeps_zeros = numbers->keeps_zeros};
    if (numbers->wide != NULL || numbers->units.mask != 0)
        return 0;
    int64_t *units = where_by_row(run, sizeof *units);
    if (units == NULL)
        return -1;
    const int64_t constant = numbers->units.at[0];
    WHERE_EACH (row, run)
        units[row] = constant;
    settled->units = units;
    return 0;
}

enum { FEW_LONG = 16 /* values, for each that is longer than a word */ };

/* Any value but a number becomes empty. */
static inline int read_decimal(where_run_t *run, const where_node_t *node,
                               dfile_interpreter_t *interpreter, dfile_texts_t texts, uint32_t row,
                               tbox_decimal_t *number)
{
    const dfile_verdict_t verdict =
        dfile_read_number(interpreter, dfile_text_at(texts, row), row, number);
    return verdict == DFILE_ACCEPTED ? 0 : where_judge(run, node, row, verdict);
}

static int read_wide(where_run_t *run, const where_node_t *node, dfile_interpreter_t *interpreter,
                     dfile_texts_t texts, where_numbers_t *result)
{
    tbox_decimal_t *wide = where_by_row(run, sizeof *wide);
    if (wide == NULL)
        return -1;
    WHERE_EACH (row, run)
        if (read_decimal(run, node, interpreter, texts, row, &wide[row]) < 0)
            return -1;
    *result = (where_numbers_t){.wide = wide};
    return 0;
}

/* These three read values from position `first` on, and return the position of one that they
 * cannot. The first is for the usual field, in which all have the same places. */
static inline size_t read_alike(const where_run_t *run, dfile_texts_t texts, char point, int scale,
                                size_t first, int64_t units[])
{
    const uint32_t *row = run->rows + first, *const end = run->rows + run->count;
    for (uint64_t digits;
         row < end && tbox_decimal_parse_scaled(dfile_text_at(texts, *row), point, scale, &digits);
         row++)
        units[*row] = (int64_t)digits;
    return (size_t)(row - run->rows);
}

/* Eight digits cannot overflow at ten more places, nor can those of a grouped number at four. */
static size_t read_short(const where_run_t *run, dfile_texts_t texts,
                         dfile_interpreter_t interpreter, int scale, size_t first, int64_t units[])
{
    const uint32_t *const rows = run->rows;
    const size_t count = scale <= 10 ? run->count : first;
    const unsigned grouped_scales = scale <= 4 ? interpreter.grouped_scales : 0;
    if (scale == 0)
        first = read_alike(run, texts, interpreter.mark, 0, first, units);
    else if (scale < 8 && interpreter.plain_scales >> scale & 1)
        first = read_alike(run, texts, interpreter.mark, scale, first, units);
    for (; first < count; first++) {
        const uint32_t row = rows[first];
        const tbox_slice_t text = dfile_text_at(texts, row);
        const bool negative = (text.size > 0) & (text.data[0] == '-');
        const tbox_slice_t magnitude = tbox_slice_from(text, negative);
        uint64_t digits;
        int places;
        if ((dfile_read_short_number(&interpreter, magnitude, &digits, &places) ||
             (grouped_scales != 0 &&
              tbox_read_grouped(magnitude, interpreter.mark, &digits, &places) &&
              grouped_scales >> places & 1)) &&
            places <= scale)
            units[row] = (int64_t)(digits * tbox_word_powers[scale - places]) * (1 - 2 * negative);
        else if (text.size == 0)
            units[row] = DFILE_EMPTY_UNITS;
        else
            break;
    }
    return first;
}

static size_t read_long(const where_run_t *run, dfile_texts_t texts,
                        dfile_interpreter_t interpreter, int scale, size_t first, int64_t units[])
{
    const uint32_t *const rows = run->rows;
    for (const size_t count = scale <= TBOX_INT64_DIGITS ? run->count : first; first < count;
         first++) {
        const uint32_t row = rows[first];
        const tbox_slice_t text = dfile_text_at(texts, row);
        const bool negative = (text.size > 0) & (text.data[0] == '-');
        uint64_t digits;
        int places;
        if (text.size == 0)
            units[row] = DFILE_EMPTY_UNITS;
        else if (!dfile_read_long_number(&interpreter, tbox_slice_from(text, negative), &digits,
                                         &places) ||
                 places > scale ||
                 __builtin_mul_overflow((int64_t)digits * (1 - 2 * negative),
                                        (int64_t)tbox_word_powers[scale - places], &units[row]))
            break;
    }
    return first;
}

/* The scale is the greatest so far. When it rises, which is rare, the earlier values follow. */
int where_read_numbers(where_run_t *run, const where_node_t *node, dfile_texts_t texts,
                       where_numbers_t *result)
{
    dfile_interpreter_t interpreter = dfile_interpreter(node->type, run->frame);
    int64_t *units = where_by_row(run, sizeof *units);
    if (units == NULL)
        return -1;
    int scale = 0;
    size_t long_count = 0;
    for (size_t i = 0;; i++) {
        const bool are_long = long_count > i / FEW_LONG && interpreter.grouped_scales == 0;
        if ((i = (are_long ? read_long : read_short)(run, texts, interpreter, scale, i, units)) ==
            run->count)
            break;
        const uint32_t row = run->rows[i];
        long_count += dfile_text_at(texts, row).size > sizeof(uint64_t);
        tbox_decimal_t number;
        if (read_decimal(run, node, &interpreter, texts, row, &number) < 0)
            return -1;
        for (size_t j = 0; number.scale > scale && j < i; j++) {
            int64_t *earlier = &units[run->rows[j]];
            if (*earlier != DFILE_EMPTY_UNITS &&
                !fits_word((tbox_decimal_t){*earlier, scale}, number.scale, earlier))
                return read_wide(run, node, &interpreter, texts, result);
        }
        scale = number.scale > scale ? number.scale : scale;
        if (number.scale == DFILE_EMPTY_SCALE)
            units[row] = DFILE_EMPTY_UNITS;
        else if (!fits_word(number, scale, &units[row]))
            return read_wide(run, node, &interpreter, texts, result);
    }
    *result = (where_numbers_t){{units, WHERE_EACH_ROW}, .scale = scale};
    return 0;
}
