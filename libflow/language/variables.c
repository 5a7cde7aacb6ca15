/* ${NAME} in a flow. Variables are filled in after parsing, so no value can change the shape of the
 * tree; and a value's bytes do not count as bare, so a $ or a tick among them means nothing. */
#include "syntax.h"
#include "tbox/control.h"
#include "tbox/text.h"

static int expand_word(flow_run_t *run, sexpr_t *node, tbox_buffer_t *text)
{
    text->size = 0;
    for (tbox_slice_t rest = tbox_slice_of(node->text), name; rest.size > 0;) {
        const size_t size = tbox_match_variable(rest, &name);
        tbox_slice_t part = {rest.data, 1};
        if (size > 0) {
            char *variable = flow_allocate(run, name.size + 1, 1);
            if (variable == NULL)
                return -1;
            const char *value = tbox_control_variable(memcpy(variable, name.data, name.size));
            if (value == NULL)
                return sexpr_fail(node, "the environment variable %s is not set", variable);
            part = tbox_slice_of(value);
            node->bare = tbox_min(node->bare, text->size);
            node->expanded = true;
        }
        if (tbox_buffer_add(text, part) < 0)
            return -1;
        rest = tbox_slice_from(rest, tbox_max(size, 1));
    }
    char *word = flow_allocate(run, text->size + 1, 1);
    if (word == NULL)
        return -1;
    node->text = memcpy(word, tbox_buffer_slice(text).data, text->size);
    return 0;
}

static int expand(flow_run_t *run, sexpr_t *node, tbox_buffer_t *text)
{
    if (node->text != NULL)
        return strstr(node->text, "${") != NULL ? expand_word(run, node, text) : 0;
    for (size_t i = 0; i < node->count; i++)
        if (expand(run, (sexpr_t *)&node->items[i], text) < 0)
            return -1;
    return 0;
}

int flow_expand_variables(flow_run_t *run, sexpr_t *node)
{
    tbox_buffer_t text = {0};
    int status = expand(run, node, &text);
    tbox_buffer_free(&text);
    return status;
}

/* A path's own ${NAME} is filled in when it is opened, but by now any that is left is a value's. */
const char *flow_parse_dfile_name(const sexpr_t *word, const char *expected)
{
    const char *text = sexpr_atom(word, expected);
    for (const char *at = text; at != NULL && (at = strstr(at, "${")) != NULL; at++) {
        tbox_slice_t name;
        if (tbox_match_variable(tbox_slice_of(at), &name) > 0) {
            sexpr_fail(word, "a variable is data, so the path %s cannot name another variable",
                       tbox_show(tbox_slice_of(text)).text);
            return NULL;
        }
    }
    return text;
}
