/* How the DFILE libraries report trouble. See tbox(3). */
#ifndef TBOX_H
#define TBOX_H

#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The calling thread's latest failure, as one line without a newline. */
const char *tbox_error(void);

typedef enum { Tbox_failure, Tbox_warning } tbox_severity_t;
typedef void tbox_handler_t(void *context, tbox_severity_t severity, const char *message);

/* Sends reports to `handler` in place of stderr; NULL restores stderr. Call it before any other
 * thread uses the libraries. */
void tbox_set_handler(tbox_handler_t *handler, void *context);

/* Writes "FILE(LINE): " to start a message. */
void fput_src_code(const char *file, int line, FILE *stream);

/* Writes "FILE(LINE): MESSAGE: " and the text for errno to stderr. */
void unix_error(const char *message, const char *file, int line);

#ifdef __cplusplus
}
#endif

#endif
