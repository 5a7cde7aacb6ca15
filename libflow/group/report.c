/* From whole groups to a frame, one field at a time. A group whose result cannot be worked out is a
 * fault of the frame's, so the one that is blamed is always the first. */
#include "aggregation.h"
#include "bag.h"
#include "tbox/scan.h"

enum { WORD_DIGITS = 18 };

/* Moves the text from the workspace's buffer to the frame's stack. */
static int keep_texts(dfile_frame_t *frame, const tbox_buffer_t *text, const uint32_t starts[],
                      dfile_vector_t *vector)
{
    char *kept = tbox_stack_push(frame->stack, text->size, 1);
    if (kept == NULL || dfile_check_text_size(text->size) < 0)
        return -1;
    *vector = (dfile_vector_t){.texts = {memcpy(kept, text->data, text->size), starts, 1}};
    return 0;
}

static int end_value(tbox_buffer_t *text, uint32_t *next_start)
{
    if (tbox_buffer_reserve(text, 1) < 0)
        return -1;
    text->data[text->size++] = '\0';
    *next_start = (uint32_t)text->size;
    return 0;
}

/* Keys that are all plain parts are their values already, each followed by a 0, unless some byte has
 * been escaped. Returns 1, 0 if one has, or -1. */
static int copy_keys(const flow_group_t groups[], size_t count, tbox_buffer_t *text,
                     uint32_t starts[])
{
    size_t size = 0, counts[2];
    for (size_t row = 0; row < count; row++)
        size += groups[row].key.size;
    if (dfile_check_text_size(size) < 0 || tbox_buffer_reserve(text, size) < 0)
        return -1;
    char *to = text->data;
    for (size_t row = 0; row < count; to += groups[row++].key.size)
        tbox_padded_copy(to, groups[row].key.data, groups[row].key.size);
    text->size = size;
    return tbox_scanner()->split(tbox_buffer_slice(text), (tbox_wanted_t){{0, 0, 1, 1}}, starts + 1,
                                 counts);
}

static int decode_keys(size_t part_count, const flow_group_t groups[], size_t count,
                       tbox_buffer_t *text, uint32_t starts[])
{
    text->size = 0;
    for (size_t row = 0; row < count; row++) {
        tbox_slice_t key = groups[row].key;
        for (size_t part = 0; part < part_count; part++)
            if (dfile_key_take_text(&key, text) < 0 || end_value(text, ++starts) < 0)
                return -1;
    }
    return 0;
}

/* The values of all the parts lie in one text, as a batch's do. */
static int report_keys(const flow_aggregation_t *aggregation, const flow_group_t groups[],
                       tbox_buffer_t *text, dfile_frame_t *frame)
{
    const size_t part_count = aggregation->text_count, count = frame->count;
    uint32_t *starts =
        tbox_stack_push(frame->stack, count * part_count + TBOX_SCAN_SPARE_OFFSETS, sizeof *starts);
    if (starts == NULL)
        return -1;
    text->size = starts[0] = 0;
    const int status =
        part_count == aggregation->key->count ? copy_keys(groups, count, text, starts) : 0;
    dfile_vector_t all;
    if (status < 0 || (status == 0 && decode_keys(part_count, groups, count, text, starts) < 0) ||
        keep_texts(frame, text, starts, &all) < 0)
        return -1;
    for (size_t part = 0; part < part_count; part++)
        frame->vectors[part].texts = (dfile_texts_t){all.texts.text, starts + part, part_count};
    return 0;
}

/* They get the form of words, if they all fit it. */
int flow_keep_numbers(const dfile_frame_t *frame, const tbox_decimal_t wide[], int scale,
                      dfile_vector_t *vector)
{
    int64_t *units = tbox_stack_push(frame->stack, frame->extent, sizeof *units);
    if (units == NULL)
        return -1;
    bool fit = scale <= WORD_DIGITS;
    for (size_t position = 0; position < frame->count && fit; position++) {
        const uint32_t row = frame->rows[position];
        const int64_t word = (int64_t)wide[row].units;
        if (wide[row].scale == DFILE_EMPTY_SCALE)
            units[row] = DFILE_EMPTY_UNITS;
        else
            fit = word == wide[row].units &&
                  !__builtin_mul_overflow(word, (int64_t)tbox_word_powers[scale - wide[row].scale],
                                          &units[row]) &&
                  units[row] != DFILE_EMPTY_UNITS;
    }
    *vector = (dfile_vector_t){.numbers = {fit ? units : NULL, fit ? NULL : wide, scale, false}};
    return 0;
}

