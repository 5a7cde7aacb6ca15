/* The clause reader of tbox/sexpr.h, under the short names that readers of control files use. */
#ifndef SEXPR_CLAUSE_H
#define SEXPR_CLAUSE_H

#include "tbox/sexpr.h"

#define sexpr_check_clauses tbox_sexpr_check_clauses
#define sexpr_check_clause tbox_sexpr_check_clause
#define sexpr_clause tbox_sexpr_clause
#define sexpr_next_clause tbox_sexpr_next_clause
#define sexpr_atom tbox_sexpr_atom
#define sexpr_choose tbox_sexpr_choose
#define sexpr_prefix_error tbox_sexpr_prefix_error
#define sexpr_fail_within tbox_sexpr_fail_within
#define sexpr_fail tbox_sexpr_fail

#endif
