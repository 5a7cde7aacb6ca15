/* Recursive descent. The items of open lists wait on one stack; when a list closes, its items move
 * to the tree's arena as an array. */
#include "tbox/control.h"
#include "tbox/sexpr.h"
#include "tbox/text.h"

typedef struct {
    sexpr_t root; /* first, so that the root leads back to the tree */
    tbox_arena_t arena;
} tree_t;

typedef struct {
    const char *at, *line_start, *source;
    unsigned line;
    enum { LINE_START, PARENTHESIS, WORD } last; /* what was read last, spaces apart */
    unsigned list_line;                          /* where the innermost open list began, or 0 */
    const char *enclosed_end; /* up to here, the text is known to be in a list of one line */
    tbox_arena_t *arena;
    tbox_buffer_t atom;
    sexpr_t *stack;
    size_t stack_size, stack_capacity;
} parser_t;

static bool is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static char take(parser_t *parser)
{
    char c = *parser->at++;
    if (c == '\n') {
        parser->line++;
        parser->line_start = parser->at;
        parser->last = LINE_START;
    }
    return c;
}

static bool is_escape(const char *at)
{
    return at[0] == '\\' && at[1] != '\0' && strchr(" \t\n()\"", at[1]) != NULL;
}

/* Whether the innermost open list both began on this line and ends on it. */
static bool is_enclosed(parser_t *parser)
{
    if (parser->at < parser->enclosed_end)
        return true;
    if (parser->list_line != parser->line)
        return false;
    size_t depth = 1;
    bool in_quotes = false;
    for (const char *at = parser->at; *at != '\0' && *at != '\n'; at++) {
        if (in_quotes ? at[0] == '\\' && at[1] == '"' : is_escape(at) && at[1] != '\n') {
            at++;
        } else if (*at == '"') {
            in_quotes = !in_quotes;
        } else if (!in_quotes && *at == '(') {
            depth++;
        } else if (!in_quotes && *at == ')' && --depth == 0) {
            parser->enclosed_end = at;
            return true;
        }
    }
    return false;
}

/* A comment starts a line, or has text and follows a parenthesis. Within a list, a lone ';' after a
 * parenthesis might well be an argument, so it is no comment. */
static bool is_at_comment(parser_t *parser)
{
    if (*parser->at != ';' || parser->last == WORD)
        return false;
    if (parser->last == LINE_START)
        return true;
    const char next = parser->at[1 + strspn(parser->at + 1, " \t\r")];
    const bool has_text = next != '\n' && next != '\0';
    return (has_text || parser->list_line == 0) && !is_enclosed(parser);
}

static void skip_space(parser_t *parser)
{
    for (;;) {
        if (is_at_comment(parser))
            parser->at += strcspn(parser->at, "\n");
        if (!is_space(*parser->at))
            return;
        take(parser);
    }
}

static sexpr_t node_here(const parser_t *parser)
{
    return (sexpr_t){.source = parser->source,
                     .line = parser->line,
                     .column = (unsigned)(parser->at - parser->line_start) + 1};
}

static int keep_byte(parser_t *parser)
{
    char c = take(parser);
    return tbox_buffer_add(&parser->atom, (tbox_slice_t){&c, 1});
}

static int read_quoted(parser_t *parser)
{
    sexpr_t opening = node_here(parser);
    take(parser);
    while (*parser->at != '"') {
        if (*parser->at == '\0')
            return tbox_sexpr_fail(&opening, "this quote is never closed");
        if (parser->at[0] == '\\' && parser->at[1] == '"')
            take(parser);
        if (keep_byte(parser) < 0)
            return -1;
    }
    take(parser);
    return 0;
}

static int read_atom(parser_t *parser, sexpr_t *node)
{
    if (*parser->at == ';' && !is_enclosed(parser))
        return tbox_sexpr_fail(node, "this ';' could be a comment or a word; put a comment after a "
                                     "parenthesis or on a line of its own, and a word in quotes");
    parser->atom.size = 0;
    for (char c; (c = *parser->at) != '\0' && c != '(' && c != ')' && !is_space(c);) {
        const bool escape = is_escape(parser->at);
        if (escape)
            take(parser);
        if (c == '"' || escape)
            node->quoted = true;
        if ((c == '"' ? read_quoted(parser) : keep_byte(parser)) < 0)
            return -1;
        if (!node->quoted)
            node->bare++;
    }
    parser->last = WORD;
    tbox_slice_t text = tbox_buffer_slice(&parser->atom);
    if (!node->quoted && tbox_slice_equal(text, tbox_slice_of("'"))) {
        text.size = node->bare = 0;
        node->quoted = true;
    }
    node->text = tbox_arena_string(parser->arena, text);
    return node->text != NULL ? 0 : -1;
}

