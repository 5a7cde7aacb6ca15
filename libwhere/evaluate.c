/* The leaves of the tree, and the conversions between a result's forms. */
#include "evaluate.h"

#include <assert.h>

#include "dfile/distinct.h"
#include "sharing.h"

/* Whether to fill a memo with a value that has just been made. */
static bool keeps(where_run_t *run, const where_memo_t *memo)
{
    const bool is_kept = memo != NULL && run->count == run->frame->count;
    run->lasting += is_kept;
    return is_kept;
}

static int own_numbers(where_run_t *run, const where_node_t *node, where_numbers_t *result)
{
    where_memo_t *memo = where_memo(run, node->memo);
    if (memo != NULL && memo->has_numbers)
        *result = memo->numbers;
    else if (node->function->numbers(run, node, result) < 0)
        return -1;
    else if (memo != NULL && keeps(run, memo))
        *memo = (where_memo_t){true, *result, memo->texts, memo->times};
    return 0;
}

static int own_texts(where_run_t *run, const where_node_t *node, dfile_texts_t *result)
{
    where_memo_t *memo = where_memo(run, node->memo);
    if (memo != NULL && memo->texts.text != NULL)
        *result = memo->texts;
    else if (node->function->texts(run, node, result) < 0)
        return -1;
    else if (memo != NULL && keeps(run, memo))
        memo->texts = *result;
    return 0;
}

static int own_times(where_run_t *run, const where_node_t *node, const tbox_instant_t **result)
{
    where_memo_t *memo = where_memo(run, node->memo);
    if (memo != NULL && memo->times != NULL)
        *result = memo->times;
    else if (node->function->times(run, node, result) < 0)
        return -1;
    else if (memo != NULL && keeps(run, memo))
        memo->times = *result;
    return 0;
}

int where_numbers(where_run_t *run, const where_node_t *node, where_numbers_t *result)
{
    if (node->function->numbers != NULL)
        return own_numbers(run, node, result);
    dfile_texts_t texts;
    if (where_texts(run, node, &texts) < 0)
        return -1;
    return where_read_numbers(run, node, texts, result);
}

static int read_times(where_run_t *run, const where_node_t *node, const tbox_instant_t **result)
{
    dfile_interpreter_t interpreter = dfile_interpreter(node->type, run->frame);
    tbox_instant_t *times = where_by_row(run, sizeof *times);
    dfile_texts_t texts;
    if ((*result = times) == NULL || where_texts(run, node, &texts) < 0)
        return -1;
    WHERE_EACH (row, run) {
        const dfile_verdict_t verdict =
            dfile_read_time(&interpreter, dfile_text_at(texts, row), row, &times[row]);
        if (verdict == DFILE_ACCEPTED)
            continue;
        times[row].form = TBOX_NO_TIME;
        if (where_judge(run, node, row, verdict) < 0)
            return -1;
    }
    return 0;
}

int where_times(where_run_t *run, const where_node_t *node, const tbox_instant_t **result)
{
    return (node->function->times != NULL ? own_times : read_times)(run, node, result);
}

int where_print_times(where_run_t *run, const tbox_instant_t times[], dfile_texts_t *result)
{
    uint32_t *starts = where_by_row(run, sizeof *starts), size = 0;
    char *text = tbox_stack_push(run->frame->stack, run->count, TBOX_INSTANT_SIZE + 1);
    if (starts == NULL || text == NULL)
        return -1;
    WHERE_EACH (row, run) {
        starts[row] = size;
        if (times[row].form != TBOX_NO_TIME)
            size += (uint32_t)tbox_instant_print(times[row], text + size);
        starts[row + 1] = ++size;
    }
    *result = (dfile_texts_t){text, starts, 1};
    return 0;
}

int where_texts(where_run_t *run, const where_node_t *node, dfile_texts_t *result)
{
    const tbox_instant_t *times;
    if (node->function->texts != NULL)
        return own_texts(run, node, result);
    if (node->function->times != NULL)
        return where_times(run, node, &times) < 0 ? -1 : where_print_times(run, times, result);
    assert(node->function->numbers != NULL);
    where_numbers_t numbers;
    dfile_vector_t vector = {0};
    const dfile_frame_t view = where_view(run);
    if (own_numbers(run, node, &numbers) < 0 ||
        where_settle(run, node, &numbers, &vector.numbers) < 0 ||
        dfile_vector_print(&vector, &view) < 0)
        return -1;
    *result = vector.texts;
    return 0;
}

/* Whether all the fields that the node reads are one, and that has codes. *field starts as -1. */
static bool reads_one_coded(const dfile_frame_t *frame, const where_node_t *node, ssize_t *field)
{
    if (node->field >= 0 && *field < 0 && frame->vectors[node->field].codes.at != NULL)
        *field = node->field;
    for (size_t i = 0; i < node->count; i++)
        if (!reads_one_coded(frame, &node->arguments[i], field))
            return false;
    return node->field < 0 || node->field == *field;
}

/* A condition on one coded field is tested once for each value. If one of those fails, every record
 * that has it must, so they are all tested after all. */
