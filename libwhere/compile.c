/* From the S-expression to the tree of conditions. */
#include "condition.h"
#include "sexpr/clause.h"

typedef enum { AND, OR, NOT, IN, LIKE, FIRST_COMPARISON } operator_t;

static const char *const operators[] = {"and", "or", "not", "in", "like", "=",
                                        "!=",  "<",  "<=",  ">",  ">=",   NULL};

static const unsigned comparisons[] = {
    WHERE_EQUAL, WHERE_BELOW | WHERE_ABOVE, WHERE_BELOW, WHERE_BELOW | WHERE_EQUAL,
    WHERE_ABOVE, WHERE_ABOVE | WHERE_EQUAL,
};

typedef struct {
    bool is_field, is_numeric;
    size_t field;
    tbox_slice_t text;
} operand_t;

static bool starts_bare(const sexpr_t *node, char sign)
{
    return node->text != NULL && node->bare > 0 && node->text[0] == sign;
}

static bool is_field(const sexpr_t *node)
{
    return starts_bare(node, '$') && node->text[1] != '\0';
}

static int read_field(const where_t *where, const sexpr_t *node, size_t *field)
{
    if (!is_field(node))
        return sexpr_fail(node, "expected a field here, written as $NAME");
    ssize_t found = dfile_layout_require(where->layout, tbox_slice_of(node->text + 1));
    if (found < 0)
        return sexpr_fail_within(node);
    *field = (size_t)found;
    return 0;
}

/* Gives a padded copy, less any tick. */
static int read_literal(where_t *where, const sexpr_t *node, tbox_slice_t *text)
{
    if (sexpr_atom(node, "a constant") == NULL)
        return -1;
    *text = tbox_slice_of(node->text + starts_bare(node, '\''));
    return (text->data = tbox_arena_string(&where->arena, *text)) != NULL ? 0 : -1;
}

/* -?(DIGITS|[DIGITS].DIGITS), with no quote or tick. */
static bool is_number(const sexpr_t *node)
{
    static const char digits[] = "0123456789";
    const char *rest = node->text + (node->text[0] == '-');
    size_t last_digits = strspn(rest, digits);
    if (rest[last_digits] == '.') {
        rest += last_digits + 1;
        last_digits = strspn(rest, digits);
    }
    return !node->quoted && last_digits > 0 && rest[last_digits] == '\0';
}

static int read_operand(where_t *where, const sexpr_t *node, operand_t *operand)
{
    static const sexpr_rule_t conversions[] = {{"number", "$FIELD", 1, 1, SEXPR_ATOMS}, {0}};
    *operand = (operand_t){.is_field = node->text == NULL || is_field(node)};
    if (node->text == NULL) {
        operand->is_numeric = true;
        return sexpr_check_clause(node, conversions) < 0
                   ? -1
                   : read_field(where, &node->items[1], &operand->field);
    }
    if (operand->is_field)
        return read_field(where, node, &operand->field);
    operand->is_numeric = is_number(node);
    return read_literal(where, node, &operand->text);
}

static int compile_set(where_condition_t *condition, const tbox_slice_t values[], size_t count)
{
    bool few = count <= WHERE_FEW;
    for (size_t i = 0; i < count; i++)
        few = few && values[i].size < 8;
    condition->kind = few ? WHERE_IN_FEW : WHERE_IN_MANY;
    if (!few && tbox_table_init(&condition->set) < 0)
        return -1;
    for (size_t i = 0; i < count; i++) {
        bool added;
        void *unused;
        if (few)
            condition->words[condition->count++] = where_word(values[i]);
        else if (tbox_table_lookup(&condition->set, values[i], 0, &added, &unused) < 0)
            return -1;
    }
    return 0;
}

static int compile_in(where_t *where, const sexpr_t *list, where_condition_t *condition)
{
    if (list->count != 3 || list->items[2].text != NULL)
        return sexpr_fail(list, "expected ( in $FIELD ( VALUE... ) )");
    const sexpr_t *items = list->items[2].items;
    size_t count = list->items[2].count;
    tbox_slice_t *values = tbox_arena_new(&where->arena, count, sizeof *values);
    if (values == NULL || read_field(where, &list->items[1], &condition->field) < 0)
        return -1;
    for (size_t i = 0; i < count; i++)
        if (read_literal(where, &items[i], &values[i]) < 0)
            return -1;
    return compile_set(condition, values, count);
}

