/* Advice for a name that the language lacks, but that other tools have taught people. */
#ifndef WHERE_ADVICE_H
#define WHERE_ADVICE_H

#include "tbox/sexpr.h"

/* A table ends with a row that has no names. */
typedef struct {
    const char *names; /* with spaces between */
    const char *advice;
} where_advice_t;

/* Each fails with "unknown KIND 'WORD'; ADVICE", or returns 0 if it has none. The second knows the
 * names of functions. */
int where_advise_from(const where_advice_t table[], const char *kind, const sexpr_t *word);
int where_advise(const char *kind, const sexpr_t *word);

#endif
