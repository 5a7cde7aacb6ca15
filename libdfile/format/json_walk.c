/* Walking a JSON record, value by value. */
#include "json_walk.h"

#include <assert.h>

/* Adds the text up to here to the shape. With no `value`, it ends the record. */
static void learn(dfile_json_parser_t *self, const char *until, tbox_slice_t *value)
{
    assert(self->unlearned < until);
    for (const char *text = self->unlearned; text < until; text += DFILE_JSON_STEP_SIZE) {
        dfile_json_step_t *step = (void *)(self->shape->data + self->shape->size);
        self->shape->size += sizeof *step;
        assert(self->shape->size <= self->shape->capacity);
        *step =
            (dfile_json_step_t){.size = tbox_min((size_t)(until - text), DFILE_JSON_STEP_SIZE),
                                .then = until - text > DFILE_JSON_STEP_SIZE ? DFILE_JSON_MORE_TEXT
                                        : value != NULL                     ? DFILE_JSON_VALUE
                                                        : DFILE_JSON_NEXT_RECORD,
                                .value = value,
                                .depth = (uint16_t)self->cursor.depth,
                                .takes_object = value != NULL && *until == '{'};
        for (size_t i = 0; i < step->size; i++)
            step->stop_count += tbox_is_json_stop(text[i]);
        for (size_t i = 0; 8 * i < step->size; i++) {
            const size_t size = step->size - 8 * i;
            step->masks[i] = tbox_first_bytes(tbox_min(size, 8));
            step->words[i] = tbox_load_word(text + 8 * i) & step->masks[i];
        }
    }
}

/* Keys tend to come in the layout's order, even where some are missing. */
static ssize_t find_field(dfile_json_parser_t *self, tbox_slice_t name)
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

static int take_value(dfile_json_parser_t *self, tbox_slice_t name)
{
    const dfile_wanted_t *wanted = self->wanted;
    const ssize_t field = find_field(self, name);
    tbox_slice_t *const unwanted = &self->values[wanted->layout->count];
    tbox_slice_t *const value = field >= 0 ? &self->values[field] : unwanted;
    if (field >= 0 && value->data != NULL)
        return tbox_fail("the object has this key twice");
    if (field < 0 && wanted->refuses_others)
        return tbox_fail(
            "the first records lack this key, so it would be lost; " DFILE_LATE_KEY_ADVICE);
    self->met_other_key |= field < 0;

    const bool is_used = field >= 0 && (wanted->used == NULL || wanted->used[field]);
    learn(self, self->cursor.at, is_used ? value : unwanted);
    if (dfile_json_value(&self->cursor, value, &self->room) < 0)
        return -1;
    self->unlearned = self->cursor.at;
    return 0;
}

static int walk_object(dfile_json_parser_t *self, size_t prefix_size);

static int walk_member(dfile_json_parser_t *self)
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

static int walk_object(dfile_json_parser_t *self, size_t prefix_size)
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

int dfile_json_walk(dfile_json_parser_t *self, tbox_slice_t record)
{
    static const char absent[1 + TBOX_PADDING];
    enum { SHORTEST_MEMBER = sizeof "\"\":0" - 1 };
    const size_t field_count = self->wanted->layout->count;
    self->shape->size = 0;
    if (tbox_buffer_reserve(self->shape,
                            (record.size / SHORTEST_MEMBER + 2) * sizeof(dfile_json_step_t)) < 0)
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
    learn(self, self->cursor.end + 1, NULL);
    for (size_t field = 0; field < field_count; field++)
        if (self->values[field].data == NULL)
            self->values[field].data = absent;
    return 1;
}
