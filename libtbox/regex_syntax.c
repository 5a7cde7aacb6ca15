/* Reading the text of a POSIX regular expression. */
#include "regex_syntax.h"

#include "tbox/regex.h"

size_t tbox_bracket_size(const char *pattern)
{
    if (pattern[0] != '[')
        return 0;
    const char *at = pattern + 1 + (pattern[1] == '^');
    for (at += *at == ']'; *at != ']'; at++) {
        if (at[0] == '[' && at[1] != '\0' && strchr(":.=", at[1]) != NULL) {
            const char *close = strstr(at + 2, (const char[]){at[1], ']', '\0'});
            at = close != NULL ? close + 1 : at;
        }
        if (*at == '\0')
            return 0;
    }
    return (size_t)(at + 1 - pattern);
}

size_t tbox_pattern_item_size(const char *pattern)
{
    return pattern[0] == '\\' && pattern[1] != '\0' ? 2 : tbox_max(tbox_bracket_size(pattern), 1);
}

static const struct {
    char letter;
    const char *outside, *inside; /* what to write for it, outside brackets and inside them */
} escapes[] = {
    {'d', "[0-9]", "0-9"},
    {'D', "[^0-9]", "[^0-9] as brackets of their own"},
    {'s', NULL, "[:space:]"},
    {'S', NULL, "[^[:space:]] as brackets of their own"},
    {'w', NULL, "[:alnum:]_"},
    {'W', NULL, "[^[:alnum:]_] as brackets of their own"},
    {'t', "the tab itself, or [[:blank:]]", "the tab itself, or [:blank:]"},
    {'n', "the newline itself, or [[:space:]]", "the newline itself, or [:space:]"},
    {'r', "the CR itself, or [[:space:]]", "the CR itself, or [:space:]"},
};

static int check_escape(char letter, bool in_brackets)
{
    const char *advice = NULL;
    for (size_t i = 0; i < TBOX_COUNT(escapes); i++)
        if (escapes[i].letter == letter)
            advice = in_brackets ? escapes[i].inside : escapes[i].outside;
    const bool is_letter = (letter | ' ') >= 'a' && (letter | ' ') <= 'z';
    if (advice == NULL && !in_brackets && is_letter && strchr("bBsSwW", letter) == NULL)
        advice = "the character that is meant";
    if (advice == NULL)
        return 0;
    return tbox_fail("a POSIX regular expression has no \\%c%s; write %s, or \\\\ for a backslash",
                     letter, in_brackets ? " in brackets" : "", advice);
}

int tbox_check_escapes(const char *pattern)
{
    const char *bracket_end = pattern;
    for (const char *at = pattern; *at != '\0'; at++) {
        if (at >= bracket_end)
            bracket_end = at + tbox_bracket_size(at);
        if (at[0] != '\\' || at[1] == '\0')
            continue;
        const bool in_brackets = at < bracket_end;
        if (check_escape(*++at, in_brackets) < 0)
            return -1;
    }
    return 0;
}
