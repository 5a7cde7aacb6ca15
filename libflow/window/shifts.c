/* The scans that give a record another's value: previous and next at any distance, and fill-down.
 */
#include "scan.h"

static tbox_slice_t value_at(const flow_scan_t *scan, size_t position)
{
    return dfile_text_at(scan->argument.texts, scan->frame->rows[position]);
}

/* An element is its key's number and then a value, with its spare byte. */
static int remember(flow_memory_t *memory, tbox_slice_t value)
{
    char *element = flow_deque_push(&memory->deque, sizeof memory->key + value.size + 1);
    if (element == NULL)
        return -1;
    tbox_store_word(element, memory->key);
    memcpy(element + sizeof memory->key, value.data, value.size + 1);
    return 0;
}

/* Sets the oldest value and forgets it, unless it is a later key's. */
static int recall(flow_scan_t *scan, flow_memory_t *memory)
{
    tbox_slice_t element;
    const int status = flow_deque_oldest(&memory->deque, &element);
    if (status <= 0 || tbox_load_word(element.data) != memory->key)
        return status < 0 ? -1 : 0;
    flow_deque_drop_oldest(&memory->deque, element);
    const char after = element.data[--element.size];
    return flow_scan_set(scan, tbox_slice_from(element, sizeof memory->key), after);
}

static int give_earlier(flow_scan_t *scan, flow_memory_t *memory)
{
    for (size_t position = 0; position < scan->frame->count; position++) {
        if (flow_scan_enter(scan, memory, position))
            flow_deque_clear(&memory->deque);
        flow_scan_clear(scan);
        if ((memory->record > scan->operation->reach && recall(scan, memory) < 0) ||
            remember(memory, value_at(scan, position)) < 0)
            return -1;
        flow_scan_give(scan, scan->frame->rows[position]);
    }
    return 0;
}

/* A key's first values are nobody's next. The others go to its records in turn, while they last. */
static int survey_later(flow_scan_t *scan, flow_memory_t *memory)
{
    for (size_t position = 0; position < scan->frame->count; position++) {
        flow_scan_enter(scan, memory, position);
        if (memory->record > scan->operation->reach &&
            remember(memory, value_at(scan, position)) < 0)
            return -1;
    }
    return 0;
}

static int give_later(flow_scan_t *scan, flow_memory_t *memory)
{
    for (size_t position = 0; position < scan->frame->count; position++) {
        flow_scan_enter(scan, memory, position);
        flow_scan_clear(scan);
        if (recall(scan, memory) < 0)
            return -1;
        flow_scan_give(scan, scan->frame->rows[position]);
    }
    return 0;
}

static int fill_down(flow_scan_t *scan, flow_memory_t *memory)
{
    (void)memory;
    for (size_t position = 0; position < scan->frame->count; position++) {
        const tbox_slice_t value = value_at(scan, position);
        if (scan->starts[position])
            flow_scan_clear(scan);
        if (value.size > 0 && flow_scan_set(scan, value, value.data[value.size]) < 0)
            return -1;
        flow_scan_give(scan, scan->frame->rows[position]);
    }
    return 0;
}

const flow_scanner_t flow_earlier = {true, .advance = give_earlier};
const flow_scanner_t flow_later = {true, .survey = survey_later, .advance = give_later};
const flow_scanner_t flow_fill_down = {true, .advance = fill_down};
