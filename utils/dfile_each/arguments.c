/* Putting an item's data into its command line. */
#include "arguments.h"

#include "tbox/shell.h"

static const char DIGITS[] = "0123456789";
static const char ALL_FIELDS[] = "{@}";

/* The size of the {} or {N} that `text` starts with, or 0. */
static size_t single_placeholder(const char *text)
{
    size_t digits = text[0] == '{' ? strspn(text + 1, DIGITS) : 0;
    return text[0] == '{' && text[1 + digits] == '}' ? digits + 2 : 0;
}

/* Whether the whole word is such as {5,3,4}. */
static bool is_field_list(const char *word)
{
    for (char lead = '{'; *word == lead && strspn(word + 1, DIGITS) > 0; lead = ',') {
        word += 1 + strspn(word + 1, DIGITS);
        if (strcmp(word, "}") == 0)
            return true;
    }
    return false;
}

bool has_placeholder(const char *word)
{
    for (const char *at = word; *at != '\0'; at++)
        if (single_placeholder(at) > 0)
            return true;
    return strcmp(word, ALL_FIELDS) == 0 || is_field_list(word);
}

static tbox_slice_t field(const tbox_strings_t *fields, const char *digits)
{
    unsigned long long number = strtoull(digits, NULL, 10);
    return tbox_slice_of(number >= 1 && number <= fields->count ? fields->items[number - 1] : "");
}

static int add_listed(const char *list, const tbox_strings_t *fields, tbox_strings_t *argv)
{
    for (; list != NULL; list = strchr(list + 1, ','))
        if (tbox_strings_add(argv, field(fields, list + 1)) < 0)
            return -1;
    return 0;
}

static int add_word(const char *word, bool is_script, tbox_slice_t data,
                    const tbox_strings_t *fields, tbox_strings_t *argv)
{
    tbox_buffer_t text = {0};
    int status = 0;
    while (*word != '\0' && status == 0) {
        size_t size = single_placeholder(word);
        const tbox_slice_t piece = size == 0        ? (tbox_slice_t){word, 1}
                                   : word[1] == '}' ? data
                                                    : field(fields, word + 1);
        if (size > 0 && is_script && tbox_shell_check_value(tbox_buffer_slice(&text), piece) < 0) {
            tbox_fail_remedy("pass it as an argument, as in sh -c 'echo \"$1\"' sh {}");
            status = ARGUMENTS_UNFIT;
        } else {
            status = tbox_buffer_add(&text, piece);
        }
        word += tbox_max(size, 1);
    }
    if (status == 0)
        status = tbox_strings_add(argv, tbox_buffer_slice(&text));
    tbox_buffer_free(&text);
    return status;
}

/* A placeholder that is the whole script says that the lines are commands. */
static bool is_script_around_data(char *const words[], size_t index)
{
    return single_placeholder(words[index]) < strlen(words[index]) &&
           tbox_shell_is_script(words, index);
}

int arguments_fill(char *const words[], tbox_slice_t data, tbox_strings_t *argv)
{
    tbox_strings_t fields = {0};
    bool placed = false;
    int status = tbox_strings_split(&fields, data, '\t');
    for (size_t i = 0; words[i] != NULL && status == 0; i++) {
        placed |= has_placeholder(words[i]);
        if (strcmp(words[i], ALL_FIELDS) == 0)
            status = tbox_strings_split(argv, data, '\t');
        else if (is_field_list(words[i]))
            status = add_listed(words[i], &fields, argv);
        else
            status = add_word(words[i], is_script_around_data(words, i), data, &fields, argv);
    }
    if (status == 0 && !placed)
        status = tbox_strings_split(argv, data, '\t');
    tbox_strings_free(&fields);
    return status;
}
