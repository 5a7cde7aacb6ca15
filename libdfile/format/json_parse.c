/* Parsing JSON records: objects, each followed by the record separator. In JSON Lines that is the
 * newline, and json_array.c makes an array look the same.
 *
 * A record nearly always differs from the one before in its values alone. So one record is walked
 * in full, each key looked up, and what lies between its values is kept as its shape:
 *
 *     {"id":7,"to":{"city":"Oslo"}}      {"id":  (id)  ,"to":{"city":  (to.city)  }}\n
 *
 * The next is then matched against that shape, a word or two for each key, and the ends of its
 * values are read from bitmaps that vector code has made. As the shape is known to be sound, a
 * record that matches is sound. One that does not is walked in full, and gives the next shape. */
#include <assert.h>

#include "codecs.h"
#include "json.h"
#include "tbox/text.h"

/* The text before a value. Its first two words are kept ready, with masks for a shorter one. */
typedef struct {
    uint64_t words[2], masks[2];
    tbox_slice_t text;
    tbox_slice_t *value; /* where the value goes; NULL for the text that ends the record */
    unsigned depth;      /* of the object that holds it */
    bool takes_object;   /* as its JSON text; any other object there needs walking */
} step_t;

typedef struct {
    const dfile_wanted_t *wanted;
    const char *text, *string_stops, *non_digits;
    size_t size;
    char separator;

    tbox_slice_t *values; /* of the record, by field, and then one for those that are not wanted */
    char *unescaped;      /* room for its strings that have escapes */

    tbox_buffer_t *shape; /* steps; none if the last record was flawed */

    /* While walking. */
    dfile_json_cursor_t cursor;
    const char *unlearned; /* where the text starts that no step has yet */
    char *name;            /* the keys that lead to the cursor, with dots between */
    size_t name_size;      /* 0 between members */
    size_t next_field;
    char *room;
} parser_t;

static void learn_step(parser_t *self, const char *until, tbox_slice_t *value)
{
    step_t step = {.text = {self->unlearned, (size_t)(until - self->unlearned)}, .value = value};
    for (size_t i = 0; i < 2 && 8 * i < step.text.size; i++) {
        const size_t size = step.text.size - 8 * i;
        step.masks[i] = size < 8 ? tbox_first_bytes(size) : UINT64_MAX;
        step.words[i] = tbox_load_word(step.text.data + 8 * i) & step.masks[i];
    }
    step.depth = self->cursor.depth;
    step.takes_object = value != NULL && *until == '{';
    assert(self->shape->size + sizeof step <= self->shape->capacity);
    memcpy(self->shape->data + self->shape->size, &step, sizeof step);
    self->shape->size += sizeof step;
}

/* Keys tend to come in the layout's order, even where some are missing. */
static ssize_t find_field(parser_t *self, tbox_slice_t name)
{
    const dfile_layout_t *layout = self->wanted->layout;
    ssize_t field = (ssize_t)self->next_field;
    if (self->next_field == layout->count ||
        !tbox_slice_equal(name, tbox_slice_of(layout->names[field])))
        field = dfile_layout_find(layout, name);
    if (field >= 0)
        self->next_field = (size_t)field + 1;
    return field;
}

static int take_value(parser_t *self, tbox_slice_t name)
{
    const dfile_wanted_t *wanted = self->wanted;
    const ssize_t field = find_field(self, name);
    tbox_slice_t *const unwanted = &self->values[wanted->layout->count];
    tbox_slice_t *const value = field >= 0 ? &self->values[field] : unwanted;
    if (field >= 0 && value->data != NULL)
        return tbox_fail("the object has this key twice");
    if (field < 0 && wanted->refuses_others)
        return tbox_fail("the first records lack this key, so it would be lost; name the fields "
                         "in a layout file, with layout=FILE");

    const bool is_used = field >= 0 && (wanted->used == NULL || wanted->used[field]);
    learn_step(self, self->cursor.at, is_used ? value : unwanted);
    if (dfile_json_value(&self->cursor, value, &self->room) < 0)
        return -1;
    self->unlearned = self->cursor.at;
    if (!is_used)
        value->size = 0;
    return 0;
}

static int walk_object(parser_t *self, size_t prefix_size);

static int walk_member(parser_t *self)
{
    const dfile_layout_t *layout = self->wanted->layout;
    const tbox_slice_t name = {self->name, self->name_size};
    const char first = dfile_json_peek(&self->cursor);
    self->name[name.size] = '.';
    if ((first != '{' && first != 'n') ||
        !dfile_layout_has_prefix(layout, (tbox_slice_t){name.data, name.size + 1}))
        return take_value(self, name);
    if (first == '{')
        return walk_object(self, name.size + 1);
    tbox_slice_t null; /* in place of an object: it stays in the shape, as no field's value */
    return dfile_json_value(&self->cursor, &null, NULL);
}

