/* What a word of a control file may refer to: variables and, in a partitioned step, a partition. */
#ifndef SCOPE_H
#define SCOPE_H

#include "sexpr/clause.h"
#include "tbox/memory.h"

typedef struct {
    const char *value;  /* %s; NULL in a step without partitions */
    const char *number; /* %n */
} partition_t;

/* As the log has it: "" for none. */
static inline const char *partition_name(partition_t partition)
{
    return partition.value != NULL ? partition.value : "";
}

/* A zeroed one has the runner's environment alone. */
typedef struct {
    tbox_strings_t variables; /* each "NAME=value"; they override the environment */
    partition_t partition;
} scope_t;

/* Starts with the variables of `outer`, and no partition. */
void scope_init(scope_t *scope, const scope_t *outer);
void scope_free(scope_t *scope);

void scope_set(scope_t *scope, const char *name, const char *value);

/* Carries out one ( setenv ... ) clause. */
void scope_set_all(scope_t *scope, const sexpr_t *clause);

/* All its variables as a list like environ. Free the list, but not the strings. */
char **scope_environment(const scope_t *scope);

/* The atom with its references filled in, to free. An unset variable ends the program. */
char *scope_expand(const scope_t *scope, const sexpr_t *word);

/* Adds the expansions of a clause's items, from `first` on. */
void scope_expand_all(const scope_t *scope, const sexpr_t *clause, size_t first,
                      tbox_strings_t *words);

/* Adds the atom's expansion as a pattern for glob(3), in which what is filled in matches only
 * itself. With `literal` the whole atom does. */
void scope_expand_pattern(const scope_t *scope, const sexpr_t *word, bool literal,
                          tbox_strings_t *patterns);

#endif
