/* Grouping sorted input. Only a batch's first and last groups can have records elsewhere, so one
 * short in-order stage stitches those, and the rest is done on all threads. */
#include "group.h"
#include "modes.h"

typedef struct {
    const plan_t *plan;
    kept_group_t open; /* the last group so far */
} grouping_t;

typedef struct {
    partials_t partials;
    kept_group_t closed; /* if started: a group from earlier batches that ends in this one */
    size_t first_whole;  /* the partials from this one up to the last are whole groups */
    dfile_builder_t builder;
    tbox_buffer_t scratch;
    dfile_chunk_t chunk;
} work_t;

static void release_work(void *state)
{
    work_t *work = state;
    partials_free(&work->partials);
    kept_free(&work->closed);
    dfile_builder_free(&work->builder);
    tbox_buffer_free(&work->scratch);
    dfile_chunk_free(&work->chunk);
}

static int reduce(void *context, dfile_batch_t *batch, unsigned worker)
{
    (void)worker;
    const grouping_t *grouping = context;
    partials_t *partials = &((work_t *)batch->state)->partials;
    if (partials_start(partials, batch) < 0)
        return -1;

    const dfile_keys_t keys = batch->keys;
    uint32_t group = partials->group_of[0] = partials->firsts[0] = 0;
    for (size_t position = 1; position < batch->count; position++) {
        partials->firsts[group + 1] = (uint32_t)position; /* it stays only if a group starts here */
        group +=
            !tbox_padded_equal(dfile_keys_at(&keys, position - 1), dfile_keys_at(&keys, position));
        partials->group_of[position] = group;
    }
    partials->count = group + 1;
    return partials_tally(partials, grouping->plan, batch);
}

static int stitch(void *context, dfile_batch_t *batch, unsigned worker)
{
    (void)worker;
    grouping_t *grouping = context;
    const plan_t *plan = grouping->plan;
    work_t *work = batch->state;
    const partials_t *partials = &work->partials;

    work->closed.state.size = 0;
    work->first_whole = kept_has_key(&grouping->open, dfile_keys_at(&batch->keys, 0));
    if (work->first_whole > 0 &&
        kept_merge(&grouping->open, plan, partials_group(partials, plan, batch, 0)) < 0)
        return -1;
    if (work->first_whole == partials->count)
        return 0;

    kept_group_t spare = work->closed;
    work->closed = grouping->open;
    grouping->open = spare;
    if (kept_start(&grouping->open, plan, dfile_keys_at(&batch->keys, batch->count - 1)) < 0)
        return -1;
    return kept_merge(&grouping->open, plan,
                      partials_group(partials, plan, batch, partials->count - 1));
}

static int report_kept(const plan_t *plan, const kept_group_t *kept, work_t *work)
{
    return group_report(plan, tbox_buffer_slice(&kept->key), kept_group(kept), &work->builder,
                        &work->scratch);
}

static int report(void *context, dfile_batch_t *batch, unsigned worker)
{
    (void)worker;
    const plan_t *plan = ((const grouping_t *)context)->plan;
    work_t *work = batch->state;
    int status = dfile_builder_start(&work->builder, plan->function_count, NULL);
    if (status == 0 && kept_is_started(&work->closed))
        status = report_kept(plan, &work->closed, work);
    for (size_t i = work->first_whole; i + 1 < work->partials.count && status == 0; i++)
        status = group_report(plan, partials_key(&work->partials, batch, i),
                              partials_group(&work->partials, plan, batch, i), &work->builder,
                              &work->scratch);
    if (status < 0)
        return -1;
    return dfile_encode(plan->encoder, dfile_builder_batch(&work->builder), &work->chunk);
}

static void write_last(const plan_t *plan, const kept_group_t *last)
{
    work_t work = {0};
    tool_check(dfile_builder_start(&work.builder, plan->function_count, NULL));
    tool_check(report_kept(plan, last, &work));
    tool_check(dfile_write_batch(plan->encoder, dfile_builder_batch(&work.builder)));
    release_work(&work);
}

void group_sorted(const plan_t *plan, job_input_t *input)
{
    grouping_t grouping = {.plan = plan};
    if (plan->key.count == 0) /* then there is one group, even with no records */
        tool_check(kept_start(&grouping.open, plan, tbox_slice_of("")));

    dfile_reader_t *reader = input->reader;
    dfile_reader_require_order(reader, &plan->key, "use -H");
    tool_check(dfile_reader_keep_state(reader, sizeof(work_t), release_work));
    dfile_reader_add_stage(reader, (dfile_stage_t){reduce, &grouping, false});
    dfile_reader_add_stage(reader, (dfile_stage_t){stitch, &grouping, true});
    dfile_reader_add_stage(reader, (dfile_stage_t){report, &grouping, false});
    for (const dfile_batch_t *batch; (batch = job_next(reader)) != NULL;) {
        const dfile_chunk_t *chunk = &((const work_t *)batch->state)->chunk;
        tool_check(dfile_writer_write(plan->writer, chunk->bytes, chunk->count));
    }
    job_close_reader(input, reader);

    if (kept_is_started(&grouping.open))
        write_last(plan, &grouping.open);
    kept_free(&grouping.open);
}
