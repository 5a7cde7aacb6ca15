/* Reading the text of a POSIX regular expression. */
#include "regex_syntax.h"

#include "tbox/regex.h"
#include "tbox/utf8.h"

/* This is room for all of Unicode, and as much again. */
enum { LONGEST_SPELLING = 9 << 20 };

/* The size of [:alpha:], [.a.] or [=a=], within brackets; or 0. */
static size_t named_size(const char *at)
{
    if (at[0] != '[' || at[1] == '\0' || strchr(":.=", at[1]) == NULL)
        return 0;
    const char *close = strstr(at + 2, (const char[]){at[1], ']', '\0'});
    return close != NULL ? (size_t)(close + 2 - at) : 0;
}

size_t tbox_bracket_size(const char *pattern)
{
    if (pattern[0] != '[')
        return 0;
    const char *at = pattern + 1 + (pattern[1] == '^');
    for (at += *at == ']'; *at != ']'; at += tbox_max(named_size(at), 1))
        if (*at == '\0')
            return 0;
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

bool tbox_pattern_sees_characters(const char *pattern)
{
    for (const char *at = pattern; *at != '\0'; at += tbox_pattern_item_size(at))
        if (at[0] == '.' || (at[0] == '[' && at[1] == '^') ||
            (at[0] == '\\' && strchr("bBsSwW<>", at[1]) != NULL))
            return true;
    return strstr(pattern, "[:") != NULL;
}

bool tbox_pattern_looks_back(const char *pattern)
{
    for (const char *at = pattern; *at != '\0'; at += tbox_pattern_item_size(at))
        if (*at == '^')
            return true;
    return false;
}

static int add_characters(uint32_t first, uint32_t last, tbox_buffer_t *result)
{
    if (tbox_buffer_reserve(result, 4 * ((size_t)last - first + 1)) < 0)
        return -1;
    char *to = result->data + result->size;
    for (uint32_t code = first; code <= last; code++)
        if (code < 0xd800 || code > 0xdfff) /* surrogates are no characters */
            to = tbox_utf8_put(to, code);
    result->size = (size_t)(to - result->data);
    return result->size <= LONGEST_SPELLING
               ? 0
               : tbox_fail("its ranges hold more than two million characters");
}

/* Appends the member of a bracket expression that is at *at, and moves past it. */
static int spell_member(const char **at, const char *close, tbox_buffer_t *result)
{
    const char *const start = *at;
    if ((*at += named_size(start)) == start) {
        const uint32_t first = tbox_utf8_take(at);
        const char *const dash = *at;
        uint32_t last = first;
        if (dash[0] == '-' && dash + 1 < close && named_size(dash + 1) == 0) {
            ++*at;
            last = tbox_utf8_take(at);
        }
        if (last < first)
            return tbox_fail("the range %.*s runs backwards", (int)(*at - start), start);
        if (first < 0x80 && last >= 0x80 && tbox_buffer_format(result, "%c-\x7f", *start) < 0)
            return -1;
        if (last >= 0x80)
            return add_characters(first < 0x80 ? 0x80 : first, last, result);
    }
    return tbox_buffer_add(result, (tbox_slice_t){start, (size_t)(*at - start)});
}

int tbox_spell_ranges(const char *pattern, tbox_buffer_t *result)
{
    for (const char *at = pattern; *at != '\0';) {
        const size_t bracket = tbox_bracket_size(at);
        const char *const close = bracket > 0 ? at + bracket - 1 : at;
        const size_t size = bracket > 0 ? 1U + (at[1] == '^') : tbox_pattern_item_size(at);
        if (tbox_buffer_add(result, (tbox_slice_t){at, size}) < 0)
            return -1;
        for (at += size; at < close;)
            if (spell_member(&at, close, result) < 0)
                return -1;
    }
    return 0;
}