static int walk_object(parser_t *self, size_t prefix_size)
{
    for (bool is_first = true;; is_first = false) {
        size_t size;
        self->name_size = 0;
        int status =
            dfile_json_next_member(&self->cursor, is_first, self->name + prefix_size, &size);
        if (status <= 0)
            return status;
        self->name_size = prefix_size + size;
        if (walk_member(self) < 0)
            return -1;
    }
}

/* Returns 1 with the record's values and shape, 0 with a reason if it is flawed, or -1. */
static int walk_record(parser_t *self, tbox_slice_t record)
{
    enum { SHORTEST_MEMBER = sizeof "\"\":0" - 1 };
    const size_t field_count = self->wanted->layout->count;
    self->shape->size = 0;
    if (tbox_buffer_reserve(self->shape, (record.size / SHORTEST_MEMBER + 2) * sizeof(step_t)) < 0)
        return -1;
    memset(self->values, 0, field_count * sizeof *self->values);
    self->cursor = (dfile_json_cursor_t){record.data, .end = record.data + record.size};
    self->unlearned = record.data;
    self->name_size = self->next_field = 0;
    self->room = self->unescaped;
    if (dfile_json_begin_record(&self->cursor) < 0 || walk_object(self, 0) < 0 ||
        dfile_json_end_record(&self->cursor) < 0) {
        self->shape->size = 0;
        return 0;
    }
    learn_step(self, self->cursor.end + 1, NULL);
    for (size_t field = 0; field < field_count; field++)
        if (self->values[field].data == NULL)
            self->values[field].data = self->text; /* padded, as a value must be */
    return 1;
}

static inline bool text_matches(const parser_t *self, const step_t *step, size_t at)
{
    const char *here = self->text + at;
    if ((((tbox_load_word(here) & step->masks[0]) ^ step->words[0]) |
         ((tbox_load_word(here + 8) & step->masks[1]) ^ step->words[1])) != 0)
        return false;
    return step->text.size <= 16 ||
           (step->text.size <= self->size - at &&
            tbox_padded_equal(step->text, (tbox_slice_t){here, step->text.size}));
}

/* Any value that the bitmaps do not settle. Returns the place after it, or 0. */
static size_t match_other_value(parser_t *self, const step_t *step, size_t at)
{
    const char *here = self->text + at;
    if (self->cursor.end < here) { /* this is the record's first such value */
        self->cursor.end = memchr(here, self->separator, self->size - at);
        self->room = self->unescaped;
    }
    self->cursor.at = here;
    self->cursor.depth = step->depth;
    if ((dfile_json_peek(&self->cursor) == '{' && !step->takes_object) ||
        dfile_json_value(&self->cursor, step->value, &self->room) < 0)
        return 0;
    return (size_t)(self->cursor.at - self->text);
}

/* Digits, perhaps with a sign and a fraction. Returns the place after them, or 0. */
static inline size_t match_number(const char *text, const char *non_digits, size_t at)
{
    const size_t first = at + (text[at] == '-');
    size_t end = tbox_next_marked(non_digits, first);
    bool is_wrong = (end == first) | ((text[first] == '0') & (end > first + 1));
    if (text[end] == '.') {
        const size_t fraction = end + 1;
        end = tbox_next_marked(non_digits, fraction);
        is_wrong |= end == fraction;
    }
    return is_wrong | ((text[end] | ' ') == 'e') ? 0 : end;
}

/* Returns the place after the record's separator, with its values; or 0 if it has another shape. */
static inline size_t match_record(parser_t *self, size_t at)
{
    const char *const text = self->text;
    for (const step_t *step = (const void *)self->shape->data;; step++) {
        if (!text_matches(self, step, at))
            return 0;
        at += step->text.size;
        if (step->value == NULL)
            return at;

        size_t end;
        if (text[at] == '"') {
            end = tbox_next_marked(self->string_stops, at + 1);
            *step->value = (tbox_slice_t){text + at + 1, end - at - 1};
            end = text[end] == '"' ? end + 1 : 0;
        } else if (memcmp(text + at, "null", 4) == 0) {
            step->value->size = 0;
            end = at + 4;
        } else {
            end = match_number(text, self->non_digits, at);
            *step->value = (tbox_slice_t){text + at, end - at};
        }
        if (__builtin_expect(end == 0, false) && (end = match_other_value(self, step, at)) == 0)
            return 0;
        at = end;
    }
}

static inline int add_values(dfile_index_t *index, const tbox_slice_t *values, size_t record_size)
{
    const size_t field_count = index->field_count;
    if (dfile_index_reserve_record(index, record_size) < 0)
        return -1;
    uint32_t *const starts = index->starts + index->record_count++ * field_count;
    char *const text = index->squeezed.data;
    size_t size = index->squeezed.size;
    for (size_t field = 0; field < field_count; field++) {
        const tbox_slice_t value = values[field];
        tbox_padded_copy(text + size, value.data, value.size);
        size += value.size + 1;
        starts[field + 1] = (uint32_t)size;
    }
    index->squeezed.size = size;
    return 0;
}

