/* Reading control files. A clause is a list that starts with a keyword: ( stdin FILE ). Check a
 * list's clauses against a table of rules first; then take them by keyword, in any order. */
#ifndef SEXPR_CLAUSE_H
#define SEXPR_CLAUSE_H

#include "sexpr.h"
#include "tbox/error.h"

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
int sexpr_check_clauses(const sexpr_t *list, size_t first, const sexpr_rule_t rules[]);

/* Checks one clause, and returns the index of its rule. */
int sexpr_check_clause(const sexpr_t *clause, const sexpr_rule_t rules[]);

/* The first clause of `list` with this keyword, or the next one after `previous`; or NULL. */
const sexpr_t *sexpr_clause(const sexpr_t *list, const char *keyword);
const sexpr_t *sexpr_next_clause(const sexpr_t *list, const char *keyword, const sexpr_t *previous);

/* The text of an atom. For a list it fails with "expected WHAT". */
const char *sexpr_atom(const sexpr_t *node, const char *what);

/* The index of the keyword that the node is, in a list that ends with NULL. */
int sexpr_choose(const sexpr_t *node, const char *kind, const char *const keywords[]);

/* Puts the node's file, line and column before the current reason. */
void sexpr_prefix_error(const sexpr_t *node);
#define sexpr_fail_within(node) (sexpr_prefix_error(node), tbox_failed())
#define sexpr_fail(node, ...) (tbox_set_error(__VA_ARGS__), sexpr_fail_within(node))

#endif
