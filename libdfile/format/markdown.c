/* Writing a table in GitHub's Markdown. Values stay text: nothing in them is taken for markup. */
#include "codecs.h"
#include "encode.h"
#include "tbox/text.h"

enum { LONGEST_ESCAPE = sizeof "<br>" - 1, CELL_BORDER = sizeof "|  " - 1 };

static bool is_alphanumeric(tbox_slice_t text, size_t at)
{
    const int c = at < text.size ? tbox_lower(text.data[at]) : ' ';
    return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9');
}

static bool is_markup(tbox_slice_t text, size_t at)
{
    static const char marks[] = "\\|*`[]<>&~";
    if (text.data[at] == '_') /* within a word it is none */
        return at == 0 || !is_alphanumeric(text, at - 1) || !is_alphanumeric(text, at + 1);
    return memchr(marks, text.data[at], strlen(marks)) != NULL;
}

static char *put_cell(char *to, tbox_slice_t text)
{
    to = mempcpy(to, "| ", 2);
    for (size_t at = 0; at < text.size; at++) {
        const char c = text.data[at];
        if (c == '\r' || c == '\n') {
            at += tbox_slice_starts(tbox_slice_from(text, at), "\r\n");
            to = mempcpy(to, "<br>", LONGEST_ESCAPE);
            continue;
        }
        if (is_markup(text, at))
            *to++ = '\\';
        *to++ = c;
    }
    *to++ = ' ';
    return to;
}

ssize_t dfile_markdown_encode(dfile_encoding_t *self)
{
    const size_t field_count = self->batch.field_count;
    for (size_t position = 0; position < self->batch.count; position++) {
        const dfile_record_t record = dfile_batch_record(&self->batch, position);
        const size_t size = record.starts[field_count] - record.starts[0];
        char *to = dfile_encoding_begin_record(self, position, LONGEST_ESCAPE * size + 2);
        if (to == NULL)
            return -1;
        for (size_t field = 0; field < field_count; field++)
            to = put_cell(to, dfile_record_value(record, field));
        dfile_encoding_end_record(self, mempcpy(to, "|\n", 2));
    }
    return (ssize_t)self->size;
}

/* The names, and the rule under them, which sets numbers to the right. */
int dfile_markdown_open(const dfile_layout_t *layout, tbox_buffer_t *opening)
{
    for (size_t field = 0; field < layout->count; field++) {
        const tbox_slice_t name = tbox_slice_of(layout->names[field]);
        if (tbox_buffer_reserve(opening, LONGEST_ESCAPE * name.size + CELL_BORDER) < 0)
            return -1;
        opening->size = (size_t)(put_cell(opening->data + opening->size, name) - opening->data);
    }
    int status = tbox_buffer_format(opening, "|\n");
    for (size_t field = 0; field < layout->count && status == 0; field++)
        status = tbox_buffer_format(opening, "| ---%s ",
                                    layout->types[field].kind == DFILE_NUMBER ? ":" : "");
    return status < 0 ? -1 : tbox_buffer_format(opening, "|\n");
}
