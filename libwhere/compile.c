/* From an expression's text to its tree. */
#include "compile.h"

#include "constants.h"
#include "evaluate.h"
#include "folding.h"
#include "functions.h"
#include "sexpr/clause.h"
#include "tbox/text.h"
#include "where/advice.h"

static const where_function_t *const groups[] = {
    where_logic,   where_comparisons, where_sets, where_patterns, where_arithmetic, where_rounding,
    where_choices, where_text,        where_time, where_places,   where_powers,     where_json,
};

typedef struct {
    where_expression_t *expression;
    const where_scope_t *scope;
} compiler_t;

static int compile(const compiler_t *compiler, const sexpr_t *source, char wanted,
                   where_node_t *node);

static bool starts_bare(const sexpr_t *source, char sign)
{
    return source->text != NULL && source->bare > 0 && source->text[0] == sign;
}

void where_compile_field(const where_expression_t *expression, size_t field, where_node_t *node)
{
    *node = (where_node_t){
        &where_field, .type = expression->layout->types[field],
        .field = (ssize_t)(expression->places != NULL ? expression->places[field] : field),
        .blamed = expression->layout->names[field]};
    node->type.invented = 0;
    node->is_spelled = node->type.kind == DFILE_NUMBER && !node->type.is_trimmed;
}

static int compile_atom(where_expression_t *expression, const sexpr_t *source, where_node_t *node)
{
    if (!starts_bare(source, '$') || source->text[1] == '\0')
        return where_compile_constant(expression, source, node);
    const ssize_t field = dfile_layout_require(expression->layout, tbox_slice_of(source->text + 1));
    if (field < 0)
        return sexpr_fail_within(source);
    where_compile_field(expression, (size_t)field, node);
    return 0;
}

static int compile_supplied(const compiler_t *compiler, const sexpr_t *call, size_t name,
                            where_node_t *node)
{
    where_expression_t *expression = compiler->expression;
    where_supplied_t supplied = {.divisor = -1};
    if (compiler->scope->supply(compiler->scope->context, call, name, &supplied) < 0)
        return -1;
    where_compile_field(expression, supplied.field, node);
    if (supplied.divisor < 0)
        return 0;
    where_node_t *pair = where_allocate(expression, 2, sizeof *pair);
    if (pair == NULL)
        return -1;
    pair[0] = *node;
    where_compile_field(expression, (size_t)supplied.divisor, &pair[1]);
    *node = (where_node_t){
        WHERE_DIVIDE,        pair,       2, .type = {.kind = DFILE_NUMBER, .point = '.'},
        .is_quotient = true, .field = -1};
    return 0;
}

static int fail_unknown(const compiler_t *compiler, const sexpr_t *name, char wanted)
{
    const where_scope_t *scope = compiler->scope;
    const char *kind = wanted == 'c' ? "operator" : "function";
    if (where_advise(kind, name) < 0)
        return -1;
    tbox_strings_t names = {0};
    int status = 0;
    for (size_t i = 0; i < TBOX_COUNT(groups); i++)
        for (const where_function_t *function = groups[i]; function->name != NULL; function++)
            status |= tbox_strings_add(&names, tbox_slice_of(function->name));
    for (size_t i = 0; i < scope->extension_count; i++)
        status |= tbox_strings_add(&names, tbox_slice_of(scope->extensions[i].name));
    for (size_t i = 0; scope->supplied_names != NULL && scope->supplied_names[i] != NULL; i++)
        status |= tbox_strings_add(&names, tbox_slice_of(scope->supplied_names[i]));
    if (status == 0 && starts_bare(name, '$'))
        tbox_set_error("the operator comes first, as in ( > %s 500 )", name->text);
    else if (status == 0 && dfile_layout_find(scope->layout, tbox_slice_of(name->text)) >= 0)
        tbox_set_error("the operator comes first, and a field has a $, as in ( > $%s 500 )",
                       name->text);
    else if (status == 0)
        tbox_fail_unknown(kind, tbox_slice_of(name->text), (const char *const *)names.items,
                          names.count);
    tbox_strings_free(&names);
    return sexpr_fail_within(name);
}

static const where_function_t *find_built_in(const sexpr_t *name)
{
    for (size_t i = 0; i < TBOX_COUNT(groups); i++)
        for (const where_function_t *function = groups[i]; function->name != NULL; function++)
            if (sexpr_is(name, function->name))
                return function;
    return NULL;
}

