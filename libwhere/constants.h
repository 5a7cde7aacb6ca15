/* Constants, while an expression is compiled. */
#ifndef WHERE_CONSTANTS_H
#define WHERE_CONSTANTS_H

#include "node.h"

int where_compile_constant(where_expression_t *expression, const sexpr_t *source,
                           where_node_t *node);

/* Gives a constant another text, and reads that as a number or a time if it is one. */
int where_spell(where_expression_t *expression, where_node_t *node, tbox_slice_t text);

/* If any argument is a date or a time, makes times of the constants that can be, such as 20260309.
 */
int where_agree_on_times(where_expression_t *expression, where_node_t *node);

/* Each fails, with the remedy, for one kind of mistake: 'TN'; 1,000 or +5; net for $net; ( = a b );
 * and 03/04/2026. Any other node passes. */
int where_refuse_ticks(const where_node_t *node);
int where_refuse_odd_numeral(const where_node_t *node);
int where_refuse_field_name(const where_expression_t *expression, const where_node_t *node);
int where_refuse_two_constants(const where_node_t *node);
int where_refuse_doubtful_date(const where_node_t *node);

#endif
