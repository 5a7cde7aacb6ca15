/* Making the join records that a full join has not matched into its last output. */
#include "leftovers.h"

int flow_leftovers_init(leftovers_t *leftovers, const join_t *join, size_t memory)
{
    const flow_join_t *plan = &join->plan;
    flow_run_t *run = join->step->run;
    *leftovers = (leftovers_t){join, .spool = {.step = join->step, .memory = memory}};
    bool *used = flow_allocate(run, join->side->count, sizeof *used);
    leftovers->numbers = flow_allocate(run, plan->side_key->count, sizeof(where_expression_t *));
    if (used == NULL || leftovers->numbers == NULL)
        return -1;
    for (size_t i = 0; i < join->used_count; i++)
        used[plan->copies[join->used_copies[i]].field] = true;
    for (size_t i = 0; i < plan->side_key->count; i++) {
        const size_t from = plan->side_key->parts[i].field, to = plan->input_key->parts[i].field;
        used[from] = true;
        if (join->input->types[to].kind == DFILE_NUMBER &&
            join->side->types[from].kind != DFILE_NUMBER &&
            !(leftovers->numbers[i] = flow_keep_expression(
                  run, where_expression_of_field(join->side, from, WHERE_NUMERIC))))
            return -1;
    }
    const int status = flow_packing_init(&leftovers->packing, run, join->side, used,
                                         join->step->output.place_used);
    leftovers->packing.keeps_blocks = true;
    return status;
}

int flow_leftovers_make_marks(leftovers_t *leftovers)
{
    leftovers->marks = tbox_new(leftovers->spool.record_count / 64 + 1, sizeof *leftovers->marks);
    return leftovers->marks != NULL ? 0 : -1;
}

int flow_leftovers_frame(const leftovers_t *leftovers, uint64_t number, dfile_frame_t *frame)
{
    static const char minus[1 + TBOX_PADDING] = "-";
    static const uint32_t one_byte[2 + DFILE_SPARE_STARTS] = {0, 2};
    const join_t *join = leftovers->join;
    const flow_join_t *plan = &join->plan;
    size_t kept = 0;
    for (size_t row = 0; row < frame->count; row++, number++) {
        frame->rows[kept] = (uint32_t)row;
        kept += ~leftovers->marks[number / 64] >> number % 64 & 1;
    }
    if ((frame->count = kept) == 0)
        return 0;

    dfile_vector_t *vectors = tbox_stack_push(frame->stack, join->paired->count, sizeof *vectors);
    if (vectors == NULL)
        return -1;
    for (size_t field = 0; field < join->input->count; field++)
        vectors[field] = dfile_empty_vector;
    for (size_t i = 0; i < plan->side_key->count; i++) {
        dfile_vector_t *key = &vectors[plan->input_key->parts[i].field];
        *key = frame->vectors[plan->side_key->parts[i].field];
        if (leftovers->numbers[i] == NULL)
            continue;
        if (where_evaluate(leftovers->numbers[i], frame, key) < 0)
            return -1;
        key->texts = (dfile_texts_t){0};
    }
    for (size_t i = 0; i < plan->copy_count; i++)
        vectors[join->input->count + i] = frame->vectors[plan->copies[i].field];
    if (plan->status != NULL)
        vectors[join->paired->count - 1] = (dfile_vector_t){.texts = {minus, one_byte, 0}};
    frame->vectors = vectors;
    frame->layout = join->paired;
    return 0;
}

void flow_leftovers_free(leftovers_t *leftovers)
{
    flow_spool_free(&leftovers->spool);
    free(leftovers->marks);
    leftovers->marks = NULL;
}
