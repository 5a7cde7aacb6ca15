/* Parsing JSON records: objects, each followed by the record separator. In JSON Lines that is the
 * newline, and json_array.c makes an array look the same.
 *
 * A record nearly always differs from the one before in its values alone. So one record is walked
 * in full, each key looked up, and what lies between its values is kept as its shape:
 *
 *     {"id":7,"to":{"city":"Oslo"}}      {"id":  (id)  ,"to":{"city":  (to.city)  }}\n
 *
 * The next is then matched against that shape, a word or two for each key, and the ends of its
 * values come from a list of quotes and a bitmap of digits, which vector code has made. As the
 * shape is known to be sound, a record that matches is sound. One that does not is walked in full,
 * and gives the next shape. */
#include "codecs.h"
#include "json_walk.h"

static inline bool text_matches(const dfile_json_step_t *step, const char *text)
{
    return (((tbox_load_word(text) ^ step->words[0]) & step->masks[0]) |
            ((tbox_load_word(text + 8) ^ step->words[1]) & step->masks[1])) == 0;
}

/* Any value that the bitmaps do not settle. Returns the place after it, or 0. */
__attribute__((noinline)) static size_t match_other_value(dfile_json_parser_t *self,
                                                          const dfile_json_step_t *step, size_t at)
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

/* Digits, perhaps with a sign and a fraction. Returns the place after them, or 0. One load gives
 * the ends of both runs of digits; a number too long for that is left to the general code. */
static inline size_t match_number(const char *text, const char *non_digits, size_t at)
{
    const size_t first = at + (text[at] == '-');
    const uint64_t marks = tbox_load_word(non_digits + at / 8) >> at % 8 & ~UINT64_C(1);
    const uint64_t later_marks = marks & (marks - 1);
    if (later_marks == 0)
        return 0;
    size_t end = at + (unsigned)__builtin_ctzll(marks);
    if ((unsigned char)(text[first] - '1') > 8 && (text[first] != '0' || end > first + 1))
        return 0;
    if (text[end] == '.') {
        const size_t fraction = end + 1;
        if ((end = at + (unsigned)__builtin_ctzll(later_marks)) == fraction)
            return 0;
    }
    return (text[end] | ' ') == 'e' ? 0 : end;
}

/* Returns the place after the record's separator, with its values; or 0 if it has another shape. */
static inline size_t match_record(dfile_json_parser_t *self, size_t at)
{
    const char *const text = self->text;
    const uint32_t *stop = self->stop;
    for (const dfile_json_step_t *step = (const void *)self->shape->data;; step++) {
        if (__builtin_expect(!text_matches(step, text + at), false))
            return 0;
        at += step->size;
        stop += step->stop_count;

        size_t end;
        if (__builtin_expect((unsigned char)text[at] == step->then && text[stop[1]] == '"', true)) {
            end = stop[1];
            *step->value = (tbox_slice_t){text + at + 1, end - at - 1};
            at = end + 1;
            stop += 2;
        } else if (step->then == DFILE_JSON_NEXT_RECORD) {
            self->stop = stop;
            return at;
        } else if (step->then == DFILE_JSON_MORE_TEXT) {
            continue;
        } else if (memcmp(text + at, "null", 4) == 0) {
            *step->value = (tbox_slice_t){text + at, 0};
            at += 4;
        } else if ((end = match_number(text, self->non_digits, at)) != 0) {
            *step->value = (tbox_slice_t){text + at, end - at};
            at = end;
        } else {
            if ((at = match_other_value(self, step, at)) == 0)
                return 0;
            while (*stop < at)
                stop++;
        }
    }
}

/* Sets the starts of `count` empty values, and of the one after them; and spoils a few more. */
static inline void start_values(uint32_t *starts, size_t count, size_t first)
{
    typedef uint32_t four_t __attribute__((vector_size(16), aligned(4), may_alias));
    four_t four = (four_t){0, 1, 2, 3} + (uint32_t)first;
    for (size_t done = 0; done <= count; done += 4, four += 4)
        *(four_t *)(starts + done) = four;
}

