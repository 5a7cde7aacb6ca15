/* Any text is refused, or gives a tree that reads back the same once it has been printed. */
#include "sexpr.h"
#include "harness.h"
#include "tbox/text.h"

static void add(tbox_buffer_t *text, const char *bytes, size_t size)
{
    require(tbox_buffer_add(text, (tbox_slice_t){bytes, size}) == 0);
}

static void print(const sexpr_t *node, tbox_buffer_t *text)
{
    require(node->line > 0 && node->column > 0);
    if (node->text == NULL) {
        add(text, "(", 1);
        for (size_t i = 0; i < node->count; i++)
            print(&node->items[i], text);
        add(text, ")", 1);
        return;
    }
    require(node->bare <= strlen(node->text));
    add(text, "\"", 1);
    for (const char *at = node->text; *at != '\0'; at++) {
        add(text, "\\", *at == '"');
        add(text, at, 1);
    }
    add(text, "\" ", 2);
}

/* An atom that ends in a backslash cannot be put in quotes. */
static bool is_printable(const sexpr_t *node)
{
    for (size_t i = 0; i < node->count; i++)
        if (!is_printable(&node->items[i]))
            return false;
    return node->text == NULL || !tbox_ends_ignoring_case(tbox_slice_of(node->text), "\\");
}

static void require_equal(const sexpr_t *a, const sexpr_t *b)
{
    require(a->count == b->count && (a->text == NULL) == (b->text == NULL));
    require(a->text == NULL || strcmp(a->text, b->text) == 0);
    for (size_t i = 0; i < a->count; i++)
        require_equal(&a->items[i], &b->items[i]);
}

void fuzz_one(tbox_slice_t input)
{
    sexpr_t *tree = sexpr_load(fuzz_file("text", input));
    if (tree == NULL) {
        fuzz_check_reason();
    } else if (is_printable(tree)) {
        tbox_buffer_t text = {0};
        print(tree, &text);
        sexpr_t *again = sexpr_parse(text.data, "printed");
        require(again != NULL);
        require_equal(tree, again);
        sexpr_free(again);
        tbox_buffer_free(&text);
    }
    sexpr_free(tree);
}
