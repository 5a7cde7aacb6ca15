/* The installed API: filters that a dfile's handle keeps. */
#include "dfile/handle.h"
#include "where/filter.h"

static int narrow(void *where, dfile_batch_t *batch)
{
    return where_narrow(where, batch);
}

static void release(void *where)
{
    where_free(where);
}

where_t *where_compile_sexpr(dfile_t *dfile, const sexpr_t *expression)
{
    const dfile_layout_t *layout = dfile_handle_layout(dfile);
    where_t *where = layout != NULL && expression != NULL ? where_new(expression, layout) : NULL;
    if (where == NULL) {
        dfile_handle_fail(dfile);
        return NULL;
    }
    return dfile_handle_keep(dfile, (dfile_filter_t){narrow, where}, release) == 0 ? where : NULL;
}

where_t *where_compile(dfile_t *dfile, const char *filter)
{
    sexpr_t *expression = where_load(filter);
    where_t *where = where_compile_sexpr(dfile, expression);
    sexpr_free(expression);
    return where;
}

int where_apply(dfile_t *dfile, where_t *where)
{
    return dfile_handle_apply(dfile, where);
}

int where_test(dfile_t *dfile, where_t *where)
{
    if (where != NULL && dfile != NULL && dfile->error != Dfile_failed &&
        where_needs_places(where)) {
        tbox_set_error("where_test cannot run a filter that has source-file or record-number; "
                       "use where_apply");
        return dfile_handle_fail(dfile);
    }
    return dfile_handle_test(dfile, where);
}
