/* What the C library knows of Unicode, whatever the program's own locale. */
#ifndef TBOX_UNICODE_H
#define TBOX_UNICODE_H

#include <locale.h>

#include "tbox/memory.h"

/* The locale C.UTF-8, which lasts as long as the process; or 0 if the system lacks it. */
locale_t tbox_utf8_locale(void);

/* Appends the text with each character in upper or lower case. Bytes that are not UTF-8 stay. */
int tbox_change_case(tbox_slice_t text, bool upper, tbox_buffer_t *result);

#endif
