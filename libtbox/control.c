/* Loading control files, in sight of a watcher. */
#include "tbox/control.h"

#include "tbox/text.h"

static tbox_control_watcher_t watching;

void tbox_watch_controls(tbox_control_watcher_t watcher)
{
    watching = watcher;
}

int tbox_control_load(const char *path, tbox_buffer_t *text)
{
    if (tbox_text_load(path, text) < 0)
        return -1;
    if (watching.file != NULL)
        watching.file(path, tbox_buffer_slice(text));
    return 0;
}

const char *tbox_control_variable(const char *name)
{
    const char *value = getenv(name);
    if (value != NULL && watching.variable != NULL)
        watching.variable(name, value);
    return value;
}
