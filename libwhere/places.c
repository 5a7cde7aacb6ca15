/* Where a record came from. Both are empty for one that has no place, such as a group's. */
#include "call.h"
#include "functions.h"

static int prepare(where_expression_t *expression, where_node_t *node)
{
    (void)node;
    expression->needs_places = true;
    return 0;
}

static int source_file(where_call_t *call)
{
    const dfile_place_t place = dfile_frame_place(call->frame, call->row);
    return place.file != NULL ? tbox_buffer_add(call->text, tbox_slice_of(place.file)) : 0;
}

static int record_number(where_call_t *call)
{
    const dfile_place_t place = dfile_frame_place(call->frame, call->row);
    call->whole = place.file != NULL ? (int64_t)place.record : DFILE_EMPTY_UNITS;
    return 0;
}

const where_function_t where_places[] = {
    {"source-file", "", "", DFILE_TEXT, prepare, WHERE_GIVES_TEXT(source_file)},
    {"record-number", "", "", DFILE_NUMBER, prepare, WHERE_GIVES_WHOLE(record_number)},
    {0},
};
