/* The calls of where/expression.h. */
#include <assert.h>

#include "compile.h"
#include "evaluate.h"
#include "sharing.h"

static where_expression_t *start(const dfile_layout_t *layout, where_use_t use)
{
    where_expression_t *expression = tbox_new(1, sizeof *expression);
    if (expression != NULL)
        *expression = (where_expression_t){.layout = layout, .use = use};
    return expression;
}

static where_expression_t *finish(where_expression_t *expression, int status)
{
    if (status == 0)
        return expression;
    where_expression_free(expression);
    return NULL;
}

where_expression_t *where_expression_new(const sexpr_t *node, const where_scope_t *scope,
                                         where_use_t use)
{
    where_expression_t *expression = start(scope->layout, use);
    if (expression == NULL)
        return NULL;
    expression->places = scope->places;
    expression->now = scope->now;
    expression->is_tentative = scope->is_tentative;
    if (where_compile_root(expression, node, scope) < 0)
        return finish(expression, -1);
    return finish(expression, where_share((const where_expression_t *[]){expression}, 1));
}

where_expression_t *where_expression_of_field(const dfile_layout_t *layout, size_t field,
                                              where_use_t use)
{
    assert(use != WHERE_CONDITION);
    where_expression_t *expression = start(layout, use);
    if (expression == NULL)
        return NULL;
    where_compile_field(expression, field, &expression->root);
    return expression;
}

dfile_type_t where_expression_type(const where_expression_t *expression)
{
    if (expression->use == WHERE_NUMERIC && expression->root.type.kind != DFILE_NUMBER)
        return (dfile_type_t){.kind = DFILE_NUMBER, .point = '.'};
    dfile_type_t type = expression->root.type;
    if (expression->root.field < 0 && expression->root.constant == NULL)
        type.nulls = DFILE_EMPTY_IS_NULL;
    return type;
}

static void mark_fields(const where_node_t *node, bool used[])
{
    if (node->field >= 0)
        used[node->field] = true;
    for (size_t i = 0; i < node->count; i++)
        mark_fields(&node->arguments[i], used);
}

bool where_expression_uses(const where_expression_t *expression, bool used[])
{
    if (used != NULL)
        mark_fields(&expression->root, used);
    return expression->needs_places;
}

static bool can_fail(const where_node_t *node)
{
    for (size_t i = 0; i < node->count; i++)
        if (can_fail(&node->arguments[i]))
            return true;
    return node->field < 0 && node->constant == NULL && !node->is_sure;
}

bool where_expression_can_fail(const where_expression_t *expression)
{
    return can_fail(&expression->root);
}

bool where_expression_calls_out(const where_expression_t *expression)
{
    return expression->calls_out;
}

bool where_expression_is_as_kept(const where_expression_t *expression)
{
    const where_node_t *root = &expression->root;
    return !root->is_quotient && !root->is_choice && root->constant == NULL;
}

/* Returns about the size of the node's value, and adds those of all the values made for it. A test
 * keeps nothing, so it counts only the largest of its parts. */
static size_t measure(const where_node_t *node, size_t *made)
{
    enum { VALUE_SIZE = 16 };
    if (node->constant != NULL)
        return node->constant->text.size;
    size_t size = node->added_size, largest = 0, parts = 0;
    for (size_t i = 0; i < node->count; i++) {
        size_t part = 0;
        const size_t argument = measure(&node->arguments[i], &part);
        size = node->is_choice ? tbox_max(size, argument) : size + argument;
        largest = tbox_max(largest, part);
        parts += part;
    }
    size = node->function->texts != NULL ? tbox_max(size, VALUE_SIZE) : VALUE_SIZE;
    *made += where_is_condition(node) ? largest : parts + size;
    return size;
}

size_t where_expression_size(const where_expression_t *expression)
{
    size_t made = 0;
    measure(&expression->root, &made);
    return made;
}

