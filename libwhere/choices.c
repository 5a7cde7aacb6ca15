/* The functions whose value is that of one of their arguments.
 *
 * Each splits the selection into a branch for each argument, and the branches' values are merged. A
 * branch is asked for the form that the whole was asked for. So a quotient stays exact, each field
 * is read with its own decimal mark, and as text each value keeps its own spelling. */
#include "constants.h"
#include "functions.h"
#include "merge.h"
#include "operand.h"

typedef enum { BY_CONDITION, FIRST_PRESENT, LEAST, GREATEST } rule_t;

/* `branches` is by argument. Only those that have rows are evaluated. */
typedef struct {
    where_run_t *run;
    const where_node_t *node;
    bool as_numbers;
    where_branch_t *branches;
    uint32_t *spare;   /* room for the branches' rows, end to end */
    uint32_t *waiting; /* the rows that no branch has yet */
    size_t waiting_count;
} choice_t;

static int evaluate_on(choice_t *choice, size_t argument, const uint32_t rows[], size_t count)
{
    where_run_t *run = choice->run;
    where_branch_t *branch = &choice->branches[argument];
    const where_node_t *node = &choice->node->arguments[argument];
    const where_run_t before = *run;
    run->rows = rows;
    run->count = count;
    const int status = count == 0           ? 0
                       : choice->as_numbers ? where_numbers(run, node, &branch->numbers)
                                            : where_texts(run, node, &branch->texts);
    run->rows = before.rows;
    run->count = before.count;
    return status;
}

/* Gives a branch the rows that have just been listed in `spare`. */
static void assign(choice_t *choice, size_t argument, size_t count)
{
    choice->branches[argument].rows = choice->spare;
    choice->branches[argument].count = count;
    choice->waiting_count = where_remove_rows(choice->waiting, choice->waiting_count, choice->spare,
                                              count, choice->waiting);
    choice->spare += count;
}

/* The arguments are pairs of a condition and a value, and then perhaps a value for the rest. */
static int split_by_conditions(choice_t *choice)
{
    const where_node_t *node = choice->node;
    for (size_t i = 0; i < node->count && choice->waiting_count > 0; i++) {
        ssize_t count = (ssize_t)choice->waiting_count;
        if (where_is_condition(&node->arguments[i]))
            count = where_test_rows(choice->run, &node->arguments[i++], choice->waiting,
                                    choice->waiting_count, choice->spare);
        else
            memcpy(choice->spare, choice->waiting, (size_t)count * sizeof *choice->spare);
        if (count < 0 || evaluate_on(choice, i, choice->spare, (size_t)count) < 0)
            return -1;
        assign(choice, i, (size_t)count);
    }
    return 0;
}

static int split_by_presence(choice_t *choice)
{
    for (size_t i = 0; i < choice->node->count && choice->waiting_count > 0; i++) {
        if (evaluate_on(choice, i, choice->waiting, choice->waiting_count) < 0)
            return -1;
        const where_branch_t *branch = &choice->branches[i];
        size_t count = 0;
        for (size_t j = 0; j < choice->waiting_count; j++) {
            const uint32_t row = choice->spare[count] = choice->waiting[j];
            count += choice->as_numbers ? !where_is_empty_at(&branch->numbers, row)
                                        : dfile_text_at(branch->texts, row).size > 0;
        }
        assign(choice, i, count);
    }
    return 0;
}

/* The argument whose value is the least or the greatest, and the first of equals. It is the count
 * of arguments if all are empty. */
