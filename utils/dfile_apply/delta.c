#include "delta.h"

void delta_init(delta_t *delta, size_t memory)
{
    *delta = (delta_t){.memory = memory};
    tool_check(tbox_table_init(&delta->changes));
    tool_check(tbox_buffer_reserve(&delta->upserts, 0));
}

static change_t *change_for(delta_t *delta, const dfile_batch_t *batch, size_t position)
{
    bool added;
    void *change;
    tool_check(tbox_table_lookup(&delta->changes, dfile_keys_at(&batch->keys, position),
                                 sizeof(change_t), &added, &change));
    return change;
}

static void check_memory(const delta_t *delta, const job_input_t *input)
{
    if (tbox_table_memory(&delta->changes) + delta->upserts.size > delta->memory)
        tool_check(tool_refuse_memory(input->layout->owner, delta->memory,
                                      "raise --memory, or apply the changes in parts"));
}

void delta_load_upserts(delta_t *delta, job_input_t *input, const dfile_encoder_t *encoder)
{
    dfile_chunk_t chunk = {0};
    for (const dfile_batch_t *batch; (batch = job_next(input->reader)) != NULL;) {
        tool_check(dfile_encode(encoder, batch, &chunk));
        for (size_t position = 0, i = 0; position < batch->count; position++) {
            bool passed = i < chunk.count && dfile_chunk_position(&chunk, i) == position;
            tbox_slice_t record = passed ? dfile_chunk_record(&chunk, i++) : tbox_slice_of("");
            *change_for(delta, batch, position) =
                (change_t){.offset = delta->upserts.size, .size = (uint32_t)record.size};
            tool_check(tbox_buffer_add(&delta->upserts, record));
        }
        check_memory(delta, input);
    }
    dfile_chunk_free(&chunk);
    job_close_reader(input, input->reader);
}

void delta_load_deletes(delta_t *delta, job_input_t *input)
{
    for (const dfile_batch_t *batch; (batch = job_next(input->reader)) != NULL;) {
        for (size_t position = 0; position < batch->count; position++)
            change_for(delta, batch, position)->deleted = true;
        check_memory(delta, input);
    }
    job_close_reader(input, input->reader);
}

static int compare_keys(const void *a, const void *b)
{
    return tbox_padded_compare(tbox_entry_key(*(const tbox_entry_t *const *)a),
                               tbox_entry_key(*(const tbox_entry_t *const *)b));
}

const tbox_entry_t **delta_list(const delta_t *delta, bool by_key)
{
    const tbox_table_t *table = &delta->changes;
    const tbox_entry_t **list = tool_need(tbox_new(table->count + 1, sizeof(tbox_entry_t *)));
    for (size_t i = 0; i < table->count; i++)
        list[i] = tbox_table_next(table, i > 0 ? list[i - 1] : NULL);
    if (by_key)
        qsort(list, table->count, sizeof(tbox_entry_t *), compare_keys);
    return list;
}

void delta_free(delta_t *delta)
{
    tbox_table_free(&delta->changes);
    tbox_buffer_free(&delta->upserts);
}