static bool takes_count(const char *takes, size_t count)
{
    const size_t fewest = strcspn(takes, "[*");
    return count >= fewest &&
           (strchr(takes, '*') != NULL || count <= strlen(takes) - (takes[fewest] == '['));
}

bool where_takes_list(const sexpr_t *call, size_t item)
{
    const where_function_t *function =
        item > 0 && call->items[item].count > 0 ? find_built_in(call->items) : NULL;
    return function != NULL && takes_count(function->takes, call->count - 1) &&
           strchr("bl", where_wanted(function, item - 1)) != NULL;
}

bool where_needs_only_arguments(const sexpr_t *name)
{
    const where_function_t *function = find_built_in(name);
    return function != NULL && function->takes[0] != '\0';
}

static int fail_form(const sexpr_t *source, const where_function_t *function)
{
    return sexpr_fail(source, "expected ( %s %s%s)", function->name, function->form,
                      function->form[0] != '\0' ? " " : "");
}

/* A branch of `case` gives two arguments, and the last may be ( else B ), which gives one. */
static int add_branch(const compiler_t *compiler, const sexpr_t *branch, where_node_t *node)
{
    if (branch->count != 2)
        return fail_form(branch, node->function);
    if (!sexpr_is(&branch->items[0], "else")) {
        if (compile(compiler, &branch->items[0], 'c', &node->arguments[node->count++]) < 0)
            return -1;
    } else if (branch != &node->source->items[node->source->count - 1]) {
        return sexpr_fail(branch, "( else B ) must be the last branch");
    }
    return compile(compiler, &branch->items[1], 'v', &node->arguments[node->count++]);
}

static int add_arguments(const compiler_t *compiler, const sexpr_t *item, char wanted,
                         where_node_t *node)
{
    if (wanted == 'b')
        return add_branch(compiler, item, node);
    if (wanted != 'l')
        return compile(compiler, item, wanted, &node->arguments[node->count++]);
    if (item->text != NULL)
        return fail_form(node->source, node->function);
    for (size_t i = 0; i < item->count; i++)
        if (where_compile_constant(compiler->expression, &item->items[i],
                                   &node->arguments[node->count++]) < 0)
            return -1;
    return 0;
}

static const char *only_field(const where_node_t *node)
{
    const char *name = NULL;
    for (const where_node_t *each = node->arguments; each < node->arguments + node->count; each++) {
        if (each->constant != NULL)
            continue;
        if (each->blamed == NULL || (name != NULL && name != each->blamed))
            return NULL;
        name = each->blamed;
    }
    return name;
}

static int compile_arguments(const compiler_t *compiler, where_node_t *node)
{
    const sexpr_t *call = node->source;
    const char *takes = node->function->takes;
    if (!takes_count(takes, call->count - 1))
        return fail_form(call, node->function);
    size_t room = 0;
    for (size_t i = 1; i < call->count; i++) {
        const char wanted = where_wanted(node->function, i - 1);
        room += wanted == 'b' || wanted == 'l' ? call->items[i].count : 1;
    }
    if ((node->arguments = where_allocate(compiler->expression, room, sizeof *node)) == NULL)
        return -1;
    for (size_t i = 1; i < call->count; i++)
        if (add_arguments(compiler, &call->items[i], where_wanted(node->function, i - 1), node) < 0)
            return -1;
    node->blamed = only_field(node);
    return 0;
}

/* A step's own functions come first, and then the program's, so that adding one here breaks none.
 */
static int compile_call(const compiler_t *compiler, const sexpr_t *call, char wanted,
                        where_node_t *node)
{
    const where_scope_t *scope = compiler->scope;
    const sexpr_t *name = &call->items[0];
    if (sexpr_atom(name, wanted == 'c' ? "the operator's name" : "the function's name") == NULL ||
        tbox_sexpr_refuse_data(name, "function") < 0)
        return -1;
    for (size_t i = 0; scope->supplied_names != NULL && scope->supplied_names[i] != NULL; i++)
        if (sexpr_is(name, scope->supplied_names[i]))
            return compile_supplied(compiler, call, i, node);
    const where_function_t *function = find_built_in(name);
    for (size_t i = 0; i < scope->extension_count; i++)
        if (sexpr_is(name, scope->extensions[i].name) &&
            (function = where_adopt(compiler->expression, &scope->extensions[i])) == NULL)
            return -1;
    if (function == NULL)
        return fail_unknown(compiler, name, wanted);

    *node = (where_node_t){function, .type = {.kind = function->kind, .point = '.'}, .field = -1,
                           .source = call, .is_sure = function->is_sure};
    if (compile_arguments(compiler, node) < 0)
        return -1;
    if (function->prepare != NULL && function->prepare(compiler->expression, node) < 0)
        return -1;
    node->type.is_trimmed =
        node->type.kind == DFILE_NUMBER && !node->is_spelled && !node->is_choice;
    const bool lacks_notation = node->type.kind == DFILE_UNTYPED && node->type.notation == NULL &&
                                !where_is_condition(node);
    if (lacks_notation && dfile_derive_notation(&node->type, &compiler->expression->arena) < 0)
        return -1;
    return where_fold(compiler->expression, node);
}

