/* What a sweep does alike for its slabs and its bundles: keeping points, and searching by them. */
#include "sweep.h"

static point_t copy_point(point_t point, char *to)
{
    tbox_padded_copy(to, point.key.data, point.key.size);
    if (point.value.size > 0)
        tbox_padded_copy(to + point.key.size, point.value.data, point.value.size);
    return (point_t){{to, point.key.size}, {to + point.key.size, point.value.size}};
}

int flow_keep_point(sweep_t *self, point_t *point)
{
    char *to = tbox_arena_new(&self->arena, point->key.size + point->value.size + TBOX_PADDING, 1);
    if (to == NULL)
        return -1;
    *point = copy_point(*point, to);
    return 0;
}

int flow_note_point(point_t *kept, tbox_buffer_t *buffer, point_t point)
{
    if (tbox_buffer_reserve(buffer, point.key.size + point.value.size) < 0)
        return -1;
    *kept = copy_point(point, buffer->data);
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
