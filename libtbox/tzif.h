/* Reading a time zone's file, in the format of RFC 8536. */
#ifndef TZIF_H
#define TZIF_H

#include "tbox/memory.h"

/* The calendar repeats every 400 years, and so does a zone's yearly rule. */
#define TBOX_CYCLE_SECONDS (INT64_C(146097) * 86400)

enum { TBOX_LARGEST_OFFSET = 26 * 3600 };

typedef struct {
    int64_t utc;    /* when it happens, in seconds since 1970 began */
    int32_t offset; /* from then on, in seconds ahead of UTC */
} tbox_transition_t;

typedef struct {
    /* In order. The first is at INT64_MIN, and the others lie near the years 1 to 9999. */
    tbox_transition_t *transitions;
    size_t count, capacity;

    /* The transitions cover one cycle from this time, and later cycles repeat it. INT64_MAX if the
     * last offset stays. */
    int64_t cycle_start;
} tbox_tzif_t;

/* A NUL follows `file`. The caller frees the transitions, after a failure too. */
int tbox_tzif_parse(tbox_slice_t file, tbox_tzif_t *zone);

#endif
