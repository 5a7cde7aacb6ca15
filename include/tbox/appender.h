/* The quick way to add much to the end of a regular file that is ours alone.
 *
 *     new -> (write | give | flush)... -> finish -> free
 *
 * Until it is finished, the file may lack the last bytes and be longer than they need. A failure
 * may be that of an earlier call; only freeing may follow one. Reasons give the cause alone. */
#ifndef TBOX_APPENDER_H
#define TBOX_APPENDER_H

#include "tbox/memory.h"

typedef struct tbox_appender tbox_appender_t;

/* Starts at the descriptor's position, which is the file's end. It stays the caller's, and must be
 * open for reading too. */
tbox_appender_t *tbox_appender_new(int fd, unsigned threads);

/* The same for a new scratch file (tempfile.h), which goes when the appender is freed. */
tbox_appender_t *tbox_appender_new_scratch(void);
int tbox_appender_fd(const tbox_appender_t *appender);

int tbox_appender_write(tbox_appender_t *appender, tbox_slice_t bytes);

/* Writes the buffer, and leaves an empty one in its place. With enough threads it returns at once,
 * and one of them does the copying. */
int tbox_appender_give(tbox_appender_t *appender, tbox_buffer_t *bytes);

/* Whether that many threads and bytes are enough. A mapping takes near twice the processor time of
 * a write, and more for a few pages. */
static inline bool tbox_giving_pays(unsigned threads, size_t size)
{
    return threads >= 4 && size >= 32 << 10;
}

/* Makes all the bytes so far readable. Finishing also leaves the file as write(2) would have. */
int tbox_appender_flush(tbox_appender_t *appender);
int tbox_appender_finish(tbox_appender_t *appender);
void tbox_appender_free(tbox_appender_t *appender);

#endif
