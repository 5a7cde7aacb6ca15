/* Making JSON of values. */
#include "call.h"
#include "dfile/json_text.h"
#include "functions.h"
#include "sexpr/clause.h"

static int prepare(where_expression_t *expression, where_node_t *node)
{
    (void)expression;
    if (node->count % 2 != 0)
        return sexpr_fail(node->source, "expected ( json-object KEY X [KEY X]... )");
    node->type.was_json_text = true;
    node->added_size = 4 * node->count;
    return 0;
}

static int object(where_call_t *call)
{
    const where_node_t *node = call->node;
    const size_t start = call->text->size;
    for (size_t i = 0; i < node->count; i++) {
        const bool is_key = i % 2 == 0;
        const dfile_type_t type =
            is_key ? (dfile_type_t){.kind = DFILE_TEXT} : node->arguments[i].type;
        if (tbox_buffer_add(call->text, tbox_slice_of(i == 0 ? "{" : is_key ? "," : ":")) < 0)
            return -1;
        call->culprit = i;
        const int status = dfile_json_add_value(call->text, call->arguments[i].text, type) < 0
                               ? WHERE_FAULT
                               : where_check_size(call->text->size - start);
        if (status != 0)
            return status;
    }
    return tbox_buffer_add(call->text, tbox_slice_of("}"));
}

const where_function_t where_json[] = {
    {"json-object", "KEY X [KEY X]...", "ee*", DFILE_UNTYPED, prepare, WHERE_GIVES_TEXT(object)},
    {0},
};
