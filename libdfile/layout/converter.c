/* Most typed values are spelt already as they should be. So each field is gone through on its own,
 * by a screen that passes such values at a glance, and only the others are converted, into a list
 * of edits. Then the batch is left alone if there are no edits; copied and patched if none changes
 * a value's size, as when 09/03/2026 becomes 2026-03-09; and built anew otherwise. */
#include "converter.h"

#include <assert.h>

#include "screen.h"

int dfile_conversions_add(dfile_conversions_t *conversions, dfile_conversion_t conversion)
{
    assert(conversions->count == 0 ||
           conversions->items[conversions->count - 1].field < conversion.field);
    if (!dfile_conversion_is_needed(&conversion))
        return 0;
    if (TBOX_RESERVE(conversions->items, conversions->capacity, conversions->count + 1) < 0 ||
        (conversion.screen = dfile_screen_new(&conversion)) == NULL)
        return -1;
    conversions->items[conversions->count++] = conversion;
    return 0;
}

void dfile_conversions_free(dfile_conversions_t *conversions)
{
    for (size_t i = 0; i < conversions->count; i++)
        free(conversions->items[i].screen);
    free(conversions->items);
    tbox_arena_free(&conversions->arena);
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

/* Moves *position past the values that the screen passes, and lists those that it converts. */
static int screen(dfile_converter_t *self, const dfile_converting_t *converting,
                  const dfile_batch_t *batch, bool is_used, size_t *position)
{
    const dfile_conversion_t *conversion = converting->conversion;
    const size_t first = *position;
    const size_t size = is_used ? dfile_screen_converted_size(conversion->screen) : 0;
    if (tbox_buffer_reserve(&self->values, size * (batch->count - first)) < 0)
        return -1;
    const size_t start = self->values.size;
    const size_t end = *position =
        dfile_screen_pass(converting, batch, first, size > 0 ? self->values.data + start : NULL);
    if (size == 0 || end == first)
        return 0;
    struct dfile_edit *edits = self->edits + self->edit_count;
    for (size_t i = 0; i < end - first; i++)
        edits[i] = (struct dfile_edit){batch->rows[first + i], (uint32_t)(start + i * size),
                                       (uint32_t)size};
    self->edit_count += end - first;
    self->values.size += size * (end - first);
    self->resizes |= size != dfile_batch_value(batch, first, conversion->field).size;
    return 0;
}

static int find_edits(dfile_converter_t *self, const dfile_conversion_t *conversion,
                      const dfile_batch_t *batch, bool *any_refused)
{
    const bool is_used = self->used == NULL || self->used[conversion->field];
    if (TBOX_RESERVE(self->edits, self->edits_capacity, self->edit_count + batch->count) < 0)
        return -1;
    dfile_converting_t converting = dfile_converting(conversion);
    for (size_t position = 0; position < batch->count; position++) {
        if (screen(self, &converting, batch, is_used, &position) < 0)
            return -1;
        if (position == batch->count)
            break;
        const tbox_slice_t old = dfile_batch_value(batch, position, conversion->field);
        const size_t start = self->values.size;
        if (dfile_convert_next(&converting, old, &self->values) < 0) {
            if (refuse(self, position, batch->count, !*any_refused) < 0)
                return -1;
            *any_refused = true;
            continue;
        }
        const tbox_slice_t converted = {self->values.data + start, self->values.size - start};
        if (!is_used || tbox_padded_equal(old, converted)) {
            self->values.size = start;
            continue;
        }
        self->resizes |= converted.size != old.size;
        self->edits[self->edit_count++] =
            (struct dfile_edit){batch->rows[position], (uint32_t)start, (uint32_t)converted.size};
    }
    return dfile_check_text_size(self->values.size);
}

static int patch(dfile_converter_t *self, dfile_batch_t *batch)
{
    const size_t size = dfile_batch_record(batch, batch->count - 1).starts[batch->field_count];
    tbox_buffer_t *text = &self->text;
    if (tbox_buffer_reserve(text, size) < 0)
        return -1;
    batch->text = memcpy(text->data, batch->text, size);
    for (size_t i = 0; i < self->range_count; i++) {
        const size_t field = self->ranges[i].field;
        for (size_t at = self->ranges[i].next; at < self->ranges[i].end; at++) {
            const struct dfile_edit edit = self->edits[at];
            memcpy(batch->text + dfile_batch_row(batch, edit.row).starts[field],
                   self->values.data + edit.start, edit.size);
        }
    }
    return 0;
}

/* A batch being built anew. The old one is taken as one long record, of which `copied` values are
 * in the new, so that all between two edits is a single copy. */
typedef struct {
    dfile_record_t old;
    char *text;
    uint32_t *starts;
    size_t copied, size;
} rebuilding_t;

/* Copies the old text from the offset `from` to the start of the value `end`. The spare byte after
 * an edited value is copied too, as it may be a separator. */
static inline void copy_up_to(rebuilding_t *self, size_t end, size_t from)
{
    typedef uint32_t four_t __attribute__((vector_size(16), aligned(4), may_alias));
    const size_t size = self->old.starts[end] - from;
    const uint32_t shift = (uint32_t)(self->size - from);
    tbox_padded_copy(self->text + self->size, self->old.text + from, size);
    for (size_t value = self->copied; value <= end; value += 4)
        *(four_t *)(self->starts + value) = *(const four_t *)(self->old.starts + value) + shift;
    self->size += size;
}

static int rebuild(dfile_converter_t *self, dfile_batch_t *batch)
{
    const size_t field_count = batch->field_count, row_count = batch->rows[batch->count - 1] + 1;
    const size_t value_count = row_count * field_count;
    const size_t most = batch->starts[value_count] + self->values.size;
    if (dfile_check_text_size(most) < 0 || tbox_buffer_reserve(&self->text, most) < 0 ||
        TBOX_RESERVE(self->starts, self->starts_capacity, value_count + DFILE_SPARE_STARTS) < 0)
        return -1;
    rebuilding_t built = {{batch->text, batch->starts}, self->text.data, .starts = self->starts};
    struct dfile_edit_range *const ranges = self->ranges;
    const struct dfile_edit *const edits = self->edits;
    const char *const values = self->values.data;
    const size_t range_count = self->range_count;
    size_t from = batch->starts[0];
    for (size_t row = 0; row < row_count; row++) {
        for (struct dfile_edit_range *range = ranges; range < ranges + range_count; range++) {
            if (range->next == range->end || edits[range->next].row != row)
                continue;
            const struct dfile_edit edit = edits[range->next++];
            const size_t edited = row * field_count + range->field;
            copy_up_to(&built, edited, from);
            tbox_padded_copy(built.text + built.size, values + edit.start, edit.size);
            built.size += edit.size;
            built.copied = edited + 1;
            from = built.old.starts[built.copied] - 1;
        }
    }
    copy_up_to(&built, value_count, from);
    batch->text = built.text;
    batch->starts = built.starts;
    return 0;
}

/* A standard spelling holds no quote, and seldom a separator; another spelling may hold anything.
 */
static bool stays_verbatim(const dfile_conversions_t *conversions, const dfile_format_t *format)
{
    static const char standard[] = "0123456789-.: ";
    if (format == NULL || conversions->items[0].writing)
        return false;
    for (const char *byte = standard; *byte != '\0'; byte++)
        if (*byte == format->field_separator || *byte == format->record_separator ||
            *byte == format->escape)
            return false;
    return true;
}

int dfile_convert_batch(dfile_converter_t *converter, const dfile_conversions_t *conversions,
                        dfile_batch_t *batch)
{
    bool any_refused = false;
    converter->edit_count = converter->range_count = converter->values.size = 0;
    converter->resizes = false;
    if (TBOX_RESERVE(converter->ranges, converter->ranges_capacity, conversions->count) < 0 ||
        tbox_buffer_reserve(&converter->values, 0) < 0)
        return -1;
    for (size_t i = 0; i < conversions->count; i++) {
        const size_t first = converter->edit_count;
        if (find_edits(converter, &conversions->items[i], batch, &any_refused) < 0)
            return -1;
        if (converter->edit_count > first)
            converter->ranges[converter->range_count++] = (struct dfile_edit_range){
                conversions->items[i].field, first, converter->edit_count};
    }
    if (converter->edit_count == 0)
        return any_refused;
    if (!stays_verbatim(conversions, batch->verbatim))
        batch->verbatim = NULL;
    return (converter->resizes ? rebuild : patch)(converter, batch) < 0 ? -1 : any_refused;
}

/* A fault of a field comes before a bad value, which could be rejected. */
dfile_converting_t dfile_explain_refusal(const dfile_conversions_t *conversions,
                                         dfile_record_t record)
{
    char reason[TBOX_ERROR_SIZE] = "out of memory"; /* the cause, if every value passes this time */
    dfile_converting_t blamed = {.conversion = conversions->items};
    bool has_failed = false;
    tbox_buffer_t text = {0};
    for (size_t i = 0; i < conversions->count && !blamed.is_fatal; i++) {
        dfile_converting_t each = dfile_converting(&conversions->items[i]);
        const tbox_slice_t value = dfile_record_value(record, each.conversion->field);
        if (dfile_convert_next(&each, value, &text) == 0 || (has_failed && !each.is_fatal))
            continue;
        snprintf(reason, sizeof reason, "%s", tbox_error());
        blamed = each;
        has_failed = true;
    }
    tbox_buffer_free(&text);
    tbox_set_error("%s", reason);
    return blamed;
}

void dfile_converter_free(dfile_converter_t *converter)
{
    free(converter->edits);
    free(converter->ranges);
    free(converter->refused);
    tbox_buffer_free(&converter->values);
    tbox_buffer_free(&converter->text);
    free(converter->starts);
    *converter = (dfile_converter_t){0};
}
