#include "report.h"

#include "tbox/decimal.h"

void selection_open(selection_t *selection, const char *name, const dfile_layout_t *layout)
{
    if (name == NULL)
        return;
    const flow_dfile_t to = front_dfile(name, tool_settings.output_filter);
    selection->writer = front_open_output(&to, layout);
    selection->encoder = tool_need(dfile_writer_encoder(selection->writer, layout));
}

static dfile_layout_t *changes_layout(const char *name, const dfile_key_t *key, size_t key_count,
                                      bool by_field)
{
    static const char *const names[] = {"change_seq_nbr", "field_name", "original_value",
                                        "subsequent_value"};
    dfile_layout_t *layout = tool_need(dfile_layout_new(name, '.'));
    for (size_t i = 0; i < key_count; i++)
        tool_check(
            dfile_layout_add(layout, tbox_slice_of(key->layout->names[key->parts[i].field])));
    for (size_t i = 0; i < (by_field ? TBOX_COUNT(names) : 1); i++)
        if (dfile_layout_add(layout, tbox_slice_of(names[i])) < 0)
            tool_fail("%s: a key field may not be named %s, as this output has its own", name,
                      names[i]);
    return layout;
}

/* An output by field has the key only if its layout file asks for that. */
void changes_open(changes_t *changes, const char *name, const dfile_key_t *key, bool by_field)
{
    if (name == NULL)
        return;
    dfile_layout_t *natural = changes_layout(name, key, by_field ? 0 : key->count, by_field);
    dfile_layout_t *offered = changes_layout(name, key, key->count, by_field);
    const flow_dfile_t to = front_dfile(name, NULL);
    changes->encoder = tool_need(dfile_writer_encoder(front_open_output(&to, natural), offered));
    changes->key = key;
    changes->field_count = offered->count;
    dfile_layout_free(natural);
    dfile_layout_free(offered);
}

void changes_add(changes_t *changes, const dfile_cursor_t *cursor, uint64_t number,
                 const field_change_t *field)
{
    if (changes->encoder == NULL)
        return;
    dfile_builder_t *builder = &changes->builder;
    if (builder->batch.count == 0)
        tool_check(dfile_builder_start(builder, changes->field_count, cursor->batch));
    for (size_t i = 0; i < changes->key->count; i++)
        tool_check(dfile_builder_add_fields(builder, dfile_cursor_record(cursor),
                                            changes->key->parts[i].field, 1));
    char digits[TBOX_DECIMAL_TEXT_SIZE];
    size_t size = tbox_decimal_print((tbox_decimal_t){number, 0}, '.', digits);
    tool_check(dfile_builder_add(builder, (tbox_slice_t){digits, size}));
    if (field != NULL) {
        tool_check(dfile_builder_add(builder, field->name));
        tool_check(dfile_builder_add(builder, field->original));
        tool_check(dfile_builder_add(builder, field->subsequent));
    }
    tool_check(dfile_builder_end_record(builder, cursor->position));
    if (dfile_builder_is_full(builder))
        changes_flush(changes);
}

void changes_flush(changes_t *changes)
{
    if (changes->builder.batch.count > 0)
        tool_check(dfile_write_batch(changes->encoder, dfile_builder_batch(&changes->builder)));
    changes->builder.batch.count = 0;
}