static void blame(const flow_aggregation_t *aggregation, const flow_aggregate_t *aggregate,
                  dfile_frame_t *frame, size_t row)
{
    if (aggregate->source_name != NULL)
        tbox_prefix_error("%s: field %s", aggregation->key->layout->owner, aggregate->source_name);
    dfile_frame_fault(frame, (uint32_t)row, NULL);
    frame->count = row;
}

static int report_aggregate(const flow_aggregation_t *aggregation, size_t index,
                            const flow_group_t groups[], flow_workspace_t *workspace,
                            dfile_frame_t *frame)
{
    const flow_aggregate_t *aggregate = &aggregation->aggregates[index];
    tbox_buffer_t *text = &workspace->text;
    uint32_t *starts = tbox_stack_push(frame->stack, frame->count + 1, sizeof *starts);
    tbox_decimal_t *wide = tbox_stack_push(frame->stack, frame->count, sizeof *wide);
    int64_t *divisors = tbox_stack_push(frame->stack, frame->count, sizeof *divisors);
    if (starts == NULL || wide == NULL || divisors == NULL)
        return -1;
    int scale = 0;
    text->size = starts[0] = 0;
    for (size_t row = 0; row < frame->count; row++) {
        const flow_group_t *group = &groups[row];
        const bool has_spilled = group->spools != NULL && group->spools[index].size > 0;
        const flow_cell_t cell = {group->state + aggregate->cell, group->heap,
                                  has_spilled ? &group->spools[index] : NULL};
        wide[row] = (tbox_decimal_t){0, DFILE_EMPTY_SCALE};
        flow_result_t result = {&wide[row], 1, text, workspace};
        if (aggregate->function->finish(aggregate, cell, &result) < 0) {
            blame(aggregation, aggregate, frame, row);
        } else if (aggregate->gives_text) {
            if (end_value(text, &starts[row + 1]) < 0)
                return -1;
        } else {
            divisors[row] = (int64_t)result.divisor;
            scale = wide[row].scale > scale ? wide[row].scale : scale;
        }
    }
    dfile_vector_t *vector = &frame->vectors[aggregate->field];
    if (aggregate->is_quotient)
        vector[1].numbers.units = divisors;
    return aggregate->gives_text ? keep_texts(frame, text, starts, vector)
                                 : flow_keep_numbers(frame, wide, scale, vector);
}

/* Adds the values of the key's first parts, as far as they are plain text, to the fault. */
static void name_group(const dfile_key_t *key, tbox_slice_t encoded, tbox_buffer_t *value,
                       dfile_origin_t *origin)
{
    for (size_t part = 0; part < dfile_key_text_count(key); part++) {
        const size_t size = strlen(origin->reason);
        value->size = 0;
        if (dfile_key_take_text(&encoded, value) < 0)
            return;
        snprintf(origin->reason + size, sizeof origin->reason - size, "%s %s is %s",
                 part == 0 ? "; in the group where" : " and",
                 key->layout->names[key->parts[part].field],
                 tbox_show(tbox_buffer_slice(value)).text);
    }
}

int flow_aggregation_report(const flow_aggregation_t *aggregation, const flow_group_t groups[],
                            size_t count, flow_workspace_t *workspace, dfile_frame_t *frame)
{
    const flow_formulas_t *formulas = aggregation->formulas;
    const size_t field_count = formulas->working->count;
    frame->layout = formulas->working;
    frame->vectors = tbox_stack_push(frame->stack, field_count, sizeof *frame->vectors);
    frame->rows = tbox_stack_push(frame->stack, count, sizeof *frame->rows);
    frame->count = frame->extent = count;
    frame->origin_rows = NULL;
    if (frame->vectors == NULL || frame->rows == NULL ||
        tbox_buffer_reserve(&workspace->text, 0) < 0)
        return -1;
    memset(frame->vectors, 0, field_count * sizeof *frame->vectors);
    dfile_select_all(frame->rows, count);

    if (report_keys(aggregation, groups, &workspace->text, frame) < 0)
        return -1;
    for (size_t i = 0; i < aggregation->count; i++)
        if (report_aggregate(aggregation, i, groups, workspace, frame) < 0)
            return -1;
    for (size_t i = 0; i < formulas->count; i++)
        if (flow_formula_evaluate(&formulas->items[i], frame) < 0)
            return -1;
    if (frame->origin->failed && frame->step != NULL)
        name_group(aggregation->key, groups[frame->origin->failed_row].key, &workspace->text,
                   frame->origin);
    return flow_formulas_cut(formulas, frame);
}
