#include "dfile/order.h"

#include "tbox/table.h"

/* Short keys are settled by their first 16 bytes, with no branch on whether they are equal. No key
 * is the start of another, so one of that size or less equals any with the same head. */
size_t dfile_keys_first_disorder(const dfile_keys_t *keys, size_t count)
{
    __uint128_t previous = 0;
    for (size_t position = 0; position < count; position++) {
        const tbox_slice_t key = dfile_keys_at(keys, position);
        const size_t size = tbox_min(key.size, 16);
        const uint64_t high = tbox_load_word(key.data) & tbox_short_key_mask(size, 0);
        const uint64_t low = tbox_load_word(key.data + 8) & tbox_short_key_mask(size, 1);
        const __uint128_t head =
            (__uint128_t)__builtin_bswap64(high) << 64 | __builtin_bswap64(low);
        if ((head < previous || (key.size > 16 && head == previous && position > 0)) &&
            tbox_padded_compare(dfile_keys_at(keys, position - 1), key) > 0)
            return position;
        previous = head;
    }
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
