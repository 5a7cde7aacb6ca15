/* Conditions made of conditions. Each term sees only the rows that are still in doubt. */
#include "evaluate.h"
#include "functions.h"

static ssize_t test_all(where_run_t *run, const where_node_t *node, uint32_t passed[])
{
    const uint32_t *rows = run->rows;
    ssize_t count = (ssize_t)run->count;
    for (size_t i = 0; i < node->count && count > 0; i++, rows = passed)
        count = where_test_rows(run, &node->arguments[i], rows, (size_t)count, passed);
    return count;
}

static ssize_t test_none(where_run_t *run, const where_node_t *node, uint32_t passed[])
{
    const uint32_t *rows = run->rows;
    size_t count = run->count;
    uint32_t *some = where_row_list(run);
    if (some == NULL)
        return -1;
    for (size_t i = 0; i < node->count && count > 0; i++, rows = passed) {
        const ssize_t some_count = where_test_rows(run, &node->arguments[i], rows, count, some);
        if (some_count < 0)
            return -1;
        count = where_remove_rows(rows, count, some, (size_t)some_count, passed);
    }
    return (ssize_t)count;
}

static ssize_t test_any(where_run_t *run, const where_node_t *node, uint32_t passed[])
{
    if (node->count == 1)
        return test_all(run, node, passed);
    uint32_t *failing = where_row_list(run);
    const ssize_t count = failing != NULL ? test_none(run, node, failing) : -1;
    if (count < 0)
        return -1;
    return (ssize_t)where_remove_rows(run->rows, run->count, failing, (size_t)count, passed);
}

static int prepare_all(where_expression_t *expression, where_node_t *node)
{
    return where_gather_sets(expression, node, WHERE_UNEQUAL);
}

static int prepare_any(where_expression_t *expression, where_node_t *node)
{
    if (where_gather_sets(expression, node, WHERE_EQUAL) < 0)
        return -1;
    return where_tabulate(expression, node);
}

static ssize_t keep_empty_numbers(where_run_t *run, const where_node_t *value, uint32_t passed[])
{
    where_numbers_t numbers;
    if (where_numbers(run, value, &numbers) < 0)
        return -1;
    WHERE_PASS_IF(row, run, passed, where_is_empty_at(&numbers, row));
}

static ssize_t test_empty(where_run_t *run, const where_node_t *node, uint32_t passed[])
{
    const where_node_t *value = node->arguments;
    if (value->field >= 0 ? run->frame->vectors[value->field].texts.text == NULL
                          : value->type.kind == DFILE_NUMBER)
        return keep_empty_numbers(run, value, passed);
    dfile_texts_t texts;
    if (where_texts(run, value, &texts) < 0)
        return -1;
    WHERE_PASS_IF(row, run, passed, dfile_text_at(texts, row).size == 0);
}

/* Whether arithmetic would take it. What can be read in two ways is still an error. */
static inline int is_number(where_run_t *run, const where_node_t *node,
                            dfile_interpreter_t *interpreter, tbox_slice_t text, uint32_t row)
{
    dfile_value_t value;
    tbox_numeral_t numeral;
    const dfile_verdict_t verdict =
        dfile_read_value(interpreter, text, row, TBOX_IS_NUMBER, &value);
    if (verdict == DFILE_ACCEPTED && value.class != TBOX_IS_TEXT)
        return value.class == TBOX_IS_NUMBER;
    if (tbox_read_numeral(text, &numeral) != TBOX_NUMBER)
        return 0;
    if (verdict == DFILE_ACCEPTED)
        return numeral.is_code;
    return verdict == DFILE_REFUSED && !numeral.is_ambiguous ? 0
                                                             : where_judge(run, node, row, verdict);
}

static ssize_t test_is_number(where_run_t *run, const where_node_t *node, uint32_t passed[])
{
    const where_node_t *value = node->arguments;
    dfile_interpreter_t interpreter = dfile_interpreter(value->type, run->frame);
    dfile_texts_t texts;
    if (where_texts(run, value, &texts) < 0)
        return -1;
    WHERE_PASS_IF(row, run, passed,
                  is_number(run, value, &interpreter, dfile_text_at(texts, row), row));
}

const where_function_t where_logic[] = {
    {"and", "CONDITION...", "c*", .prepare = prepare_all, .test = test_all, .is_sure = true},
    {"or", "CONDITION...", "c*", .prepare = prepare_any, .test = test_any, .is_sure = true},
    {"not", "CONDITION", "c", .test = test_none, .is_sure = true},
    {"empty", "X", "t", .test = test_empty, .is_sure = true},
    {"is-number", "X", "t", .test = test_is_number},
    {0},
};
