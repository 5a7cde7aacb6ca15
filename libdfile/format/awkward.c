/* Writing the values that hold a special byte, in the delimited formats that have no quotes. */
#include "delimited.h"
#include "encode.h"

size_t dfile_separator_size(const dfile_format_t *format, tbox_slice_t text, bool is_last)
{
    const tbox_slice_t separator = dfile_separator_of(format);
    const size_t size = tbox_min(text.size, separator.size);
    if (text.data[0] != separator.data[0] || (size < separator.size && is_last))
        return 0;
    return memcmp(text.data, separator.data, size) == 0 &&
                   memcmp(separator.data + size, separator.data, separator.size - size) == 0
               ? size
               : 0;
}

/* How many of the first bytes of a value's rest the format has no way to write. */
static size_t unwritable_size(const dfile_format_t *format, tbox_slice_t rest, bool is_last)
{
    if (format->syntax != DFILE_PLAIN)
        return format->syntax == DFILE_ESCAPED && rest.size == 1 && rest.data[0] == format->escape;
    return rest.data[0] == format->record_separator ? 1
                                                    : dfile_separator_size(format, rest, is_last);
}

static int refuse_bytes(const dfile_format_t *format, const char *output, tbox_slice_t value)
{
    if (format->syntax == DFILE_ESCAPED)
        return tbox_fail("%s ends in the escape character of %s; give that dfile the option csv to "
                         "quote such values, or lossy to write a space in its place",
                         tbox_show(value).text, output);
    const bool may_blank = format->field_separator != ' ' && format->record_separator != ' ';
    if (may_blank && format->dialect.lossy)
        return 0;
    return tbox_fail("%s holds a separator of %s; give that dfile the option csv to quote such "
                     "values%s",
                     tbox_show(value).text, output,
                     may_blank ? ", or lossy to write a space in its place" : "");
}

int dfile_check_writable(const dfile_format_t *format, const dfile_layout_t *layout, size_t field,
                         tbox_slice_t value)
{
    const dfile_syntax_t syntax = format->syntax;
    const bool lossy = format->dialect.lossy;
    if (syntax != DFILE_PLAIN && (lossy || (syntax != DFILE_ESCAPED && syntax != DFILE_UNLOAD)))
        return 0;
    if (value.size > 0 && !lossy && dfile_is_null(&format->dialect, value))
        return tbox_fail("%s would read back from %s as empty; give that dfile another null=, or "
                         "the option lossy to write it as it is",
                         tbox_show(value).text, layout->owner);
    for (size_t i = 0; i < value.size; i++)
        if (unwritable_size(format, tbox_slice_from(value, i), field + 1 == layout->count) > 0)
            return refuse_bytes(format, layout->owner, value);
    return 0;
}

char *dfile_put_awkward(const dfile_encoding_t *self, char *to, size_t position, size_t field)
{
    const dfile_format_t *format = &self->format;
    tbox_slice_t rest = dfile_batch_value(&self->batch, position, field);
    if (dfile_check_writable(format, self->layout, field, rest) < 0) {
        dfile_prefix_place(&self->batch, position, self->layout->names[field]);
        return NULL;
    }
    while (rest.size > 0) {
        const size_t lost = unwritable_size(format, rest, field + 1 == self->layout->count);
        const char c = (char)(lost > 0 ? ' ' : rest.data[0]);
        if (format->syntax != DFILE_PLAIN &&
            (c == format->field_separator || c == format->record_separator ||
             (format->syntax == DFILE_UNLOAD && c == format->escape)))
            *to++ = format->escape;
        *to++ = c;
        rest = tbox_slice_from(rest, tbox_max(lost, 1));
    }
    return to;
}
