/* The S-expression parser. */
#include "sexpr.h"
#include "support.h"

static void atoms_lose_their_quotes_and_escapes(void **state)
{
    (void)state;
    static const char *const atoms[] = {
        "plain", "two words", "\\(a\\)\nb", "say \"hi\"", "a b(c)\"", "\\1",
        "",      "",          "'x",         "-F| ",       ";",
    };
    sexpr_t *list =
        sexpr_parse("; a comment (\n( plain \"two words\" \"\\(a\\)\nb\" \"say \\\"hi\\\"\"\n"
                    "  ; another )\n a\\ b\\(c\\)\\\" \\1 ' \"\" 'x -F\"| \" \";\" )",
                    "text");
    require(list != NULL);
    assert_int_equal(list->count, TBOX_COUNT(atoms));
    for (size_t i = 0; i < TBOX_COUNT(atoms); i++)
        assert_string_equal(list->items[i].text, atoms[i]);
    assert_int_equal(list->items[4].line, 5);
    assert_int_equal(list->items[4].column, 2);
    sexpr_free(list);
}

/* Appends the tree, with no spaces inside its parentheses. */
static void print(const sexpr_t *node, char **to)
{
    *to = stpcpy(*to, node->text != NULL ? node->text : "(");
    for (size_t i = 0; i < node->count; i++) {
        *to = stpcpy(*to, i > 0 ? " " : "");
        print(&node->items[i], to);
    }
    *to = stpcpy(*to, node->text != NULL ? "" : ")");
}

static void a_semicolon_is_a_comment_a_word_or_an_error(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"( a ) ; it's \"done :)", "(a)"},
        {"( a );", "(a)"},
        {"( a ( b ) ; one (of two)\r\n ( c );; 2) the last\n)", "(a (b) (c))"},
        {"( ; \")\" \\)\n a )", "(a)"},
        {"( split $a ; 2 ) ; second", "(split $a ; 2)"},
        {"( split ( trim $a ) ; \"(\" ( ; ;x ) )", "(split (trim $a) ; ( (; ;x))"},
        {"( a b;\n c;d )", "(a b; c;d)"},
        {"( a b ; text\n)", NULL},
        {"( a\n b ; c )", NULL},
        {"( a \"(\n)\" ; text\n)", NULL},
        {"( a \\) ; text\n)", NULL},
        {"( concat ( a ) ; \n b )", NULL},
    };
    for (size_t i = 0; i < TBOX_COUNT(cases); i++) {
        sexpr_t *tree = sexpr_parse(cases[i][0], "f");
        require((tree == NULL) == (cases[i][1] == NULL));
        if (tree == NULL) {
            assert_non_null(strstr(tbox_error(), "could be a comment or a word"));
            continue;
        }
        char text[64], *to = text;
        print(tree, &to);
        assert_string_equal(text, cases[i][1]);
        sexpr_free(tree);
    }
}

static void faults_are_placed(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"( a\n  ( b ( c )", "f:2:3: unbalanced parentheses: this '(' is never closed"},
        {"( a ) )", "f:1:7: unbalanced parentheses: this ')' closes nothing"},
        {"( a \"b )", "f:1:5: this quote is never closed"},
        {"( a ) ( b )", "f:1:7: text follows the end of the expression; check the parentheses"},
        {" \n; only this", "f: there is no expression in it"},
        {"# shell style\n( a )", "f:1:1: unexpected '#'; comments here start with ';'"},
    };
    for (size_t i = 0; i < TBOX_COUNT(cases); i++) {
        assert_null(sexpr_parse(cases[i][0], "f"));
        assert_string_equal(tbox_error(), cases[i][1]);
    }
}

static sexpr_t *parse_nested(size_t depth)
{
    char text[2 * SEXPR_DEEPEST + 3] = "";
    memset(text, '(', depth);
    memset(text + depth, ')', depth);
    return sexpr_parse(text, "f");
}

static void nesting_is_limited(void **state)
{
    (void)state;
    sexpr_t *deepest = parse_nested(SEXPR_DEEPEST);
    assert_non_null(deepest);
    sexpr_free(deepest);
    assert_null(parse_nested(SEXPR_DEEPEST + 1));
    assert_string_equal(tbox_error(), "f:1:257: lists are nested deeper than the limit of 256");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(atoms_lose_their_quotes_and_escapes),
        cmocka_unit_test(a_semicolon_is_a_comment_a_word_or_an_error),
        cmocka_unit_test(faults_are_placed),
        cmocka_unit_test(nesting_is_limited),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
