/* list, and records, which is a list of JSON objects. An element is the record's sequence number,
 * highest byte first, and then the value. */
#include "bag.h"

enum { SEQUENCE_SIZE = sizeof(uint64_t) };

static int bind(flow_aggregate_t *aggregate, const sexpr_t *call)
{
    aggregate->type = (dfile_type_t){.kind = DFILE_TEXT, .point = '.'};
    aggregate->gives_text = aggregate->needs_sequence = aggregate->has_bag = true;
    aggregate->separator = tbox_slice_of(",");
    if (aggregate->function == &flow_records) {
        aggregate->type = (dfile_type_t){.point = '.', .was_json_text = true};
        return 0;
    }
    const sexpr_t *word = &call->items[2];
    if (word->text == NULL || (word->bare > 0 && word->text[0] == '$' && word->text[1] != '\0'))
        return sexpr_fail(word, "expected a constant to put between the values, such as \", \"");
    aggregate->separator = tbox_slice_of(word->text + (word->bare > 0 && word->text[0] == '\''));
    return 0;
}

static int add(const flow_aggregate_t *aggregate, flow_additions_t records)
{
    (void)aggregate;
    for (size_t i = 0; i < records.count; i++) {
        const tbox_slice_t value = dfile_text_at(records.arguments->texts, records.rows[i]);
        if (value.size == 0)
            continue;
        char *element = flow_bag_add((flow_bag_t *)(records.cells + records.offsets[i]),
                                     records.heap, SEQUENCE_SIZE + value.size);
        if (element == NULL)
            return -1;
        tbox_store_word(element, __builtin_bswap64(records.sequence + records.rows[i]));
        memcpy(element + SEQUENCE_SIZE, value.data, value.size);
    }
    return 0;
}

static int join_in_order(tbox_slice_t separator, flow_cell_t cell, flow_result_t *result)
{
    flow_workspace_t *workspace = result->workspace;
    flow_bag_reader_t reader = flow_bag_read(cell, workspace);
    tbox_slice_t key, value;
    int status;
    for (size_t size = 0; (status = flow_bag_next(&reader, &key)) > 0; size += separator.size) {
        value = tbox_slice_from(key, SEQUENCE_SIZE);
        key.size = SEQUENCE_SIZE;
        if ((size += value.size) > DFILE_LONGEST_RECORD)
            return tbox_fail("the list is longer than the %d MiB that a record may have",
                             DFILE_LONGEST_RECORD >> 20);
        if (flow_order_add(workspace, key, value) < 0)
            return -1;
    }
    if (status < 0 || flow_order_sort(workspace) < 0)
        return -1;
    for (bool later = false; (status = flow_order_next(workspace, &key, &value)) > 0; later = true)
        if ((later && tbox_buffer_add(result->text, separator) < 0) ||
            tbox_buffer_add(result->text, value) < 0)
            return -1;
    return status;
}

static int finish(const flow_aggregate_t *aggregate, flow_cell_t cell, flow_result_t *result)
{
    const int status = flow_order_start(result->workspace, cell);
    return flow_order_end(result->workspace,
                          status < 0 ? -1 : join_in_order(aggregate->separator, cell, result));
}

static int finish_records(const flow_aggregate_t *aggregate, flow_cell_t cell,
                          flow_result_t *result)
{
    if (tbox_buffer_add(result->text, tbox_slice_of("[")) < 0 ||
        finish(aggregate, cell, result) < 0)
        return -1;
    return tbox_buffer_add(result->text, tbox_slice_of("]"));
}

// clang-format off
const flow_function_t flow_list = {
    {"list", "X SEPARATOR", 2, 2, 0}, "t", sizeof(flow_bag_t), 0,
    bind, add, flow_merge_bags, finish};

const flow_function_t flow_records = {
    {"records", "FIELD...", 1, SEXPR_MANY, 0}, "o", sizeof(flow_bag_t), 0,
    bind, add, flow_merge_bags, finish_records};
// clang-format on
