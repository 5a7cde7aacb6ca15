/* Following a shell script's quotes, and refusing a value that would not stay text in one. */
#include "tbox/shell.h"

char tbox_shell_innermost(const tbox_nesting_t *nesting)
{
    return (char)(nesting->depth > 0 ? nesting->open[nesting->depth - 1] : '(');
}

size_t tbox_shell_pass_token(tbox_nesting_t *nesting, tbox_slice_t rest)
{
    const char c = rest.data[0], within = tbox_shell_innermost(nesting);
    const bool quoted = within == '"' || within == '\'';
    char opens = '\0';
    size_t size = 1;
    if (c == (quoted || within == '`' ? within : ')'))
        nesting->depth -= nesting->depth > 0;
    else if (within == '\'')
        return 1;
    else if (c == '\\' && rest.size > 1)
        size = 2;
    else if (tbox_slice_starts(rest, "$("))
        size = 2, opens = tbox_slice_starts(rest, "$((") ? TBOX_ARITHMETIC : '(';
    else if (c == '`' || (!quoted && (c == '\'' || c == '"')))
        opens = c;
    else if (c == '(' && !quoted)
        opens = within == TBOX_ARITHMETIC ? TBOX_ARITHMETIC : '(';
    if (opens != '\0')
        nesting->open[nesting->depth++] = opens;
    return size;
}

static bool is_shell(const char *path)
{
    static const char *const names[] = {"sh", "ash", "bash", "dash", "ksh", "ksh93", "mksh", "zsh"};
    const char *slash = strrchr(path, '/');
    for (size_t i = 0; i < TBOX_COUNT(names); i++)
        if (strcmp(slash != NULL ? slash + 1 : path, names[i]) == 0)
            return true;
    return false;
}

static bool is_short_option(const char *word)
{
    return (word[0] == '-' || word[0] == '+') && word[1] != '-' && word[1] != '\0';
}

/* Whether it is an option, or the argument of one, as pipefail is of -o. */
static bool belongs_to_option(char *const words[], size_t index)
{
    return words[index][0] == '-' || words[index][0] == '+' ||
           (index > 0 && is_short_option(words[index - 1]) &&
            strchr(words[index - 1], 'o') != NULL);
}

/* The shell may follow a program such as env or timeout. Its script is its first operand. */
bool tbox_shell_is_script(char *const words[], size_t index)
{
    bool has_c = false;
    if (belongs_to_option(words, index))
        return false;
    while (index-- > 0) {
        if (is_shell(words[index]))
            return has_c;
        if (!belongs_to_option(words, index))
            return false;
        has_c |= is_short_option(words[index]) && strchr(words[index], 'c') != NULL;
    }
    return false;
}

int tbox_shell_check_value(tbox_slice_t before, tbox_slice_t value)
{
    tbox_nesting_t nesting = {0};
    while (before.size > 0 && nesting.depth <= TBOX_DEEPEST_NESTING)
        before = tbox_slice_from(before, tbox_shell_pass_token(&nesting, before));
    const char within = (char)(before.size == 0 ? tbox_shell_innermost(&nesting) : '(');
    const char *special = within == '\'' ? "'" : within == '"' ? "\"$`\\" : ";&|<>()\"'$`\\\n";
    for (size_t i = 0; i < value.size; i++)
        if (value.data[i] != '\0' && strchr(special, value.data[i]) != NULL)
            return tbox_fail("the shell would read the %s in %s as part of its script",
                             tbox_show((tbox_slice_t){value.data + i, 1}).text,
                             tbox_show(value).text);
    return 0;
}
