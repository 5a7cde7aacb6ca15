#include "dfile/order.h"

size_t dfile_keys_first_disorder(const dfile_keys_t *keys, size_t count)
{
    for (size_t position = 1; position < count; position++)
        if (tbox_padded_compare(dfile_keys_at(keys, position - 1), dfile_keys_at(keys, position)) >
            0)
            return position;
    return count;
}

void dfile_explain_disorder(const dfile_key_t *key, dfile_record_t record, const char *alternative)
{
    tbox_buffer_t values = {0}, spelling = {0};
    int status = dfile_key_spell(key, &spelling);
    for (size_t i = 0; i < key->count && status == 0; i++) {
        tbox_slice_t value = dfile_record_value(record, key->parts[i].field);
        status = tbox_buffer_format(&values, "%s%s", i > 0 ? ", " : "", tbox_show(value).text);
    }
    if (status == 0)
        tbox_set_error("out of order: the key %s belongs before that of the record above; sort the "
                       "input with dfile_sort -k %s%s%s",
                       values.data, spelling.data, alternative != NULL ? ", or " : "",
                       alternative != NULL ? alternative : "");
    tbox_buffer_free(&values);
    tbox_buffer_free(&spelling);
}

int dfile_order_check(dfile_order_t *order, const dfile_key_t *key, const dfile_batch_t *batch,
                      size_t *position)
{
    if (batch->count == 0)
        return 0;
    if (tbox_slice_compare(tbox_buffer_slice(&order->last_key), dfile_keys_at(&batch->keys, 0)) > 0)
        *position = 0;
    if (*position < batch->count) {
        dfile_explain_disorder(key, dfile_batch_record(batch, *position), order->alternative);
        return 1;
    }
    order->last_key.size = 0;
    return tbox_buffer_add(&order->last_key, dfile_keys_at(&batch->keys, batch->count - 1));
}
