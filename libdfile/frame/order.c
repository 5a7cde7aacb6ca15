/* Finding a key that is out of order, and explaining it. */
#include "dfile/order.h"

#include "dfile/guess.h"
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

/* A record that is out of order, and the encoded keys of it and of the one above. */
typedef struct {
    const dfile_key_t *key;
    dfile_record_t record;
    tbox_slice_t encoded, above;
} disorder_t;

/* Returns the first part in which the keys differ, and moves them on to it. */
static const dfile_key_part_t *skip_equal_parts(disorder_t *disorder)
{
    for (const dfile_key_part_t *part = disorder->key->parts;; part++) {
        const size_t size = dfile_key_part_size(part, disorder->encoded.data);
        if (size > disorder->above.size ||
            memcmp(disorder->encoded.data, disorder->above.data, size) != 0)
            return part;
        disorder->encoded = tbox_slice_from(disorder->encoded, size);
        disorder->above = tbox_slice_from(disorder->above, size);
    }
}

/* Returns whether a flow's sort might have left two values so, with the class that they share or
 * else TBOX_IS_TEXT; or -1. */
static int are_in_order_by_value(dfile_type_t type, tbox_slice_t low, tbox_slice_t high,
                                 tbox_class_t *class)
{
    dfile_guess_t first, second;
    if (dfile_guess_value(type, low, &first) < 0 || dfile_guess_value(type, high, &second) < 0)
        return -1;
    *class = first.class == second.class ? first.class : TBOX_IS_TEXT;
    if (*class != TBOX_IS_NUMBER && *class != TBOX_IS_TIME)
        return first.class < second.class;
    return tbox_decimal_compare(first.amount, second.amount) <= 0;
}

/* Ends the problem, and says so if the two records are in a flow's order. The first remedy is then
 * any suffix that would accept that. `above` is for its own use. */
static int add_flow_order(disorder_t disorder, tbox_buffer_t *above, tbox_buffer_t *text)
{
    const dfile_key_part_t *part = skip_equal_parts(&disorder);
    const dfile_layout_t *layout = disorder.key->layout;
    if (part->method != DFILE_BY_BYTES || part->stated)
        return tbox_buffer_format(text, ";");
    if (tbox_buffer_add(above, disorder.above) < 0)
        return -1;
    for (size_t i = 0; i < above->size && part->descending; i++)
        above->data[i] = (char)~above->data[i];
    above->size = dfile_key_decode_text(above->data, above->data);

    const dfile_type_t type = layout->types[part->field];
    const tbox_slice_t values[] = {tbox_buffer_slice(above),
                                   dfile_record_value(disorder.record, part->field)};
    tbox_class_t class;
    const int status =
        are_in_order_by_value(type, values[part->descending], values[!part->descending], &class);
    if (status <= 0)
        return status == 0 ? tbox_buffer_format(text, ";") : -1;
    if (tbox_buffer_format(text, " by bytes, though it may follow %s by value, as a flow sorts;",
                           tbox_show(values[0]).text) < 0)
        return -1;
    if (class == TBOX_IS_TEXT || dfile_may_hold_only(type, class) <= 0)
        return 0;
    return tbox_buffer_format(text, " for that order, add .%c to %s in the key; or",
                              class == TBOX_IS_NUMBER ? 'n' : 't', layout->names[part->field]);
}

/* dfile_sort refuses to assume bytes for a descending part, or for dates that end with the year. */
static int add_sort_key(const disorder_t *disorder, tbox_buffer_t *text)
{
    const dfile_key_t *key = disorder->key;
    for (size_t i = 0; i < key->count; i++) {
        dfile_key_part_t part = key->parts[i];
        dfile_guess_t guess;
        if (dfile_guess_time(key->layout->types[part.field],
                             dfile_record_value(disorder->record, part.field), &guess) < 0)
            return -1;
        part.stated |= part.descending || guess.has_late_year;
        if (tbox_buffer_format(text, "%s", i > 0 ? "," : "") < 0 ||
            dfile_key_spell(&(dfile_key_t){key->layout, &part, .count = 1}, text) < 0)
            return -1;
    }
    return 0;
}

static void explain(const disorder_t *disorder, const char *alternative)
{
    const dfile_key_t *key = disorder->key;
    tbox_buffer_t text = {0}, spare = {0};
    int status = tbox_buffer_format(&text, "out of order: the key");
    for (size_t i = 0; i < key->count && status == 0; i++)
        status = tbox_buffer_format(
            &text, "%s %s", i > 0 ? "," : "",
            tbox_show(dfile_record_value(disorder->record, key->parts[i].field)).text);
    if (status == 0 && tbox_buffer_format(&text, " belongs before that of the record above") == 0 &&
        add_flow_order(*disorder, &spare, &text) == 0 &&
        tbox_buffer_format(&text, " sort the input with dfile_sort -k ") == 0 &&
        add_sort_key(disorder, &text) == 0)
        tbox_set_error("%s%s%s", text.data, alternative != NULL ? ", or " : "",
                       alternative != NULL ? alternative : "");
    tbox_buffer_free(&text);
    tbox_buffer_free(&spare);
}

int dfile_order_check(dfile_order_t *order, const dfile_key_t *key, const dfile_batch_t *batch,
                      size_t *position)
{
    if (batch->count == 0)
        return 0;
    if (tbox_slice_compare(tbox_buffer_slice(&order->last_key), dfile_keys_at(&batch->keys, 0)) > 0)
        *position = 0;
    if (*position < batch->count) {
        explain(&(disorder_t){key, dfile_batch_record(batch, *position),
                              dfile_keys_at(&batch->keys, *position),
                              *position > 0 ? dfile_keys_at(&batch->keys, *position - 1)
                                            : tbox_buffer_slice(&order->last_key)},
                order->alternative);
        return 1;
    }
    order->last_key.size = 0;
    return tbox_buffer_add(&order->last_key, dfile_keys_at(&batch->keys, batch->count - 1));
}
