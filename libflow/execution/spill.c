/* A step's sorter and its spool. */
#include "flow/spill.h"

#include "tbox/file.h"
#include "tbox/tempfile.h"

tbox_sorter_t *flow_sorter_new(flow_step_t *step, size_t memory)
{
    return tbox_sorter_new(&(tbox_sort_plan_t){memory, .threads = flow_threads(step->run)});
}

void flow_sorter_free(flow_step_t *step, tbox_sorter_t *sorter)
{
    if (sorter != NULL)
        step->spilled += tbox_sorter_spilled(sorter);
    tbox_sorter_free(sorter);
}

/* It comes before each block of a spool. */
typedef struct {
    uint64_t size, count;
} header_t;

static int fail_in_scratch(void)
{
    return tbox_fail_within("a temporary file in %s", tbox_scratch_directory());
}

int flow_spool_add(flow_spool_t *spool, tbox_slice_t bytes, size_t count)
{
    const header_t header = {bytes.size, count};
    const size_t size = sizeof header + bytes.size, end = spool->held_size + size;
    if (spool->appender == NULL && end <= spool->memory) {
        if (end > spool->held.capacity &&
            tbox_region_reserve(&spool->held, tbox_min(end + end / 2, spool->memory)) < 0)
            return -1;
        memcpy(spool->held.data + spool->held_size, &header, sizeof header);
        memcpy(spool->held.data + spool->held_size + sizeof header, bytes.data, bytes.size);
        spool->held_size = end;
    } else {
        if (spool->appender == NULL && (spool->appender = tbox_appender_new_scratch()) == NULL)
            return -1;
        if (tbox_appender_write(spool->appender,
                                (tbox_slice_t){(const char *)&header, sizeof header}) < 0 ||
            tbox_appender_write(spool->appender, bytes) < 0)
            return fail_in_scratch();
        spool->step->spilled += size;
    }
    spool->size += size;
    spool->record_count += count;
    return 0;
}

static int take(flow_spool_t *spool, void *bytes, size_t size)
{
    const uint64_t offset = spool->next;
    spool->next += size;
    if (spool->next <= spool->held_size)
        memcpy(bytes, spool->held.data + offset, size);
    else if (tbox_appender_flush(spool->appender) < 0 ||
             tbox_read_at(tbox_appender_fd(spool->appender), bytes, size,
                          offset - spool->held_size) < 0)
        return fail_in_scratch();
    return 0;
}

int flow_spool_next(flow_spool_t *spool, tbox_buffer_t *bytes, size_t *count)
{
    header_t header;
    bytes->size = *count = 0;
    if (spool->next == spool->size)
        return 0;
    if (take(spool, &header, sizeof header) < 0 || tbox_buffer_reserve(bytes, header.size) < 0 ||
        take(spool, bytes->data, header.size) < 0)
        return -1;
    bytes->size = header.size;
    *count = header.count;
    return 1;
}

void flow_spool_free(flow_spool_t *spool)
{
    tbox_appender_free(spool->appender);
    tbox_region_free(&spool->held);
    *spool = (flow_spool_t){.step = spool->step, .memory = spool->memory};
}
