/* Put before every file of a coverage build, to keep counts that would be lost: a utility that
 * fails leaves by _exit, and a test's `ulimit -S -f` would cut the files that hold them. */
#include <sys/resource.h>
#include <unistd.h>

__attribute__((destructor)) static void lift_file_size_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_FSIZE, &limit);
    }
}

void save_coverage(void) __asm__("__gcov_dump");
#define _exit(code) (lift_file_size_limit(), save_coverage(), _exit(code))
