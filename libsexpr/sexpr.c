/* The parser itself is in libtbox, so that libdfile can read layouts without this library. */
#include "tbox/sexpr.h"

sexpr_t *sexpr_parse(const char *text, const char *source)
{
    return tbox_sexpr_parse(text, source);
}

sexpr_t *sexpr_load(const char *path)
{
    return tbox_sexpr_load(path);
}

void sexpr_free(sexpr_t *root)
{
    tbox_sexpr_free(root);
}

bool sexpr_is(const sexpr_t *node, const char *keyword)
{
    return tbox_sexpr_is(node, keyword);
}
