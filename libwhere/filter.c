/* Filters: conditions on batches, each seen as a frame. */
#include "where/filter.h"

#include <pthread.h>
#include <unistd.h>

#include "sexpr/clause.h"
#include "where/expression.h"

/* A thread borrows a stack for each batch. */
typedef struct workspace {
    tbox_stack_t stack;
    struct workspace *next;
} workspace_t;

struct where {
    const dfile_layout_t *layout;
    where_expression_t *condition;
    pthread_mutex_t lock;
    workspace_t *idle;
};

/* Text such as "price > 500", which is no file's name, gets the filter that it seems to mean. */
static void suggest_filter(const char *text)
{
    const size_t name_size = strcspn(text, "<>=!");
    const char *sign = text + name_size, *after = sign + strspn(sign, "<>=!");
    tbox_slice_t name = tbox_slice_trim((tbox_slice_t){text, name_size});
    tbox_slice_t operator= {sign, (size_t)(after - sign)};
    const tbox_slice_t value = tbox_slice_trim(tbox_slice_of(after));
    if (name.size == 0 || operator.size == 0 || operator.size> 2 || value.size == 0)
        return;
    name = tbox_slice_from(name, name.data[0] == '$');
    if (tbox_slice_starts(operator, "==") || tbox_slice_starts(operator, "<>"))
        operator= tbox_slice_of(*sign == '=' ? "=" : "!=");
    const bool is_one_word = strcspn(value.data, " '") >= value.size;
    if (!is_one_word || memchr(name.data, ' ', name.size) != NULL)
        tbox_fail_remedy("a filter is written as in '( where ( and ( > $price 500 ) ( = $state TN "
                         ") ) )'");
    else
        tbox_set_error("%s; a filter is written '( where ( %.*s $%.*s %.*s ) )'", tbox_error(),
                       (int)operator.size, operator.data, (int)name.size, name.data,
                       (int)value.size, value.data);
}

sexpr_t *where_load(const char *filter)
{
    if (filter[strspn(filter, " \t\r\n")] == '(')
        return sexpr_parse(filter, "filter");
    sexpr_t *expression = sexpr_load(filter);
    if (expression == NULL && access(filter, F_OK) < 0)
        suggest_filter(filter);
    return expression;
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
    *where = (where_t){.layout = layout, .lock = PTHREAD_MUTEX_INITIALIZER};
    where->condition = where_expression_new(&expression->items[1],
                                            &(where_scope_t){.layout = layout}, WHERE_CONDITION);
    if (where->condition != NULL)
        return where;
    where_free(where);
    return NULL;
}

static workspace_t *borrow(where_t *where)
{
    pthread_mutex_lock(&where->lock);
    workspace_t *workspace = where->idle;
    if (workspace != NULL)
        where->idle = workspace->next;
    pthread_mutex_unlock(&where->lock);
    return workspace != NULL ? workspace : tbox_new(1, sizeof *workspace);
}

static void give_back(where_t *where, workspace_t *workspace)
{
    tbox_stack_pop_to(&workspace->stack, (tbox_mark_t){0});
    pthread_mutex_lock(&where->lock);
    workspace->next = where->idle;
    where->idle = workspace;
    pthread_mutex_unlock(&where->lock);
}

int where_narrow(where_t *where, dfile_batch_t *batch)
{
    workspace_t *workspace = borrow(where);
    if (workspace == NULL)
        return -1;
    dfile_origin_t origin = {0};
    dfile_frame_t frame = {.layout = where->layout, .stack = &workspace->stack, .origin = &origin};
    const bool done =
        dfile_frame_view(&frame, batch) == 0 && where_select(where->condition, &frame, NULL) == 0;
    give_back(where, workspace);
    if (!done)
        return -1;
    batch->count = frame.count;
    return dfile_origin_check(&origin);
}

const where_expression_t *where_condition(const where_t *where)
{
    return where->condition;
}

void where_uses(const where_t *where, bool used[])
{
    where_expression_uses(where->condition, used);
}

bool where_needs_places(const where_t *where)
{
    return where_expression_uses(where->condition, NULL);
}

void where_free(where_t *where)
{
    if (where == NULL)
        return;
    while (where->idle != NULL) {
        workspace_t *workspace = where->idle;
        where->idle = workspace->next;
        tbox_stack_free(&workspace->stack);
        free(workspace);
    }
    pthread_mutex_destroy(&where->lock);
    where_expression_free(where->condition);
    free(where);
}