static size_t find_extreme(const choice_t *choice, uint32_t row)
{
    const where_node_t *node = choice->node;
    const where_branch_t *branches = choice->branches;
    const int sign = node->function->variant == LEAST ? 1 : -1;
    size_t best = node->count;
    for (size_t i = 0; i < node->count; i++) {
        if (choice->as_numbers ? where_is_empty_at(&branches[i].numbers, row)
                               : dfile_text_at(branches[i].texts, row).size == 0)
            continue;
        const int order = best == node->count ? -sign
                          : choice->as_numbers
                              ? where_order_at(&branches[i].numbers, &branches[best].numbers, row)
                              : tbox_padded_compare(dfile_text_at(branches[i].texts, row),
                                                    dfile_text_at(branches[best].texts, row));
        best = sign * order < 0 ? i : best;
    }
    return best;
}

/* The same by value, where a date is its midnight. A record that fails has no winner. */
static ssize_t find_extreme_value(const choice_t *choice, where_operand_t operands[], uint32_t row)
{
    const where_node_t *node = choice->node;
    const int sign = node->function->variant == LEAST ? 1 : -1;
    size_t best = node->count;
    dfile_value_t value, extreme;
    for (size_t i = 0; i < node->count; i++) {
        int order = -sign, status = where_value_at(choice->run, &operands[i], row, &value);
        if (status > 0 && value.class == TBOX_IS_EMPTY)
            continue;
        const dfile_verdict_t verdict = status > 0 && best < node->count
                                            ? dfile_compare_in_order(&value, &extreme, &order)
                                            : DFILE_ACCEPTED;
        if (verdict != DFILE_ACCEPTED)
            status = where_judge(choice->run, node, row, verdict);
        if (status <= 0)
            return status < 0 ? -1 : (ssize_t)node->count;
        if (sign * order < 0) {
            best = i;
            extreme = value;
        }
    }
    return (ssize_t)best;
}

static int find_winners(const choice_t *choice, ssize_t winners[])
{
    where_run_t *run = choice->run;
    const where_node_t *node = choice->node;
    if (choice->as_numbers || node->type.kind == DFILE_TEXT || node->type.kind == DFILE_DATE) {
        WHERE_EACH (row, run)
            winners[row] = (ssize_t)find_extreme(choice, row);
        return 0;
    }
    where_operand_t *operands = tbox_stack_push(run->frame->stack, node->count, sizeof *operands);
    if (operands == NULL)
        return -1;
    for (size_t i = 0; i < node->count; i++)
        operands[i] =
            (where_operand_t){&node->arguments[i], choice->branches[i].texts,
                              .interpreter = dfile_interpreter(node->arguments[i].type, run->frame),
                              .beside = TBOX_IS_TEXT};
    WHERE_EACH (row, run)
        if ((winners[row] = find_extreme_value(choice, operands, row)) < 0)
            return -1;
    return 0;
}

/* Where all the arguments are words of one scale, the first branch takes the winners of every row.
 * Returns 1, 0 if they are not, or -1. */
static int choose_among_words(choice_t *choice)
{
    where_run_t *run = choice->run;
    where_branch_t *const first = choice->branches, *const end = first + choice->node->count;
    for (const where_branch_t *each = first; each < end; each++)
        if (each->numbers.units.at == NULL || !where_are_decimals(&each->numbers) ||
            each->numbers.scale != first->numbers.scale)
            return 0;
    int64_t *best = where_by_row(run, sizeof *best);
    if (best == NULL)
        return -1;
    const bool is_least = choice->node->function->variant == LEAST;
    for (const where_branch_t *each = first + (end - first > 1); each < end; each++) {
        const where_words_t these = each->numbers.units, those = first->numbers.units;
        WHERE_EACH (row, run) {
            /* An empty value is the lowest word, and one less than that is the highest. */
            const int64_t a = where_word_at(these, row), b = where_word_at(those, row);
            best[row] = (is_least ? (int64_t)((uint64_t)a - 1) < (int64_t)((uint64_t)b - 1) : a > b)
                            ? a
                            : b;
        }
        first->numbers.units = (where_words_t){best, WHERE_EACH_ROW};
    }
    first->rows = run->rows;
    first->count = run->count;
    return 1;
}

