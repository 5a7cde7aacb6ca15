/* Where a group's first record came in the input. The cell is that record's sequence number, and
 * the result is the cell's own bytes, since only another step reads it. */
#include "arrival.h"

static void offer(uint64_t *cell, uint64_t sequence)
{
    if (*cell == 0 || (sequence != 0 && sequence < *cell))
        *cell = sequence;
}

static int bind(flow_aggregate_t *aggregate, const sexpr_t *call)
{
    (void)call;
    aggregate->type = (dfile_type_t){.kind = DFILE_TEXT};
    aggregate->gives_text = aggregate->needs_sequence = true;
    return 0;
}

static int add(const flow_aggregate_t *aggregate, flow_additions_t records)
{
    (void)aggregate;
    for (size_t i = 0; i < records.count; i++)
        offer((uint64_t *)(records.cells + records.offsets[i]), records.sequence + records.rows[i]);
    return 0;
}

static int merge(const flow_aggregate_t *aggregate, void *cell, tbox_buffer_t *heap,
                 flow_cell_t other)
{
    (void)aggregate, (void)heap;
    offer(cell, *(const uint64_t *)other.data);
    return 0;
}

static int finish(const flow_aggregate_t *aggregate, flow_cell_t cell, flow_result_t *result)
{
    return tbox_buffer_add(result->text, (tbox_slice_t){cell.data, aggregate->cell_size});
}

const flow_function_t flow_arrival = {
    {"arrival", "", 0, 0, 0}, "", sizeof(uint64_t), 0, bind, add, merge, finish};

uint64_t flow_arrival_of(tbox_slice_t result)
{
    uint64_t sequence;
    memcpy(&sequence, result.data, sizeof sequence);
    return sequence;
}
