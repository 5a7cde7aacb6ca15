/* Checking a block against the schema, on a worker.
 *
 * Records of another kind usually have other fields, so the parser has listed them as flawed. Each
 * flawed record is therefore parsed again on its own, to see whether it is selected; if not, it is
 * no longer flawed, and if so it counts toward the totals, though it will be rejected. */
#include "../format/fixed_format.h"
#include "feed.h"
#include "screen.h"

static bool is_selected_value(dfile_check_t *check, const dfile_conversion_t *selection,
                              tbox_slice_t value)
{
    const dfile_kind_t kind = selection->to.type.kind;
    if (kind == DFILE_UNTYPED || kind == DFILE_TEXT)
        return dfile_field_lists(selection->rules, value);
    check->standard.size = 0;
    return dfile_convert(selection, value, &check->standard) == 0;
}

void dfile_feed_select(const dfile_feed_t *feed, dfile_check_t *check, dfile_batch_t *batch)
{
    for (size_t i = 0; i < feed->selections.count; i++) {
        const dfile_conversion_t *selection = &feed->selections.items[i];
        const dfile_converting_t converting = dfile_converting(selection);
        size_t kept = dfile_screen_pass(&converting, batch, 0, NULL);
        for (size_t position = kept; position < batch->count; position++) {
            const tbox_slice_t value = dfile_batch_value(batch, position, selection->field);
            batch->rows[kept] = batch->rows[position];
            kept += is_selected_value(check, selection, value);
        }
        check->passed_over += batch->count - kept;
        batch->count = kept;
    }
}

/* The file's column for a field of the layout, or SIZE_MAX. */
static size_t column_of(const dfile_map_t *to_layout, size_t field)
{
    for (size_t i = 0; i < to_layout->count; field -= to_layout->runs[i++].count)
        if (field < to_layout->runs[i].count)
            return to_layout->runs[i].source != 0 ? SIZE_MAX : to_layout->runs[i].first + field;
    return field;
}

/* Returns 1 if the flawed record's values can be told apart, 0 if not, or -1. */
static int open_flawed(dfile_check_t *check, const dfile_index_t *index, const dfile_span_t *span)
{
    if (index->format->syntax == DFILE_FIXED)
        return span->flaw != DFILE_OUT_OF_STEP && span->flaw != DFILE_LONE_CR;
    if (span->flaw != DFILE_WRONG_FIELD_COUNT && span->flaw != DFILE_NOT_CLOSED)
        return 0;
    dfile_index_t *own = &check->reparser.index;
    own->format = index->format;
    int found =
        dfile_reparse_first(&check->reparser, (tbox_slice_t){span->raw.data, span->raw.size + 1});
    return found > 0 ? own->record_count > 0 : found;
}

/* A value of the record just opened. One that it lacks is empty; false if it cannot be read. */
static bool flawed_value(const dfile_feed_t *feed, dfile_check_t *check, const dfile_index_t *index,
                         const dfile_span_t *span, size_t field, tbox_slice_t *value)
{
    if (index->format->syntax == DFILE_FIXED) {
        check->value.size = 0;
        const bool is_read =
            dfile_fixed_value(index->format->fixed, span->raw, field, &check->value);
        *value = tbox_buffer_slice(&check->value);
        return is_read;
    }
    const dfile_index_t *own = &check->reparser.index;
    const size_t column = column_of(feed->to_layout, field);
    *value = column < own->field_count
                 ? dfile_record_value((dfile_record_t){own->text, own->starts}, column)
                 : (tbox_slice_t){own->text, 0};
    return true;
}

/* Returns 1 if the record is selected, and then counts it; 0 if it is not; or -1. */
static int examine_flawed(const dfile_feed_t *feed, dfile_check_t *check,
                          const dfile_index_t *index, const dfile_span_t *span)
{
    const int is_open = open_flawed(check, index, span);
    if (is_open < 0)
        return -1;
    tbox_slice_t value;
    for (size_t i = 0; is_open && i < feed->selections.count; i++) {
        const dfile_conversion_t *selection = &feed->selections.items[i];
        if (!flawed_value(feed, check, index, span, selection->field, &value) ||
            !is_selected_value(check, selection, value))
            return 0;
    }
    check->totals.count++;
    for (size_t sum = 0; is_open && sum < feed->schema->sum_count; sum++)
        if (flawed_value(feed, check, index, span, feed->summed[sum].field, &value))
            dfile_totals_add_value(&check->totals, feed->summed, sum, value);
    return 1;
}

/* The index's two counts still add up to all its records, which number those of the next block. */
static int select_flawed(const dfile_feed_t *feed, dfile_check_t *check, dfile_index_t *index)
{
    dfile_spans_t *flawed = &index->flawed;
    size_t kept = 0;
    for (size_t i = 0; i < flawed->count; i++) {
        const int selected = examine_flawed(feed, check, index, &flawed->items[i]);
        if (selected < 0)
            return -1;
        flawed->items[kept] = flawed->items[i];
        kept += (size_t)selected;
    }
    check->passed_over += flawed->count - kept;
    index->record_count += flawed->count - kept;
    flawed->count = kept;
    return 0;
}

static int by_number(const void *a, const void *b)
{
    const dfile_span_t *first = a, *second = b;
    return (first->number > second->number) - (first->number < second->number);
}

static int set_refused_apart(const dfile_check_t *check, dfile_index_t *index, dfile_batch_t *batch)
{
    if (!index->described && dfile_parser_of(index->format)->describe(index) < 0)
        return -1;
    size_t kept = 0;
    for (size_t position = 0; position < batch->count; position++) {
        const uint32_t row = batch->rows[position];
        dfile_span_t span = index->sound.items[row];
        span.flaw = DFILE_BAD_VALUE;
        span.row = row;
        if (!check->converter.refused[position])
            batch->rows[kept++] = row;
        else if (dfile_spans_add(&index->flawed, span) < 0)
            return -1;
    }
    index->record_count -= batch->count - kept;
    batch->count = kept;
    qsort(index->flawed.items, index->flawed.count, sizeof *index->flawed.items, by_number);
    return 0;
}

int dfile_feed_check(const dfile_feed_t *feed, dfile_check_t *check, dfile_index_t *index,
                     dfile_batch_t *batch)
{
    check->totals = (dfile_totals_t){0};
    check->passed_over = 0;
    dfile_feed_select(feed, check, batch);
    if (select_flawed(feed, check, index) < 0)
        return -1;
    dfile_totals_add_batch(&check->totals, feed->schema, feed->summed, batch);
    check->unconverted = *batch;
    const int status = dfile_convert_batch(&check->converter, &feed->conversions, batch);
    return status > 0 ? set_refused_apart(check, index, batch) : status;
}

const char *dfile_feed_explain(const dfile_feed_t *feed, const dfile_check_t *check,
                               const dfile_index_t *index, const dfile_span_t *span,
                               bool *may_reject)
{
    const dfile_converting_t blamed =
        dfile_explain_refusal(&feed->conversions, dfile_batch_row(&check->unconverted, span->row));
    const dfile_conversion_t *conversion = blamed.conversion;
    *may_reject = !blamed.is_fatal;
    if (index->format->syntax == DFILE_FIXED)
        tbox_prefix_error("byte %zu", index->format->fixed->columns[conversion->field].start + 1);
    return conversion->name;
}

void dfile_check_free(dfile_check_t *check)
{
    dfile_converter_free(&check->converter);
    dfile_reparser_free(&check->reparser);
    tbox_buffer_free(&check->value);
    tbox_buffer_free(&check->standard);
}
