/* S-expressions, for the libraries that stand below libsexpr as well as for that one.
 *
 * A clause is a list that starts with a keyword: ( stdin FILE ). Check a
 * list's clauses against a table of rules first; then take them by keyword, in any order. */
#ifndef TBOX_SEXPR_H
#define TBOX_SEXPR_H

#include "../sexpr.h"
#include "tbox/memory.h"

/* These are the calls of sexpr(3). */
sexpr_t *tbox_sexpr_parse(const char *text, const char *source);
sexpr_t *tbox_sexpr_load(const char *path);
void tbox_sexpr_free(sexpr_t *root);
bool tbox_sexpr_is(const sexpr_t *node, const char *keyword);

/* Whether it is a list that starts with the keyword. */
static inline bool tbox_sexpr_is_form(const sexpr_t *node, const char *keyword)
{
    return node->count > 0 && tbox_sexpr_is(node->items, keyword);
}

/* Reads any number of expressions, as the items of one list. */
sexpr_t *tbox_sexpr_parse_all(const char *text, const char *source);

#define SEXPR_MANY SIZE_MAX

enum {
    SEXPR_REQUIRED = 1,
    SEXPR_REPEATS = 2,
    SEXPR_ATOMS = 4, /* no argument may be a list */
};

/* A table ends with a rule that has no keyword. */
typedef struct {
    const char *keyword;
    const char *arguments; /* for messages: "FILE" */
    size_t fewest, most;   /* arguments */
    unsigned flags;
} sexpr_rule_t;

/* Checks the items of `list` from `first` on. */
int tbox_sexpr_check_clauses(const sexpr_t *list, size_t first, const sexpr_rule_t rules[]);

/* Checks one clause, and returns the index of its rule. */
int tbox_sexpr_check_clause(const sexpr_t *clause, const sexpr_rule_t rules[]);

/* The first clause of `list` with this keyword, or the next one after `previous`; or NULL. */
const sexpr_t *tbox_sexpr_clause(const sexpr_t *list, const char *keyword);
const sexpr_t *tbox_sexpr_next_clause(const sexpr_t *list, const char *keyword,
                                      const sexpr_t *previous);

/* The text of an atom. For a list it fails with "expected WHAT". */
const char *tbox_sexpr_atom(const sexpr_t *node, const char *what);

/* Fails if the word came from a variable, and so may not name a `kind`, such as a step. Such a word
 * has text, yet is neither bare nor quoted. */
int tbox_sexpr_refuse_data(const sexpr_t *node, const char *kind);

/* The index of the keyword that the node is, in a list that ends with NULL. */
int tbox_sexpr_choose(const sexpr_t *node, const char *kind, const char *const keywords[]);

/* Puts the node's file, line and column before the current reason. */
void tbox_sexpr_prefix_error(const sexpr_t *node);
#define tbox_sexpr_fail_within(node) (tbox_sexpr_prefix_error(node), tbox_failed())
#define tbox_sexpr_fail(node, ...) (tbox_set_error(__VA_ARGS__), tbox_sexpr_fail_within(node))

/* Appends the expression. */
int tbox_sexpr_print(const sexpr_t *node, tbox_buffer_t *text);

#endif
