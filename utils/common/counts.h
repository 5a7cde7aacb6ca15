/* The records that a tool has read from or written to each dfile, for --stats and for the log of
 * the job that the tool runs in. */
#ifndef TOOL_COUNTS_H
#define TOOL_COUNTS_H

#include <stdint.h>

/* Call one of these for each dfile, once the tool has succeeded. */
void tool_count_input(const char *dfile, uint64_t read, uint64_t filtered, uint64_t rejected);
void tool_count_output(const char *dfile, uint64_t written, uint64_t filtered);

#endif
