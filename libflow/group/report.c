/* From whole groups to a frame, one field at a time. A group whose result cannot be worked out is a
 * fault of the frame's, so the one that is blamed is always the first. */
#include "aggregation.h"
#include "bag.h"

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

/* Takes the values of the key's first parts back out of a copy of the groups' keys. Returns that.
 */
static char *report_keys(const flow_aggregation_t *aggregation, const flow_group_t groups[],
                         dfile_frame_t *frame)
{
    size_t size = 0;
    for (size_t row = 0; row < frame->count; row++)
        size += groups[row].key.size;
    uint32_t *cursors = tbox_stack_push(frame->stack, frame->count, sizeof *cursors), at = 0;
    char *text = dfile_check_text_size(size) < 0 ? NULL : tbox_stack_push(frame->stack, size, 1);
    if (cursors == NULL || text == NULL)
        return NULL;
    for (size_t row = 0; row < frame->count; at += (uint32_t)groups[row++].key.size)
        tbox_padded_copy(text + (cursors[row] = at), groups[row].key.data, groups[row].key.size);
    for (size_t part = 0; part < aggregation->kept_count; part++)
        if (dfile_key_take_part(aggregation->key, part, text, cursors, frame,
                                &frame->vectors[part]) < 0)
            return NULL;
    return text;
}

/* Where one of a group's records had an empty string for a part of the key, so has the group. */
static void mark_empty_strings(const flow_aggregate_t *aggregate, const flow_group_t groups[],
                               char *keys, const dfile_frame_t *frame)
{
    const dfile_texts_t texts = frame->vectors[aggregate->field].texts;
    for (size_t row = 0; row < frame->count; row++)
        if (*(const uint64_t *)(groups[row].state + aggregate->cell) > 0)
            keys[dfile_text_at(texts, row).data - keys] = (char)DFILE_STRING;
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
        }
    }
    dfile_vector_t *vector = &frame->vectors[aggregate->field];
    if (aggregate->is_quotient)
        vector[1].numbers.units = divisors;
    return aggregate->gives_text ? keep_texts(frame, text, starts, vector)
                                 : dfile_vector_of_decimals(vector, wide, aggregate->type, frame);
}

/* Adds the values of the key's first parts, as far as they are plain text, to the fault. */
static void name_group(const dfile_key_t *key, tbox_slice_t encoded, tbox_buffer_t *value,
                       dfile_origin_t *origin)
{
    for (size_t part = 0; part < dfile_key_text_count(key); part++) {
        const size_t size = strlen(origin->reason);
        value->size = 0;
        if (tbox_buffer_reserve(value, encoded.size) < 0)
            return;
        value->size = dfile_key_decode_text(value->data, encoded.data);
        encoded = tbox_slice_from(encoded, strlen(encoded.data) + 1);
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

    char *keys = report_keys(aggregation, groups, frame);
    if (keys == NULL)
        return -1;
    for (size_t i = 0; i < aggregation->count; i++)
        if (aggregation->aggregates[i].function == &flow_empty_strings)
            mark_empty_strings(&aggregation->aggregates[i], groups, keys, frame);
        else if (report_aggregate(aggregation, i, groups, workspace, frame) < 0)
            return -1;
    for (size_t i = 0; i < formulas->count; i++)
        if (flow_formula_evaluate(&formulas->items[i], frame) < 0)
            return -1;
    if (frame->origin->failed && frame->step != NULL)
        name_group(aggregation->key, groups[frame->origin->failed_row].key, &workspace->text,
                   frame->origin);
    return flow_formulas_cut(formulas, frame);
}
