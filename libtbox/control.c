/* Loading control files, in sight of a watcher. */
#include "tbox/control.h"

#include "tbox/text.h"

static void (*control_watcher)(const char *path, tbox_slice_t text);

void tbox_watch_controls(void (*watcher)(const char *path, tbox_slice_t text))
{
    control_watcher = watcher;
}

int tbox_control_load(const char *path, tbox_buffer_t *text)
{
    if (tbox_text_load(path, text) < 0)
        return -1;
    if (control_watcher != NULL)
        control_watcher(path, tbox_buffer_slice(text));
    return 0;
}
