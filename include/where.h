/* Filters for the handles of dfile.h. See where(3), and dfile_filter(5) for the language.
 * A failure here is the handle's: it is reported, and it sticks. Link with
 * -lwhere -lsexpr -ldfile -ltbox -lz -lpthread. */
#ifndef WHERE_H
#define WHERE_H

#include "dfile.h"
#include "sexpr.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A filter belongs to the handle that it was compiled for, and is freed with it. */
typedef struct where where_t;

/* `filter` is ( where CONDITION ) or, unless it starts with '(', the name of a file that holds
 * that. It may name any field of the dfile, bound or not. */
where_t *where_compile(dfile_t *dfile, const char *filter);
where_t *where_compile_sexpr(dfile_t *dfile, const sexpr_t *expression);

/* Has the handle drop every record that does not pass. Call it before the first read or write. */
int where_apply(dfile_t *dfile, where_t *where);

/* Whether the record last read passes: 1 or 0; or -1. */
int where_test(dfile_t *dfile, where_t *where);

#ifdef __cplusplus
}
#endif

#endif
