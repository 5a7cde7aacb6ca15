/* Likely slips in expressions: what is valid, but is seldom what was meant. */
#ifndef WHERE_SLIPS_H
#define WHERE_SLIPS_H

#include "node.h"

/* These warn while an expression is compiled, and once of each kind of slip. The first is for a
 * node where a number would do, and the second for one where a field is usual. */
void where_check_constant(where_expression_t *expression, const where_node_t *node);
void where_check_subject(where_expression_t *expression, const where_node_t *node);
void where_check_comparison(where_expression_t *expression, const where_node_t *node, bool orders);

/* Whether the node is a bare word that a $ would make a field. */
bool where_lacks_dollar(const where_expression_t *expression, const where_node_t *node);

/* These look at the first records, for values that are being ordered as text. What they find is
 * kept for where_expression_warn. */
void where_look_at_order(const where_run_t *run, const where_node_t *a, dfile_texts_t a_texts,
                         const where_node_t *b, dfile_texts_t b_texts);
void where_look_for_dates(const where_run_t *run, const where_node_t *node, dfile_texts_t texts);

#endif
