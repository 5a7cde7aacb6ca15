/* The narrowest type that all of a field's values would pass, and the least and greatest of them.
 *
 *     start -> add... -> report -> free */
#ifndef FLOW_LIKELY_TYPE_H
#define FLOW_LIKELY_TYPE_H

#include "dfile/value.h"
#include "flow/profile.h"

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
    bool has_failed; /* for want of memory */
} likely_type_t;

void flow_likely_type_start(likely_type_t *type, dfile_type_t given);

/* Adds the values of a field that has its text. */
int flow_likely_type_add(likely_type_t *type, const dfile_frame_t *frame, size_t field);

/* Fills in its part of a zeroed profile, whose extremes last as long as the type. */
void flow_likely_type_report(const likely_type_t *type, flow_field_profile_t *profile);
void flow_likely_type_free(likely_type_t *type);

#endif
