/* A number and a format of dfile_agfunc, with a form feed between. */
#include "tbox/style.h"
#include "harness.h"

void fuzz_one(tbox_slice_t input)
{
    uint64_t divisor = 1 + fuzz_take_byte(&input);
    tbox_decimal_t number;
    tbox_style_t style;
    if (tbox_decimal_parse(fuzz_take_part(&input), '.', &number) != TBOX_NUMBER)
        return;
    if (tbox_style_parse(input.data, &style) < 0) {
        fuzz_check_reason();
        return;
    }
    tbox_buffer_t text = {0};
    require(tbox_style_print(&style, number, divisor, '.', &text) == 0);
    require(text.size >= style.width && memchr(text.data, '\0', text.size) == NULL);
    tbox_buffer_free(&text);
}
