/* An output pipe that ends in the mark of failure unless it is completed. See dfile/mark.h.
 *
 *     open -> write... -> complete -> close
 */
#ifndef DFILE_PIPE_H
#define DFILE_PIPE_H

#include <sys/types.h>

#include "tbox/memory.h"

/* The mark is a quote and this text. To PostgreSQL's COPY, \. within a line is an error. The
 * control character keeps a mere mention of the words from being the mark. The whole has an odd
 * size, so that it is not UTF-16 or UTF-32 either. */
#define DFILE_MARK_TEXT "dfile: the program writing this input failed\\.\x18\x18"
#define DFILE_MARK "\"" DFILE_MARK_TEXT

typedef struct dfile_pipe dfile_pipe_t;

/* Sets *opened to NULL if `fd` is no pipe or socket. Otherwise the pipe stays open, whatever
 * becomes of `fd`, until dfile_pipe_close. If the text is in some `encoding`, the mark is given in
 * it too.
 */
int dfile_pipe_open(dfile_pipe_t **opened, int fd, const char *encoding);

/* Has the pipe at this path marked if the process fails before it is opened. */
void dfile_pipe_expect(const char *path);

int dfile_pipe_write(dfile_pipe_t *pipe, tbox_slice_t bytes);

/* The rest take NULL too. This names a compressor that writes to the pipe in our place, and so
 * must be ended before the mark is written; or 0 for none. */
void dfile_pipe_set_compressor(dfile_pipe_t *pipe, pid_t compressor);

void dfile_pipe_complete(dfile_pipe_t *pipe);
void dfile_pipe_close(dfile_pipe_t *pipe);

#endif
