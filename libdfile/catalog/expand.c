/* Tags and variables. What is filled in is never expanded again. */
#include "expand.h"

#include "tbox/shell.h"
#include "tbox/text.h"

static bool is_tag(const char *text)
{
    return text[0] == '%' && tbox_lower(text[1]) >= 'a' && tbox_lower(text[1]) <= 'z';
}

int dfile_tags_set(dfile_tags_t *tags, const char *tag, const char *value)
{
    if (!is_tag(tag) || tag[2] != '\0')
        return tbox_fail("%s is not a tag; a tag is %% and one letter",
                         tbox_show(tbox_slice_of(tag)).text);
    tags->of[(int)tag[1]] = value;
    return 0;
}

bool dfile_uses_tag(const char *text, char letter)
{
    for (; (text = strchr(text, '%')) != NULL && text[1] != '\0'; text += 2)
        if (text[1] == letter)
            return true;
    return false;
}

static const char *tag_value(const dfile_tags_t *tags, char letter)
{
    const char *value = tags->of[(int)letter];
    if (value == NULL)
        tbox_set_error("the tag %%%c has no value; give -t %%%c=VALUE, or write %%%% for a percent "
                       "sign",
                       letter, letter);
    return value;
}

static const char *variable_value(tbox_slice_t name)
{
    char *string = tbox_string(name);
    if (string == NULL)
        return NULL;
    const char *value = getenv(string);
    if (value == NULL)
        tbox_set_error("the variable ${%s} is not set", string);
    free(string);
    return value;
}

/* Whether a ".." component of the path has a byte in, or comes right at, the range given. */
static bool climbs_within(const char *path, size_t begin, size_t end)
{
    for (size_t at = begin > 2 ? begin - 2 : 0; at <= end && path[at] != '\0'; at++)
        if (path[at] == '.' && path[at + 1] == '.' && (at == 0 || path[at - 1] == '/') &&
            (path[at + 2] == '/' || path[at + 2] == '\0'))
            return true;
    return false;
}

static int add_tag(tbox_buffer_t *path, const dfile_tags_t *tags, const char *tag)
{
    size_t begin = path->size;
    const char *value = tag_value(tags, tag[1]);
    if (value == NULL || tbox_buffer_format(path, "%s%.1s", value, tag + 2) < 0)
        return -1;
    /* A tag that starts a path names its directory; any other must stay inside that. The byte
     * after the tag is there only for this check. */
    size_t end = begin + strlen(value);
    if (begin > 0 && climbs_within(path->data, begin, end))
        return tbox_fail("the value %s of the tag %%%c leads out of the dfile's directory",
                         tbox_show(tbox_slice_of(value)).text, tag[1]);
    path->data[path->size = end] = '\0';
    return 0;
}

char *dfile_expand(const char *text, const dfile_tags_t *tags)
{
    tbox_buffer_t path = {0};
    int status = tbox_buffer_add(&path, tbox_slice_of(""));
    for (tbox_slice_t rest = tbox_slice_of(text), name; status == 0 && rest.size > 0;) {
        size_t taken = tbox_match_variable(rest, &name);
        if (taken > 0) {
            const char *value = variable_value(name);
            status = value != NULL ? tbox_buffer_add(&path, tbox_slice_of(value)) : -1;
        } else if (tags != NULL && is_tag(rest.data)) {
            status = add_tag(&path, tags, rest.data);
            taken = 2;
        } else {
            status = tbox_buffer_add(&path, (tbox_slice_t){rest.data, 1});
            taken = tags != NULL && tbox_slice_starts(rest, "%%") ? 2 : 1;
        }
        rest = tbox_slice_from(rest, taken);
    }
    if (status < 0)
        tbox_buffer_free(&path);
    return path.data;
}

/* The value goes as a parameter. ${1+"${1}"} is one word both within double quotes and outside. */
static int add_parameter(tbox_buffer_t *script, char within, const char *value, size_t number)
{
    if (within != TBOX_ARITHMETIC)
        return tbox_buffer_format(
            script, within == '\'' ? "'${%zu+\"${%zu}\"}'" : "${%zu+\"${%zu}\"}", number, number);
    if (value[0] == '\0' || value[strspn(value, "0123456789")] != '\0')
        return tbox_fail("a tag within $(( )) must be a whole number, not %s",
                         tbox_show(tbox_slice_of(value)).text);
    return tbox_buffer_format(script, "${%zu}", number);
}

static int write_script(const char *command, const dfile_tags_t *tags, tbox_buffer_t *script,
                        tbox_strings_t *values)
{
    tbox_nesting_t nesting = {0};
    for (tbox_slice_t rest = tbox_slice_of(command), name; rest.size > 0;) {
        size_t copied = 1, taken = 2;
        if (is_tag(rest.data)) {
            const char *value = tag_value(tags, rest.data[1]);
            if (value == NULL || tbox_strings_add(values, tbox_slice_of(value)) < 0 ||
                add_parameter(script, tbox_shell_innermost(&nesting), value, values->count) < 0)
                return -1;
            copied = 0;
        } else if (tbox_match_variable(rest, &name) > 0 && variable_value(name) == NULL) {
            return -1;
        } else if (!tbox_slice_starts(rest, "%%")) {
            copied = taken = tbox_shell_pass_token(&nesting, rest);
        }
        if (nesting.depth > TBOX_DEEPEST_NESTING)
            return tbox_fail("the command is nested more than %d deep", TBOX_DEEPEST_NESTING);
        if (tbox_buffer_add(script, (tbox_slice_t){rest.data, copied}) < 0)
            return -1;
        rest = tbox_slice_from(rest, taken);
    }
    return 0;
}

int dfile_expand_command(const char *command, const dfile_tags_t *tags, tbox_strings_t *argv)
{
    tbox_buffer_t script = {0};
    tbox_strings_t values = {0};
    int status = write_script(command, tags, &script, &values);
    const tbox_slice_t words[] = {tbox_slice_of("sh"), tbox_slice_of("-c"),
                                  tbox_buffer_slice(&script), tbox_slice_of("sh")};
    for (size_t i = 0; i < TBOX_COUNT(words) && status == 0; i++)
        status = tbox_strings_add(argv, words[i]);
    for (size_t i = 0; i < values.count && status == 0; i++)
        status = tbox_strings_add(argv, tbox_slice_of(values.items[i]));
    tbox_strings_free(&values);
    tbox_buffer_free(&script);
    return status;
}
