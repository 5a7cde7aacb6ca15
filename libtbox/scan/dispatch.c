/* Choosing the scanner that suits this processor. */
#include <pthread.h>
#include <stdlib.h>

#include "scanners.h"

const tbox_scanner_t *const tbox_scanners[] = {
    &tbox_scan_portable,
#ifdef __x86_64__
    &tbox_scan_sse2,
    &tbox_scan_avx2,
    &tbox_scan_avx512,
#endif
#ifdef TBOX_HAVE_NEON
    &tbox_scan_neon,
#endif
    NULL,
};

static const tbox_scanner_t *chosen;

static void choose(void)
{
    const char *ceiling = getenv("DFILE_SIMD");
    for (const tbox_scanner_t *const *scanner = tbox_scanners; *scanner != NULL; scanner++) {
        if ((*scanner)->usable())
            chosen = *scanner;
        if (ceiling != NULL && strcmp(ceiling, (*scanner)->name) == 0)
            break;
    }
}

const tbox_scanner_t *tbox_scanner(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose);
    return chosen;
}
