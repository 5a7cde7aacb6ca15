/* Putting a field's times on one clock. */
#include "notation.h"

dfile_verdict_t dfile_check_clock(dfile_type_t type, tbox_slice_t text, tbox_instant_t time)
{
    const int clock = dfile_clock_of(time);
    if (clock == 0 || type.notation == NULL || type.notation->zone != NULL)
        return DFILE_ACCEPTED;
    const dfile_interpreter_t interpreter = {.type = type};
    const int status = dfile_note_sign(&interpreter, DFILE_CLOCK, clock, text, 0);
    if (status <= 0)
        return status == 0 ? DFILE_ACCEPTED : DFILE_FATAL;
    const char *const kinds[] = {"has an offset", "is a local time"};
    tbox_set_error("%s %s, but %s %s; say where the local times are, by giving their dfile the "
                   "option zone=NAME",
                   tbox_show(text).text, kinds[clock == TBOX_LOCAL_TIME],
                   type.notation->customs[DFILE_CLOCK].example, kinds[clock != TBOX_LOCAL_TIME]);
    return DFILE_FATAL;
}

dfile_verdict_t dfile_move_time(tbox_slice_t text, tbox_instant_t *time, const tbox_zone_t *from,
                                const tbox_zone_t *to)
{
    const bool has_offset = tbox_has_offset(*time);
    if (!has_offset && (from == NULL || to == NULL || from == to))
        return DFILE_ACCEPTED;
    const int64_t utc =
        has_offset ? time->seconds - time->offset * 60 : tbox_zone_utc(from, time->seconds);
    time->seconds = to != NULL && tbox_is_in_calendar(utc) ? tbox_zone_local(to, utc) : utc;
    time->offset = (int16_t)((time->seconds - utc) / 60);
    time->form = TBOX_OFFSET_TIME;
    if (tbox_is_in_calendar(time->seconds))
        return DFILE_ACCEPTED;
    tbox_set_error("%s is outside the calendar", tbox_show(text).text);
    return DFILE_REFUSED;
}
