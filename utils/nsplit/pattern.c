#include "pattern.h"

#include <limits.h>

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
