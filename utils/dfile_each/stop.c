/* Passing a signal on to the running commands and their descendants. */
#include "stop.h"

#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "tbox/procfs.h"

void stop_prepare(void)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

static bool is_of_items(pid_t child, const stopped_item_t items[], size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (items[i].pid == child)
            return true;
    char *number = tbox_proc_getenv(child, ITEM_VARIABLE);
    bool found = false;
    for (size_t i = 0; number != NULL && i < count && !found; i++)
        found = strtoull(number, NULL, 10) == items[i].number;
    free(number);
    return found;
}

static void move_to(tbox_proc_t processes[], size_t from, size_t to)
{
    const tbox_proc_t moved = processes[from];
    processes[from] = processes[to];
    processes[to] = moved;
}

/* The chosen processes gather at the front of the list, each before its children. */
void stop_items(const stopped_item_t items[], size_t count, int signal)
{
    size_t total, chosen = 0;
    tbox_proc_t *processes = tbox_proc_list(&total);
    for (size_t i = 0; i < total; i++)
        if (processes[i].parent == getpid() && is_of_items(processes[i].pid, items, count))
            move_to(processes, i, chosen++);
    for (size_t parent = 0; parent < chosen; parent++)
        for (size_t i = chosen; i < total; i++)
            if (processes[i].parent == processes[parent].pid)
                move_to(processes, i, chosen++);

    for (size_t i = 0; i < chosen; i++)
        kill(processes[i].pid, signal);
    for (size_t i = 0; total == 0 && i < count; i++) /* /proc could not be read */
        if (items[i].pid > 0)
            kill(items[i].pid, signal);
    free(processes);
}
