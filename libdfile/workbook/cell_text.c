/* Shared strings are listed in the order in which cells first use them. So the first stay in
 * memory, and the rest lie in a scratch file, of which one window is seldom left. */
#include "cell_text.h"

#include <inttypes.h>
#include <unistd.h>

#include "sheet.h"
#include "tbox/file.h"
#include "tbox/tempfile.h"
#include "tbox/text.h"
#include "tbox/utf8.h"

enum { MOST_IN_MEMORY = 32 << 20, MOST_STRINGS = 1 << 25, WRITE_SIZE = 64 << 10, WINDOW = 4 << 10 };

int32_t dfile_cell_escape_at(tbox_slice_t text)
{
    if (text.size < DFILE_CELL_ESCAPE_SIZE || !tbox_slice_starts(text, "_x"))
        return -1;
    int32_t unit = 0;
    for (size_t i = 2; i < DFILE_CELL_ESCAPE_SIZE - 1; i++) {
        const int digit = tbox_hex_digit(text.data[i]);
        if (digit < 0)
            return -1;
        unit = 16 * unit + digit;
    }
    return unit;
}

int dfile_cell_text_add(dfile_cell_text_t *self, tbox_slice_t text)
{
    if (!self->is_gathering)
        return 0;
    if (self->bytes.size + text.size > (size_t)DFILE_CELL_ESCAPE_SIZE * DFILE_LONGEST_CELL)
        return tbox_fail("a text is longer than a cell's limit of %d characters",
                         DFILE_LONGEST_CELL);
    return tbox_buffer_add(&self->bytes, text);
}

static int32_t whole_escape_at(tbox_slice_t text)
{
    const int32_t unit = dfile_cell_escape_at(text);
    return unit >= 0 && text.data[DFILE_CELL_ESCAPE_SIZE - 1] == '_' ? unit : -1;
}

/* Returns the size of the escape, or of the pair of them, that stands for a character; or 0. */
static size_t read_escape(tbox_slice_t text, uint32_t *code)
{
    enum { HIGH = 0xd800, LOW = 0xdc00, PAST_LOW = 0xe000 };
    const int32_t unit = whole_escape_at(text);
    *code = (uint32_t)unit;
    if (unit < HIGH || unit >= PAST_LOW)
        return unit >= 0 ? DFILE_CELL_ESCAPE_SIZE : 0;
    const int32_t low = whole_escape_at(tbox_slice_from(text, DFILE_CELL_ESCAPE_SIZE));
    if (unit >= LOW || low < LOW || low >= PAST_LOW)
        return 0;
    *code = 0x10000 + (uint32_t)((unit - HIGH) << 10 | (low - LOW));
    return (size_t)2 * DFILE_CELL_ESCAPE_SIZE;
}

tbox_slice_t dfile_cell_text_finish(dfile_cell_text_t *self)
{
    tbox_slice_t rest = tbox_buffer_slice(&self->bytes);
    char *to = self->bytes.data;
    if (to == NULL || memchr(rest.data, '_', rest.size) == NULL)
        return rest;
    while (rest.size > 0) {
        uint32_t code;
        const size_t size = read_escape(rest, &code);
        if (size > 0)
            to = tbox_utf8_put(to, code);
        else
            *to++ = rest.data[0];
        rest = tbox_slice_from(rest, tbox_max(size, 1));
    }
    return (tbox_slice_t){self->bytes.data, (size_t)(to - self->bytes.data)};
}

/* Offsets run through `first`, the scratch file and `last`, in that order. */
struct dfile_shared_strings {
    const dfile_contents_t *contents;
    dfile_xml_t xml;
    dfile_cell_text_t text;

    uint32_t *ends;
    size_t count, capacity;
    tbox_buffer_t first, last, window;
    int scratch; /* or -1 */
    size_t scratch_size, window_offset;
};

static int within_scratch(int status)
{
    return status < 0 ? tbox_fail_within("a copy in %s", tbox_scratch_directory()) : 0;
}

static int spill(dfile_shared_strings_t *self)
{
    if (self->scratch < 0 && (self->scratch = tbox_scratch_file()) < 0)
        return -1;
    if (within_scratch(tbox_write(self->scratch, self->last.data, self->last.size)) < 0)
        return -1;
    self->scratch_size += self->last.size;
    self->last.size = 0;
    return 0;
}

