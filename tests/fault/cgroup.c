/* For LD_PRELOAD: the files that tell of control groups are read from the current directory. */
#undef _FILE_OFFSET_BITS

#include <stdio.h>
#include <string.h>

FILE *open_here(const char *path, const char *mode) __asm__("fopen64");

FILE *open_here(const char *path, const char *mode)
{
    return fopen(path + (path[0] == '/' && strstr(path, "/cgroup") != NULL), mode);
}
