/* Compiling the formulas of a group or a window. */
#include "formulas.h"

static void release(void *context)
{
    flow_formulas_t *formulas = context;
    free(formulas->items);
    free(formulas->shown);
}

flow_formulas_t *flow_formulas_new(flow_run_t *run, const dfile_layout_t *like)
{
    flow_formulas_t *formulas = flow_own(run, flow_allocate(run, 1, sizeof *formulas), release);
    if (formulas == NULL || (formulas->working = flow_new_layout(run, like)) == NULL ||
        (formulas->output = flow_new_layout(run, like)) == NULL)
        return NULL;
    formulas->run = run;
    return formulas;
}

/* The field's number keeps its name apart from the others'. */
static int add_hidden(dfile_layout_t *layout, const char *name, dfile_type_t type)
{
    char *hidden = tbox_format("(%s #%zu)", name, layout->count + 1);
    type.invented = 0;
    type.is_hidden = true;
    const int status = hidden ? dfile_layout_add_typed(layout, tbox_slice_of(hidden), type) : -1;
    free(hidden);
    return status;
}

ssize_t flow_formulas_hide(flow_formulas_t *formulas, const char *name, dfile_type_t type)
{
    dfile_layout_t *working = formulas->working;
    return add_hidden(working, name, type) < 0 ? -1 : (ssize_t)working->count - 1;
}

/* Earlier expressions keep the layout that they know, so this starts another. */
static int retire(flow_formulas_t *formulas, size_t retired)
{
    const dfile_layout_t *old = formulas->working;
    if ((formulas->working = flow_new_layout(formulas->run, old)) == NULL)
        return -1;
    for (size_t field = 0; field < old->count; field++)
        if ((field == retired ? add_hidden(formulas->working, old->names[field], old->types[field])
                              : flow_copy_field(formulas->working, NULL, old, field)) < 0)
            return -1;
    return 0;
}

ssize_t flow_formulas_show(flow_formulas_t *formulas, const char *name, dfile_type_t type)
{
    dfile_layout_t *output = formulas->output;
    const size_t field = formulas->working->count;
    ssize_t place = dfile_layout_find(output, tbox_slice_of(name));
    type.is_hidden = false;
    if (place >= 0) {
        type.invented = output->types[place].invented;
        output->types[place] = type;
        if (retire(formulas, formulas->shown[place]) < 0)
            return -1;
    } else {
        place = (ssize_t)output->count;
        if (TBOX_RESERVE(formulas->shown, formulas->shown_capacity, output->count + 1) < 0 ||
            dfile_layout_add_typed(output, tbox_slice_of(name), type) < 0)
            return -1;
    }
    formulas->shown[place] = field;
    if (dfile_layout_add_typed(formulas->working, tbox_slice_of(name), type) < 0)
        return -1;
    return (ssize_t)field;
}

int flow_formulas_add(flow_formulas_t *formulas, const char *name, const sexpr_t *node,
                      where_scope_t scope)
{
    scope.layout = formulas->working;
    const where_expression_t *expression =
        flow_new_expression(formulas->run, node, scope, WHERE_VALUE);
    if (expression == NULL ||
        TBOX_RESERVE(formulas->items, formulas->capacity, formulas->count + 1) < 0)
        return -1;
    const ssize_t field = flow_formulas_show(formulas, name, where_expression_type(expression));
    if (field < 0)
        return -1;
    formulas->items[formulas->count++] = (flow_formula_t){expression, (size_t)field};
    return 0;
}

int flow_formulas_show_all(flow_formulas_t *formulas)
{
    formulas->output = formulas->working;
    if (TBOX_RESERVE(formulas->shown, formulas->shown_capacity, formulas->working->count) < 0)
        return -1;
    for (size_t field = 0; field < formulas->working->count; field++)
        formulas->shown[field] = field;
    return 0;
}

int flow_formula_evaluate(const flow_formula_t *formula, dfile_frame_t *frame)
{
    return where_evaluate(formula->expression, frame, &frame->vectors[formula->field]);
}

int flow_formulas_cut(const flow_formulas_t *formulas, dfile_frame_t *frame)
{
    const size_t count = formulas->output->count;
    dfile_vector_t *vectors = tbox_stack_push(frame->stack, count, sizeof *vectors);
    if (vectors == NULL)
        return -1;
    for (size_t field = 0; field < count; field++)
        vectors[field] = frame->vectors[formulas->shown[field]];
    frame->vectors = vectors;
    frame->layout = formulas->output;
    return 0;
}
