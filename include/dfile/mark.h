/* The mark of a failed stream.
 *
 * The reader of a pipe cannot tell a writer that died from one that finished. So a dfile output
 * that is a pipe or a socket, and is never published, ends in a mark. The mark is put beneath any
 * format, encoding and compression, and every source looks for it there, so a format need know
 * nothing of it. To other programs it is an unclosed quote, or damage to the compressed data.
 *
 * Closing an unpublished writer writes the mark. A program that ends without closing its writers
 * calls dfile_mark_pipes. */
#ifndef DFILE_MARK_H
#define DFILE_MARK_H

#include "dfile/catalog.h"

/* Says that the program means to write this dfile, so that its pipe is marked even if the program
 * fails before it opens a writer. It does nothing if the dfile is no pipe, or cannot be found. */
void dfile_expect_output(const char *name, const dfile_tags_t *tags);

/* For a program that has succeeded without opening some of those. */
void dfile_forget_expected_outputs(void);

/* Marks every pipe that is expected or unpublished. It is for a process about to end, and is safe
 * in a signal handler. A pipe that is full and cannot grow is waited for, but only for a few
 * seconds once a signal is pending. Threads that write to one afterwards wait for ever. */
void dfile_mark_pipes(void);

/* Fails if the first `size` bytes of this regular file end in the mark, as a saved stream may. */
int dfile_refuse_marked_file(int fd, uint64_t size);

#endif