/* All the arguments are evaluated in the form that orders them, and the winners again if another is
 * wanted. Where numbers are wanted of untyped values, all of them must be numbers. */
static int split_by_order(choice_t *choice)
{
    where_run_t *run = choice->run;
    const where_node_t *node = choice->node;
    const bool wanted = choice->as_numbers;
    const bool ordered =
        node->type.kind == DFILE_NUMBER || (wanted && node->type.kind == DFILE_UNTYPED);
    ssize_t *winners = where_by_row(run, sizeof *winners);
    if (winners == NULL)
        return -1;
    choice->as_numbers = ordered;
    for (size_t i = 0; i < node->count; i++)
        if (evaluate_on(choice, i, run->rows, run->count) < 0)
            return -1;
    const int status = wanted && ordered ? choose_among_words(choice) : 0;
    if (status != 0)
        return status < 0 ? -1 : 0;
    if (find_winners(choice, winners) < 0)
        return -1;

    choice->as_numbers = wanted;
    for (size_t i = 0; i < node->count; i++) {
        size_t count = 0;
        WHERE_EACH (row, run) {
            choice->spare[count] = row;
            count += winners[row] == (ssize_t)i;
        }
        if (wanted != ordered && evaluate_on(choice, i, choice->spare, count) < 0)
            return -1;
        assign(choice, i, count);
    }
    return 0;
}

static const where_branch_t *split(where_run_t *run, const where_node_t *node, bool as_numbers)
{
    choice_t choice = {run,
                       node,
                       as_numbers,
                       tbox_stack_push(run->frame->stack, node->count, sizeof *choice.branches),
                       where_row_list(run),
                       where_row_list(run),
                       run->count};
    if (choice.branches == NULL || choice.spare == NULL || choice.waiting == NULL)
        return NULL;
    memset(choice.branches, 0, node->count * sizeof *choice.branches);
    memcpy(choice.waiting, run->rows, run->count * sizeof *run->rows);
    const rule_t rule = (rule_t)node->function->variant;
    const int status = rule == BY_CONDITION    ? split_by_conditions(&choice)
                       : rule == FIRST_PRESENT ? split_by_presence(&choice)
                                               : split_by_order(&choice);
    return status == 0 ? choice.branches : NULL;
}

static int choose_numbers(where_run_t *run, const where_node_t *node, where_numbers_t *result)
{
    const where_branch_t *branches = split(run, node, true);
    return branches != NULL ? where_merge_numbers(run, branches, node->count, result) : -1;
}

static int choose_texts(where_run_t *run, const where_node_t *node, dfile_texts_t *result)
{
    const where_branch_t *branches = split(run, node, false);
    return branches != NULL ? where_merge_texts(run, branches, node->count, result) : -1;
}

/* A number's text, with the decimal mark of the untyped values that it is among. */
static int with_their_mark(where_run_t *run, const where_node_t *node, dfile_texts_t *result)
{
    dfile_texts_t texts;
    char mark = '\0';
    uint32_t *starts = where_by_row(run, sizeof *starts);
    if (starts == NULL || where_texts(run, node->arguments, &texts) < 0)
        return -1;
    WHERE_EACH (row, run) {
        const size_t start = run->text.size;
        if (tbox_buffer_add(&run->text, dfile_text_at(texts, row)) < 0)
            return -1;
        char *point = strchr(run->text.data + start, '.');
        if (point != NULL && mark == '\0' && dfile_find_mark(node->type, &mark) != DFILE_ACCEPTED)
            return -1;
        if (point != NULL)
            *point = mark;
        if (where_end_text(run, starts, row, start) < 0)
            return -1;
    }
    return where_finish_texts(run, starts, result);
}

static int unchanged(where_run_t *run, const where_node_t *node, where_numbers_t *result)
{
    return where_numbers(run, node->arguments, result);
}

