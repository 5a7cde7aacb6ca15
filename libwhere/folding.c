/* A folded call keeps its type, and gives its value in the form that the call did. It is not a
 * constant, for those are checked as the user's own words, and lend their parent less of a type. So
 * nothing above it can tell the difference. */
#include "folding.h"

#include "constants.h"
#include "evaluate.h"
#include "functions.h"

typedef struct {
    where_node_t call;
    where_numbers_t numbers;
    int64_t units, divisor; /* to which those point */
    tbox_instant_t time;
    char *text;
    uint32_t starts[2 + DFILE_SPARE_STARTS];
} folded_t;

static int give_numbers(where_run_t *run, const where_node_t *node, where_numbers_t *result)
{
    (void)run;
    *result = ((const folded_t *)node->state)->numbers;
    return 0;
}

static int give_texts(where_run_t *run, const where_node_t *node, dfile_texts_t *result)
{
    (void)run;
    const folded_t *folded = node->state;
    *result = (dfile_texts_t){folded->text, folded->starts, 0};
    return 0;
}

static int give_times(where_run_t *run, const where_node_t *node, const tbox_instant_t **result)
{
    const tbox_instant_t time = ((const folded_t *)node->state)->time;
    tbox_instant_t *times = where_by_row(run, sizeof *times);
    if ((*result = times) == NULL)
        return -1;
    WHERE_EACH (row, run)
        times[row] = time;
    return 0;
}

static const where_function_t folded_number = {"number", .numbers = give_numbers},
                              folded_text = {"text", .texts = give_texts},
                              folded_time = {"time", .times = give_times};

where_node_t *where_folded_call(const where_node_t *node)
{
    const where_function_t *function = node->function;
    return function == &folded_number || function == &folded_text || function == &folded_time
               ? &((folded_t *)node->state)->call
               : NULL;
}

/* A call with no arguments asks about the record. */
static bool is_fixed(const where_node_t *node)
{
    for (size_t i = 0; i < node->count; i++)
        if (!is_fixed(&node->arguments[i]))
            return false;
    return node->count > 0 || node->constant != NULL || where_folded_call(node) != NULL;
}

/* NULL for a call that has several forms, such as a choice; or that says how to compare. */
static const where_function_t *folded_form(const where_function_t *function)
{
    const int count =
        (function->numbers != NULL) + (function->texts != NULL) + (function->times != NULL);
    if (count != 1 || function == WHERE_TEXT)
        return NULL;
    return function->numbers != NULL ? &folded_number
           : function->texts != NULL ? &folded_text
                                     : &folded_time;
}

/* These return 1 having kept the value, 0 if it is too large a number to keep, or -1. */
static int keep_number(where_run_t *run, folded_t *folded)
{
    where_numbers_t *numbers = &folded->numbers;
    if (where_numbers(run, &folded->call, numbers) < 0)
        return -1;
    if (numbers->units.at == NULL)
        return 0;
    folded->units = where_word_at(numbers->units, 0);
    folded->divisor = (int64_t)where_divisor_at(numbers, 0);
    numbers->units = (where_words_t){&folded->units, 0};
    numbers->divisors = (where_words_t){folded->divisor != 1 ? &folded->divisor : NULL, 0};
    return 1;
}

static int keep_text(where_expression_t *expression, where_run_t *run, folded_t *folded)
{
    dfile_texts_t texts;
    if (where_texts(run, &folded->call, &texts) < 0)
        return -1;
    const tbox_slice_t text = dfile_text_at(texts, 0);
    folded->starts[1] = (uint32_t)text.size + 1;
    return (folded->text = tbox_arena_string(&expression->arena, text)) != NULL ? 1 : -1;
}

static int keep_time(where_run_t *run, folded_t *folded)
{
    const tbox_instant_t *times;
    if (where_times(run, &folded->call, &times) < 0)
        return -1;
    folded->time = times[0];
    return 1;
}

/* The call is run on one record that has no fields, tentatively, so that it reports nothing. */
int where_fold(where_expression_t *expression, where_node_t *node)
{
    const where_function_t *form = folded_form(node->function);
    if (form == NULL || expression->calls_out || !is_fixed(node))
        return 0;
    folded_t *folded = where_allocate(expression, 1, sizeof *folded);
    if (folded == NULL)
        return -1;
    folded->call = *node;

    uint32_t row = 0;
    tbox_stack_t stack = {0};
    dfile_origin_t origin = {0};
    dfile_frame_t frame = {expression->layout, .rows = &row,      .count = 1,          .extent = 1,
                           .stack = &stack,    .origin = &origin, .is_tentative = true};
    where_run_t run = {expression, &frame, &row, .count = 1};
    const int status = form == &folded_number ? keep_number(&run, folded)
                       : form == &folded_text ? keep_text(expression, &run, folded)
                                              : keep_time(&run, folded);
    if (status > 0 && run.failed == NULL) {
        node->function = form;
        node->state = folded;
        node->count = 0;
        node->added_size = folded->starts[1];
        node->is_sure = true;
    }
    tbox_buffer_free(&run.text);
    tbox_stack_free(&stack);
    return status < 0 ? -1 : 0;
}

static int make_constant(where_expression_t *expression, where_node_t *node, tbox_slice_t text)
{
    *node = (where_node_t){&where_constant, .type = {.kind = node->type.kind, .point = '.'},
                           .field = -1, .source = node->source,
                           .constant = where_allocate(expression, 1, sizeof *node->constant)};
    if (node->constant == NULL)
        return -1;
    node->constant->is_numeral = node->type.kind == DFILE_NUMBER;
    return where_spell(expression, node, text);
}

/* Spells the value as a constant; or gives no text. As a constant, a number may stand for a time,
 * and a computed one never does. */
static size_t spell(const where_node_t *node, bool is_beside_time, char *text)
{
    const folded_t *folded = node->state;
    if (node->function == &folded_time && where_is_time(node) && folded->time.form != TBOX_NO_TIME)
        return tbox_instant_print(folded->time, text);
    if (node->function != &folded_number || is_beside_time || folded->divisor != 1 ||
        folded->units == DFILE_EMPTY_UNITS)
        return 0;
    tbox_instant_t time;
    const size_t size =
        tbox_decimal_print((tbox_decimal_t){folded->units, folded->numbers.scale}, '.', text);
    return tbox_read_digit_time((tbox_slice_t){text, size}, &time) ? 0 : size;
}

int where_make_constants(where_expression_t *expression, where_node_t *comparison)
{
    where_node_t *const sides = comparison->arguments, *const end = sides + comparison->count;
    bool has_time = false;
    for (const where_node_t *side = sides; side < end; side++) {
        if (side->function == WHERE_TEXT)
            return 0;
        has_time |= where_is_time(side) ||
                    (side->constant != NULL && side->constant->value.class == TBOX_IS_TIME);
    }
    for (where_node_t *side = is_fixed(comparison) ? end : sides; side < end; side++) {
        char text[TBOX_DECIMAL_TEXT_SIZE + TBOX_INSTANT_SIZE + TBOX_PADDING] = "";
        const size_t size = spell(side, has_time, text);
        if (size > 0 && make_constant(expression, side, (tbox_slice_t){text, size}) < 0)
            return -1;
    }
    return 0;
}
