/* A value that may be a JSON array, taken apart as explode does. Whatever the writer would take for
 * an array must come apart, and no part may be longer than the whole. */
#include "dfile/json_text.h"
#include "harness.h"

static int check_item(void *context, const dfile_json_item_t *item)
{
    const tbox_slice_t *array = context;
    require(item->key.size < array->size && item->text.size < array->size);
    require(item->kind != DFILE_JSON_OBJECT || item->text.data[item->text.size - 1] == '}');
    return 0;
}

void fuzz_one(tbox_slice_t input)
{
    tbox_buffer_t padded = {0}, room = {0}, written = {0};
    require(tbox_buffer_add(&padded, input) == 0);
    tbox_slice_t array = tbox_buffer_slice(&padded);
    int status = 1;
    for (uint64_t offset = 0, before = 0; status > 0; before = offset) {
        status = dfile_json_next_element(array, &offset, &room, check_item, &array);
        require(status < 0 || (offset > before && offset <= array.size));
    }
    if (status < 0)
        fuzz_check_reason();
    const dfile_type_t type = {.point = '.', .was_json_text = true};
    if (dfile_json_add_value(&written, array, type) == 0 && written.data[0] == '[')
        require(status == 0);
    tbox_buffer_free(&padded);
    tbox_buffer_free(&room);
    tbox_buffer_free(&written);
}
