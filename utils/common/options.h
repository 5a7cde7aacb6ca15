#ifndef OPTIONS_H
#define OPTIONS_H

#include "tool.h"

/* For tool_start alone: prepares tool_next_option. */
void options_start(const tool_t *described, int argc, char *argv[]);

#endif
