/* Put before every file of a coverage build: a utility that fails leaves by _exit, which would lose
 * its counts. */
#include <unistd.h>

void save_coverage(void) __asm__("__gcov_dump");
#define _exit(code) (save_coverage(), _exit(code))
