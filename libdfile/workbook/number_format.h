/* A cell's number, and the format that tells whether it is an amount, a date or a time. */
#ifndef DFILE_NUMBER_FORMAT_H
#define DFILE_NUMBER_FORMAT_H

#include "tbox/decimal.h"

enum { DFILE_CELL_DIGITS = 15, DFILE_MOST_CELL_PLACES = 30, DFILE_SHOWN_SIZE = 128 };

/* Day 0 of the usual date system, counted from 1970. That system has a 29 February 1900, so it
 * holds only from the day after. */
enum { DFILE_SERIAL_EPOCH = -25569, DFILE_FIRST_SOUND_SERIAL = 61 };

/* A row with no values is taken for a gap. So a record that has none is written as a blank cell
 * with this format, which shows nothing of its own and which people have no reason to choose. */
#define DFILE_EMPTY_RECORD_FORMAT "General;-General;General;@"

typedef struct {
    bool has_date, has_clock, is_duration, marks_record;
    uint8_t places;       /* that it always shows, of a number or of a second */
    uint8_t whole_digits; /* if it is zeros alone, as a postal code's 00000 is; or 0 */
} dfile_number_format_t;

dfile_number_format_t dfile_read_number_format(const char *code);
dfile_number_format_t dfile_built_in_number_format(uint32_t id);

typedef struct {
    bool from_1904;
    char point;
} dfile_showing_t;

/* These spell what a cell stores, as a number or as an ISO date, in the standard way. They return
 * the size, or 0 if the text is no such thing. */
size_t dfile_show_number(const char *stored, dfile_number_format_t format, dfile_showing_t showing,
                         char shown[DFILE_SHOWN_SIZE]);
size_t dfile_show_iso_date(const char *stored, dfile_number_format_t format,
                           char shown[DFILE_SHOWN_SIZE]);

#endif
