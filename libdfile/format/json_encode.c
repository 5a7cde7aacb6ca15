/* Writing JSON: an object for each record, on a line of its own.
 *
 * In an array every record starts with a comma, so that all are alike and may be reordered. The
 * writer leaves out that of a file's first. */
#include "codecs.h"
#include "dfile/json_text.h"
#include "encode.h"
#include "json.h"
#include "json_outline.h"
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

/* Whether the text is true, false, an array or an object. */
static bool is_other_json(tbox_slice_t text)
{
    dfile_json_cursor_t cursor = {text.data, text.data + text.size, .depth = 1};
    tbox_slice_t unused;
    return memchr("tf[{", text.data[0], 4) != NULL &&
           dfile_json_value(&cursor, &unused, NULL) == 0 && cursor.at == cursor.end;
}

/* A line break in JSON text is never within a string, so it goes, with the indent after it. */
static char *put_on_one_line(char *to, tbox_slice_t text)
{
    bool is_break = false;
    for (size_t at = 0; at < text.size; at++) {
        const char c = text.data[at];
        is_break = c == '\n' || c == '\r' || (is_break && (c == ' ' || c == '\t'));
        *to = c;
        to += !is_break;
    }
    return to;
}

/* A value that has lost its indicator, as a group's key has, goes by its field's first values. */
static inline char *put_value(char *to, tbox_slice_t value, const dfile_type_t *type)
{
    if (dfile_value_is_null(type, value))
        return mempcpy(to, "null", 4);
    const dfile_indicator_t indicator = dfile_indicator(type, value);
    if (type->kind != DFILE_NUMBER &&
        (type->kind != DFILE_UNTYPED || indicator == DFILE_STRING || value.size == 0))
        return put_string(to, value);
    const bool was_bare = indicator == DFILE_JSON_TEXT;
    if ((type->kind == DFILE_NUMBER || type->was_json_number || was_bare) &&
        dfile_json_is_number(value))
        return mempcpy(to, value.data, value.size);
    if (type->kind == DFILE_NUMBER)
        return put_respelled(to, value, type->point);
    return (type->was_json_text || was_bare) && is_other_json(value) ? put_on_one_line(to, value)
                                                                     : put_string(to, value);
}

int dfile_json_add_value(tbox_buffer_t *text, tbox_slice_t value, dfile_type_t type)
{
    if (tbox_buffer_reserve(text, LONGEST_ESCAPE * value.size + TBOX_DECIMAL_TEXT_SIZE) < 0)
        return -1;
    const char *end = put_value(text->data + text->size, value, &type);
    if (end == NULL)
        return -1;
    text->size = (size_t)(end - text->data);
    return 0;
}

/* Gives each member what goes before its value, as in ,"name": and returns the size of them all. */
static ssize_t spell_leads(dfile_json_outline_t *outline, tbox_arena_t *arena)
{
    size_t size = 0;
    for (dfile_json_member_t *member = outline->members + 1;
         member < outline->members + outline->count; member++) {
        char *const lead = tbox_arena_new(arena, LONGEST_ESCAPE * member->key.size + 4, 1);
        if (lead == NULL)
            return -1;
        *lead = ',';
        char *const end = put_string(lead + 1, member->key);
        if (end == NULL)
            return tbox_fail_within("a field's name");
        *end = ':';
        member->lead = (tbox_slice_t){lead, (size_t)(end + 1 - lead)};
        size += member->lead.size;
    }
    return (ssize_t)size;
}

typedef struct {
    const dfile_json_member_t *members;
    const dfile_type_t *types;
    dfile_record_t record;
    size_t bad_field;
} writing_t;

static bool is_absent(const writing_t *self, const dfile_json_member_t *member)
{
    if (member->first == 0) {
        const tbox_slice_t value = dfile_record_value(self->record, member->field);
        return value.size == 0 && dfile_is_indicated(self->types[member->field]) &&
               dfile_indicator_after(value) == DFILE_ABSENT;
    }
    for (size_t inner = member->first; inner != 0; inner = self->members[inner].next)
        if (!is_absent(self, &self->members[inner]))
            return false;
    return true;
}

/* An object within the record is null if it had none of its keys. */
static char *put_object(writing_t *self, const dfile_json_member_t *object, char *to)
{
    char *const start = to;
    for (size_t next = object->first; next != 0; next = self->members[next].next) {
        const dfile_json_member_t *member = &self->members[next];
        tbox_padded_copy(to, member->lead.data, member->lead.size);
        to += member->lead.size;
        if (member->first != 0) {
            to = is_absent(self, member) ? mempcpy(to, "null", 4) : put_object(self, member, to);
        } else {
            self->bad_field = member->field;
            to = put_value(to, dfile_record_value(self->record, member->field),
                           &self->types[member->field]);
        }
        if (to == NULL)
            return NULL;
    }
    *start = '{';
    *to++ = '}';
    return to;
}

/* `overhead` is the most that a record takes beyond its values' text. */
static int encode_record(dfile_encoding_t *self, size_t position,
                         const dfile_json_outline_t *outline, size_t overhead)
{
    const bool in_array = self->format.syntax == DFILE_JSON;
    writing_t writing = {outline->members, self->layout->types,
                         .record = dfile_batch_record(&self->batch, position)};
    const size_t size = writing.record.starts[self->batch.field_count] - writing.record.starts[0];
    char *to = dfile_encoding_begin_record(self, position, LONGEST_ESCAPE * size + overhead);
    if (to == NULL)
        return -1;
    if (in_array)
        to = mempcpy(to, ",\n", 2);
    if ((to = put_object(&writing, outline->members, to)) == NULL)
        return dfile_fail_at(&self->batch, position, self->layout->names[writing.bad_field]);
    if (!in_array)
        *to++ = '\n';
    dfile_encoding_end_record(self, to);
    return 0;
}

ssize_t dfile_json_encode(dfile_encoding_t *self)
{
    dfile_json_outline_t outline;
    tbox_arena_t arena = {0};
    const ssize_t leads_size =
        dfile_json_outline(self->layout, &outline) < 0 ? -1 : spell_leads(&outline, &arena);
    int status = leads_size < 0 ? -1 : 0;
    for (size_t position = 0; position < self->batch.count && status == 0; position++)
        status = encode_record(self, position, &outline,
                               (size_t)leads_size + outline.count * TBOX_DECIMAL_TEXT_SIZE);
    free(outline.members);
    tbox_arena_free(&arena);
    return status < 0 ? -1 : (ssize_t)self->size;
}

int dfile_json_open_array(const dfile_layout_t *layout, tbox_buffer_t *opening)
{
    (void)layout;
    return tbox_buffer_add(opening, tbox_slice_of("["));
}
