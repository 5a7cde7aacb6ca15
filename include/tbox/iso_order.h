/* Ordering ISO dates and times by their digits, which is quicker than counting their seconds. */
#ifndef TBOX_ISO_ORDER_H
#define TBOX_ISO_ORDER_H

#include "tbox/value.h"

/* Each rises with its part of the time. A date alone has the clock 0. */
typedef struct {
    uint64_t date, clock;
} tbox_iso_order_t;

/* Whether each byte of the text lies between those of the two pictures, which differ only in
 * digits. The word gets the digits' values, with the first in its highest byte. */
static inline bool tbox_fits_between(const char *text, const char *least, const char *most,
                                     uint64_t *digits)
{
    const uint64_t word = tbox_load_word(text) ^ tbox_load_word(least);
    const uint64_t slack = tbox_repeat_byte(0x7f) - (tbox_load_word(most) ^ tbox_load_word(least));
    *digits = __builtin_bswap64(word);
    return (((word + slack) | word) & tbox_repeat_byte(0x80)) == 0;
}

/* For padded text such as 2026-03-09, or that and a T or a space, 14:05:00, and perhaps a Z. It is
 * false for any other, for an impossible time, and for 29 February. */
static inline bool tbox_read_iso_order(tbox_slice_t text, tbox_iso_order_t *order)
{
    static const uint8_t days[20] = {0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    uint64_t month;
    if (text.size < TBOX_DATE_SIZE || !tbox_fits_between(text.data, "0000-00-", "9999-19-", &month))
        return false;
    const unsigned units = (unsigned char)text.data[9] ^ (unsigned)'0';
    const unsigned day = ((unsigned char)text.data[8] ^ (unsigned)'0') * 10 + units;
    if ((month >> 32 == 0) | (units > 9) |
        (day - 1 >= days[(month >> 16 & 1) * 10 + (month >> 8 & 0xff)]))
        return false;
    *order = (tbox_iso_order_t){month + day, 0};
    if (text.size == TBOX_DATE_SIZE)
        return true;
    return (text.size == TBOX_TIME_SIZE ||
            (text.size == TBOX_TIME_SIZE + 1 && text.data[TBOX_TIME_SIZE] == 'Z')) &&
           ((text.data[TBOX_DATE_SIZE] == ' ') | (text.data[TBOX_DATE_SIZE] == 'T')) &&
           tbox_fits_between(text.data + TBOX_DATE_SIZE + 1, "00:00:00", "29:59:59",
                             &order->clock) &&
           order->clock >> 48 < 0x0204;
}

#endif
