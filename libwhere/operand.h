/* A node's result, read value by value: for nodes whose rows may hold numbers, times and text. */
#ifndef WHERE_OPERAND_H
#define WHERE_OPERAND_H

#include "evaluate.h"

typedef struct {
    const where_node_t *node;
    dfile_texts_t texts;
    const tbox_instant_t *times; /* in place of the texts; or NULL */
    dfile_interpreter_t interpreter;
    tbox_class_t beside; /* as for dfile_read_value */
} where_operand_t;

int where_operand(where_run_t *run, const where_node_t *node, tbox_class_t beside,
                  where_operand_t *operand);

/* Returns 1, or 0 having failed the record, or -1. */
int where_value_at(where_run_t *run, where_operand_t *operand, uint32_t row, dfile_value_t *value);

#endif
