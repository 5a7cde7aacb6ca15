/* The loops over records, for functions that work on one at a time. */
#include "call.h"

#include "evaluate.h"
#include "tbox/replace.h"

/* An argument's values. */
typedef struct {
    char letter;
    bool is_settled; /* it is a constant, and has been read */
    dfile_texts_t texts;
    where_numbers_t numbers;
    const tbox_instant_t *times;
} column_t;

typedef struct {
    where_run_t *run;
    column_t *columns;
    where_argument_t *arguments;
    where_call_t call;
} loop_t;

int where_check_size(size_t size)
{
    if (size <= DFILE_LONGEST_RECORD)
        return 0;
    tbox_set_error("the result is longer than the %d MiB that a record may have",
                   DFILE_LONGEST_RECORD >> 20);
    return WHERE_FAULT;
}

int where_end_replacing(where_call_t *call, int outcome)
{
    if (outcome == 0)
        return where_add_text(call->text, call->arguments[0].text);
    return outcome == TBOX_TOO_LONG ? WHERE_FAULT : outcome < 0 ? -1 : 0;
}

static int start(loop_t *loop, where_run_t *run, const where_node_t *node)
{
    tbox_stack_t *stack = run->frame->stack;
    *loop = (loop_t){run, tbox_stack_push(stack, node->count, sizeof *loop->columns),
                     .arguments = tbox_stack_push(stack, node->count, sizeof *loop->arguments)};
    if (loop->columns == NULL || loop->arguments == NULL)
        return -1;
    for (size_t i = 0; i < node->count; i++) {
        column_t *column = &loop->columns[i];
        *column = (column_t){.letter = where_wanted(node->function, i)};
        if (column->letter == 'k' || where_is_condition(node))
            column->letter = 'e';
        if ((column->letter == 'w'   ? where_numbers(run, &node->arguments[i], &column->numbers)
             : column->letter == 'd' ? where_times(run, &node->arguments[i], &column->times)
                                     : where_texts(run, &node->arguments[i], &column->texts)) < 0)
            return -1;
    }
    loop->call = (where_call_t){node, loop->arguments, .frame = run->frame, .text = &run->text};
    return node->regex == NULL || (loop->call.matcher = tbox_regex_borrow(node->regex)) != NULL
               ? 0
               : -1;
}

static void stop(const loop_t *loop)
{
    if (loop->call.matcher != NULL)
        tbox_regex_give_back(loop->call.node->regex, loop->call.matcher);
}

enum { EMPTY = WHERE_FAULT + 1 };

static inline int read_argument(const column_t *column, uint32_t row, where_argument_t *argument)
{
    if (column->letter == 'w') {
        if (where_is_empty_at(&column->numbers, row))
            return EMPTY;
        if (where_whole_at(&column->numbers, row, &argument->whole))
            return 0;
        tbox_decimal_t number = {0};
        char text[TBOX_DECIMAL_TEXT_SIZE];
        if (!where_round_at(&column->numbers, row, WHERE_QUOTIENT_PLACES, TBOX_UP, &number))
            where_round_at(&column->numbers, row, 0, TBOX_DOWN, &number);
        tbox_set_error("'%.*s' is not a whole number of at most 18 digits",
                       (int)tbox_decimal_print(number, '.', text), text);
        return WHERE_REFUSED;
    }
    if (column->letter == 'd') {
        argument->time = column->times[row];
        return argument->time.form == TBOX_NO_TIME ? EMPTY : 0;
    }
    argument->text = dfile_text_at(column->texts, row);
    return argument->text.size == 0 && column->letter != 'e' ? EMPTY : 0;
}

/* Returns 1 if the record has a result, 0 if it is empty or has failed, or -1. */
static inline int apply(loop_t *loop, uint32_t row)
{
    where_call_t *call = &loop->call;
    const where_node_t *node = call->node;
    int status = 0;
    call->culprit = 0;
    for (size_t i = 0; i < node->count && (status == 0 || status == EMPTY); i++) {
        column_t *column = &loop->columns[i];
        const int reading =
            column->is_settled ? 0 : read_argument(column, row, &loop->arguments[i]);
        column->is_settled = reading == 0 && node->arguments[i].constant != NULL;
        if (reading != 0) {
            status = reading;
            call->culprit = i;
        }
    }
    call->row = row;
    if (status == 0 && (status = node->function->apply(call)) == 0)
        return 1;
    if (status == EMPTY || status < 0)
        return status == EMPTY ? 0 : -1;
    const where_node_t *blamed =
        call->culprit < node->count ? &node->arguments[call->culprit] : node;
    return status == WHERE_REFUSED ? where_refuse(loop->run, blamed, row)
                                   : where_fault(loop->run, blamed, row);
}

static int make_texts(loop_t *loop, uint32_t starts[])
{
    where_run_t *run = loop->run;
    WHERE_EACH (row, run) {
        const size_t start = run->text.size;
        const int status = apply(loop, row);
        if (status == 0)
            run->text.size = start;
        if (status < 0 || where_end_text(run, starts, row, start) < 0)
            return -1;
    }
    return 0;
}

int where_each_text(where_run_t *run, const where_node_t *node, dfile_texts_t *result)
{
    loop_t loop;
    uint32_t *starts = where_by_row(run, sizeof *starts);
    if (starts == NULL || start(&loop, run, node) < 0)
        return -1;
    const int status = make_texts(&loop, starts);
    stop(&loop);
    return status < 0 ? -1 : where_finish_texts(run, starts, result);
}

int where_each_whole(where_run_t *run, const where_node_t *node, where_numbers_t *result)
{
    loop_t loop;
    int64_t *units = where_by_row(run, sizeof *units);
    if (units == NULL || start(&loop, run, node) < 0)
        return -1;
    int status = 0;
    WHERE_EACH (row, run) {
        if ((status = apply(&loop, row)) < 0)
            break;
        units[row] = status > 0 ? loop.call.whole : DFILE_EMPTY_UNITS;
    }
    stop(&loop);
    *result = (where_numbers_t){.units = {units, WHERE_EACH_ROW}};
    return status < 0 ? -1 : 0;
}

int where_each_time(where_run_t *run, const where_node_t *node, const tbox_instant_t **result)
{
    loop_t loop;
    tbox_instant_t *times = where_by_row(run, sizeof *times);
    if ((*result = times) == NULL || start(&loop, run, node) < 0)
        return -1;
    int status = 0;
    WHERE_EACH (row, run) {
        if ((status = apply(&loop, row)) < 0)
            break;
        times[row] = status > 0 ? loop.call.time : (tbox_instant_t){0};
    }
    stop(&loop);
    return status < 0 ? -1 : 0;
}

ssize_t where_each_test(where_run_t *run, const where_node_t *node, uint32_t passed[])
{
    loop_t loop;
    if (start(&loop, run, node) < 0)
        return -1;
    int status = 0;
    ssize_t count = 0;
    WHERE_EACH (row, run) {
        if ((status = apply(&loop, row)) < 0)
            break;
        passed[count] = row;
        count += status > 0 && loop.call.whole != 0;
    }
    stop(&loop);
    return status < 0 ? -1 : count;
}