static int read_node(parser_t *parser, sexpr_t *node, int depth);

/* Reads up to a ')' or the end of the text. */
static int read_items(parser_t *parser, sexpr_t *list, int depth)
{
    size_t first = parser->stack_size;
    for (skip_space(parser); *parser->at != ')' && *parser->at != '\0'; skip_space(parser)) {
        sexpr_t item;
        if (read_node(parser, &item, depth) < 0 ||
            TBOX_RESERVE(parser->stack, parser->stack_capacity, parser->stack_size + 1) < 0)
            return -1;
        parser->stack[parser->stack_size++] = item;
    }

    list->count = parser->stack_size - first;
    sexpr_t *items = tbox_arena_new(parser->arena, list->count, sizeof *items);
    if (items == NULL)
        return -1;
    for (size_t at = first; at < parser->stack_size; at++)
        items[at - first] = parser->stack[at];
    list->items = items;
    parser->stack_size = first;
    return 0;
}

static int read_list(parser_t *parser, sexpr_t *list, int depth)
{
    if (depth == SEXPR_DEEPEST)
        return tbox_sexpr_fail(list, "lists are nested deeper than the limit of %d", SEXPR_DEEPEST);
    const unsigned outer_line = parser->list_line;
    parser->list_line = list->line;
    take(parser);
    parser->last = PARENTHESIS;
    if (read_items(parser, list, depth + 1) < 0)
        return -1;
    if (*parser->at == '\0')
        return tbox_sexpr_fail(list, "unbalanced parentheses: this '(' is never closed");
    take(parser);
    parser->last = PARENTHESIS;
    parser->list_line = outer_line;
    return 0;
}

static int read_node(parser_t *parser, sexpr_t *node, int depth)
{
    *node = node_here(parser);
    if (*parser->at == ')')
        return tbox_sexpr_fail(node, "unbalanced parentheses: this ')' closes nothing");
    return *parser->at == '(' ? read_list(parser, node, depth) : read_atom(parser, node);
}

static int read_whole(parser_t *parser, sexpr_t *root, bool many)
{
    skip_space(parser);
    if (*parser->at == '\0')
        return tbox_fail("%s: there is no expression in it", parser->source);
    *root = node_here(parser);
    if (*parser->at == '#')
        return tbox_sexpr_fail(root, "unexpected '#'; comments here start with ';'");
    if ((many ? read_items : read_node)(parser, root, 0) < 0)
        return -1;
    skip_space(parser);
    if (*parser->at == '\0')
        return 0;
    sexpr_t extra;
    if (read_node(parser, &extra, 0) < 0)
        return -1;
    return tbox_sexpr_fail(&extra, "text follows the end of the expression; check the parentheses");
}

static sexpr_t *parse(const char *text, const char *source, bool many)
{
    tree_t *tree = tbox_new(1, sizeof *tree);
    if (tree == NULL)
        return NULL;
    parser_t parser = {.at = text,
                       .line_start = text,
                       .source = tbox_arena_string(&tree->arena, tbox_slice_of(source)),
                       .line = 1,
                       .enclosed_end = text,
                       .arena = &tree->arena};
    int status = parser.source != NULL ? read_whole(&parser, &tree->root, many) : -1;
    tbox_buffer_free(&parser.atom);
    free(parser.stack);
    if (status < 0) {
        tbox_sexpr_free(&tree->root);
        return NULL;
    }
    return &tree->root;
}

sexpr_t *tbox_sexpr_parse(const char *text, const char *source)
{
    return parse(text, source, false);
}

sexpr_t *tbox_sexpr_parse_all(const char *text, const char *source)
{
    return parse(text, source, true);
}

sexpr_t *tbox_sexpr_load(const char *path)
{
    tbox_buffer_t text = {0};
    sexpr_t *root = tbox_control_load(path, &text) == 0 ? tbox_sexpr_parse(text.data, path) : NULL;
    tbox_buffer_free(&text);
    return root;
}

void tbox_sexpr_free(sexpr_t *root)
{
    tree_t *tree = (tree_t *)root;
    if (tree != NULL)
        tbox_arena_free(&tree->arena);
    free(tree);
}
