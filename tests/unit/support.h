/* What the unit tests share. */
#ifndef SUPPORT_H
#define SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "tbox/error.h"

/* A number below `bound`. Every run draws the same ones. */
static inline size_t draw(size_t bound)
{
    static uint64_t state = 1;
    state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (size_t)(state >> 33) % bound;
}

/* cmocka's assertions jump away, but do not say so to the static analyzer. */
#define require(condition)                                 \
    do {                                                   \
        if (!(condition)) {                                \
            fail_msg("%s (%s)", #condition, tbox_error()); \
            __builtin_trap();                              \
        }                                                  \
    } while (0)

static inline int sign_of(int order)
{
    return (order > 0) - (order < 0);
}

#endif
