/* The outputs of a comparison that list changed keys and changed fields. */
#include "change_list.h"

static const dfile_layout_t *make_layout(flow_run_t *run, const char *owner, const dfile_key_t *key,
                                         bool by_field)
{
    static const char *const names[] = {"change_seq_nbr", "field_name", "original_value",
                                        "subsequent_value"};
    dfile_layout_t *layout = flow_new_layout(run, &(dfile_layout_t){.owner = owner, .point = '.'});
    if (layout == NULL)
        return NULL;
    for (size_t i = 0; i < key->count; i++)
        if (dfile_layout_add(layout, tbox_slice_of(key->layout->names[key->parts[i].field])) < 0)
            return NULL;
    for (size_t i = 0; i < (by_field ? TBOX_COUNT(names) : 1); i++) {
        if (dfile_layout_add(layout, tbox_slice_of(names[i])) < 0) {
            tbox_set_error("%s: a key field may not be named %s, as this output has its own", owner,
                           names[i]);
            return NULL;
        }
    }
    return layout;
}

int flow_change_list_open(change_list_t *list, flow_run_t *run, const flow_dfile_t *dfile,
                          const dfile_key_t *key, bool by_field)
{
    const dfile_layout_t *layout = make_layout(run, dfile->name, key, by_field);
    dfile_writer_t *writer = layout != NULL ? flow_open_output(run, dfile, layout) : NULL;
    if (writer == NULL)
        return -1;
    *list =
        (change_list_t){dfile_writer_encoder(writer, layout), key, .field_count = layout->count};
    return list->encoder != NULL ? 0 : -1;
}

int flow_change_list_add(change_list_t *list, const dfile_cursor_t *cursor, uint64_t number,
                         const field_change_t *field)
{
    dfile_builder_t *builder = &list->builder;
    if (list->encoder == NULL)
        return 0;
    if (builder->batch.count == 0 &&
        dfile_builder_start(builder, list->field_count, cursor->batch) < 0)
        return -1;
    for (size_t i = 0; i < list->key->count; i++)
        if (dfile_builder_add_fields(builder, dfile_cursor_record(cursor),
                                     list->key->parts[i].field, 1) < 0)
            return -1;
    char digits[TBOX_DECIMAL_TEXT_SIZE];
    const size_t size = tbox_decimal_print((tbox_decimal_t){number, 0}, '.', digits);
    if (dfile_builder_add(builder, (tbox_slice_t){digits, size}) < 0 ||
        (field != NULL && (dfile_builder_add(builder, field->name) < 0 ||
                           dfile_builder_add(builder, field->original) < 0 ||
                           dfile_builder_add(builder, field->subsequent) < 0)) ||
        dfile_builder_end_record(builder, cursor->position) < 0)
        return -1;
    return dfile_builder_is_full(builder) ? flow_change_list_flush(list) : 0;
}

int flow_change_list_flush(change_list_t *list)
{
    if (list->builder.batch.count == 0)
        return 0;
    const int status = dfile_write_batch(list->encoder, dfile_builder_batch(&list->builder));
    list->builder.batch.count = 0;
    return status;
}
