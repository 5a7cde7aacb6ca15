/* What every utility shares: the command line, messages, signals and the way out.
 *
 *     tool_start(&tool, argc, argv);
 *     tool_read_options();
 *     ... tool_required('i'), tool_argument('k') ...
 *     ... argv + optind ...
 *     return tool_end();
 *
 * A utility's main thread gives up at the first failure, through tool_die. Code that runs on
 * worker threads returns its failures, as the libraries do. */
#ifndef TOOL_H
#define TOOL_H

#include "messages.h"
#include "options.h"

/* Also makes sure that descriptors 0 to 2 are taken, and that the signals which end a program
 * first remove its temporary files and mark its output pipes (dfile/mark.h). */
void tool_start(const tool_t *tool, int argc, char *argv[]);

/* Shows one line of progress on stderr, if that is wanted and it is time for another. */
void tool_progress(const char *format, ...) TBOX_PRINTF(1);

#endif
