#include "order.h"

void dfile_order_survey(dfile_block_t *block)
{
    const dfile_keys_t *keys = &block->batch.keys;
    size_t position = 1;
    while (position < block->batch.count && tbox_padded_compare(dfile_keys_at(keys, position - 1),
                                                                dfile_keys_at(keys, position)) <= 0)
        position++;
    block->first_disorder = position;
}

static int refuse(const dfile_order_t *order, const dfile_key_t *key, const dfile_batch_t *batch,
                  size_t position)
{
    tbox_buffer_t values = {0}, spelling = {0};
    int status = dfile_key_spell(key, &spelling);
    for (size_t i = 0; i < key->count && status == 0; i++) {
        tbox_slice_t value = dfile_batch_value(batch, position, key->parts[i].field);
        status = tbox_buffer_format(&values, "%s%s", i > 0 ? ", " : "", tbox_show(value).text);
    }
    if (status == 0)
        tbox_set_error("out of order: the key %s belongs before that of the record above; sort the "
                       "input with dfile_sort -k %s%s%s",
                       values.data, spelling.data, order->alternative != NULL ? ", or " : "",
                       order->alternative != NULL ? order->alternative : "");
    tbox_buffer_free(&values);
    tbox_buffer_free(&spelling);
    return dfile_fail_at(batch, position, NULL);
}

int dfile_order_check(dfile_order_t *order, const dfile_key_t *key, const dfile_block_t *block)
{
    const dfile_batch_t *batch = &block->batch;
    if (tbox_slice_compare(tbox_buffer_slice(&order->last_key), dfile_keys_at(&batch->keys, 0)) > 0)
        return refuse(order, key, batch, 0);
    if (block->first_disorder < batch->count)
        return refuse(order, key, batch, block->first_disorder);
    order->last_key.size = 0;
    return tbox_buffer_add(&order->last_key, dfile_keys_at(&batch->keys, batch->count - 1));
}
