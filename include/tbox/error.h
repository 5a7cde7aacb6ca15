/* Failures. A function that fails returns -1 or NULL and leaves its reason with the calling
 * thread, as errno is left; callers add their context on the way up, and the program reports the
 * line once. Functions that only release things never change the reason. */
#ifndef TBOX_ERROR_H
#define TBOX_ERROR_H

#include "tbox.h"
#include "tbox/slice.h"

#define TBOX_PRINTF(at) __attribute__((format(printf, (at), (at) + 1)))

enum { TBOX_ERROR_SIZE = 1024 };

void tbox_set_error(const char *format, ...) TBOX_PRINTF(1);
void tbox_set_error_errno(const char *format, ...) TBOX_PRINTF(1);
void tbox_prefix_error(const char *format, ...) TBOX_PRINTF(1);

static inline int tbox_failed(void)
{
    return -1;
}

/* Each yields -1, visibly to the compiler. Messages are lower case, problem first, with any
 * remedy after a semicolon. The reasons left are "TEXT", "TEXT: errno's text", "TEXT: REASON"
 * and "REASON; TEXT". */
#define tbox_fail(...) (tbox_set_error(__VA_ARGS__), tbox_failed())
#define tbox_fail_errno(...) (tbox_set_error_errno(__VA_ARGS__), tbox_failed())
#define tbox_fail_within(...) (tbox_prefix_error(__VA_ARGS__), tbox_failed())
#define tbox_fail_remedy(text) tbox_fail("%s; %s", tbox_error(), (text))

/* Hands the current reason to the handler. */
void tbox_report(void);

/* A warning that casts no doubt on the result, such as of a wait or a retry. It is never fatal. */
void tbox_notify(const char *format, ...) TBOX_PRINTF(1);

/* A strict run takes only plain spellings, and passes over no line that no option names. Make it so
 * before any other thread starts. */
void tbox_set_strict(void);
bool tbox_is_strict(void);

/* A value fit for a message, quoted and cut short: tbox_fail("%s is odd", tbox_show(v).text). */
typedef struct {
    char text[272];
} tbox_shown_t;

tbox_shown_t tbox_show(tbox_slice_t value);

/* "s" unless `count` is one. */
static inline const char *tbox_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

#endif
