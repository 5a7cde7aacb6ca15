/* Running a recurrence's program; see program.h. */
#include "evaluate.h"
#include "functions.h"
#include "program.h"
#include "sharing.h"

struct where_column {
    where_numbers_t numbers;
    const bool *failed; /* by row; or NULL */
};

typedef where_register_t value_t;

static const value_t unknown = {0}, empty = {DFILE_EMPTY_UNITS, 1, 0};

static int test_column(where_run_t *run, const where_node_t *condition, where_numbers_t *truths)
{
    int64_t *units = where_by_row(run, sizeof *units);
    uint32_t *passed = where_row_list(run);
    if (units == NULL || passed == NULL)
        return -1;
    const ssize_t count = where_test_rows(run, condition, run->rows, run->count, passed);
    memset(units, 0, run->frame->extent * sizeof *units);
    for (ssize_t i = 0; i < count; i++)
        units[passed[i]] = 1;
    *truths = (where_numbers_t){.units = {units, WHERE_EACH_ROW}};
    return count < 0 ? -1 : 0;
}

static int make_column(const where_instruction_t *load, dfile_frame_t *frame,
                       where_column_t *column)
{
    where_run_t run = {load->expression, frame, frame->rows, .count = frame->count};
    int status = where_take_memos(&run, &(where_memos_t *){NULL});
    if (status == 0)
        status = (where_is_condition(load->node) ? test_column : where_numbers)(&run, load->node,
                                                                                &column->numbers);
    column->failed = run.failed;
    tbox_buffer_free(&run.text);
    return status;
}

const where_column_t *where_recurrence_prepare(const where_recurrence_t *recurrence,
                                               dfile_frame_t *frame)
{
    where_column_t *columns = tbox_stack_push(frame->stack, recurrence->count, sizeof *columns);
    frame->is_tentative = true;
    for (size_t i = 0; columns != NULL && i < recurrence->count; i++)
        if (recurrence->program[i].opcode == WHERE_LOAD &&
            make_column(&recurrence->program[i], frame, &columns[i]) < 0)
            columns = NULL;
    frame->is_tentative = false;
    return columns;
}

static inline bool is_empty(value_t value)
{
    return value.units == DFILE_EMPTY_UNITS;
}

static inline value_t truth(bool is_true)
{
    return (value_t){is_true, 1, 0};
}

static inline value_t checked(bool overflowed, value_t value)
{
    return overflowed || is_empty(value) || value.scale > WHERE_WORD_SCALE ? unknown : value;
}

static inline value_t of_decimal(tbox_decimal_t number)
{
    const value_t value = {(int64_t)number.units, 1, number.scale};
    return number.scale == DFILE_EMPTY_SCALE ? empty : checked(value.units != number.units, value);
}

static inline value_t load(const where_column_t *column, uint32_t row)
{
    const where_numbers_t *numbers = &column->numbers;
    if (column->failed != NULL && column->failed[row])
        return unknown;
    if (numbers->units.at != NULL)
        return (value_t){where_word_at(numbers->units, row),
                         (int64_t)where_divisor_at(numbers, row), numbers->scale};
    return numbers->wide != NULL ? of_decimal(numbers->wide[row]) : unknown;
}

static inline bool multiplies(int64_t *product, int64_t factor)
{
    return !__builtin_mul_overflow(*product, factor, product) && *product != DFILE_EMPTY_UNITS;
}

/* Puts two that are not empty at one scale and over one divisor. */
static inline bool align(value_t *a, value_t *b)
{
    const int shift = a->scale - b->scale;
    if (shift != 0) {
        if (!(shift > 0 ? multiplies(&b->units, (int64_t)tbox_word_powers[shift])
                        : multiplies(&a->units, (int64_t)tbox_word_powers[-shift])))
            return false;
        a->scale = b->scale = shift > 0 ? a->scale : b->scale;
    }
    if (a->divisor == b->divisor)
        return true;
    const bool fits = multiplies(&a->units, b->divisor) && multiplies(&b->units, a->divisor) &&
                      multiplies(&a->divisor, b->divisor);
    b->divisor = a->divisor;
    return fits;
}

static inline value_t multiply(value_t a, value_t b)
{
    a.scale += b.scale;
    const bool fits = multiplies(&a.units, b.units) && multiplies(&a.divisor, b.divisor);
    return checked(!fits, a);
}

