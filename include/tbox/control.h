/* Control files: flows, filters, maps and the other files that say what a run is to do. A program
 * can watch which of them its libraries read, as a tool does for the job that it runs in. */
#ifndef TBOX_CONTROL_H
#define TBOX_CONTROL_H

#include "tbox/memory.h"

/* As tbox_text_load, and tells the watcher. Load an included file with it too. */
int tbox_control_load(const char *path, tbox_buffer_t *text);

/* getenv(3), for a variable that is filled into a control file. It too tells the watcher. */
const char *tbox_control_variable(const char *name);

typedef struct {
    void (*file)(const char *path, tbox_slice_t text);
    void (*variable)(const char *name, const char *value);
} tbox_control_watcher_t;

/* Set the watcher before any other thread starts. */
void tbox_watch_controls(tbox_control_watcher_t watcher);

#endif
