/* Keeping records' places after their batch has gone. */
#include "places.h"

#include <limits.h>

#include "state.h"

/* A block's name for its file goes with the block, so the run keeps a copy. */
typedef struct {
    flow_run_t *run;
    const char *met, *kept;
} namer_t;

static inline int find_place(namer_t *namer, const dfile_frame_t *frame, uint32_t row,
                             dfile_place_t *place)
{
    *place = dfile_frame_place(frame, row);
    if (frame->origin->places != NULL || place->file == NULL)
        return 0;
    if (place->file != namer->met)
        namer->kept = flow_keep_name(namer->run, namer->met = place->file);
    return (place->file = namer->kept) != NULL ? 0 : -1;
}

int flow_place_texts(flow_run_t *run, const dfile_frame_t *frame, dfile_texts_t *texts)
{
    enum { SIZE = sizeof(dfile_place_t) + 1 };
    char *text = tbox_stack_push(frame->stack, frame->extent, SIZE);
    uint32_t *starts = tbox_stack_push(frame->stack, frame->extent + 1, sizeof *starts);
    if (text == NULL || starts == NULL)
        return -1;
    namer_t namer = {.run = run};
    for (const uint32_t *row = frame->rows; row < frame->rows + frame->count; row++) {
        dfile_place_t place;
        if (find_place(&namer, frame, *row, &place) < 0)
            return -1;
        starts[*row] = *row * SIZE;
        starts[*row + 1] = starts[*row] + SIZE;
        memcpy(text + starts[*row], &place, sizeof place);
    }
    *texts = (dfile_texts_t){text, starts, 1};
    return 0;
}

int flow_list_places(flow_run_t *run, const dfile_frame_t *frame, tbox_buffer_t *bytes)
{
    if (tbox_buffer_reserve(bytes, frame->count * (1 + sizeof(dfile_place_t))) < 0)
        return -1;
    char *to = bytes->data + bytes->size;
    namer_t namer = {.run = run};
    dfile_place_t last = {0}, place;
    for (size_t position = 0; position < frame->count; position++, last = place) {
        if (find_place(&namer, frame, frame->rows[position], &place) < 0)
            return -1;
        const uint64_t distance = place.file == last.file ? place.record - last.record : 0;
        if ((*to++ = (char)(distance <= UCHAR_MAX ? distance : 0)) == 0) {
            memcpy(to, &place, sizeof place);
            to += sizeof place;
        }
    }
    bytes->size = (size_t)(to - bytes->data);
    return 0;
}

size_t flow_read_places(const char *list, size_t count, dfile_place_t places[])
{
    const char *at = list;
    dfile_place_t place = {0};
    for (size_t i = 0; i < count; places[i++] = place) {
        const unsigned char distance = (unsigned char)*at++;
        place.record += distance;
        if (distance == 0) {
            memcpy(&place, at, sizeof place);
            at += sizeof place;
        }
    }
    return (size_t)(at - list);
}
