/* The library's own variables, for a program that binds none to a dfile's fields. */
#include "api.h"

dfile_variables_t *dfile_variables_new(const dfile_layout_t *layout, dfile_bind_t **binds)
{
    if ((*binds = tbox_new(layout->count, sizeof **binds)) == NULL)
        return NULL;
    dfile_variables_t *variables =
        tbox_new(1, sizeof *variables + layout->count * sizeof variables->of[0]);
    if (variables == NULL)
        return NULL;
    variables->users = 1;
    variables->count = layout->count;
    dfile_variables_clear(variables);
    for (size_t field = 0; field < layout->count; field++)
        (*binds)[field] = (dfile_bind_t){layout->names[field], &variables->of[field].value,
                                         &variables->of[field].length, (unsigned short)field};
    return variables;
}

/* A program that sets only a value's address then writes the whole string. */
void dfile_variables_clear(dfile_variables_t *variables)
{
    for (size_t field = 0; field < variables->count; field++) {
        variables->of[field].value = NULL;
        variables->of[field].length = DFILE_TERMINATED;
    }
}

void dfile_variables_release(dfile_variables_t *variables)
{
    if (variables != NULL && --variables->users == 0)
        free(variables);
}
