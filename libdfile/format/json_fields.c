/* The fields of JSON records that have no layout: the keys of the first thousand, or of all, in the
 * order in which they are met. An object within a record gives a field for each of its own keys. */
#include <inttypes.h>

#include "../stream/source.h"
#include "json.h"

enum { SAMPLED_RECORDS = 1000, LONGEST_NAME = 1000, READ_SIZE = 256 << 10 };

/* The kinds of value that a key has had. Null and an empty object are none. */
enum { NUMBER = 1, OTHER = 2 };

typedef struct {
    dfile_layout_t *keys;
    unsigned char *kinds;
    size_t kinds_capacity;
    tbox_buffer_t name;
    uint64_t records;
} sample_t;

static int note_key(sample_t *sample, tbox_slice_t name, char first)
{
    ssize_t key = dfile_layout_find(sample->keys, name);
    if (key < 0) {
        key = (ssize_t)sample->keys->count;
        if (TBOX_RESERVE(sample->kinds, sample->kinds_capacity, sample->keys->count + 1) < 0 ||
            dfile_layout_add(sample->keys, name) < 0)
            return -1;
        sample->kinds[key] = 0;
    }
    if (first != 'n' && first != '{')
        sample->kinds[key] |= first == '-' || (first >= '0' && first <= '9') ? NUMBER : OTHER;
    return 0;
}

/* The object is known to be sound. */
static int note_object(sample_t *sample, dfile_json_cursor_t *cursor, size_t prefix_size)
{
    char *const name = sample->name.data;
    size_t size;
    for (bool is_first = true;
         dfile_json_next_member(cursor, is_first, name + prefix_size, &size) > 0;
         is_first = false) {
        tbox_slice_t key = {name, prefix_size + size}, value;
        const char first = *cursor->at;
        if (key.size > LONGEST_NAME)
            return tbox_fail("the key %s is longer than the limit of %d bytes", tbox_show(key).text,
                             LONGEST_NAME);
        name[key.size] = '.';
        if (note_key(sample, key, first) < 0 ||
            (first == '{' ? note_object(sample, cursor, key.size + 1)
                          : dfile_json_value(cursor, &value, NULL)) < 0)
            return -1;
    }
    return 0;
}

static bool is_sound(const dfile_format_t *format, tbox_slice_t record)
{
    dfile_json_cursor_t cursor = {record.data, .end = record.data + record.size};
    tbox_slice_t value;
    if (dfile_json_begin_record(&cursor) == 0 && dfile_json_value(&cursor, &value, NULL) == 0 &&
        dfile_json_end_record(&cursor) == 0)
        return true;
    dfile_json_place_flaw(format, record, &cursor);
    return false;
}

/* Takes the next record that is not blank. The last needs no separator if the text is whole. */
static bool next_record(const dfile_format_t *format, tbox_slice_t *text, bool is_whole,
                        tbox_slice_t *record)
{
    while (text->size > 0) {
        const char *end = memchr(text->data, format->record_separator, text->size);
        if (end == NULL && !is_whole)
            return false;
        dfile_json_cursor_t cursor = {text->data, .end = end ? end : text->data + text->size};
        *record = (tbox_slice_t){text->data, (size_t)(cursor.end - text->data)};
        *text = tbox_slice_from(*text, record->size + (end != NULL));
        dfile_json_peek(&cursor);
        if (format->syntax == DFILE_JSON)
            *record = tbox_slice_from(*record, (size_t)(cursor.at - record->data));
        if (cursor.at < cursor.end)
            return true;
    }
    return false;
}

/* Takes records off the text. Flawed ones are left for the parser to report or reject. */
static int note_records(sample_t *sample, const dfile_format_t *format, tbox_slice_t *text,
                        bool is_whole, uint64_t most)
{
    for (tbox_slice_t record;
         sample->records < most && next_record(format, text, is_whole, &record);) {
        sample->records++;
        if (!is_sound(format, record))
            continue;
        dfile_json_cursor_t cursor = {record.data, .end = record.data + record.size};
        dfile_json_peek(&cursor);
        if (tbox_buffer_reserve(&sample->name, record.size) < 0 ||
            note_object(sample, &cursor, 0) < 0)
            return tbox_fail_within("record %" PRIu64, sample->records);
    }
    return 0;
}

