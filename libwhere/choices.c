/* The functions whose value is that of one of their arguments.
 *
 * Each splits the selection into a branch for each argument, and the branches' values are merged. A
 * branch is asked for the form that the whole was asked for. So a quotient stays exact, each field
 * is read with its own decimal mark, and as text each value keeps its own spelling. */
#include "evaluate.h"
#include "functions.h"
#include "merge.h"
#include "slips.h"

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

int where_compare_untyped(tbox_slice_t a, char a_point, tbox_slice_t b, char b_point, int *order)
{
    tbox_decimal_t x, y;
    const bool first = tbox_decimal_parse_padded(a, a_point, &x) == TBOX_NUMBER;
    const bool second = tbox_decimal_parse_padded(b, b_point, &y) == TBOX_NUMBER;
    if (first != second)
        return tbox_fail("%s is a number and %s is not; write ( text X ) to compare them as text",
                         tbox_show(first ? a : b).text, tbox_show(first ? b : a).text);
    *order = first ? tbox_decimal_compare(x, y) : tbox_padded_compare(a, b);
    return 0;
}

/* The argument whose value is the least or the greatest, and the first of equals. It is the count
 * of arguments if all are empty, and -1 if they cannot be compared. */
static ssize_t find_extreme(const choice_t *choice, uint32_t row)
{
    const where_node_t *node = choice->node;
    const where_branch_t *branches = choice->branches;
    const int sign = node->function->variant == LEAST ? 1 : -1;
    size_t best = node->count;
    for (size_t i = 0; i < node->count; i++) {
        if (choice->as_numbers ? where_is_empty_at(&branches[i].numbers, row)
                               : dfile_text_at(branches[i].texts, row).size == 0)
            continue;
        int order = -sign;
        if (best < node->count && choice->as_numbers) {
            order = where_order_at(&branches[i].numbers, &branches[best].numbers, row);
        } else if (best < node->count) {
            const tbox_slice_t a = dfile_text_at(branches[i].texts, row);
            const tbox_slice_t b = dfile_text_at(branches[best].texts, row);
            if (node->type.kind != DFILE_UNTYPED)
                order = tbox_padded_compare(a, b);
            else if (where_compare_untyped(a, node->arguments[i].type.point, b,
                                           node->arguments[best].type.point, &order) < 0)
                return -1;
        }
        best = sign * order < 0 ? i : best;
    }
    return (ssize_t)best;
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
    for (size_t i = 0; i < node->count; i++) {
        if (evaluate_on(choice, i, run->rows, run->count) < 0)
            return -1;
        if (!ordered)
            where_look_for_dates(run, &node->arguments[i], choice->branches[i].texts);
    }
    WHERE_EACH (row, run)
        if ((winners[row] = find_extreme(choice, row)) < 0 && where_refuse(run, node, row) < 0)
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

/* A number's text, among untyped values whose decimal mark is a comma. */
static int with_comma(where_run_t *run, const where_node_t *node, dfile_texts_t *result)
{
    dfile_texts_t texts;
    uint32_t *starts = where_by_row(run, sizeof *starts);
    if (starts == NULL || where_texts(run, node->arguments, &texts) < 0)
        return -1;
    WHERE_EACH (row, run) {
        const size_t start = run->text.size;
        if (tbox_buffer_add(&run->text, dfile_text_at(texts, row)) < 0)
            return -1;
        char *point = strchr(run->text.data + start, '.');
        if (point != NULL)
            *point = ',';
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

/* Numbers beside untyped values are untyped; any other mixture is text. */
static dfile_type_t common_type(dfile_type_t a, dfile_type_t b)
{
    if (a.kind == DFILE_UNTYPED && b.kind == DFILE_UNTYPED && a.point != b.point)
        return (dfile_type_t){.point = tbox_decimal_mark(a.point)};
    if (a.kind == b.kind) {
        a.has_places &= b.has_places && a.places == b.places;
        a.was_json_number &= b.was_json_number;
        return a;
    }
    if (b.kind == DFILE_UNTYPED)
        return common_type(b, a);
    if (a.kind == DFILE_UNTYPED && b.kind == DFILE_NUMBER)
        return a;
    return (dfile_type_t){.kind = DFILE_TEXT, .point = a.point};
}

static int prepare(where_expression_t *expression, where_node_t *node)
{
    static const where_function_t comma = {"comma", .numbers = unchanged, .texts = with_comma};
    where_node_t *const end = node->arguments + node->count;
    bool first = true;
    for (where_node_t *argument = node->arguments; argument < end; argument++) {
        if (!has_say_in_type(argument))
            continue;
        where_check_constant(expression, argument);
        node->type = first ? argument->type : common_type(node->type, argument->type);
        node->is_quotient |= argument->is_quotient;
        node->is_spelled |= argument->is_spelled || argument->is_quotient;
        first = false;
    }
    node->is_choice = true;
    for (where_node_t *argument = node->arguments; argument < end; argument++) {
        if (argument->type.kind != DFILE_NUMBER || tbox_decimal_mark(node->type.point) != ',')
            continue;
        if (where_wrap(expression, argument, &comma) < 0)
            return -1;
    }
    return 0;
}

/* As in a comparison, one number makes numbers of them all. */
static int prepare_extreme(where_expression_t *expression, where_node_t *node)
{
    where_node_t *const end = node->arguments + node->count;
    if (where_agree_on_times(expression, node) < 0)
        return -1;
    bool numeric = false;
    for (const where_node_t *argument = node->arguments; argument < end; argument++)
        numeric |= where_is_numeric(argument);
    for (where_node_t *argument = node->arguments; numeric && argument < end; argument++) {
        if (where_require_number(argument, argument->source) < 0 ||
            (argument->type.kind != DFILE_NUMBER &&
             (where_wrap(expression, argument, WHERE_NUMBER) < 0 ||
              WHERE_NUMBER->prepare(expression, argument) < 0)))
            return -1;
    }
    return prepare(expression, node);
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
