/* Functions of the program's own. They are given every record, empty values and all. */
#include "call.h"
#include "functions.h"
#include "numbers.h"
#include "sexpr/clause.h"

enum { MOST_ARGUMENTS = 64 };

typedef struct {
    where_function_t function; /* first, so that a node's function leads here */
    const where_extension_t *extension;
} adopted_t;

static const where_extension_t *extension_of(const where_node_t *node)
{
    return ((const adopted_t *)node->function)->extension;
}

static int prepare(where_expression_t *expression, where_node_t *node)
{
    (void)expression;
    const where_extension_t *extension = extension_of(node);
    const size_t most = tbox_min(extension->most, MOST_ARGUMENTS);
    if (node->count >= extension->fewest && node->count <= most)
        return 0;
    if (extension->fewest == most)
        return sexpr_fail(node->source, "%s takes %zu argument%s", extension->name, most,
                          tbox_plural(most));
    return sexpr_fail(node->source, "%s takes from %zu to %zu arguments", extension->name,
                      extension->fewest, most);
}

/* Gives a date or a time, which is the buffer's text from `start`, its standard spelling. */
static int standardize_time(tbox_buffer_t *text, size_t start, dfile_kind_t kind)
{
    const tbox_slice_t given = tbox_slice_from(tbox_buffer_slice(text), start);
    tbox_time_t time;
    char standard[TBOX_TIME_SIZE];
    if (given.size == 0)
        return 0;
    if (!tbox_time_parse(given, &time)) {
        tbox_time_refuse(given);
        return WHERE_REFUSED;
    }
    time.has_clock = kind == DFILE_TIME;
    text->size = start;
    return tbox_buffer_add(text, (tbox_slice_t){standard, tbox_time_print(&time, standard)});
}

static int apply(where_call_t *call)
{
    const where_extension_t *extension = extension_of(call->node);
    const size_t count = call->culprit = call->node->count, start = call->text->size;
    tbox_slice_t arguments[MOST_ARGUMENTS];
    for (size_t i = 0; i < count; i++)
        arguments[i] = call->arguments[i].text;
    if (extension->call(extension->context, arguments, count, call->text) < 0) {
        tbox_prefix_error("%s", extension->name);
        return WHERE_FAULT;
    }
    if (where_is_time(call->node))
        return standardize_time(call->text, start, extension->kind);
    return where_check_size(call->text->size - start);
}

static int numbers(where_run_t *run, const where_node_t *node, where_numbers_t *result)
{
    dfile_texts_t texts;
    return where_each_text(run, node, &texts) < 0 ? -1
                                                  : where_read_numbers(run, node, texts, result);
}

const where_function_t *where_adopt(where_expression_t *expression,
                                    const where_extension_t *extension)
{
    expression->calls_out = true;
    adopted_t *adopted = where_allocate(expression, 1, sizeof *adopted);
    if (adopted == NULL)
        return NULL;
    *adopted = (adopted_t){
        {extension->name, "X...", "[e*", extension->kind, prepare, .apply = apply}, extension};
    if (extension->kind == DFILE_NUMBER)
        adopted->function.numbers = numbers;
    else
        adopted->function.texts = where_each_text;
    return &adopted->function;
}