static size_t drop_failed(const where_run_t *run, uint32_t rows[], size_t count)
{
    if (run->failed == NULL)
        return count;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        rows[kept] = rows[i];
        kept += !run->failed[rows[i]];
    }
    return kept;
}

static int evaluate_root(where_run_t *run, dfile_vector_t *result)
{
    const where_node_t *root = &run->expression->root;
    const bool numeric = run->expression->use == WHERE_NUMERIC;
    if (root->field >= 0 && !numeric) {
        *result = run->frame->vectors[root->field];
        return 0;
    }
    const bool has_own_text =
        root->type.kind != DFILE_NUMBER || (root->is_choice && root->is_spelled);
    if (root->function->times != NULL && !numeric)
        return where_times(run, root, &result->times) < 0
                   ? -1
                   : where_print_times(run, result->times, &result->texts);
    if (has_own_text && !numeric)
        return where_texts(run, root, &result->texts);
    where_numbers_t numbers;
    if (where_numbers(run, root, &numbers) < 0)
        return -1;
    return where_settle(run, root, &numbers, &result->numbers);
}

int where_evaluate(const where_expression_t *expression, dfile_frame_t *frame,
                   dfile_vector_t *result)
{
    return where_evaluate_shared(expression, frame, &(where_memos_t *){NULL}, result);
}

int where_evaluate_shared(const where_expression_t *expression, dfile_frame_t *frame,
                          where_memos_t **memos, dfile_vector_t *result)
{
    static const int64_t no_units[1];
    assert(expression->use != WHERE_CONDITION);
    where_run_t run = {expression, frame, frame->rows, .count = frame->count};
    dfile_vector_t vector = {0};
    int status = 0;
    if (frame->count > 0)
        status = where_take_memos(&run, memos) < 0 ? -1 : evaluate_root(&run, &vector);
    else
        vector = (dfile_vector_t){dfile_empty_vector.texts, .numbers.units = no_units};
    *result = vector;
    frame->count = drop_failed(&run, frame->rows, frame->count);
    tbox_buffer_free(&run.text);
    return status;
}

/* Narrows the frame to the rows that passed, and those that could not be judged. */
static void keep_unless_failing(const where_run_t *run, const uint32_t passed[], size_t count)
{
    dfile_frame_t *frame = run->frame;
    size_t kept = 0;
    for (size_t i = 0, next = 0; i < frame->count; i++) {
        const uint32_t row = frame->rows[kept] = frame->rows[i];
        const bool passes = next < count && passed[next] == row;
        next += passes;
        kept += passes || run->failed[row];
    }
    frame->count = kept;
}

ssize_t where_select(const where_expression_t *condition, dfile_frame_t *frame, uint32_t others[])
{
    assert(condition->use == WHERE_CONDITION);
    if (frame->count == 0)
        return 0;
    where_run_t run = {condition, frame, frame->rows, .count = frame->count};
    if (where_take_memos(&run, &(where_memos_t *){NULL}) < 0)
        return -1;
    uint32_t *passed = where_row_list(&run);
    frame->is_tentative = condition->is_tentative;
    const ssize_t count =
        passed != NULL ? where_test_rows(&run, &condition->root, run.rows, run.count, passed) : -1;
    tbox_buffer_free(&run.text);
    frame->is_tentative = false;
    if (count < 0)
        return -1;
    if (condition->is_tentative && run.failed != NULL) {
        keep_unless_failing(&run, passed, (size_t)count);
        return 0;
    }
    size_t other_count = 0;
    if (others != NULL)
        other_count = drop_failed(
            &run, others, where_remove_rows(run.rows, run.count, passed, (size_t)count, others));
    memcpy(frame->rows, passed, (size_t)count * sizeof *passed);
    frame->count = drop_failed(&run, frame->rows, (size_t)count);
    return (ssize_t)other_count;
}

void where_expression_free(where_expression_t *expression)
{
    if (expression == NULL)
        return;
    where_release_all(expression);
    free(expression);
}
