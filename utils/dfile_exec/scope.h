/* What a word of a control file may refer to: variables and, in a partitioned step, a partition. */
#ifndef SCOPE_H
#define SCOPE_H

#include "sexpr/clause.h"
#include "tbox/memory.h"

typedef struct {
    const char *value;  /* %s; NULL in a step without partitions */
    const char *number; /* %n */
} partition_t;

typedef struct {
    tbox_strings_t variables; /* each "NAME=value" */
    partition_t partition;
} scope_t;

/* Starts with a copy of `variables`, a list like environ, and no partition. */
void scope_init(scope_t *scope, char *const variables[]);
void scope_free(scope_t *scope);

void scope_set(scope_t *scope, const char *name, const char *value);

/* Carries out the setenv clauses of a job or step, in order. */
void scope_set_all(scope_t *scope, const sexpr_t *owner);

/* The atom with its references filled in, to free. An unset variable ends the program. */
char *scope_expand(const scope_t *scope, const sexpr_t *word);

/* Adds the expansions of a clause's items, from `first` on. */
void scope_expand_all(const scope_t *scope, const sexpr_t *clause, size_t first,
                      tbox_strings_t *words);

#endif
