/* Taking apart a value that is a JSON array. */
#include "dfile/json_text.h"
#include "json.h"

typedef struct {
    dfile_json_cursor_t cursor;
    char *name, *unescaped;
    dfile_json_visitor_t *visit;
    void *context;
} walk_t;

static int walk_value(walk_t *walk, tbox_slice_t key);

static int walk_members(walk_t *walk, tbox_slice_t key)
{
    const size_t start = key.data != NULL ? key.size + 1 : 0;
    if (start > 0)
        walk->name[key.size] = '.';
    for (bool is_first = true;; is_first = false) {
        size_t size;
        const int status =
            dfile_json_next_member(&walk->cursor, is_first, walk->name + start, &size);
        if (status <= 0)
            return status;
        if (walk_value(walk, (tbox_slice_t){walk->name, start + size}) < 0)
            return -1;
    }
}

static int walk_value(walk_t *walk, tbox_slice_t key)
{
    const char first = dfile_json_peek(&walk->cursor);
    dfile_json_item_t item = {key,
                              {walk->cursor.at, 0},
                              first == 'n'                                     ? DFILE_JSON_NULL
                              : first == '{'                                   ? DFILE_JSON_OBJECT
                              : first == '-' || (first >= '0' && first <= '9') ? DFILE_JSON_NUMBER
                              : first == '"'                                   ? DFILE_JSON_STRING
                                                                               : DFILE_JSON_OTHER};
    if ((first == '{' ? walk_members(walk, key)
                      : dfile_json_value(&walk->cursor, &item.text, &walk->unescaped)) < 0)
        return -1;
    if (first == '{')
        item.text.size = (size_t)(walk->cursor.at - item.text.data);
    return walk->visit(walk->context, &item);
}

int dfile_json_next_element(tbox_slice_t array, uint64_t *offset, tbox_buffer_t *room,
                            dfile_json_visitor_t *visit, void *context)
{
    const bool is_first = *offset == 0;
    if (tbox_buffer_reserve(room, 2 * array.size) < 0)
        return -1;
    walk_t walk = {{array.data + *offset, array.data + array.size, !is_first},
                   room->data,
                   room->data + array.size,
                   visit,
                   context};
    dfile_json_cursor_t *cursor = &walk.cursor;
    if (is_first && dfile_json_peek(cursor) != '[')
        return tbox_fail("%s is not a JSON array", tbox_show(array).text);
    int status = dfile_json_next_item(cursor, is_first, ']');
    if (status > 0 && walk_value(&walk, (tbox_slice_t){0}) < 0)
        status = -1;
    if (status == 0 && (dfile_json_peek(cursor), cursor->at < cursor->end))
        status = tbox_fail("something follows the array");
    *offset = (uint64_t)(cursor->at - array.data);
    return status >= 0 ? status : tbox_fail_within("byte %zu", (size_t)*offset + 1);
}