/* Outside a bracket expression, and with no backslash. */
static bool has_bare_question_mark(const char *pattern)
{
    for (const char *at = pattern; at != NULL && *at != '\0'; at = at != NULL ? at + 1 : NULL) {
        if (*at == '?')
            return true;
        if (*at == '\\' && at[1] != '\0')
            at++;
        else if (*at == '[' && at[1] != '\0')
            at = strchr(at + 2 + (at[1] == '^' && at[2] != '\0'), ']');
    }
    return false;
}

static void warn_at(const sexpr_t *node, const char *warning)
{
    tbox_warn("%s:%u:%u: %s", node->source, node->line, node->column, warning);
}

static int compile_like(where_t *where, const sexpr_t *list, where_condition_t *condition)
{
    if (list->count != 3)
        return sexpr_fail(list, "expected ( like $FIELD PATTERN )");
    tbox_slice_t pattern;
    if (read_field(where, &list->items[1], &condition->field) < 0 ||
        read_literal(where, &list->items[2], &pattern) < 0)
        return -1;
    condition->kind = WHERE_LIKE;
    if ((condition->regex = tbox_regex_new(pattern.data, false)) == NULL)
        return sexpr_fail_within(&list->items[2]);
    if (has_bare_question_mark(pattern.data))
        warn_at(&list->items[2], "in a basic regular expression '?' matches a question mark; "
                                 "write \\{0,1\\} for an optional part, or [?] if that was meant");
    return 0;
}

static int read_number(const sexpr_t *list, tbox_slice_t text, tbox_decimal_t *number)
{
    tbox_reading_t reading = tbox_decimal_parse(text, '.', number);
    if (reading == TBOX_NUMBER)
        return 0;
    if (reading == TBOX_NUMBER_TOO_LONG)
        tbox_decimal_refuse(text, '.', reading);
    else
        tbox_set_error("%s is not a number, but is compared with one", tbox_show(text).text);
    return sexpr_fail_within(list);
}

/* Short values are never negative and have at most 8 digits, so the rest can be clamped. */
static int64_t threshold(tbox_decimal_t number, int scale)
{
    const int64_t beyond = 100000000;
    if (number.units < 0)
        return -1;
    if (tbox_decimal_compare(number, (tbox_decimal_t){beyond, 0}) >= 0)
        return INT64_MAX;
    if (scale >= number.scale)
        return 2 * (int64_t)(number.units * tbox_power_of_ten(scale - number.scale));
    __int128_t unit = tbox_power_of_ten(number.scale - scale);
    return 2 * (int64_t)(number.units / unit) + (number.units % unit != 0);
}

static int compile_constants(const sexpr_t *list, operand_t left, operand_t right,
                             where_condition_t *condition)
{
    warn_at(list, "this compares two constants; a field's name needs a $ before it");
    unsigned outcome = where_outcome(tbox_slice_compare(left.text, right.text));
    if (left.is_numeric || right.is_numeric) {
        tbox_decimal_t a, b;
        bool numbers = tbox_decimal_parse(left.text, '.', &a) == TBOX_NUMBER &&
                       tbox_decimal_parse(right.text, '.', &b) == TBOX_NUMBER;
        outcome = numbers ? where_outcome(tbox_decimal_compare(a, b)) : 0;
    }
    condition->kind = condition->outcomes & outcome ? WHERE_ALWAYS : WHERE_NEVER;
    return 0;
}

static unsigned mirrored(unsigned outcomes)
{
    return (outcomes & WHERE_EQUAL) | (outcomes & WHERE_BELOW ? WHERE_ABOVE : 0) |
           (outcomes & WHERE_ABOVE ? WHERE_BELOW : 0);
}