/* The byte after a value, where the parser found it, shows its kind. */
static inline dfile_indicator_t indicator_of(tbox_slice_t value)
{
    const char next = value.data[value.size];
    if (next == '"')
        return DFILE_STRING;
    return value.size > 0 ? DFILE_JSON_TEXT : next == 'n' ? DFILE_NULL_IF_EMPTY : DFILE_ABSENT;
}

/* Copies the values that are wanted into the index, and leaves the others empty there. */
static inline int add_values(const dfile_json_parser_t *self, dfile_index_t *index,
                             size_t record_size)
{
    const size_t field_count = index->field_count;
    if (dfile_index_reserve_record(index, record_size) < 0)
        return -1;
    const tbox_slice_t *const values = self->values;
    uint32_t *const starts = index->starts + index->record_count++ * field_count;
    char *const text = index->squeezed.data;
    size_t size = index->squeezed.size, field = 0;
    for (const uint32_t *used = self->used;; used++) {
        const size_t unused = *used - field;
        start_values(starts + field, unused, size);
        size += unused;
        field += unused;
        if (field == field_count)
            break;
        const tbox_slice_t value = values[field++];
        tbox_padded_copy(text + size, value.data, value.size);
        size += value.size;
        text[size++] = (char)indicator_of(value);
    }
    index->squeezed.size = size;
    return 0;
}

/* Shares out the index's spare memory, for parsing this text. */
static int start_parser(dfile_json_parser_t *self, dfile_index_t *index, tbox_slice_t text)
{
    const size_t slots = index->field_count + 1, marks_size = 8 * tbox_bitmap_words(text.size);
    const size_t stop_count = text.size + TBOX_SCAN_SPARE_OFFSETS;
    const size_t size = slots * sizeof *self->values + (slots + stop_count) * sizeof(uint32_t) +
                        marks_size + 2 * text.size;
    if (tbox_buffer_reserve(&index->bitmaps, size) < 0)
        return -1;
    tbox_slice_t *values = (void *)index->bitmaps.data;
    uint32_t *used = (void *)(values + slots), *stops = used + slots;
    char *non_digits = (void *)(stops + stop_count);
    *self = (dfile_json_parser_t){&index->wanted,
                                  text.data,
                                  non_digits,
                                  stops,
                                  text.size,
                                  index->format->record_separator,
                                  .values = values,
                                  .used = used,
                                  .unescaped = non_digits + marks_size,
                                  .name = non_digits + marks_size + text.size,
                                  .shape = &index->shape};
    self->shape->size = 0;
    tbox_scanner()->mark_json(text, stops, non_digits);
    for (uint32_t field = 0; field < slots; field++)
        if (field == index->field_count || index->wanted.used == NULL || index->wanted.used[field])
            *used++ = field;
    return 0;
}

static uint32_t count_newlines(const char *from, const char *to)
{
    const tbox_slice_t text = {from, (size_t)(to - from)};
    return (uint32_t)tbox_scanner()->count(text, (tbox_wanted_t){{'\n', '\n', '\n', '\n'}});
}

/* Counts the lines of an array's item, and takes the white space before it off its span. */
static void place_item(dfile_index_t *index, dfile_span_t *span)
{
    const tbox_slice_t raw = span->raw;
    dfile_json_cursor_t cursor = {raw.data, .end = raw.data + raw.size};
    dfile_json_peek(&cursor);
    span->line += count_newlines(raw.data, cursor.at);
    span->raw = tbox_slice_from(raw, (size_t)(cursor.at - raw.data));
    index->line_count += count_newlines(raw.data, cursor.end);
}

static inline int add_span(dfile_index_t *index, tbox_slice_t raw, dfile_flaw_t flaw)
{
    dfile_spans_t *spans = flaw == DFILE_SOUND ? &index->sound : &index->flawed;
    if (TBOX_RESERVE(spans->items, spans->capacity, spans->count + 1) < 0)
        return -1;
    dfile_span_t *span = &spans->items[spans->count];
    *span = (dfile_span_t){raw, (uint32_t)(index->sound.count + index->flawed.count),
                           (uint32_t)index->line_count, .flaw = flaw};
    spans->count++;
    if (index->format->syntax == DFILE_JSON)
        place_item(index, span);
    else
        index->line_count++;
    return 0;
}

