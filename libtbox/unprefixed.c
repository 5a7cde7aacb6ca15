/* The two functions of tbox.h that have no prefix. Many programs have their own of these names, so
 * each is weak, and nothing in the libraries calls either. */
#include <errno.h>
#include <string.h>

#include "tbox.h"

#define SOURCE_PLACE "%s(%d): "

__attribute__((weak)) void fput_src_code(const char *file, int line, FILE *stream)
{
    fprintf(stream, SOURCE_PLACE, file, line);
}

__attribute__((weak)) void unix_error(const char *message, const char *file, int line)
{
    fprintf(stderr, SOURCE_PLACE "%s: %s\n", file, line, message, strerror(errno));
}
