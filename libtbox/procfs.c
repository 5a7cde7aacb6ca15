/* Reading other processes' states and environments from /proc. */
#include "tbox/procfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "tbox/memory.h"

enum { NAME = 2, STATE = 3, PARENT = 4, GROUP = 5, START_TIME = 22 }; /* fields, as in proc(5) */

/* The name may hold anything, so fields are counted from its end. */
static const char *field_after(const char *name_end, int field)
{
    const char *at = name_end;
    for (int passed = NAME; passed < field && *at != '\0'; passed++) {
        at += strcspn(at, " ");
        at += *at == ' ';
    }
    return at;
}

bool tbox_proc_find(pid_t pid, tbox_proc_t *process)
{
    char path[32], line[1024] = "";
    snprintf(path, sizeof path, "/proc/%ld/stat", (long)pid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    const char *name_end = read(fd, line, sizeof line - 1) > 0 ? strrchr(line, ')') : NULL;
    close(fd);
    if (name_end == NULL || *field_after(name_end, STATE) == 'Z')
        return false;
    process->pid = pid;
    process->parent = (pid_t)strtol(field_after(name_end, PARENT), NULL, 10);
    process->group = (pid_t)strtol(field_after(name_end, GROUP), NULL, 10);
    process->birth = strtoll(field_after(name_end, START_TIME), NULL, 10);
    return true;
}

tbox_proc_t *tbox_proc_list(size_t *count)
{
    tbox_proc_t *processes = NULL;
    size_t capacity = 0;
    *count = 0;
    DIR *directory = opendir("/proc");
    if (directory == NULL)
        return NULL;
    for (const struct dirent *entry; (entry = readdir(directory)) != NULL;) {
        const pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (TBOX_RESERVE(processes, capacity, *count + 1) < 0) {
            *count = 0;
            break;
        }
        *count += pid > 0 && tbox_proc_find(pid, &processes[*count]);
    }
    closedir(directory);
    return processes;
}

char *tbox_proc_getenv(pid_t pid, const char *name)
{
    char path[32], *variable = NULL, *value = NULL;
    snprintf(path, sizeof path, "/proc/%ld/environ", (long)pid);
    FILE *file = fopen(path, "re");
    if (file == NULL)
        return NULL;
    const size_t size = strlen(name);
    for (size_t capacity = 0; value == NULL && getdelim(&variable, &capacity, '\0', file) > 0;)
        if (strncmp(variable, name, size) == 0 && variable[size] == '=')
            value = tbox_string(tbox_slice_of(variable + size + 1));
    free(variable);
    fclose(file);
    return value;
}

double tbox_proc_age(const tbox_proc_t *process)
{
    struct timespec uptime;
    clock_gettime(CLOCK_BOOTTIME, &uptime);
    return (double)uptime.tv_sec + (double)uptime.tv_nsec / 1e9 -
           (double)process->birth / (double)sysconf(_SC_CLK_TCK);
}
