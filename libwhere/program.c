/* From a recurrence's formulas to its program. Each function here returns a register, or one of the
 * two negative values below, which the others pass on. */
#include "program.h"

#include "functions.h"

enum { FAILED = -1, NO_SHORT_CUT = -2 };

typedef struct {
    where_recurrence_t *recurrence;
    const where_expression_t *expression;
    int *registers; /* by field; negative for one that does not depend on the inputs */
} translator_t;

static int emit(const translator_t *self, where_instruction_t instruction)
{
    where_recurrence_t *recurrence = self->recurrence;
    if (instruction.a < 0 || instruction.b < 0 || instruction.c < 0)
        return instruction.a == FAILED || instruction.b == FAILED || instruction.c == FAILED
                   ? FAILED
                   : NO_SHORT_CUT;
    if (TBOX_RESERVE(recurrence->program, recurrence->capacity, recurrence->count + 1) < 0)
        return FAILED;
    recurrence->program[recurrence->count] = instruction;
    return (int)recurrence->count++;
}

static int apply(const translator_t *self, where_opcode_t opcode, int a, int b)
{
    return emit(self, (where_instruction_t){opcode, a, .b = b});
}

static int choose(const translator_t *self, int condition, int a, int b)
{
    return emit(self, (where_instruction_t){WHERE_CHOOSE, condition, a, .c = b});
}

static int constant(const translator_t *self, int64_t units)
{
    return emit(self, (where_instruction_t){WHERE_CONSTANT, .value = {units, 1, 0}});
}

static int round_to(const translator_t *self, int a, int places, tbox_rounding_t mode)
{
    return emit(self,
                (where_instruction_t){WHERE_ROUND, a, .variant = (int)mode, .places = places});
}

static bool varies(const translator_t *self, const where_node_t *node)
{
    for (size_t i = 0; i < node->count; i++)
        if (varies(self, &node->arguments[i]))
            return true;
    return node->field >= 0 && self->registers[node->field] >= 0;
}

static bool is_named(const where_node_t *node, const char *name)
{
    return node->function->name != NULL && strcmp(node->function->name, name) == 0;
}

static int translate(const translator_t *self, const where_node_t *node);

/* With one argument, a difference starts from 0. */
static int translate_fold(const translator_t *self, const where_node_t *node, where_opcode_t opcode)
{
    const bool negates = opcode == WHERE_SUBTRACT && node->count == 1;
    int result = negates ? constant(self, 0) : translate(self, node->arguments);
    for (size_t i = !negates; i < node->count; i++)
        result = apply(self, opcode, result, translate(self, &node->arguments[i]));
    return result;
}

/* The arguments are pairs of a condition and a value, and then perhaps a value for the rest. */
static int translate_branches(const translator_t *self, const where_node_t *node)
{
    size_t left = node->count;
    int result = left % 2 != 0 ? translate(self, &node->arguments[--left])
                               : constant(self, DFILE_EMPTY_UNITS);
    for (; left > 0; left -= 2) {
        const int condition = translate(self, &node->arguments[left - 2]);
        result = choose(self, condition, translate(self, &node->arguments[left - 1]), result);
    }
    return result;
}

/* Each of these three goes on to its next argument only while the result is in doubt. */
static int translate_chain(const translator_t *self, const where_node_t *node)
{
    int result = translate(self, node->arguments);
    for (size_t i = 1; i < node->count; i++) {
        const int next = translate(self, &node->arguments[i]);
        result = is_named(node, "and") ? choose(self, result, next, result)
                 : is_named(node, "or")
                     ? choose(self, result, result, next)
                     : choose(self, apply(self, WHERE_IS_EMPTY, result, 0), next, result);
    }
    return result;
}

static int translate_comparison(const translator_t *self, const where_node_t *node)
{
    const int left = translate(self, node->arguments);
    int result = 0;
    for (size_t i = 1; i < node->count; i++) {
        const int passes = emit(
            self, (where_instruction_t){WHERE_COMPARE, left, translate(self, &node->arguments[i]),
                                        .variant = where_numeric_outcomes(node, i)});
        result = i == 1 ? passes : choose(self, result, passes, result);
    }
    return result;
}

