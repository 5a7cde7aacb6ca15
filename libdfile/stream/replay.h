/* The start of a pipe, kept so that it can be read again.
 *
 * The first source that is opened with a replay is the pipe's own, and takes each byte once, as
 * ever. Later ones, on any thread, read from the start, and may run ahead of it: whoever is first
 * to want a byte fetches it for all. Past the bytes that are kept they pause for ever. */
#ifndef DFILE_REPLAY_H
#define DFILE_REPLAY_H

#include "source.h"

dfile_replay_t *dfile_replay_new(void);

/* For dfile_source_open. The options have a patience. */
dfile_source_t *dfile_replay_open(const char *path, const dfile_source_options_t *options);

/* Keeps at most so many bytes more than it has. */
void dfile_replay_limit(dfile_replay_t *replay, size_t more);

/* Its sources have all been closed. */
void dfile_replay_free(dfile_replay_t *replay);

#endif
