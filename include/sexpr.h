/* S-expressions: text to a tree that remembers where each part stood. See sexpr(3).
 * A call that fails returns NULL or -1 and leaves its reason in tbox_error(). */
#ifndef SEXPR_H
#define SEXPR_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { SEXPR_DEEPEST = 256 };

typedef struct sexpr sexpr_t;

struct sexpr {
    const char *text;     /* an atom's, less quotes and escapes; NULL for a list */
    const sexpr_t *items; /* a list's */
    size_t count;
    size_t bare;   /* how many of an atom's first bytes were neither quoted nor escaped */
    bool quoted;   /* some part of the atom was */
    bool expanded; /* some part is the value of a flow's variable */
    const char *source;
    unsigned line, column; /* from 1 */
};

/* Each reads exactly one expression. `source` names the text in messages. */
sexpr_t *sexpr_parse(const char *text, const char *source);
sexpr_t *sexpr_load(const char *path);

/* Frees a whole tree, given its root. */
void sexpr_free(sexpr_t *root);

/* Whether the node is this keyword, ignoring case and taking '_' for '-'. */
bool sexpr_is(const sexpr_t *node, const char *keyword);

#ifdef __cplusplus
}
#endif

#endif
