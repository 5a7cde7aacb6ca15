/* Passes a signal on to the running commands and to all that they have started.
 *
 * The commands stay in our process group, so that they can read the terminal. Their descendants are
 * therefore found through /proc. One whose parent has ended becomes our own child, and is known by
 * the item number in its environment; what a finished item has left running is thus left alone. */
#ifndef STOP_H
#define STOP_H

#include <sys/types.h>

#include "tbox/memory.h"

#define ITEM_VARIABLE "UNIPROC_DATANUM"

typedef struct {
    pid_t pid; /* 0 once it has been collected */
    uint64_t number;
} stopped_item_t;

/* Comes once, before any command starts. */
void stop_prepare(void);

void stop_items(const stopped_item_t items[], size_t count, int signal);

#endif
