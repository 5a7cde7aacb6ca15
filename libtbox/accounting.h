/* What decimal.c needs in order to read 1,234.50, $12, (12.50) and 12.50-. */
#ifndef TBOX_ACCOUNTING_H
#define TBOX_ACCOUNTING_H

#include "tbox/slice.h"

enum { TBOX_ACCOUNTING_SIZE = 128 };

/* Spells the amount with only a minus, digits and the decimal mark. Returns the size of that, or 0
 * if the text is no amount. */
size_t tbox_accounting_plain(tbox_slice_t text, char mark, char plain[TBOX_ACCOUNTING_SIZE]);

#endif
