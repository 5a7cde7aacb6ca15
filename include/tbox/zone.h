/* The system's time zones, for many threads and many zones at once. Times are seconds since 1970
 * began, within the years of tbox/calendar.h. */
#ifndef TBOX_ZONE_H
#define TBOX_ZONE_H

#include "tbox/error.h"

typedef struct tbox_zone tbox_zone_t;

/* Finds a zone such as Europe/Oslo or UTC, which then lasts as long as the process. Returns 1, 0
 * with a reason if there is none of that name, or -1. The first use of a name reads its file, in
 * TZDIR or /usr/share/zoneinfo. */
int tbox_zone_find(tbox_slice_t name, const tbox_zone_t **zone);

const char *tbox_zone_name(const tbox_zone_t *zone);

int64_t tbox_zone_local(const tbox_zone_t *zone, int64_t utc);

/* A local time that is skipped or repeated takes the offset in force before the change. */
int64_t tbox_zone_utc(const tbox_zone_t *zone, int64_t local);

#endif
