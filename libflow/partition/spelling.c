/* Spelling a number or a time in the one way that partitions go by. */
#include "spelling.h"

#include "date.h"

static dfile_verdict_t respell_number(dfile_interpreter_t *interpreter, uint32_t row,
                                      tbox_slice_t *value, char *room)
{
    tbox_decimal_t number;
    const dfile_verdict_t verdict = dfile_read_number(interpreter, *value, row, &number);
    const bool is_empty = number.scale == DFILE_EMPTY_SCALE;
    *value = (tbox_slice_t){room, is_empty ? 0 : tbox_decimal_print(number, '.', room)};
    return verdict;
}

/* Bytes put these spellings in order: midnight is its date, and a fraction ends in no zero. A bound
 * is a constant, and so goes by the clock as it is written; otherwise equal instants are one. */
static dfile_verdict_t respell_time(bool is_by_range, dfile_interpreter_t *interpreter,
                                    uint32_t row, tbox_slice_t *value, char *room)
{
    const tbox_zone_t *zone = dfile_field_zone(interpreter->type);
    tbox_instant_t time;
    dfile_verdict_t verdict = dfile_read_time(interpreter, *value, row, &time);
    if (verdict == DFILE_ACCEPTED && !is_by_range &&
        (verdict = dfile_check_clock(interpreter->type, *value, time)) == DFILE_ACCEPTED)
        verdict = dfile_move_time(*value, &time, zone, zone);
    *value = (tbox_slice_t){room, 0};
    if (verdict != DFILE_ACCEPTED || time.form == TBOX_NO_TIME)
        return verdict;
    const bool is_midnight = time.seconds % TBOX_DAY_SECONDS == 0 && time.nanosecond == 0;
    time.form = is_midnight ? TBOX_DATE : TBOX_LOCAL_TIME;
    time.places = time.nanosecond != 0 ? 9 : 0;
    value->size = tbox_instant_print(time, room);
    while (time.places > 0 && room[value->size - 1] == '0')
        value->size--;
    return DFILE_ACCEPTED;
}

dfile_verdict_t flow_respell(const flow_partitioning_t *how, dfile_interpreter_t *interpreter,
                             uint32_t row, tbox_slice_t *value, char room[FLOW_SPELLING_SIZE])
{
    if (how->period != FLOW_NO_PERIOD) {
        const dfile_verdict_t verdict = flow_name_period(how, interpreter, row, *value, room);
        *value = (tbox_slice_t){room, how->period};
        return verdict;
    }
    return how->key.method == DFILE_BY_NUMBER
               ? respell_number(interpreter, row, value, room)
               : respell_time(how->method == FLOW_BY_RANGE, interpreter, row, value, room);
}