/* The text is the start of the rest. A record that is too long is left for the parser too. */
static int note_rest(sample_t *sample, const dfile_format_t *format, tbox_slice_t text,
                     dfile_source_t *rest)
{
    tbox_buffer_t held = {0};
    int status = tbox_buffer_add(&held, text);
    while (status == 0 && rest != NULL && held.size <= DFILE_LONGEST_RECORD) {
        const size_t room = tbox_max(held.size, READ_SIZE);
        const ssize_t size = tbox_buffer_reserve(&held, room) < 0
                                 ? -1
                                 : rest->read(rest, held.data + held.size, room);
        if (size < 0) {
            status = -1;
            break;
        }
        rest = size > 0 ? rest : NULL;
        text = (tbox_slice_t){held.data, held.size + (size_t)size};
        status = note_records(sample, format, &text, rest == NULL, UINT64_MAX);
        memmove(held.data, text.data, held.size = text.size);
    }
    tbox_buffer_free(&held);
    return status;
}

static int require_keys(const sample_t *sample, const dfile_format_t *format, tbox_slice_t head,
                        bool is_whole)
{
    tbox_slice_t record;
    if (sample->keys->count > 0 || !next_record(format, &head, is_whole, &record))
        return 0;
    if (!is_sound(format, record))
        return tbox_fail_within("record 1");
    return tbox_fail("the first records have no keys; name the fields with layout=FILE");
}

/* A key that has only ever held objects, or null in their place, is no field itself. */
static int add_fields(sample_t *sample, dfile_layout_t *fields)
{
    for (size_t key = 0; key < sample->keys->count; key++) {
        const tbox_slice_t name = tbox_slice_of(sample->keys->names[key]);
        sample->name.size = 0;
        if (tbox_buffer_format(&sample->name, "%s.", name.data) < 0)
            return -1;
        if (sample->kinds[key] == 0 &&
            dfile_layout_has_prefix(sample->keys, tbox_buffer_slice(&sample->name)))
            continue;
        const bool is_number = sample->kinds[key] == NUMBER;
        const dfile_type_t type = {.point = '.',
                                   .was_json_number = is_number,
                                   .has_json_numbers = (sample->kinds[key] & NUMBER) != 0};
        if (dfile_layout_add_typed(fields, name, type) < 0)
            return -1;
    }
    return 0;
}

static int find_among(const dfile_format_t *format, tbox_slice_t head, bool is_whole, uint64_t most,
                      dfile_source_t *rest, dfile_layout_t *fields)
{
    sample_t sample = {.keys = dfile_layout_new(fields->owner, '.')};
    tbox_slice_t text = head;
    const bool failed =
        sample.keys == NULL || note_records(&sample, format, &text, is_whole, most) < 0 ||
        (rest != NULL && note_rest(&sample, format, text, rest) < 0) ||
        require_keys(&sample, format, head, is_whole) < 0 || add_fields(&sample, fields) < 0;
    dfile_layout_free(sample.keys);
    free(sample.kinds);
    tbox_buffer_free(&sample.name);
    return failed ? -1 : 0;
}

int dfile_json_find_all_fields(const dfile_format_t *format, tbox_slice_t head,
                               dfile_source_t *rest, dfile_layout_t *fields)
{
    return find_among(format, head, rest == NULL, UINT64_MAX, rest, fields);
}

int dfile_json_find_fields(const dfile_format_t *format, tbox_slice_t head, bool is_whole,
                           dfile_layout_t *fields)
{
    int count = 0;
    for (tbox_slice_t rest = head, record;
         count < SAMPLED_RECORDS && next_record(format, &rest, is_whole, &record);)
        count++;
    if (!is_whole && count < SAMPLED_RECORDS && (count == 0 || head.size < DFILE_LONGEST_RECORD))
        return 1;
    return find_among(format, head, is_whole, SAMPLED_RECORDS, NULL, fields);
}
