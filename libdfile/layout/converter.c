/* Most typed values are spelt already as they should be. So each field is gone through on its own,
 * in a tight loop that passes such values at a glance, and only the others are converted, into a
 * list of edits. Then the batch is left alone if there are no edits; copied and patched if none
 * changes a value's size, as when 09/03/2026 becomes 2026-03-09; and built anew otherwise. */
#include "converter.h"

#include <assert.h>

#include "tbox/decimal.h"

int dfile_conversions_add(dfile_conversions_t *conversions, dfile_conversion_t conversion)
{
    assert(conversions->count == 0 ||
           conversions->items[conversions->count - 1].field < conversion.field);
    if (!dfile_conversion_is_needed(&conversion))
        return 0;
    if (TBOX_RESERVE(conversions->items, conversions->capacity, conversions->count + 1) < 0)
        return -1;
    conversions->items[conversions->count++] = conversion;
    return 0;
}

/* The first position from `position` on whose value needs a closer look, or the batch's count. */
static size_t pass_sound_values(const dfile_conversion_t *conversion, const dfile_batch_t *batch,
                                size_t position)
{
    const dfile_type_t to = conversion->to.type;
    const dfile_field_t *rules = conversion->rules;
    const bool listed = rules != NULL && rules->value_count > 0;
    const size_t field = conversion->field, count = batch->count;

    if (to.kind == DFILE_UNTYPED || to.kind == DFILE_TEXT) {
        for (; position < count; position++) {
            const tbox_slice_t value = dfile_batch_value(batch, position, field);
            if (value.size == 0 || (listed && !dfile_field_lists(rules, value)))
                break;
        }
    } else if (to.kind == DFILE_NUMBER && !listed &&
               (to.places == 0 || tbox_decimal_mark(conversion->from.type.point) == to.point)) {
        while (position < count && dfile_is_plain_number(dfile_batch_value(batch, position, field),
                                                         to.point, to.places))
            position++;
    }
    return position;
}

static int refuse(dfile_converter_t *self, size_t position, size_t count, bool first)
{
    if (first) {
        if (TBOX_RESERVE(self->refused, self->refused_capacity, count) < 0)
            return -1;
        memset(self->refused, false, count * sizeof *self->refused);
    }
    self->refused[position] = true;
    return 0;
}

static int find_edits(dfile_converter_t *self, const dfile_conversion_t *conversion,
                      const dfile_batch_t *batch, bool *any_refused)
{
    if (TBOX_RESERVE(self->edits, self->edits_capacity, self->edit_count + batch->count) < 0)
        return -1;
    for (size_t position = 0;
         (position = pass_sound_values(conversion, batch, position)) < batch->count; position++) {
        const tbox_slice_t old = dfile_batch_value(batch, position, conversion->field);
        const size_t start = self->values.size;
        if (dfile_convert(conversion, old, &self->values) < 0) {
            if (refuse(self, position, batch->count, !*any_refused) < 0)
                return -1;
            *any_refused = true;
            continue;
        }
        const tbox_slice_t new = {self->values.data + start, self->values.size - start};
        if (tbox_padded_equal(old, new)) {
            self->values.size = start;
            continue;
        }
        self->resizes |= new.size != old.size;
        self->edits[self->edit_count++] =
            (struct dfile_edit){batch->rows[position], (uint32_t)start, (uint32_t) new.size};
    }
    return dfile_check_text_size(self->values.size);
}

static int patch(dfile_converter_t *self, const dfile_conversions_t *conversions,
                 dfile_batch_t *batch)
{
    const size_t size = dfile_batch_record(batch, batch->count - 1).starts[batch->field_count];
    tbox_buffer_t *text = &self->result.text;
    text->size = 0;
    if (tbox_buffer_reserve(text, size) < 0)
        return -1;
    batch->text = memcpy(text->data, batch->text, size);
    for (size_t i = 0; i < conversions->count; i++) {
        const size_t field = conversions->items[i].field;
        for (size_t at = self->ranges[i].next; at < self->ranges[i].end; at++) {
            const struct dfile_edit edit = self->edits[at];
            memcpy(batch->text + dfile_batch_row(batch, edit.row).starts[field],
                   self->values.data + edit.start, edit.size);
        }
    }
    return 0;
}

/* The batch is taken as one long record, so that all between two edits is a single copy. */
static int rebuild(dfile_converter_t *self, const dfile_conversions_t *conversions,
                   dfile_batch_t *batch)
{
    const dfile_record_t all = {batch->text, batch->starts};
    const size_t row_count = batch->rows[batch->count - 1] + 1;
    dfile_builder_t *result = &self->result;
    size_t copied = 0;
    if (dfile_builder_start(result, batch->field_count, NULL) < 0)
        return -1;
    for (size_t row = 0; row < row_count; row++) {
        for (size_t i = 0; i < conversions->count; i++) {
            struct dfile_edit_range *range = &self->ranges[i];
            if (range->next == range->end || self->edits[range->next].row != row)
                continue;
            const struct dfile_edit edit = self->edits[range->next++];
            const size_t edited = row * batch->field_count + conversions->items[i].field;
            if (dfile_builder_add_fields(result, all, copied, edited - copied) < 0 ||
                dfile_builder_add(result,
                                  (tbox_slice_t){self->values.data + edit.start, edit.size}) < 0)
                return -1;
            copied = edited + 1;
        }
    }
    if (dfile_builder_add_fields(result, all, copied, row_count * batch->field_count - copied) < 0)
        return -1;
    batch->text = result->text.data;
    batch->starts = result->starts;
    return 0;
}

int dfile_convert_batch(dfile_converter_t *converter, const dfile_conversions_t *conversions,
                        dfile_batch_t *batch)
{
    bool any_refused = false;
    converter->edit_count = converter->values.size = 0;
    converter->resizes = false;
    if (TBOX_RESERVE(converter->ranges, converter->ranges_capacity, conversions->count) < 0 ||
        tbox_buffer_reserve(&converter->values, 0) < 0)
        return -1;
    for (size_t i = 0; i < conversions->count; i++) {
        converter->ranges[i].next = converter->edit_count;
        if (find_edits(converter, &conversions->items[i], batch, &any_refused) < 0)
            return -1;
        converter->ranges[i].end = converter->edit_count;
    }
    if (converter->edit_count == 0)
        return any_refused;
    batch->verbatim = NULL;
    return (converter->resizes ? rebuild : patch)(converter, conversions, batch) < 0 ? -1
                                                                                     : any_refused;
}

const dfile_conversion_t *dfile_explain_refusal(const dfile_conversions_t *conversions,
                                                dfile_record_t record)
{
    const dfile_conversion_t *conversion = conversions->items;
    tbox_buffer_t text = {0};
    tbox_set_error("out of memory"); /* if every value passes this time, that was the cause */
    while (dfile_convert(conversion, dfile_record_value(record, conversion->field), &text) == 0 &&
           conversion + 1 < conversions->items + conversions->count)
        conversion++;
    tbox_buffer_free(&text);
    return conversion;
}

void dfile_converter_free(dfile_converter_t *converter)
{
    free(converter->edits);
    free(converter->ranges);
    free(converter->refused);
    tbox_buffer_free(&converter->values);
    dfile_builder_free(&converter->result);
    *converter = (dfile_converter_t){0};
}
