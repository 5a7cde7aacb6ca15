/* An expression as text on one line, for people to read. */
#include "tbox/sexpr.h"

static int print_atom(const sexpr_t *atom, tbox_buffer_t *text)
{
    const char *word = atom->text;
    if (!atom->quoted && *word != '\0' && strpbrk(word, " \t\r\n()\"") == NULL)
        return tbox_buffer_add(text, tbox_slice_of(word));
    int status = tbox_buffer_format(text, "%.*s\"", (int)atom->bare, word);
    for (word += atom->bare; *word != '\0' && status == 0; word++)
        status = tbox_buffer_format(text, "%s%c", *word == '"' ? "\\" : "", *word);
    return status < 0 ? -1 : tbox_buffer_format(text, "\"");
}

int tbox_sexpr_print(const sexpr_t *node, tbox_buffer_t *text)
{
    if (node->text != NULL)
        return print_atom(node, text);
    int status = tbox_buffer_format(text, "( ");
    for (size_t i = 0; i < node->count && status == 0; i++)
        status = tbox_sexpr_print(&node->items[i], text) < 0 ? -1 : tbox_buffer_format(text, " ");
    return status < 0 ? -1 : tbox_buffer_format(text, ")");
}
