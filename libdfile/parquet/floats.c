/* A float is read as the shortest decimal that gives it back: 0.1, 100.0, 1e+16, inf or NaN. The C
 * library's decimal mark may be anything, so it is never relied on. */
#include <float.h>
#include <math.h>
#include <stdio.h>

#include "spelling.h"
#include "tbox/decimal.h"

enum { LEAST_PLAIN_EXPONENT = -4, GREATEST_PLAIN_EXPONENT = 15, TEXT_SIZE = 64 };

/* digits * 10^exponent */
typedef struct {
    uint64_t digits;
    int exponent;
} scientific_t;

static float load_half(unsigned bits)
{
    const unsigned exponent = bits >> 10 & 0x1f, fraction = bits & 0x3ff;
    const float size = exponent == 0x1f ? (fraction != 0 ? NAN : INFINITY)
                       : exponent == 0
                           ? (float)fraction * 0x1p-24F
                           : (float)(fraction | 0x400) * (float)(1U << exponent) * 0x1p-25F;
    return bits & 0x8000 ? -size : size;
}

double dfile_parquet_load_float(const parquet_type_t *type, const char *value)
{
    const union {
        uint64_t bits;
        double number;
    } wide = {tbox_load_word(value)};
    const union {
        uint32_t bits;
        float number;
    } narrow = {(uint32_t)wide.bits};
    return type->meaning == PARQUET_DOUBLE  ? wide.number
           : type->meaning == PARQUET_FLOAT ? narrow.number
                                            : load_half(narrow.bits & 0xffff);
}

/* Most are amounts with a few places. Dividing two exact numbers rounds just as reading would, and
 * no two decimals of so few digits give the same float. */
static bool find_short(double size, bool is_double, scientific_t *found)
{
    const double limit = is_double ? 1e15 : 1e6;
    for (int places = 0; places <= (is_double ? DBL_DIG : FLT_DIG); places++) {
        const double power = (double)tbox_word_powers[places];
        if (size * power >= limit)
            break;
        const int64_t digits = (int64_t)(size * power + 0.5);
        if (is_double ? (double)digits / power == size : (float)digits / (float)power == size) {
            *found = (scientific_t){(uint64_t)digits, -places};
            return true;
        }
    }
    return false;
}

/* The scale starts at 0, and rises to that of each value that it does not hold. */
int dfile_parquet_scale_doubles(const char *values, size_t count, int64_t units[])
{
    static const parquet_type_t type = {.meaning = PARQUET_DOUBLE};
    int scale = 0;
    double power = 1;
    for (size_t i = 0; i < count;) {
        const double number = dfile_parquet_load_float(&type, values + sizeof number * i);
        const double size = __builtin_fabs(number);
        if (!(size * power < 1e15) || (size < 1e-4 && (size != 0 || signbit(number))))
            return -1;
        const int64_t digits = (int64_t)(size * power + 0.5);
        scientific_t found;
        if ((double)digits / power == size) {
            units[i++] = number < 0 ? -digits : digits;
        } else if (find_short(size, true, &found) && -found.exponent > scale) {
            scale = -found.exponent;
            power = (double)tbox_word_powers[scale];
            i = 0;
        } else {
            return -1;
        }
    }
    return scale;
}

static scientific_t find_long(double size, bool is_double)
{
    char text[TEXT_SIZE];
    const int most = is_double ? DBL_DECIMAL_DIG : FLT_DECIMAL_DIG;
    int count = size < (is_double ? DBL_MIN : FLT_MIN) ? 1 : is_double ? DBL_DIG : FLT_DIG;
    for (;; count++) {
        snprintf(text, sizeof text, "%.*e", count - 1, size);
        if (count == most || (is_double ? strtod(text, NULL) : strtof(text, NULL)) == size)
            break;
    }
    scientific_t found = {0};
    const char *at = text;
    for (; *at != 'e'; at++)
        if (*at >= '0' && *at <= '9')
            found.digits = 10 * found.digits + (uint64_t)(*at - '0');
    found.exponent = (int)strtol(at + 1, NULL, 10) - (count - 1);
    return found;
}

static char *put_scientific(char *to, scientific_t number)
{
    for (; number.digits % 10 == 0 && number.digits != 0; number.digits /= 10)
        number.exponent++;
    char room[TEXT_SIZE];
    const char *digits = tbox_spell_magnitude(number.digits, room + sizeof room);
    const int count = (int)(room + sizeof room - digits), first = number.exponent + count - 1;
    if (first < LEAST_PLAIN_EXPONENT || first > GREATEST_PLAIN_EXPONENT)
        return to + snprintf(to, TEXT_SIZE / 2, "%c%s%.*se%+03d", digits[0], count > 1 ? "." : "",
                             count - 1, digits + 1, first);
    for (int power = first > 0 ? first : 0; power >= number.exponent || power >= -1; power--) {
        *to++ = (char)(power <= first && power >= number.exponent ? digits[first - power] : '0');
        if (power == 0)
            *to++ = '.';
    }
    return to;
}

char *dfile_parquet_spell_float(const parquet_type_t *type, const char *value, char *to)
{
    const double number = dfile_parquet_load_float(type, value);
    if (isnan(number))
        return mempcpy(to, "NaN", 3);
    if (signbit(number))
        *to++ = '-';
    if (isinf(number))
        return mempcpy(to, "inf", 3);
    const double size = signbit(number) ? -number : number;
    const bool is_double = type->meaning == PARQUET_DOUBLE;
    scientific_t found;
    return put_scientific(to,
                          find_short(size, is_double, &found) ? found : find_long(size, is_double));
}

/* Leaves the point out, and moves the exponent to match. */
static bool remove_point(tbox_slice_t text, char plain[TEXT_SIZE])
{
    char copy[TEXT_SIZE / 2];
    if (text.size >= sizeof copy)
        return false;
    *(char *)mempcpy(copy, text.data, text.size) = '\0';
    const char *point = strchr(copy, '.');
    if (point == NULL)
        return snprintf(plain, TEXT_SIZE, "%s", copy) > 0;
    const int places = (int)strspn(point + 1, "0123456789");
    char *rest = copy + (point - copy) + 1 + places;
    const long exponent = *rest == 'e' ? strtol(rest + 1, &rest, 10) : 0;
    snprintf(plain, TEXT_SIZE, "%.*s%.*se%d", (int)(point - copy), copy, places, point + 1,
             (int)(int16_t)exponent - places);
    return *rest == '\0' && exponent == (int16_t)exponent;
}

int dfile_parquet_read_float(const parquet_type_t *type, tbox_slice_t text, char *to)
{
    char plain[TEXT_SIZE], *end = NULL;
    union {
        double number;
        uint64_t bits;
    } wide = {0};
    union {
        float number;
        uint32_t bits;
    } narrow = {0};
    const bool is_double = type->meaning == PARQUET_DOUBLE, is_short = remove_point(text, plain);
    if (is_short && is_double)
        wide.number = strtod(plain, &end);
    else if (is_short)
        narrow.number = strtof(plain, &end);
    if (end == NULL || end == plain || *end != '\0')
        return tbox_fail("%s is not a number", tbox_show(text).text);
    tbox_store_word(to, is_double ? wide.bits : narrow.bits);
    return 0;
}
