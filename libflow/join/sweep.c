/* What a sweep does alike for its slabs and its bundles: keeping points, and searching by them. */
#include "sweep.h"

int flow_note_point(point_t *kept, tbox_buffer_t *buffer, point_t point)
{
    buffer->size = 0;
    if (tbox_buffer_add(buffer, point.key) < 0 ||
        (point.value.size > 0 && tbox_buffer_add(buffer, point.value) < 0))
        return -1;
    *kept = (point_t){{buffer->data, point.key.size},
                      {buffer->data + point.key.size, point.value.size}};
    return 0;
}

span_t flow_find_touched(const sweep_t *self, const limits_t limits[], size_t count, point_t start,
                         point_t end)
{
    span_t span = {0, count};
    for (size_t high = span.end; span.first < high;) {
        const size_t middle = span.first + (high - span.first) / 2;
        if (compare_points(limits[middle].reach, start) < 0)
            span.first = middle + 1;
        else
            high = middle;
    }
    for (size_t low = span.first; low < span.end;) {
        const size_t middle = low + (span.end - low) / 2;
        if (ends_before(self, end, limits[middle].first))
            span.end = middle;
        else
            low = middle + 1;
    }
    return span;
}
