/* The stages that a reader's blocks go through, those in capitals one at a time:
 *
 *     FETCH  load  CUT  parse  NUMBER  select  ORDER
 *
 * Cutting passes the unfinished record on to the next block (see block.c). Selecting applies the
 * filter, and the last stage checks the order of the keys, if that is required. So block 7 may be
 * cut while blocks 5 and 6 are parsed on other threads, but it is not numbered until they have
 * been. */
#include <assert.h>

#include "../value/sample.h"
#include "reading.h"

enum {
    RECORDS_SUMMED_WHOLE = 10000
}; /* of a pipe; after them, only the fields in use are summed */

static bool has_bytes(const dfile_block_t *block)
{
    return block->member != NULL && block->member->scan == NULL;
}

static int load(void *context, void *item, unsigned worker)
{
    (void)context, (void)worker;
    dfile_block_t *block = item;
    return has_bytes(block) ? dfile_block_load(block) : 0;
}

static int cut(void *context, void *item, unsigned worker)
{
    (void)worker;
    dfile_reader_t *reader = context;
    dfile_block_t *block = item;
    if (block->last_of_member)
        dfile_member_close_source(block->member);
    return has_bytes(block) ? dfile_block_cut(block, &reader->carry) : 0;
}

static int parse(void *context, void *item, unsigned worker)
{
    (void)context, (void)worker;
    dfile_block_t *block = item;
    return block->member != NULL ? dfile_block_parse(block) : 0;
}

static int number(void *context, void *item, unsigned worker)
{
    (void)context, (void)worker;
    dfile_block_t *block = item;
    dfile_member_t *member = block->member;
    if (member == NULL)
        return 0;
    dfile_block_number(block);
    if (member->replay != NULL && member->record_count >= DFILE_SAMPLE_RECORDS) {
        dfile_replay_limit(member->replay, 0);
        member->replay = NULL;
    }
    return 0;
}

/* Takes a stage's result. A failure that names a record waits for the records before it. */
static int postpone_if_blamed(dfile_block_t *block, int status)
{
    if (status >= 0 || block->blamed_row == SIZE_MAX)
        return status;
    dfile_block_postpone(block, block->blamed_row);
    block->blamed_row = SIZE_MAX;
    return 0;
}

static int select_records(void *context, void *item, unsigned worker)
{
    (void)worker;
    const dfile_reader_t *reader = context;
    dfile_block_t *block = item;
    dfile_batch_t *batch = &block->batch;
    size_t count = batch->count;
    if (count > 0 && reader->filter.narrow != NULL &&
        postpone_if_blamed(block, reader->filter.narrow(reader->filter.context, batch)) < 0)
        return -1;
    block->filtered += count - batch->count;
    if (batch->count == 0 || reader->key == NULL)
        return 0;
    if (postpone_if_blamed(block, dfile_key_encode(reader->key, batch, &batch->keys)) < 0)
        return -1;
    block->first_disorder = dfile_keys_first_disorder(&batch->keys, batch->count);
    return 0;
}

static int check_order(void *context, void *item, unsigned worker)
{
    (void)worker;
    dfile_reader_t *reader = context;
    dfile_block_t *block = item;
    size_t position = block->first_disorder;
    const int status = dfile_order_check(&reader->order, reader->key, &block->batch, &position);
    return status > 0 ? postpone_if_blamed(block, dfile_fail_at(&block->batch, position, NULL))
                      : status;
}

/* A file is summed only if its last record looks like a total, by reading it again. A pipe cannot
 * be, so it is summed as it passes. */
static bool keeps_sums(const dfile_reader_t *reader, const dfile_member_t *member)
{
    return reader->is_rereading || member->path == NULL;
}

static int add_up(void *context, void *item, unsigned worker)
{
    (void)worker;
    const dfile_reader_t *reader = context;
    dfile_block_t *block = item;
    if (block->batch.count == 0 || !keeps_sums(reader, block->member))
        return 0;
    return dfile_total_add_up(&block->sums, &block->batch,
                              block->records_before < RECORDS_SUMMED_WHOLE ? NULL : reader->used);
}

/* Reads all of the member, whatever the share, and fails if it ends in a total. */
static int reread(const dfile_reader_t *reader, dfile_member_t *member)
{
    dfile_entry_t entry = *reader->entry;
    entry.part = NULL;
    if (entry.layout_path == NULL)
        entry.layout = NULL; /* the member may lack some fields of the others */
    const dfile_reader_options_t options = {reader->tags, .threads = 1};
    dfile_reader_t *again = dfile_reader_open(&entry, &member->path, 1, &options);
    int status = again != NULL ? 1 : -1;
    if (again != NULL)
        again->refuses_totals = again->is_rereading = true;
    for (dfile_batch_t *batch; status > 0;)
        status = dfile_reader_next(again, &batch);
    dfile_reader_close(again);
    if (entry.layout_path == NULL)
        dfile_layout_free(entry.layout);
    return status;
}

static int watch_for_total(void *context, void *item, unsigned worker)
{
    (void)worker;
    dfile_reader_t *reader = context;
    dfile_block_t *block = item;
    dfile_member_t *member = block->member;
    if (reader->is_rereading) /* the first reading has handed them in */
        dfile_reject_list_free(&block->rejects);
    if (block->batch.count > 0 &&
        dfile_total_note(&reader->watch, &block->batch,
                         keeps_sums(reader, member) ? &block->sums : NULL) < 0)
        return -1;
    if (!block->last_of_member || block->has_failed)
        return 0;

    const uint64_t footer = reader->entry->format.dialect.footer;
    int status = 0;
    if (!member->ends_at_edge && dfile_total_is_suspected(&reader->watch, footer)) {
        if (!keeps_sums(reader, member))
            status = reread(reader, member);
        else if (dfile_total_judge(&reader->watch, member->layout, footer) < 0)
            status = tbox_fail_within("%s", member->name);
    }
    dfile_total_watch_free(&reader->watch);
    return status;
}

size_t dfile_reader_stages(dfile_reader_t *reader, tbox_stage_t stages[DFILE_READER_STAGES])
{
    const struct {
        tbox_stage_t stage;
        bool is_needed;
    } all[] = {
        {{dfile_reader_fetch, reader, true}, true},
        {{load, reader, false}, true},
        {{cut, reader, true}, true},
        {{parse, reader, false}, true},
        {{number, reader, true}, true},
        {{add_up, reader, false}, reader->refuses_totals},
        {{watch_for_total, reader, true}, reader->refuses_totals},
        {{select_records, reader, false}, true},
        {{check_order, reader, true}, reader->key != NULL},
    };
    static_assert(TBOX_COUNT(all) <= DFILE_READER_STAGES, "there is room for every stage");
    size_t count = 0;
    for (size_t i = 0; i < TBOX_COUNT(all); i++)
        if (all[i].is_needed)
            stages[count++] = all[i].stage;
    return count;
}