static ssize_t test_selection(where_run_t *run, const where_node_t *condition, uint32_t passed[])
{
    const dfile_frame_t view = where_view(run);
    dfile_distinct_t distinct;
    ssize_t field = -1, count = 0;
    if (!run->expression->needs_places && !run->expression->calls_out &&
        reads_one_coded(&view, condition, &field) && field >= 0)
        count =
            dfile_find_distinct(&view, &(dfile_key_part_t){.field = (size_t)field}, 1, &distinct);
    if (count <= 0)
        return count < 0 ? -1 : condition->function->test(run, condition, passed);

    uint32_t *const firsts = distinct.frame.rows;
    bool *passes = tbox_stack_push(view.stack, distinct.codes.bound, sizeof *passes);
    if (passes == NULL ||
        (count = where_test_rows(run, condition, firsts, distinct.frame.count, firsts)) < 0)
        return -1;
    if (run->failed != NULL)
        return condition->function->test(run, condition, passed);
    memset(passes, 0, distinct.codes.bound * sizeof *passes);
    while (count-- > 0)
        passes[distinct.codes.at[firsts[count]]] = true;
    WHERE_PASS_IF(row, run, passed, passes[distinct.codes.at[row]]);
}

/* Nothing that a test makes is needed after it, so a long condition runs in little memory. */
ssize_t where_test_rows(where_run_t *run, const where_node_t *condition, const uint32_t rows[],
                        size_t count, uint32_t passed[])
{
    if (count == 0)
        return 0;
    const where_run_t before = *run;
    const tbox_mark_t mark = run->frame->stack->top;
    run->rows = rows;
    run->count = count;
    const ssize_t passed_count = test_selection(run, condition, passed);
    run->rows = before.rows;
    run->count = before.count;
    if (run->lasting == before.lasting)
        tbox_stack_pop_to(run->frame->stack, mark);
    return passed_count;
}

/* A value that failed has been read as empty, and if it is tentative its record stays. */
static bool may_keep(const where_run_t *run)
{
    return run->count == run->frame->count && (run->failed == NULL || !run->frame->is_tentative);
}

static int field_texts(where_run_t *run, const where_node_t *node, dfile_texts_t *result)
{
    dfile_vector_t *vector = &run->frame->vectors[node->field];
    run->lasting += vector->texts.text == NULL;
    if (dfile_vector_print(vector, run->frame) < 0)
        return -1;
    *result = vector->texts;
    return 0;
}

static int widen(where_run_t *run, const dfile_numbers_t *numbers, where_numbers_t *result)
{
    tbox_decimal_t *wide = where_by_row(run, sizeof *wide);
    if (wide == NULL)
        return -1;
    WHERE_EACH (row, run)
        if (!dfile_number_at(numbers, row, &wide[row]))
            wide[row].scale = DFILE_EMPTY_SCALE;
    *result = (where_numbers_t){.wide = wide};
    return 0;
}

/* The frame keeps a field's numbers only if they are read for all its rows. Within a branch they
 * are not, for the other rows may hold anything. */
static int field_numbers(where_run_t *run, const where_node_t *node, where_numbers_t *result)
{
    dfile_vector_t *vector = &run->frame->vectors[node->field];
    const dfile_numbers_t *known = &vector->numbers;
    if (known->wide != NULL) {
        *result = (where_numbers_t){.wide = known->wide};
        return 0;
    }
    if (known->units != NULL) {
        *result = (where_numbers_t){{known->units, WHERE_EACH_ROW}, .scale = known->scale};
        return known->scale <= WHERE_WORD_SCALE ? 0 : widen(run, known, result);
    }
    if (where_read_numbers(run, node, vector->texts, result) < 0)
        return -1;
    if (may_keep(run)) {
        vector->numbers = (dfile_numbers_t){result->units.at, result->wide, .scale = result->scale};
        run->lasting++;
    }
    return 0;
}

static int field_times(where_run_t *run, const where_node_t *node, const tbox_instant_t **result)
{
    dfile_vector_t *vector = &run->frame->vectors[node->field];
    if ((*result = vector->times) != NULL)
        return 0;
    if (read_times(run, node, result) < 0)
        return -1;
    if (may_keep(run)) {
        vector->times = *result;
        run->lasting++;
    }
    return 0;
}

static int constant_texts(where_run_t *run, const where_node_t *node, dfile_texts_t *result)
{
    (void)run;
    *result = (dfile_texts_t){node->constant->text.data, node->constant->starts, 0};
    return 0;
}

static int constant_numbers(where_run_t *run, const where_node_t *node, where_numbers_t *result)
{
    const where_constant_t *constant = node->constant;
    if (constant->reading == TBOX_NO_NUMBER ||
        (constant->units == constant->number.units && constant->units != DFILE_EMPTY_UNITS &&
         constant->number.scale <= WHERE_WORD_SCALE)) {
        *result = (where_numbers_t){{&constant->units, 0}, .scale = constant->number.scale};
        return 0;
    }
    dfile_texts_t texts;
    constant_texts(run, node, &texts);
    return where_read_numbers(run, node, texts, result);
}

const where_function_t where_field = {"field", .numbers = field_numbers, .texts = field_texts,
                                      .times = field_times};
const where_function_t where_constant = {"constant", .numbers = constant_numbers,
                                         .texts = constant_texts};