static int compile_comparison(where_t *where, const sexpr_t *list, where_condition_t *condition)
{
    if (list->count != 3)
        return sexpr_fail(list, "expected ( %s A B )", list->items[0].text);
    operand_t left, right;
    if (read_operand(where, &list->items[1], &left) < 0 ||
        read_operand(where, &list->items[2], &right) < 0)
        return -1;
    if (!left.is_field && !right.is_field)
        return compile_constants(list, left, right, condition);
    if (!left.is_field) {
        operand_t constant = left;
        left = right;
        right = constant;
        condition->outcomes = mirrored(condition->outcomes);
    }

    bool numeric = left.is_numeric || right.is_numeric;
    condition->field = left.field;
    condition->other_field = right.field;
    condition->text = right.text;
    if (right.is_field) {
        condition->kind = numeric ? WHERE_NUMBERS : WHERE_TEXTS;
        return 0;
    }
    if (!numeric) {
        condition->kind = WHERE_TEXT;
        bool short_equality = condition->outcomes == WHERE_EQUAL && right.text.size < 8;
        return short_equality ? compile_set(condition, &right.text, 1) : 0;
    }
    condition->kind = WHERE_NUMBER;
    if (read_number(list, right.text, &condition->number) < 0)
        return -1;
    for (int scale = 0; scale < WHERE_SHORT_SCALES; scale++)
        condition->thresholds[scale] = threshold(condition->number, scale);
    return 0;
}

static int compile(where_t *where, const sexpr_t *list, where_condition_t *condition);

static int compile_logic(where_t *where, const sexpr_t *list, where_condition_t *condition)
{
    if (list->count < 2 || (condition->kind == WHERE_NOT && list->count > 2))
        return sexpr_fail(list, "expected ( %s CONDITION%s )", list->items[0].text,
                          condition->kind == WHERE_NOT ? "" : "...");
    condition->parts = tbox_arena_new(&where->arena, list->count - 1, sizeof *condition->parts);
    if (condition->parts == NULL)
        return -1;
    condition->count = list->count - 1;
    for (size_t i = 0; i < condition->count; i++)
        if (compile(where, &list->items[i + 1], &condition->parts[i]) < 0)
            return -1;
    return 0;
}

static int compile(where_t *where, const sexpr_t *list, where_condition_t *condition)
{
    if (list->count == 0)
        return sexpr_fail(list, "expected a condition, such as ( = $FIELD VALUE )");
    int found = sexpr_choose(&list->items[0], "operator", operators);
    switch (found) {
    case -1:
        return -1;
    case AND:
    case OR:
    case NOT:
        condition->kind = found == AND ? WHERE_AND : found == OR ? WHERE_OR : WHERE_NOT;
        return compile_logic(where, list, condition);
    case IN:
        return compile_in(where, list, condition);
    case LIKE:
        return compile_like(where, list, condition);
    default:
        condition->outcomes = comparisons[found - FIRST_COMPARISON];
        return compile_comparison(where, list, condition);
    }
}

sexpr_t *where_load(const char *filter)
{
    bool is_text = filter[strspn(filter, " \t\r\n")] == '(';
    return is_text ? sexpr_parse(filter, "filter") : sexpr_load(filter);
}

where_t *where_new(const sexpr_t *expression, const dfile_layout_t *layout)
{
    if (expression->count != 2 || !sexpr_is(&expression->items[0], "where")) {
        sexpr_fail(expression, "expected ( where CONDITION )");
        return NULL;
    }
    where_t *where = tbox_new(1, sizeof *where);
    if (where == NULL)
        return NULL;
    where->layout = layout;
    where->non_numbers = tbox_arena_new(&where->arena, layout->count, sizeof *where->non_numbers);
    if (where->non_numbers == NULL || compile(where, &expression->items[1], &where->root) < 0) {
        where_free(where);
        return NULL;
    }
    return where;
}

static void free_condition(where_condition_t *condition)
{
    for (size_t i = 0; condition->parts != NULL && i < condition->count; i++)
        free_condition(&condition->parts[i]);
    tbox_table_free(&condition->set);
    tbox_regex_free(condition->regex);
}

void where_free(where_t *where)
{
    if (where == NULL)
        return;
    free_condition(&where->root);
    tbox_arena_free(&where->arena);
    free(where);
}