static int keep_string(dfile_shared_strings_t *self, tbox_slice_t text)
{
    const size_t end = self->first.size + self->scratch_size + self->last.size + text.size;
    if (end > UINT32_MAX || self->count == MOST_STRINGS)
        return tbox_fail("they pass the limit of %d strings, or of 4 GiB", MOST_STRINGS);
    if (TBOX_RESERVE(self->ends, self->capacity, self->count + 1) < 0 ||
        tbox_buffer_add(self->first.size < MOST_IN_MEMORY ? &self->first : &self->last, text) < 0)
        return -1;
    self->ends[self->count++] = (uint32_t)end;
    return self->last.size >= WRITE_SIZE ? spill(self) : 0;
}

static int start_element(void *context, const char *name, const char **attributes)
{
    (void)attributes;
    dfile_cell_text_pass(&((dfile_shared_strings_t *)context)->text, name, true);
    return 0;
}

static int end_element(void *context, const char *name)
{
    dfile_shared_strings_t *self = context;
    dfile_cell_text_pass(&self->text, name, false);
    if (strcmp(name, "si") != 0)
        return 0;
    const int status = keep_string(self, dfile_cell_text_finish(&self->text));
    self->text.bytes.size = 0;
    return status;
}

static int add_text(void *context, tbox_slice_t text)
{
    return dfile_cell_text_add(&((dfile_shared_strings_t *)context)->text, text);
}

dfile_shared_strings_t *dfile_shared_strings_new(const dfile_contents_t *contents)
{
    dfile_shared_strings_t *self = tbox_new(1, sizeof *self);
    if (self != NULL)
        *self = (dfile_shared_strings_t){contents, .scratch = -1};
    return self;
}

void dfile_shared_strings_free(dfile_shared_strings_t *self)
{
    if (self == NULL)
        return;
    dfile_xml_close(&self->xml);
    tbox_buffer_free(&self->text.bytes);
    tbox_buffer_free(&self->first);
    tbox_buffer_free(&self->last);
    tbox_buffer_free(&self->window);
    if (self->scratch >= 0)
        close(self->scratch);
    free(self->ends);
    free(self);
}

static int parse_past(dfile_shared_strings_t *self, size_t number)
{
    static const dfile_xml_handlers_t handlers = {start_element, end_element, add_text};
    const dfile_contents_t *contents = self->contents;
    if (contents->strings_part == NULL)
        return 0;
    int status = self->xml.parser == NULL ? dfile_xml_open(&self->xml, contents->package,
                                                           contents->strings_part, &handlers, self)
                                          : 0;
    while (status == 0 && self->count <= number && !self->xml.has_ended)
        status = dfile_xml_advance(&self->xml);
    return status < 0 ? tbox_fail_within("the shared strings") : 0;
}

static int read_spilled(dfile_shared_strings_t *self, size_t offset, tbox_slice_t *text)
{
    tbox_buffer_t *window = &self->window;
    if (offset < self->window_offset || offset + text->size > self->window_offset + window->size) {
        const size_t size = tbox_min(tbox_max(text->size, WINDOW), self->scratch_size - offset);
        window->size = 0;
        if (tbox_buffer_reserve(window, size) < 0 ||
            within_scratch(tbox_read_at(self->scratch, window->data, size, offset)) < 0)
            return -1;
        window->size = size;
        self->window_offset = offset;
    }
    text->data = window->data + (offset - self->window_offset);
    return 0;
}

int dfile_shared_string(dfile_shared_strings_t *self, uint32_t number, tbox_slice_t *text)
{
    if (number >= self->count && parse_past(self, number) < 0)
        return -1;
    if (number >= self->count)
        return tbox_fail("the workbook is damaged: it has no shared string %" PRIu32, number);
    const size_t start = number > 0 ? self->ends[number - 1] : 0;
    *text = (tbox_slice_t){"", self->ends[number] - start};
    if (text->size == 0)
        return 0;
    if (start < self->first.size)
        text->data = self->first.data + start;
    else if (start >= self->first.size + self->scratch_size)
        text->data = self->last.data + (start - self->first.size - self->scratch_size);
    else
        return read_spilled(self, start - self->first.size, text);
    return 0;
}

int dfile_shared_strings_finish(dfile_shared_strings_t *self)
{
    return self->xml.parser != NULL ? parse_past(self, SIZE_MAX) : 0;
}
