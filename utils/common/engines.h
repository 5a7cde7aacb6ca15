/* Faster engines from optional libraries. They live with the utilities, so that programs which link
 * libdfile need nothing but zlib. */
#ifndef ENGINES_H
#define ENGINES_H

#include "dfile/gzip.h"
#include "dfile/workbook.h"
#include "tbox/regex.h"

#ifdef HAVE_ISAL
extern const dfile_gzip_engine_t engine_isal;
#define ENGINE_FOR_GZIP "ISA-L"
#else
#define ENGINE_FOR_GZIP "zlib"
#endif

#ifdef HAVE_PCRE2
extern const tbox_regex_engine_t engine_pcre2;
#define ENGINE_FOR_REGEX "PCRE2"
#else
#define ENGINE_FOR_REGEX "POSIX"
#endif

#ifdef HAVE_XLSX
extern const dfile_workbook_engine_t engine_workbook;
#define ENGINE_FOR_WORKBOOKS "libxlsxwriter, minizip and expat"
#else
#define ENGINE_FOR_WORKBOOKS "none"
#endif

static inline void engines_install(void)
{
#ifdef HAVE_ISAL
    dfile_gzip_engine = &engine_isal;
#endif
#ifdef HAVE_PCRE2
    tbox_regex_engine = &engine_pcre2;
#endif
#ifdef HAVE_XLSX
    dfile_workbook_engine = &engine_workbook;
#endif
}

#endif
