/* Writing the values that hold a special byte, in the delimited formats that have no quotes. */
#include "delimited.h"
#include "encode.h"

char *dfile_put_awkward(dfile_encoding_t *self, char *to, tbox_slice_t value)
{
    const dfile_syntax_t syntax = self->format.syntax;
    const char separator = self->format.field_separator, terminator = self->format.record_separator;
    const char escape = self->format.escape;

    bool blanked = false;
    for (size_t i = 0; i < value.size; i++) {
        char c = value.data[i];
        if (syntax == DFILE_PLAIN ? c == separator || c == terminator
                                  : syntax == DFILE_ESCAPED && c == escape && i + 1 == value.size) {
            c = ' ';
            blanked = true;
        }
        if (c == separator || c == terminator || (syntax == DFILE_UNLOAD && c == escape)) {
            if (syntax == DFILE_PLAIN)
                return NULL;
            *to++ = escape;
        }
        *to++ = c;
    }
    self->blanked += blanked;
    return to;
}

int dfile_refuse_awkward(const dfile_encoding_t *self, size_t position, size_t field)
{
    tbox_set_error("%s holds a separator of %s, which cannot become a space as a space is one too; "
                   "give that dfile an escape character",
                   tbox_show(dfile_batch_value(&self->batch, position, field)).text,
                   self->layout->owner);
    return dfile_fail_at(&self->batch, position, self->layout->names[field]);
}