static int translate_condition(const translator_t *self, const where_node_t *node)
{
    if (where_numeric_outcomes(node, 1) != 0)
        return translate_comparison(self, node);
    if (is_named(node, "and") || is_named(node, "or"))
        return translate_chain(self, node);
    if (is_named(node, "empty") && node->arguments->type.kind == DFILE_NUMBER)
        return apply(self, WHERE_IS_EMPTY, translate(self, node->arguments), 0);
    if (!is_named(node, "not"))
        return NO_SHORT_CUT;
    const int passes = translate(self, node->arguments);
    return apply(self, WHERE_SUBTRACT, constant(self, 1), passes);
}

static int translate(const translator_t *self, const where_node_t *node)
{
    static const char *const folds[] = {
        [WHERE_ADD] = "+",  [WHERE_SUBTRACT] = "-",  [WHERE_MULTIPLY] = "*",
        [WHERE_OVER] = "/", [WHERE_LEAST] = "least", [WHERE_GREATEST] = "greatest"};
    if (!varies(self, node))
        return emit(
            self, (where_instruction_t){WHERE_LOAD, .expression = self->expression, .node = node});
    if (node->field >= 0)
        return self->registers[node->field];
    if (where_is_condition(node))
        return translate_condition(self, node);
    if (node->type.kind != DFILE_NUMBER && node->type.kind != DFILE_UNTYPED)
        return NO_SHORT_CUT;
    for (where_opcode_t opcode = WHERE_ADD; opcode <= WHERE_GREATEST; opcode++)
        if (is_named(node, folds[opcode]))
            return translate_fold(self, node, opcode);
    if (is_named(node, "number") || is_named(node, "mark"))
        return translate(self, node->arguments);
    if (is_named(node, "abs"))
        return apply(self, WHERE_ABSOLUTE, translate(self, node->arguments), 0);
    if (is_named(node, "if") || is_named(node, "case"))
        return translate_branches(self, node);
    if (is_named(node, "coalesce"))
        return translate_chain(self, node);
    int places;
    tbox_rounding_t mode;
    return where_rounds_alike(node, &places, &mode)
               ? round_to(self, translate(self, node->arguments), places, mode)
               : NO_SHORT_CUT;
}

static int translate_formula(translator_t *self, const where_expression_t *formula)
{
    if (formula->calls_out || formula->root.type.kind != DFILE_NUMBER)
        return NO_SHORT_CUT;
    self->expression = formula;
    const int result = translate(self, &formula->root);
    return formula->root.is_quotient ? round_to(self, result, WHERE_QUOTIENT_PLACES, TBOX_HALF_UP)
                                     : result;
}

static int translate_all(translator_t *self, const where_formulas_t *formulas)
{
    int last = 0;
    for (size_t field = 0; field < formulas->field_count; field++)
        self->registers[field] = NO_SHORT_CUT;
    for (size_t i = 0; i < formulas->input_count && last >= 0; i++)
        last = self->registers[formulas->inputs[i]] = apply(self, WHERE_INPUT, 0, 0);
    for (size_t i = 0; i < formulas->count && last >= 0; i++)
        last = self->registers[formulas->fields[i]] =
            translate_formula(self, formulas->formulas[i]);
    for (size_t i = 0; i < formulas->output_count && last >= 0; i++)
        last = self->recurrence->outputs[i] = self->registers[formulas->outputs[i]];
    return last;
}

int where_recurrence_new(const where_formulas_t *formulas, where_recurrence_t **recurrence)
{
    translator_t self = {tbox_new(1, sizeof *self.recurrence),
                         .registers = tbox_new(formulas->field_count, sizeof *self.registers)};
    int last = FAILED;
    if (self.recurrence != NULL && self.registers != NULL &&
        (self.recurrence->outputs = tbox_new(formulas->output_count, sizeof(int))) != NULL) {
        self.recurrence->input_count = formulas->input_count;
        self.recurrence->output_count = formulas->output_count;
        last = translate_all(&self, formulas);
    }
    free(self.registers);
    if (last < 0)
        where_recurrence_free(self.recurrence);
    *recurrence = last >= 0 ? self.recurrence : NULL;
    return last == FAILED ? -1 : 0;
}

void where_recurrence_free(where_recurrence_t *recurrence)
{
    if (recurrence == NULL)
        return;
    free(recurrence->program);
    free(recurrence->outputs);
    free(recurrence);
}
