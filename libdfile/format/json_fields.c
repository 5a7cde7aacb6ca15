/* The fields of JSON records that have no layout: the keys of the first thousand, in the order in
 * which they are met; late_keys.c adds the rest of a file's. An object within a record gives a
 * field for each of its own keys. */
#include "json.h"

enum { SAMPLED_RECORDS = 1000, LONGEST_NAME = 1000 };

/* The kinds of value that a key has had. Null and an empty object are none. */
enum { NUMBER = 1, STRING = 2, OTHER = 4 };

typedef struct {
    dfile_layout_t *keys;
    unsigned char *kinds;
    size_t kinds_capacity;
    tbox_buffer_t name;
    const dfile_layout_t *known; /* the fields so far, or NULL for a file's first records */
} sample_t;

static int note_key(sample_t *sample, tbox_slice_t name, uint16_t nesting, char first)
{
    ssize_t key = dfile_layout_find(sample->keys, name);
    if (key < 0) {
        key = (ssize_t)sample->keys->count;
        if (TBOX_RESERVE(sample->kinds, sample->kinds_capacity, sample->keys->count + 1) < 0 ||
            dfile_layout_add_typed(sample->keys, name,
                                   (dfile_type_t){.point = '.', .nesting = nesting}) < 0)
            return -1;
        sample->kinds[key] = 0;
    }
    if (first != 'n' && first != '{')
        sample->kinds[key] |= first == '-' || (first >= '0' && first <= '9') ? NUMBER
                              : first == '"'                                 ? STRING
                                                                             : OTHER;
    return 0;
}

/* Whether the fields so far take this value whole, as the parser would have them do. A dot follows
 * the key. */
static bool is_taken(const dfile_layout_t *known, tbox_slice_t key, char first)
{
    if (known == NULL)
        return false;
    if ((first == '{' || first == 'n') &&
        dfile_layout_has_prefix(known, (tbox_slice_t){key.data, key.size + 1}))
        return first == 'n';
    return dfile_layout_find(known, key) >= 0;
}

/* The object is known to be sound. `outer` is the nesting of its keys' prefix. */
static int note_object(sample_t *sample, dfile_json_cursor_t *cursor, size_t prefix_size,
                       uint16_t outer)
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
        uint16_t nesting = outer;
        for (size_t at = prefix_size; at < key.size; at++)
            nesting = (uint16_t)(nesting << (name[at] == '.'));
        const bool is_new = !is_taken(sample->known, key, first);
        if ((is_new && note_key(sample, key, nesting, first) < 0) ||
            (is_new && first == '{'
                 ? note_object(sample, cursor, key.size + 1, (uint16_t)(nesting << 1 | 1))
                 : dfile_json_value(cursor, &value, NULL)) < 0)
            return -1;
    }
    return 0;
}

static int note_record(sample_t *sample, tbox_slice_t record)
{
    dfile_json_cursor_t cursor = {record.data, .end = record.data + record.size};
    dfile_json_peek(&cursor);
    return tbox_buffer_reserve(&sample->name, record.size) < 0 ? -1
                                                               : note_object(sample, &cursor, 0, 0);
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

/* Flawed records are left for the parser to report or reject, unless there are no others. */
static int take_sample(sample_t *sample, const dfile_format_t *format, tbox_slice_t head,
                       bool is_whole)
{
    tbox_slice_t rest = head, record;
    for (int number = 1; number <= SAMPLED_RECORDS && next_record(format, &rest, is_whole, &record);
         number++) {
        if (!is_sound(format, record))
            continue;
        if (note_record(sample, record) < 0)
            return tbox_fail_within("record %d", number);
    }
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
        const tbox_slice_t prefix = tbox_buffer_slice(&sample->name);
        if (sample->kinds[key] == 0 && (dfile_layout_has_prefix(sample->keys, prefix) ||
                                        dfile_layout_has_prefix(fields, prefix)))
            continue;
        dfile_type_t type = sample->keys->types[key];
        type.point = fields->point;
        type.was_json_number = sample->kinds[key] == NUMBER;
        type.has_json_numbers = (sample->kinds[key] & NUMBER) != 0;
        type.was_json_text = sample->kinds[key] == OTHER;
        if (dfile_layout_find(fields, name) < 0 && dfile_layout_add_typed(fields, name, type) < 0)
            return -1;
    }
    return 0;
}

/* Adds the sample's fields unless it has failed, and frees it. */
static int finish(sample_t *sample, int status, dfile_layout_t *fields)
{
    if (status == 0)
        status = add_fields(sample, fields);
    dfile_layout_free(sample->keys);
    free(sample->kinds);
    tbox_buffer_free(&sample->name);
    return status;
}

int dfile_json_add_keys(const dfile_format_t *format, tbox_slice_t record, dfile_layout_t *fields)
{
    if (!is_sound(format, record))
        return 0;
    sample_t sample = {.keys = dfile_layout_new(fields->owner, '.'), .known = fields};
    return finish(&sample, sample.keys != NULL ? note_record(&sample, record) : -1, fields);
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

    sample_t sample = {.keys = dfile_layout_new(fields->owner, '.')};
    return finish(&sample, sample.keys != NULL ? take_sample(&sample, format, head, is_whole) : -1,
                  fields);
}
