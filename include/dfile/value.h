/* What a value means, and how it orders. Filters, keys, bounds, aggregates, layouts and profiles
 * all ask here, so a value has one meaning. The rules are in dfile_values(7).
 *
 * tbox/value.h reads a spelling alone. Where that leaves a doubt, the field's *notation* settles
 * it: the options of its dfile, or else what the sample shows, which is the first records of each
 * file. The sample is read when a value first needs it. Whatever it suggests is then checked on
 * every value, so a guess chooses only between the right answer and an error:
 *
 *     the field holds         1.200 is
 *     1.200  2.5              1.2
 *     1.200  2,5              1200
 *     1.200  2,5  3.5         an error, at 3.5
 *     1.200  ...  2,5         an error, if the sample ends before 2,5 and has no other sign
 *
 * A notation goes with its field's type, through every step. Any thread may use it. */
#ifndef DFILE_VALUE_H
#define DFILE_VALUE_H

#include "dfile/frame.h"
#include "tbox/value.h"
#include "tbox/zone.h"

/* Any verdict but the first leaves a reason. */
typedef enum {
    DFILE_ACCEPTED,
    DFILE_REFUSED, /* the value is at fault, so its record may be rejected */
    DFILE_FATAL,   /* the field is at fault, or the system */
} dfile_verdict_t;

/* Does as dfile_frame_refuse or dfile_frame_fault does, by the verdict. */
void dfile_frame_judge(const dfile_frame_t *frame, uint32_t row, const char *field,
                       dfile_verdict_t verdict);

typedef struct {
    tbox_class_t class;
    tbox_slice_t text;
    tbox_decimal_t number;
    tbox_instant_t time;
    const dfile_notation_t *notation; /* of its field, or NULL */
    bool is_label;                    /* as a tbox_numeral_t is */
    bool is_constant;
} dfile_value_t;

/* Reads the values of one field, for one thread and about one batch. Once the notation has passed
 * one value, it lets others of that shape take the quick way. */
typedef struct {
    dfile_type_t type;
    const dfile_frame_t *frame; /* for places in messages; or NULL */
    char mark;
    unsigned plain_scales, grouped_scales; /* a bit for each scale that may take the quick way */
} dfile_interpreter_t;

dfile_interpreter_t dfile_interpreter(dfile_type_t type, const dfile_frame_t *frame);

/* The texts below are padded, and `row` is their row of the interpreter's frame. */

/* The quick way alone, which is for the commonest numbers. */
static inline bool dfile_read_short_number(const dfile_interpreter_t *interpreter,
                                           tbox_slice_t text, uint64_t *units, int *scale)
{
    return tbox_decimal_parse_short(text, interpreter->mark, units, scale) &&
           interpreter->plain_scales >> *scale & 1;
}

/* The same for those of up to 16 bytes. */
static inline bool dfile_read_long_number(const dfile_interpreter_t *interpreter, tbox_slice_t text,
                                          uint64_t *units, int *scale)
{
    return tbox_decimal_parse_long(text, interpreter->mark, units, scale) &&
           interpreter->plain_scales >> *scale & 1;
}

/* The same for those with groups or a minus too. */
bool dfile_read_usual_number(const dfile_interpreter_t *interpreter, tbox_slice_t text,
                             tbox_decimal_t *number);

/* For places that need a number, or a time: anything else is refused. An empty value gives the
 * scale DFILE_EMPTY_SCALE, or the form TBOX_NO_TIME. */
dfile_verdict_t dfile_read_number(dfile_interpreter_t *interpreter, tbox_slice_t text, uint32_t row,
                                  tbox_decimal_t *number);
dfile_verdict_t dfile_read_time(dfile_interpreter_t *interpreter, tbox_slice_t text, uint32_t row,
                                tbox_instant_t *time);

/* For places that take any value. `beside` is the class of what it is known to be compared with,
 * or else TBOX_IS_TEXT. An interpreter must always be given the same. */
dfile_verdict_t dfile_read_value(dfile_interpreter_t *interpreter, tbox_slice_t text, uint32_t row,
                                 tbox_class_t beside, dfile_value_t *value);

/* Leaves the reason why a text is not a number, or not a time, with the option that would help. */
dfile_verdict_t dfile_refuse_number(dfile_type_t type, tbox_slice_t text);
dfile_verdict_t dfile_refuse_time(tbox_slice_t text);

/* The decimal mark that the field's numbers have, as far as its options or its sample show. */
dfile_verdict_t dfile_find_mark(dfile_type_t type, char *mark);

/* The same for the order of day and month: DFILE_DMY, DFILE_MDY, or else DFILE_DATES_UNSTATED. */
dfile_verdict_t dfile_find_date_order(dfile_type_t type, dfile_dates_t *order);

/* What a field's options say. The zone is NULL if they give none. */
dfile_dates_t dfile_field_dates(dfile_type_t type);
const tbox_zone_t *dfile_field_zone(dfile_type_t type);

/* Putting a field's times on one clock, so that they need no offsets. */

/* Fails if the field has both local times and offsets other than 0, and no zone to relate them. */
dfile_verdict_t dfile_check_clock(dfile_type_t type, tbox_slice_t text, tbox_instant_t time);

/* Moves a time, which is local to the zone `from` unless it has an offset, to the clock of the zone
 * `to`, or of UTC for NULL. A local time stays as it is if either is NULL. */
dfile_verdict_t dfile_move_time(tbox_slice_t text, tbox_instant_t *time, const tbox_zone_t *from,
                                const tbox_zone_t *to);

/* Comparing two values. */

/* The order of an empty value beside a number or a time. */
enum { DFILE_UNORDERED = 2 };

/* The order is -1, 0, 1 or that. A number or a time beside other text is refused. */
dfile_verdict_t dfile_compare_values(const dfile_value_t *a, const dfile_value_t *b, int *order);
dfile_verdict_t dfile_equal_values(const dfile_value_t *a, const dfile_value_t *b, bool *equal);

/* As the first, for finding the least or the greatest. A date is then its midnight. */
dfile_verdict_t dfile_compare_in_order(const dfile_value_t *a, const dfile_value_t *b, int *order);

/* Makes a number the time that it is beside one, and returns whether there is such a time. */
bool dfile_number_as_time(const dfile_value_t *value, tbox_instant_t *time);

/* The zone that its field's local times are in, or NULL. */
const tbox_zone_t *dfile_zone_of(const dfile_value_t *value);

/* How many seconds a time's clock is ahead of UTC, by its offset or its field's zone. Returns false
 * if it has neither. */
bool dfile_find_offset(const dfile_value_t *value, int64_t *offset);

/* Fails for a local time in a field whose inputs differ in their zones. */
dfile_verdict_t dfile_check_zones(const dfile_value_t *value);

/* For two times: the seconds to take from the second one's clock, to put it on the first one's. */
dfile_verdict_t dfile_align_times(const dfile_value_t *a, const dfile_value_t *b, int64_t *shift);

/* Notations. Those of a dfile's fields are its entry's. The others are made here, in an arena, and
 * need no other release. Each call changes a type, and returns -1 for want of memory. */

/* For text that has these options, and no sample. */
int dfile_state_notation(dfile_type_t *type, dfile_dates_t dates, const tbox_zone_t *zone,
                         tbox_arena_t *arena);

/* For text that is made from a field's: it has the field's options, but no sample. */
int dfile_derive_notation(dfile_type_t *type, tbox_arena_t *arena);

/* For a field that takes the values of another type too: keeps what is true of both. */
int dfile_merge_types(dfile_type_t *type, dfile_type_t other, tbox_arena_t *arena);

#endif
