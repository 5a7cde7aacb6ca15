/* Writing JSON: an object for each record, on a line of its own.
 *
 * In an array every record starts with a comma, so that all are alike and may be reordered. The
 * writer leaves out that of a file's first. */
#include "codecs.h"
#include "encode.h"
#include "json.h"
#include "tbox/decimal.h"
#include "tbox/utf8.h"

enum { LONGEST_ESCAPE = sizeof "\\u001f" - 1 };

/* Whether a padded text is printable ASCII, with no quote or backslash. */
static inline bool is_plain(tbox_slice_t text)
{
    for (size_t at = 0; at < text.size; at += 8) {
        const uint64_t word = tbox_load_word(text.data + at);
        uint64_t found = word | (word - tbox_repeat_byte(' ')) |
                         ((word ^ tbox_repeat_byte('"')) - tbox_repeat_byte(1)) |
                         ((word ^ tbox_repeat_byte('\\')) - tbox_repeat_byte(1));
        if (text.size - at < 8)
            found &= tbox_first_bytes(text.size - at);
        if ((found & tbox_repeat_byte(0x80)) != 0)
            return false;
    }
    return true;
}

static char *put_escaped(char *to, tbox_slice_t text)
{
    static const char meanings[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
    for (size_t i = 0; i < text.size; i++) {
        const unsigned char c = (unsigned char)text.data[i];
        if (c >= ' ' && c != '"' && c != '\\') {
            *to++ = (char)c;
            continue;
        }
        const char *meaning = memchr(meanings, c, strlen(meanings));
        to +=
            meaning ? sprintf(to, "\\%c", letters[meaning - meanings]) : sprintf(to, "\\u%04x", c);
    }
    return to;
}

/* These return the place after what they wrote, or NULL. */
static inline char *put_string(char *to, tbox_slice_t text)
{
    *to++ = '"';
    if (is_plain(text)) {
        tbox_padded_copy(to, text.data, text.size);
        to += text.size;
    } else if (dfile_require_utf8(text, "JSON") == 0) {
        to = put_escaped(to, text);
    } else {
        return NULL;
    }
    *to++ = '"';
    return to;
}

/* For a number that JSON would not take as it is spelled, such as +5 or .5. */
static char *put_respelled(char *to, tbox_slice_t text, char point)
{
    tbox_decimal_t number;
    const tbox_reading_t reading = tbox_decimal_parse(text, point, &number);
    if (reading == TBOX_NUMBER)
        return to + tbox_decimal_print(number, '.', to);
    tbox_decimal_refuse(text, reading);
    return NULL;
}

static inline char *put_value(char *to, tbox_slice_t value, dfile_type_t type)
{
    if (type.kind != DFILE_NUMBER && !type.was_json_number)
        return put_string(to, value);
    if (value.size == 0)
        return mempcpy(to, "null", 4);
    if (dfile_json_is_number(value))
        return mempcpy(to, value.data, value.size);
    return type.kind == DFILE_NUMBER ? put_respelled(to, value, type.point) : put_string(to, value);
}

/* Makes one record, whose values are what goes before each field's: {"id": and ,"name": */
static int spell_keys(const dfile_layout_t *layout, dfile_builder_t *keys)
{
    if (dfile_builder_start(keys, layout->count, NULL) < 0)
        return -1;
    for (size_t field = 0; field < layout->count; field++) {
        const tbox_slice_t name = tbox_slice_of(layout->names[field]);
        if (dfile_builder_reserve(keys, LONGEST_ESCAPE * name.size + 4, 0) < 0)
            return -1;
        char *to = keys->text.data + keys->text.size;
        *to++ = field == 0 ? '{' : ',';
        if ((to = put_string(to, name)) == NULL)
            return tbox_fail_within("a field's name");
        keys->text.size = (size_t)(to - keys->text.data);
        if (dfile_builder_add(keys, tbox_slice_of(":")) < 0)
            return -1;
    }
    return 0;
}

static int encode_record(dfile_encoding_t *self, size_t position, dfile_record_t keys)
{
    const size_t field_count = self->batch.field_count;
    const bool in_array = self->format.syntax == DFILE_JSON;
    const dfile_type_t *const types = self->layout->types;
    const dfile_record_t record = dfile_batch_record(&self->batch, position);
    const size_t size = record.starts[field_count] - record.starts[0];
    char *to = dfile_encoding_begin_record(self, position,
                                           LONGEST_ESCAPE * size + keys.starts[field_count] +
                                               field_count * TBOX_DECIMAL_TEXT_SIZE);
    if (to == NULL)
        return -1;
    if (in_array)
        to = mempcpy(to, ",\n", 2);
    for (size_t field = 0; field < field_count; field++) {
        const tbox_slice_t key = dfile_record_value(keys, field);
        tbox_padded_copy(to, key.data, key.size);
        to = put_value(to + key.size, dfile_record_value(record, field), types[field]);
        if (to == NULL)
            return dfile_fail_at(&self->batch, position, self->layout->names[field]);
    }
    *to++ = '}';
    if (!in_array)
        *to++ = '\n';
    dfile_encoding_end_record(self, to);
    return 0;
}

ssize_t dfile_json_encode(dfile_encoding_t *self)
{
    dfile_builder_t keys = {0};
    int status = spell_keys(self->layout, &keys);
    for (size_t position = 0; position < self->batch.count && status == 0; position++)
        status = encode_record(self, position, (dfile_record_t){keys.text.data, keys.starts});
    dfile_builder_free(&keys);
    return status < 0 ? -1 : (ssize_t)self->size;
}

int dfile_json_open_array(const dfile_layout_t *layout, tbox_buffer_t *opening)
{
    (void)layout;
    return tbox_buffer_add(opening, tbox_slice_of("["));
}
