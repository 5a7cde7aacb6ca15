/* From a date to the name of its year, month or day. */
#ifndef DATE_H
#define DATE_H

#include "tbox/error.h"

/* Each is the size of its name: 2026, 2026-03, 2026-03-09. */
typedef enum { NO_PERIOD = 0, YEAR = 4, MONTH = 7, DAY = 10 } period_t;

typedef struct {
    char text[16];
} period_name_t;

/* `format` is for strptime, or NULL for the spellings that cannot be mistaken. */
int date_name_period(tbox_slice_t value, const char *format, period_t period, period_name_t *name);

#endif
