/* printf's %f, %e and %g for exact numbers. The number is a decimal over a whole divisor, so that
 * an average is rounded only once; halves go away from zero, and a zero has no minus sign. */
#ifndef TBOX_STYLE_H
#define TBOX_STYLE_H

#include "tbox/decimal.h"
#include "tbox/memory.h"

enum { TBOX_MOST_PRECISION = 100, TBOX_MOST_WIDTH = 1000 };

typedef enum {
    TBOX_FIXED,       /* %f */
    TBOX_SCIENTIFIC,  /* %e */
    TBOX_GENERAL,     /* %g */
    TBOX_SIGNIFICANT, /* %g, but never with an exponent */
} tbox_notation_t;

typedef struct {
    tbox_notation_t notation;
    int precision;
    size_t width;
    char plus; /* what stands for a plus sign, or NUL */
    bool left, zero_padded, alternate, upper_case;
    tbox_slice_t before, after; /* of the format, with each % still doubled */
} tbox_style_t;

/* Reads a format with one floating conversion. The style borrows the text. */
int tbox_style_parse(const char *format, tbox_style_t *style);

/* Appends number / divisor, where the divisor is from 1 to 2^60. */
int tbox_style_print(const tbox_style_t *style, tbox_decimal_t number, uint64_t divisor, char point,
                     tbox_buffer_t *text);

#endif
