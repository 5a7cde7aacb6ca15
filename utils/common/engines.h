/* Faster engines from optional libraries. They live with the utilities, so that programs which link
 * libdfile need nothing but zlib. */
#ifndef ENGINES_H
#define ENGINES_H

#include "dfile/gzip.h"

#ifdef HAVE_ISAL
extern const dfile_gzip_engine_t engine_isal;
#endif

static inline void engines_install(void)
{
#ifdef HAVE_ISAL
    dfile_gzip_engine = &engine_isal;
#endif
}

#endif
