/* Reading a node's values one at a time. */
#include "operand.h"

int where_operand(where_run_t *run, const where_node_t *node, tbox_class_t beside,
                  where_operand_t *operand)
{
    *operand = (where_operand_t){node, dfile_empty_vector.texts,
                                 .interpreter = dfile_interpreter(node->type, run->frame),
                                 .beside = beside};
    if (node->function->times != NULL && node->function->texts == NULL)
        return where_times(run, node, &operand->times);
    return where_texts(run, node, &operand->texts);
}

int where_value_at(where_run_t *run, where_operand_t *operand, uint32_t row, dfile_value_t *value)
{
    const where_node_t *node = operand->node;
    const tbox_slice_t text = dfile_text_at(operand->texts, row);
    if (node->constant != NULL) {
        *value = node->constant->value;
        return 1;
    }
    if (operand->times != NULL) {
        const tbox_instant_t time = operand->times[row];
        *value = (dfile_value_t){time.form == TBOX_NO_TIME ? TBOX_IS_EMPTY : TBOX_IS_TIME, text,
                                 .time = time, .notation = node->type.notation};
        return 1;
    }
    const dfile_verdict_t verdict =
        dfile_read_value(&operand->interpreter, text, row, operand->beside, value);
    return verdict == DFILE_ACCEPTED ? 1 : where_judge(run, node, row, verdict);
}
