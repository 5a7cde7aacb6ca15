/* Making a piece's name from the pattern and its number. */
#include "pattern.h"

#include <limits.h>

#include "tbox/glob.h"
#include "tbox/text.h"

/* Adds the number as `conversion`, which follows a %, asks; returns the conversion's size. */
static int add_number(const char *conversion, size_t number, tbox_buffer_t *name)
{
    size_t digits = strspn(conversion, "0123456789");
    char letter = conversion[digits];
    if (letter == '\0' || strchr("diu", letter) == NULL) {
        tbox_slice_t whole = {conversion - 1, 1 + digits + (letter != '\0')};
        return tbox_fail("%s is not understood; write %%d, %%03d, or %%%% for a percent sign",
                         tbox_show(whole).text);
    }
    uint64_t width = 0;
    if (digits > 0 && tbox_parse_count((tbox_slice_t){conversion, digits}, 0, NAME_MAX, &width) < 0)
        return tbox_fail_within("bad width");
    if (tbox_buffer_format(name, conversion[0] == '0' ? "%0*zu" : "%*zu", (int)width, number) < 0)
        return -1;
    return (int)digits + 1;
}

int pattern_fill(const char *pattern, size_t number, tbox_buffer_t *name)
{
    bool numbered = false;
    name->size = 0;
    for (const char *at = pattern; *at != '\0';) {
        if (at[0] == '%' && at[1] != '%') {
            int size = add_number(at + 1, number, name);
            if (size < 0)
                return -1;
            at += 1 + size;
            numbered = true;
        } else {
            if (tbox_buffer_add(name, (tbox_slice_t){at, 1}) < 0)
                return -1;
            at += at[0] == '%' ? 2 : 1;
        }
    }
    if (!numbered)
        return tbox_fail("%s has no %%d for the piece's number",
                         tbox_show(tbox_slice_of(pattern)).text);
    return 0;
}

/* Makes the glob for a sound pattern, and finds where in a name the first number starts. */
static int make_glob(const char *pattern, tbox_buffer_t *glob, size_t *start)
{
    int status = 0;
    *start = SIZE_MAX;
    for (size_t size = 0; *pattern != '\0' && status == 0; pattern++, size++) {
        if (pattern[0] == '%' && *++pattern != '%') {
            pattern += strspn(pattern, "0123456789");
            *start = tbox_min(*start, size);
            status = tbox_buffer_format(glob, "*");
        } else {
            status = tbox_buffer_format(glob, strchr("*?[", *pattern) ? "[%c]" : "%c", *pattern);
        }
    }
    return status;
}

/* What follows the number in the pattern may be a digit too, so each length is tried. */
static int is_piece(const char *pattern, const char *path, size_t start, size_t least,
                    tbox_buffer_t *name)
{
    const char *digit = path + start + strspn(path + start, " ");
    for (size_t number = 0; *digit >= '0' && *digit <= '9' && number < SIZE_MAX / 10; digit++) {
        number = 10 * number + (size_t)(*digit - '0');
        if (pattern_fill(pattern, number, name) < 0)
            return -1;
        if (strcmp(name->data, path) == 0)
            return number >= least;
    }
    return 0;
}

int pattern_find(const char *pattern, size_t least, tbox_strings_t *paths)
{
    tbox_buffer_t text = {0};
    tbox_strings_t found = {0};
    size_t start;
    int status = make_glob(pattern, &text, &start) < 0 ? -1 : tbox_glob(text.data, &found);
    for (size_t i = 0; i < found.count && status == 0; i++)
        if (strlen(found.items[i]) > start &&
            (status = is_piece(pattern, found.items[i], start, least, &text)) > 0)
            status = tbox_strings_add(paths, tbox_slice_of(found.items[i]));
    tbox_strings_free(&found);
    tbox_buffer_free(&text);
    return status;
}
