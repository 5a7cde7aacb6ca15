/* What the functions share while an expression is compiled. */
#include "node.h"

#include "sexpr/clause.h"

struct where_resource {
    void *object;
    void (*release)(void *object);
    struct where_resource *next;
};

char where_wanted(const where_function_t *function, size_t argument)
{
    const char *letter = function->takes + (function->takes[0] == '[');
    for (; argument > 0 && letter[1] != '*'; argument--)
        letter += 1 + (letter[1] == '[');
    return *letter;
}

int where_own(where_expression_t *expression, void *object, void (*release)(void *object))
{
    struct where_resource *resource = where_allocate(expression, 1, sizeof *resource);
    if (resource == NULL) {
        release(object);
        return -1;
    }
    *resource = (struct where_resource){object, release, expression->resources};
    expression->resources = resource;
    return 0;
}

void where_release_all(where_expression_t *expression)
{
    for (const struct where_resource *each = expression->resources; each != NULL; each = each->next)
        each->release(each->object);
    tbox_arena_free(&expression->arena);
}

int where_require_number(const where_node_t *node, const sexpr_t *context)
{
    const where_constant_t *constant = node->constant;
    if (where_is_time(node))
        return sexpr_fail(context, "a date or time is not a number; see add-time and time-between "
                                   "in dfile_expression(5)");
    if (constant == NULL || constant->reading == TBOX_NUMBER || constant->reading == TBOX_NO_NUMBER)
        return 0;
    if (constant->reading == TBOX_NUMBER_TOO_LONG) {
        tbox_decimal_refuse(constant->text, constant->reading);
        return sexpr_fail_within(context);
    }
    return sexpr_fail(context, "%s is not a number; write one as 1000.5, and a field as $NAME",
                      tbox_show(constant->text).text);
}

int where_keep_options(where_expression_t *expression, where_node_t *node)
{
    if (!where_is_time(node))
        node->type.point = node->arguments->type.point;
    node->type.notation = node->arguments->type.notation;
    return dfile_derive_notation(&node->type, &expression->arena);
}

int where_wrap(where_expression_t *expression, where_node_t *node, const where_function_t *function)
{
    where_node_t *argument = where_allocate(expression, 1, sizeof *argument);
    if (argument == NULL)
        return -1;
    *argument = *node;
    *node = (where_node_t){.function = function,
                           .arguments = argument,
                           .count = 1,
                           .type = {.kind = function->kind, .point = '.'},
                           .field = -1,
                           .blamed = argument->blamed,
                           .source = argument->source};
    return 0;
}
