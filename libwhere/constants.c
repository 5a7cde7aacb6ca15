/* Constants: what each word means, and the words that cannot be what was meant. */
#include "constants.h"

#include "evaluate.h"
#include "sexpr/clause.h"

static const char digits[] = "0123456789";

/* -?(DIGITS|[DIGITS].DIGITS), with no quote or tick. */
static bool is_numeral(const sexpr_t *source)
{
    const char *rest = source->text + (source->text[0] == '-');
    size_t last_digits = strspn(rest, digits);
    if (rest[last_digits] == '.') {
        rest += last_digits + 1;
        last_digits = strspn(rest, digits);
    }
    return !source->quoted && last_digits > 0 && rest[last_digits] == '\0';
}

/* A date that could be in either order is text here; where_agree_on_times refuses it. */
static void classify(where_constant_t *constant)
{
    tbox_numeral_t numeral;
    tbox_time_t time;
    dfile_value_t *value = &constant->value;
    *value = (dfile_value_t){TBOX_IS_TEXT, constant->text, constant->number, .is_constant = true};
    constant->spelling = TBOX_NOT_A_TIME;
    if (constant->reading != TBOX_NOT_A_NUMBER) {
        tbox_read_numeral(constant->text, &numeral);
        value->is_label = numeral.is_label;
        value->class = constant->reading == TBOX_NUMBER ? TBOX_IS_NUMBER
                       : constant->text.size == 0       ? TBOX_IS_EMPTY
                                                        : TBOX_IS_TEXT;
        return;
    }
    constant->spelling = tbox_read_time(constant->text, &time);
    if (constant->spelling != TBOX_NOT_A_TIME && constant->spelling < TBOX_EITHER_FIRST) {
        value->class = TBOX_IS_TIME;
        value->time = tbox_instant_of(&time);
    }
}

int where_spell(where_expression_t *expression, where_node_t *node, tbox_slice_t text)
{
    where_constant_t *constant = node->constant;
    if ((text.data = tbox_arena_string(&expression->arena, text)) == NULL)
        return -1;
    constant->text = text;
    constant->starts[1] = (uint32_t)text.size + 1;
    constant->number = (tbox_decimal_t){0};
    constant->reading = tbox_decimal_parse(text, '.', &constant->number);
    if (constant->reading != TBOX_NUMBER)
        constant->units = DFILE_EMPTY_UNITS;
    else
        constant->units = (int64_t)constant->number.units;
    classify(constant);
    return 0;
}

/* A time in another spelling than the standard one keeps that, as a value of no type does. */
static dfile_kind_t kind_of(const where_constant_t *constant)
{
    char standard[TBOX_INSTANT_SIZE];
    const tbox_instant_t time = constant->value.time;
    if (constant->value.class != TBOX_IS_TIME)
        return constant->is_numeral && constant->reading == TBOX_NUMBER ? DFILE_NUMBER : DFILE_TEXT;
    if (!tbox_slice_equal(constant->text,
                          (tbox_slice_t){standard, tbox_instant_print(time, standard)}))
        return DFILE_UNTYPED;
    return time.form == TBOX_DATE ? DFILE_DATE : DFILE_TIME;
}

int where_compile_constant(where_expression_t *expression, const sexpr_t *source,
                           where_node_t *node)
{
    *node = (where_node_t){&where_constant, .field = -1, .source = source};
    where_constant_t *constant = node->constant = where_allocate(expression, 1, sizeof *constant);
    if (constant == NULL || sexpr_atom(source, "a constant") == NULL)
        return -1;
    const bool ticked = source->bare > 0 && source->text[0] == '\'';
    if (where_spell(expression, node, tbox_slice_of(source->text + ticked)) < 0)
        return -1;
    constant->is_bare = !source->quoted && !ticked && !source->expanded;
    constant->is_numeral = is_numeral(source);
    node->type = (dfile_type_t){.kind = kind_of(constant), .point = '.'};
    return 0;
}

int where_refuse_ticks(const where_node_t *node)
{
    const sexpr_t *word = node->source;
    const size_t size = node->constant != NULL ? strlen(word->text) : 0;
    if (size < 2 || word->quoted || word->bare < size || word->text[0] != '\'' ||
        word->text[size - 1] != '\'')
        return 0;
    return sexpr_fail(word,
                      "a tick only starts a constant, so the last one of %s would be part of its "
                      "value; write the value in double quotes",
                      word->text);
}

int where_refuse_odd_numeral(const where_node_t *node)
{
    if (node->constant == NULL || !node->constant->is_bare)
        return 0;
    const tbox_slice_t text = node->constant->text;
    const char *rest = text.data + (text.data[0] == '+' || text.data[0] == '-');
    if (rest[strspn(rest, "0123456789.,")] != '\0' || strpbrk(rest, digits) == NULL ||
        (text.data[0] != '+' && strchr(rest, ',') == NULL))
        return 0;
    return sexpr_fail(node->source,
                      "%s is not a number here; write a number with no comma or plus sign, as in "
                      "1000.5, or put it in double quotes if text is meant",
                      tbox_show(text).text);
}

int where_refuse_field_name(const where_expression_t *expression, const where_node_t *node)
{
    if (node->constant == NULL || !node->constant->is_bare || node->constant->is_numeral)
        return 0;
    const ssize_t field = dfile_layout_find(expression->layout, node->constant->text);
    if (field < 0 || expression->layout->types[field].is_hidden)
        return 0;
    return sexpr_fail(node->source,
                      "%s is the name of a field; write $%s for its value, or \"%s\" for the word",
                      node->source->text, node->source->text, node->source->text);
}

/* A word that came from a variable may well meet a constant. */
int where_refuse_two_constants(const where_node_t *node)
{
    bool all_quoted = true;
    for (const where_node_t *side = node->arguments; side < node->arguments + node->count; side++) {
        if (side->constant == NULL || side->source->expanded)
            return 0;
        all_quoted &= side->source->quoted;
    }
    return all_quoted
               ? 0
               : sexpr_fail(node->source, "this compares constants; write a field as $NAME, "
                                          "or put the words in double quotes if they are meant");
}

int where_refuse_doubtful_date(const where_node_t *node)
{
    if (node->constant == NULL || node->constant->spelling < TBOX_EITHER_FIRST)
        return 0;
    return sexpr_fail(node->source,
                      "%s can be read in two ways; write a date as 2026-03-09, whatever its file "
                      "has, or compare ( text X ) if bytes are meant",
                      tbox_show(node->constant->text).text);
}

int where_agree_on_times(where_expression_t *expression, where_node_t *node)
{
    where_node_t *const end = node->arguments + node->count;
    const where_node_t *model = node->arguments;
    while (model < end && !where_is_time(model))
        model++;
    for (where_node_t *argument = node->arguments; model < end && argument < end; argument++) {
        where_constant_t *constant = argument->constant;
        tbox_instant_t time;
        char text[TBOX_INSTANT_SIZE];
        if (where_refuse_doubtful_date(argument) < 0)
            return -1;
        if (constant == NULL)
            continue;
        time = constant->value.time;
        if (constant->value.class != TBOX_IS_TIME &&
            (constant->value.class != TBOX_IS_NUMBER ||
             !dfile_number_as_time(&constant->value, &time)))
            continue;
        if (where_spell(expression, argument,
                        (tbox_slice_t){text, tbox_instant_print(time, text)}) < 0)
            return -1;
        constant->is_numeral = false;
        argument->type.kind = kind_of(constant);
    }
    return 0;
}
