/* Changing the case of UTF-8 text, through a locale of the C library's. */
#include "tbox/unicode.h"

#include <stdatomic.h>
#include <wctype.h>

#include "tbox/utf8.h"

locale_t tbox_utf8_locale(void)
{
    static _Atomic(locale_t) shared;
    locale_t locale = shared, other = (locale_t)0;
    if (locale != (locale_t)0)
        return locale;
    if ((locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0)) == (locale_t)0) {
        tbox_set_error_errno("cannot load the locale C.UTF-8, which text beyond ASCII needs");
    } else if (!atomic_compare_exchange_strong(&shared, &other, locale)) {
        freelocale(locale);
        locale = other;
    }
    return locale;
}

int tbox_change_case(tbox_slice_t text, bool upper, tbox_buffer_t *result)
{
    if (tbox_buffer_reserve(result, 2 * text.size) < 0) /* a character of two bytes may gain two */
        return -1;
    const unsigned first = upper ? 'a' : 'A';
    char *to = result->data + result->size;
    for (size_t size; text.size > 0; text = tbox_slice_from(text, tbox_max(size, 1))) {
        const unsigned byte = (unsigned char)text.data[0];
        if ((size = tbox_utf8_size(text)) <= 1) {
            *to++ = (char)(byte - first < 26 ? byte ^ ('a' - 'A') : byte);
            continue;
        }
        const locale_t locale = tbox_utf8_locale();
        if (locale == (locale_t)0)
            return -1;
        const wint_t code = tbox_utf8_take(&(const char *){text.data});
        to = tbox_utf8_put(to, upper ? towupper_l(code, locale) : towlower_l(code, locale));
    }
    result->size = (size_t)(to - result->data);
    return 0;
}
