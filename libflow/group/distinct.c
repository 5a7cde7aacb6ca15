/* count-distinct. A bag that is in memory goes through a hash table, and one that has spilled is
 * sorted. Numbers are kept as keys are, so that 1.5 and 1.50 are one value. */
#include "bag.h"

enum { PROBES = 512 };

static int bind(flow_aggregate_t *aggregate, const sexpr_t *call)
{
    (void)call;
    aggregate->has_bag = true;
    return 0;
}

static int add(const flow_aggregate_t *aggregate, flow_additions_t records)
{
    const bool are_numbers = aggregate->argument_type.kind == DFILE_NUMBER;
    const dfile_texts_t texts = records.arguments->texts;
    for (size_t i = 0; i < records.count; i++) {
        tbox_slice_t value = dfile_text_at(texts, records.rows[i]);
        char key[TBOX_DECIMAL_KEY_SIZE];
        tbox_decimal_t number;
        if (value.size == 0)
            continue;
        if (are_numbers && tbox_decimal_parse_padded(value, '.', &number) == TBOX_NUMBER)
            value = (tbox_slice_t){key, tbox_decimal_key(number, key)};
        char *element = flow_bag_add((flow_bag_t *)(records.cells + records.offsets[i]),
                                     records.heap, value.size);
        if (element == NULL)
            return -1;
        memcpy(element, value.data, value.size);
    }
    return 0;
}

/* Elements lie end to end, so with their sizes they are a batch of keys already. */
static int count_by_hashing(tbox_slice_t elements, size_t most, tbox_table_t *table,
                            uint64_t *count)
{
    uint32_t starts[PROBES + 1] = {0};
    uint64_t hashes[PROBES];
    size_t offsets[PROBES];
    if (tbox_table_restart(table, most) < 0)
        return -1;
    while (elements.size > 0) {
        tbox_probes_t probes = {elements.data, starts, hashes, NULL, 0};
        while (probes.count < PROBES && elements.size > 0) {
            flow_take_element(&elements);
            starts[++probes.count] = (uint32_t)(elements.data - probes.bytes);
        }
        tbox_hash_all(&probes, hashes);
        if (tbox_table_add_all(table, &probes, 0, offsets) < 0)
            return -1;
    }
    *count = table->count;
    return 0;
}

static int count_by_sorting(flow_cell_t cell, flow_workspace_t *workspace, uint64_t *count)
{
    flow_bag_reader_t reader = flow_bag_read(cell, workspace);
    tbox_slice_t key, payload;
    int status;
    while ((status = flow_bag_next(&reader, &key)) > 0) {
        const size_t lead = 1 + (key.size >= FLOW_LONG_ELEMENT) * sizeof(uint32_t);
        key = (tbox_slice_t){key.data - lead, key.size + lead}; /* no key may start another */
        if (flow_order_add(workspace, key, (tbox_slice_t){key.data, 0}) < 0)
            return -1;
    }
    if (status < 0 || flow_order_sort(workspace) < 0)
        return -1;

    tbox_buffer_t *previous = &workspace->scratch;
    previous->size = 0;
    while ((status = flow_order_next(workspace, &key, &payload)) > 0) {
        if (tbox_padded_equal(key, tbox_buffer_slice(previous)))
            continue;
        ++*count;
        previous->size = 0;
        if (tbox_buffer_add(previous, key) < 0)
            return -1;
    }
    return status;
}

static int finish(const flow_aggregate_t *aggregate, flow_cell_t cell, flow_result_t *result)
{
    (void)aggregate;
    flow_workspace_t *workspace = result->workspace;
    const uint64_t most = ((const flow_bag_t *)cell.data)->count;
    uint64_t count = 0;
    int status = 0;
    if (most <= 1) {
        count = most;
    } else if (cell.spilled == NULL) {
        status = count_by_hashing(flow_bag_held(cell), most, &workspace->table, &count);
    } else {
        status = flow_order_start(workspace, cell);
        status =
            flow_order_end(workspace, status < 0 ? -1 : count_by_sorting(cell, workspace, &count));
    }
    *result->number = (tbox_decimal_t){count, 0};
    return status;
}

const flow_function_t flow_count_distinct = {{"count-distinct", "X", 1, 1, 0},
                                             "t",
                                             sizeof(flow_bag_t),
                                             0,
                                             bind,
                                             add,
                                             flow_merge_bags,
                                             finish};