static bool has_say_in_type(const where_node_t *argument)
{
    return !where_is_condition(argument) &&
           (argument->constant == NULL || argument->constant->text.size > 0);
}

/* Constants and numbers beside untyped values take on their notation. */
static int add_to_type(where_expression_t *expression, const where_node_t *argument, bool is_first,
                       dfile_type_t *type)
{
    const bool adapts = argument->constant != NULL || argument->type.kind == DFILE_NUMBER;
    if (is_first)
        *type = argument->type;
    else if (!adapts || type->kind != DFILE_UNTYPED)
        return dfile_merge_types(type, argument->type, &expression->arena);
    else
        dfile_merge_storage(type, argument->type);
    return 0;
}

static bool may_have_point(const where_node_t *argument)
{
    return argument->type.kind == DFILE_NUMBER &&
           (argument->constant == NULL || strchr(argument->constant->text.data, '.') != NULL);
}

/* The untyped arguments come first, as the others follow them. */
static int prepare(where_expression_t *expression, where_node_t *node)
{
    static const where_function_t marked = {"mark", .numbers = unchanged, .texts = with_their_mark};
    where_node_t *const end = node->arguments + node->count;
    size_t count = 0, untyped_count = 0;
    for (int untyped = 1; untyped >= 0; untyped--) {
        for (where_node_t *argument = node->arguments; argument < end; argument++) {
            if (!has_say_in_type(argument) ||
                (argument->type.kind == DFILE_UNTYPED && argument->constant == NULL) != untyped)
                continue;
            if (where_refuse_odd_numeral(argument) < 0 ||
                add_to_type(expression, argument, count++ == 0, &node->type) < 0)
                return -1;
            untyped_count += (size_t)untyped;
            node->is_quotient |= argument->is_quotient;
            node->is_spelled |= argument->is_spelled || argument->is_quotient;
        }
    }
    node->is_choice = true;
    for (where_node_t *argument = node->arguments; untyped_count > 0 && argument < end;
         argument++) {
        if (!may_have_point(argument))
            continue;
        if (where_wrap(expression, argument, &marked) < 0)
            return -1;
        argument->type = node->type;
    }
    return 0;
}

/* As in a comparison, one number makes numbers of them all; and otherwise text asks for bytes. */
static int prepare_extreme(where_expression_t *expression, where_node_t *node)
{
    where_node_t *const end = node->arguments + node->count;
    if (where_agree_on_times(expression, node) < 0)
        return -1;
    bool numeric = false, has_text = false;
    for (const where_node_t *argument = node->arguments; argument < end; argument++) {
        numeric |= where_is_numeric(argument);
        has_text |= argument->type.kind == DFILE_TEXT && has_say_in_type(argument);
    }
    for (where_node_t *argument = node->arguments; numeric && argument < end; argument++) {
        if (where_require_number(argument, argument->source) < 0 ||
            (argument->type.kind != DFILE_NUMBER &&
             (where_wrap(expression, argument, WHERE_NUMBER) < 0 ||
              WHERE_NUMBER->prepare(expression, argument) < 0)))
            return -1;
    }
    if (prepare(expression, node) < 0)
        return -1;
    if (has_text && !numeric)
        node->type.kind = DFILE_TEXT;
    return 0;
}

#define CHOICE(preparation, rule) \
    DFILE_TEXT, (preparation), choose_numbers, choose_texts, .variant = (rule)

const where_function_t where_choices[] = {
    {"if", "CONDITION A [B]", "cv[v", CHOICE(prepare, BY_CONDITION)},
    {"case", "( CONDITION A )... [( else B )]", "b*", CHOICE(prepare, BY_CONDITION)},
    {"coalesce", "X...", "v*", CHOICE(prepare, FIRST_PRESENT)},
    {"least", "X...", "v*", CHOICE(prepare_extreme, LEAST)},
    {"greatest", "X...", "v*", CHOICE(prepare_extreme, GREATEST)},
    {0},
};