static value_t divide(value_t a, value_t b)
{
    value_t inverse = {b.units < 0 ? -b.divisor : b.divisor, b.units < 0 ? -b.units : b.units, 0};
    const int common = a.scale < b.scale ? a.scale : b.scale;
    a.scale -= common;
    return b.units != 0 && multiplies(&inverse.units, (int64_t)tbox_word_powers[b.scale - common])
               ? multiply(a, inverse)
               : unknown;
}

static value_t combine_with_empty(const where_instruction_t *instruction, value_t a, value_t b)
{
    if (instruction->opcode == WHERE_COMPARE)
        return truth(instruction->variant == (a.units == b.units ? WHERE_EQUAL : WHERE_UNEQUAL));
    return instruction->opcode < WHERE_LEAST ? empty : is_empty(a) ? b : a;
}

static inline value_t combine(const where_instruction_t *instruction, where_opcode_t opcode,
                              value_t a, value_t b)
{
    if (a.divisor == 0 || b.divisor == 0)
        return unknown;
    if (is_empty(a) || is_empty(b))
        return combine_with_empty(instruction, a, b);
    if (opcode == WHERE_MULTIPLY || opcode == WHERE_OVER)
        return opcode == WHERE_MULTIPLY ? multiply(a, b) : divide(a, b);
    if (!align(&a, &b))
        return unknown;
    if (opcode == WHERE_COMPARE)
        return truth(instruction->variant >> ((a.units >= b.units) + (a.units > b.units)) & 1);
    if (opcode == WHERE_LEAST || opcode == WHERE_GREATEST) {
        a.units = (a.units < b.units) == (opcode == WHERE_LEAST) ? a.units : b.units;
        return a;
    }
    const bool overflowed =
        __builtin_add_overflow(a.units, opcode == WHERE_ADD ? b.units : -b.units, &a.units);
    return checked(overflowed, a);
}

static value_t round_value(const where_instruction_t *instruction, value_t a)
{
    tbox_decimal_t rounded;
    if (a.divisor == 0 || is_empty(a) || (a.divisor == 1 && a.scale <= instruction->places))
        return a;
    return tbox_decimal_round((tbox_decimal_t){a.units, a.scale}, (uint64_t)a.divisor,
                              instruction->places, (tbox_rounding_t)instruction->variant, &rounded)
               ? of_decimal(rounded)
               : unknown;
}

/* The commonest cases name their opcode again, to get a copy of `combine` with no other tests. */
static inline value_t execute(const where_instruction_t program[], size_t index,
                              const where_column_t columns[], uint32_t row)
{
    const where_instruction_t *self = &program[index];
    const value_t *a = &program[self->a].value, *b = &program[self->b].value;
    switch (self->opcode) {
    case WHERE_LOAD:
        return load(&columns[index], row);
    case WHERE_ADD:
        return combine(self, WHERE_ADD, *a, *b);
    case WHERE_SUBTRACT:
        return combine(self, WHERE_SUBTRACT, *a, *b);
    case WHERE_ROUND:
        return round_value(self, *a);
    case WHERE_ABSOLUTE:
        return (value_t){a->units < 0 && !is_empty(*a) ? -a->units : a->units, a->divisor,
                         a->scale};
    case WHERE_IS_EMPTY:
        return a->divisor == 0 ? unknown : truth(is_empty(*a));
    case WHERE_CHOOSE:
        return a->divisor == 0 ? unknown : a->units != 0 ? *b : program[self->c].value;
    case WHERE_INPUT:
    case WHERE_CONSTANT:
        return self->value;
    default:
        return combine(self, self->opcode, *a, *b);
    }
}

bool where_recurrence_step(where_recurrence_t *recurrence, const where_column_t *columns,
                           uint32_t row, const tbox_decimal_t inputs[], tbox_decimal_t outputs[])
{
    where_instruction_t *const program = recurrence->program;
    size_t i = 0;
    for (; i < recurrence->input_count; i++)
        program[i].value = of_decimal(inputs[i]);
    for (const size_t count = recurrence->count; i < count; i++)
        program[i].value = execute(program, i, columns, row);
    for (i = 0; i < recurrence->output_count; i++) {
        const value_t value = program[recurrence->outputs[i]].value;
        if (value.divisor != 1 && (value.divisor == 0 || !is_empty(value)))
            return false;
        outputs[i] =
            (tbox_decimal_t){value.units, is_empty(value) ? DFILE_EMPTY_SCALE : value.scale};
    }
    return true;
}