/* Shares out the index's spare memory, for parsing this text. */
static int start_parser(parser_t *self, dfile_index_t *index, tbox_slice_t text,
                        tbox_buffer_t *room)
{
    const size_t values_size = (index->field_count + 1) * sizeof *self->values;
    const size_t marks_size = 8 * tbox_bitmap_words(text.size);
    if (tbox_buffer_reserve(room, values_size + 2 * marks_size + 2 * text.size) < 0)
        return -1;
    char *string_stops = room->data + values_size, *non_digits = string_stops + marks_size;
    tbox_scanner()->mark_json(text, string_stops, non_digits);
    *self = (parser_t){&index->wanted,
                       text.data,
                       string_stops,
                       non_digits,
                       text.size,
                       index->format->record_separator,
                       .values = (void *)room->data,
                       .unescaped = non_digits + marks_size,
                       .name = non_digits + marks_size + text.size,
                       .shape = &index->shape};
    self->shape->size = 0;
    return 0;
}

static uint32_t count_newlines(const char *from, const char *to)
{
    const tbox_slice_t text = {from, (size_t)(to - from)};
    return (uint32_t)tbox_scanner()->count(text, (tbox_wanted_t){{'\n', '\n', '\n', '\n'}});
}

/* Numbers the lines of a record, and takes the white space before an array's item off it. */
static inline void place_span(dfile_index_t *index, dfile_span_t *span)
{
    span->number = (uint32_t)(index->sound.count + index->flawed.count);
    if (index->format->record_separator == '\n') {
        span->line = (uint32_t)index->line_count++;
        return;
    }
    const tbox_slice_t raw = span->raw;
    dfile_json_cursor_t cursor = {raw.data, .end = raw.data + raw.size};
    dfile_json_peek(&cursor);
    span->line = (uint32_t)index->line_count + count_newlines(raw.data, cursor.at);
    span->raw = tbox_slice_from(raw, (size_t)(cursor.at - raw.data));
    index->line_count += count_newlines(raw.data, cursor.end);
}

static bool is_blank(tbox_slice_t record)
{
    dfile_json_cursor_t cursor = {record.data, .end = record.data + record.size};
    dfile_json_peek(&cursor);
    return cursor.at == cursor.end;
}

static int parse(dfile_index_t *index)
{
    const tbox_slice_t text = dfile_index_bytes(index);
    parser_t self;
    if (dfile_index_start_copy(index) < 0 || start_parser(&self, index, text, &index->bitmaps) < 0)
        return -1;
    for (size_t at = 0, next; at < text.size; at = next) {
        const char *record = text.data + at;
        const bool matches = self.shape->size > 0 && (next = match_record(&self, at)) > 0;
        if (!matches)
            next =
                at + 1 + (size_t)((char *)memchr(record, self.separator, text.size - at) - record);
        dfile_span_t span = {.raw = {record, next - at - 1}};
        const bool is_skipped = !matches && is_blank(span.raw);
        const int sound = matches || is_skipped ? 1 : walk_record(&self, span.raw);
        place_span(index, &span);
        if (is_skipped)
            continue;
        span.flaw = sound ? DFILE_SOUND : DFILE_MALFORMED;
        if (sound < 0 || dfile_spans_add(sound ? &index->sound : &index->flawed, span) < 0 ||
            (sound && add_values(index, self.values, span.raw.size) < 0))
            return -1;
    }
    index->text = index->squeezed.data;
    return 0;
}

/* Reasons are not kept, as most flawed records are never explained: it is walked again. */
static void explain(const dfile_index_t *index, const dfile_span_t *span)
{
    dfile_index_t scratch = {index->format, index->field_count, .wanted = index->wanted};
    parser_t self;
    if (start_parser(&self, &scratch, span->raw, &scratch.bitmaps) == 0 &&
        walk_record(&self, span->raw) == 0) {
        dfile_json_place_flaw(index->format, span->raw, &self.cursor);
        if (self.name_size > 0)
            tbox_prefix_error("field %s",
                              tbox_show((tbox_slice_t){self.name, self.name_size}).text);
    }
    dfile_index_free(&scratch);
}

static ssize_t cut(dfile_index_t *index)
{
    const tbox_slice_t text = dfile_index_bytes(index);
    const char *last = memrchr(text.data, index->format->record_separator, text.size);
    return last != NULL ? last + 1 - text.data : 0;
}

const dfile_parser_t dfile_json_parser = {
    .cut = cut, .parse = parse, .explain = explain, .find_fields = dfile_json_find_fields};
