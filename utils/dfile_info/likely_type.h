/* The narrowest type that all of a field's values would pass, and the least and greatest of them.
 *
 *     start -> add each value that is not empty... -> describe, extremes -> free */
#ifndef LIKELY_TYPE_H
#define LIKELY_TYPE_H

#include "dfile/value.h"

/* Of a value, only so many bytes are ever kept. */
enum { LONGEST_KEPT = 200 };

/* The least value and the greatest, in some order. */
typedef struct {
    tbox_buffer_t texts[2];
    tbox_decimal_t ranks[2];
} extremes_t;

typedef struct {
    dfile_type_t given;
    uint64_t count;
    dfile_interpreter_t interpreter;
    bool is_number, is_time; /* so far, as a layout would read it with no format */
    bool has_clock;
    int whole_digits, places;
    extremes_t by_bytes, by_number, by_time;
    struct calendar_guess *calendars; /* the formats of dates and times that still fit */
    size_t calendar_count;
} likely_type_t;

/* All of these end the program on failure. */
void likely_type_start(likely_type_t *type, dfile_type_t given);
void likely_type_add(likely_type_t *type, tbox_slice_t value);
void likely_type_free(likely_type_t *type);

typedef struct {
    char text[64]; /* as a layout has it, less the parentheses: decimal 2 */
    bool is_text;
    bool is_ambiguous; /* it is text only because its days cannot be told from its months */
    const extremes_t *extremes;
} type_verdict_t;

type_verdict_t likely_type_verdict(const likely_type_t *type);

#endif