/* Adds the records that have the present shape. Returns the place after them, or -1. */
__attribute__((noinline)) static ssize_t add_matching(dfile_json_parser_t *self,
                                                      dfile_index_t *index, size_t at)
{
    while (at < self->size && *self->stop < at)
        self->stop++;
    for (size_t next; at < self->size && (next = match_record(self, at)) > 0; at = next) {
        const tbox_slice_t raw = {self->text + at, next - at - 1};
        if (add_span(index, raw, DFILE_SOUND) < 0 || add_values(self, index, raw.size) < 0)
            return -1;
    }
    return (ssize_t)at;
}

/* Adds one record of any shape, or passes a blank line. Returns the place after it, or -1. */
static ssize_t add_walked(dfile_json_parser_t *self, dfile_index_t *index, size_t at)
{
    const char *first = self->text + at, *end = memchr(first, self->separator, self->size - at);
    const tbox_slice_t raw = {first, (size_t)(end - first)};
    dfile_json_cursor_t cursor = {first, .end = end};
    dfile_json_peek(&cursor);
    if (cursor.at == end) {
        index->line_count += count_newlines(first, end + 1);
        return end + 1 - self->text;
    }
    const int sound = dfile_json_walk(self, raw);
    if (sound < 0 || add_span(index, raw, sound ? DFILE_SOUND : DFILE_MALFORMED) < 0 ||
        (sound && add_values(self, index, raw.size) < 0))
        return -1;
    return end + 1 - self->text;
}

static int parse(dfile_index_t *index)
{
    dfile_json_parser_t self;
    if (dfile_index_start_copy(index) < 0 ||
        start_parser(&self, index, dfile_index_bytes(index)) < 0)
        return -1;
    ssize_t at = 0;
    while (at >= 0 && (size_t)at < self.size) {
        at = add_walked(&self, index, (size_t)at);
        if (at >= 0 && self.shape->size > 0)
            at = add_matching(&self, index, (size_t)at);
    }
    index->text = index->squeezed.data;
    index->found.undescribed = self.met_other_key;
    return at < 0 ? -1 : 0;
}

/* Reasons are not kept, as most flawed records are never explained: it is walked again. */
static const char *explain(const dfile_index_t *index, const dfile_span_t *span)
{
    const dfile_layout_t *layout = index->wanted.layout;
    ssize_t field = -1;
    dfile_index_t scratch = {index->format, index->field_count, .wanted = index->wanted};
    dfile_json_parser_t self;
    if (start_parser(&self, &scratch, span->raw) == 0 && dfile_json_walk(&self, span->raw) == 0) {
        dfile_json_place_flaw(index->format, span->raw, &self.cursor);
        const tbox_slice_t key = {self.name, self.name_size};
        field = key.size > 0 ? dfile_layout_find(layout, key) : -1;
        if (key.size > 0 && field < 0)
            tbox_prefix_error("key %s", tbox_show(key).text);
    }
    dfile_index_free(&scratch);
    return field >= 0 ? layout->names[field] : NULL;
}

static ssize_t cut(dfile_index_t *index)
{
    const tbox_slice_t text = dfile_index_bytes(index);
    const char *last = memrchr(text.data, index->format->record_separator, text.size);
    return last != NULL ? last + 1 - text.data : 0;
}

static int parse_first(dfile_index_t *index)
{
    for (const size_t end = index->end; index->begin < end; index->begin = index->end) {
        const char *record = index->base + index->begin;
        const char *last = memchr(record, index->format->record_separator, end - index->begin);
        index->end = (size_t)(last + 1 - index->base);
        dfile_json_cursor_t cursor = {record, .end = last};
        dfile_json_peek(&cursor);
        if (cursor.at < cursor.end)
            return parse(index) < 0 ? -1 : 1;
    }
    return 0;
}

const dfile_parser_t dfile_json_parser = {.cut = cut,
                                          .parse = parse,
                                          .parse_first = parse_first,
                                          .explain = explain,
                                          .find_fields = dfile_json_find_fields};