static int check_whole(where_node_t *node)
{
    where_constant_t *constant = node->constant;
    tbox_decimal_t whole;
    if (constant == NULL || constant->reading != TBOX_NUMBER)
        return 0;
    if (!tbox_decimal_round(constant->number, 1, 0, TBOX_UNROUNDED, &whole) ||
        whole.units != (int64_t)whole.units)
        return sexpr_fail(node->source, "expected a whole number of at most 18 digits, not %s",
                          tbox_show(constant->text).text);
    constant->number = whole;
    constant->units = (int64_t)whole.units;
    return 0;
}

static int check_time(const where_node_t *node)
{
    const where_constant_t *constant = node->constant;
    tbox_time_t time;
    if (constant == NULL || constant->text.size == 0 || constant->value.class == TBOX_IS_TIME ||
        tbox_time_parse(constant->text, &time))
        return 0;
    if (where_refuse_doubtful_date(node) < 0)
        return -1;
    tbox_time_refuse(constant->text);
    return sexpr_fail_within(node->source);
}

/* `wanted` is a letter of where_function_t's `takes`. */
static int compile(const compiler_t *compiler, const sexpr_t *source, char wanted,
                   where_node_t *node)
{
    static const char no_condition[] = "expected a condition, such as ( = $FIELD VALUE )";
    if (wanted == 'k')
        return where_compile_constant(compiler->expression, source, node);
    if (source->count == 0 && wanted == 'c')
        return sexpr_fail(source, "%s", no_condition);
    if (source->count == 0 && source->text == NULL)
        return sexpr_fail(source, "expected a value, not an empty list");
    if ((source->text != NULL ? compile_atom(compiler->expression, source, node)
                              : compile_call(compiler, source, wanted, node)) < 0)
        return -1;
    node->source = source;

    if (wanted == 'c')
        return where_is_condition(node) ? 0 : sexpr_fail(source, "%s", no_condition);
    if (where_is_condition(node))
        return sexpr_fail(source, "expected a value, not a condition; write ( if CONDITION 1 0 )");
    if (where_refuse_ticks(node) < 0 || where_refuse_field_name(compiler->expression, node) < 0)
        return -1;
    if ((wanted == 'n' || wanted == 'w') && where_require_number(node, source) < 0)
        return -1;
    return wanted == 'w' ? check_whole(node) : wanted == 'd' ? check_time(node) : 0;
}

/* A constant that may become the expression's number is printed as any other number is. */
static int standardize(where_expression_t *expression, where_node_t *node)
{
    char text[TBOX_DECIMAL_TEXT_SIZE];
    if (node->constant != NULL && node->type.kind == DFILE_NUMBER)
        return where_spell(
            expression, node,
            (tbox_slice_t){text, tbox_decimal_print(node->constant->number, '.', text)});
    for (size_t i = 0; node->is_choice && i < node->count; i++)
        if (standardize(expression, &node->arguments[i]) < 0)
            return -1;
    return 0;
}

int where_compile_root(where_expression_t *expression, const sexpr_t *source,
                       const where_scope_t *scope)
{
    static const char wanted[] = {
        [WHERE_VALUE] = 'v', [WHERE_NUMERIC] = 'n', [WHERE_CONDITION] = 'c'};
    where_node_t *root = &expression->root;
    if (compile(&(compiler_t){expression, scope}, source, wanted[expression->use], root) < 0 ||
        where_refuse_odd_numeral(root) < 0)
        return -1;
    return root->type.kind == DFILE_NUMBER ? standardize(expression, root) : 0;
}
