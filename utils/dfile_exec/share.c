/* A unit keeps its share until it ends, and more steps may become ready meanwhile. So a new unit
 * gets an even part of the whole, unless an even part of what is left is less.
 *
 * With 16 threads, two steps of one unit get 8 each. If the second ends and a step of four units
 * follows it, an even part would be 3, but only 8 are left, so those four get 2 each. */
#include "share.h"

#include <assert.h>

#include "tool.h"

enum { LEAST_MEMORY = 64 << 20 };

share_t share_whole(void)
{
    static share_t whole;
    if (whole.threads == 0)
        whole = (share_t){tool_settings.threads, tool_memory()};
    return whole;
}

static size_t part_of(size_t whole, size_t held, size_t places, size_t running)
{
    return tbox_min(whole / places, (whole - tbox_min(held, whole)) / (places - running));
}

share_t share_next(size_t places, size_t running, share_t held)
{
    assert(running < places);
    const share_t whole = share_whole();
    return (share_t){tbox_max(part_of(whole.threads, held.threads, places, running), 1),
                     tbox_max(part_of(whole.memory, held.memory, places, running),
                              tbox_min(whole.memory, LEAST_MEMORY))};
}

static void set_number(scope_t *scope, const char *name, size_t number)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%zu", number);
    scope_set(scope, name, digits);
}

scope_t share_scope(share_t share, bool on_cluster)
{
    scope_t scope = {0};
    if (!on_cluster || getenv("DFILE_THREADS") == NULL)
        set_number(&scope, "DFILE_THREADS", share.threads);
    if (!on_cluster)
        set_number(&scope, "DFILE_MEMORY", share.memory);
    return scope;
}
