/* A reader keeps a ring of blocks going through these stages, those in capitals one at a time:
 *
 *     FETCH  load  CUT  parse  NUMBER  select  ORDER
 *
 * From a large plain file, or a gzip file of sized members, fetching only hands out offsets, and
 * the workers load their own blocks; from anything else it reads. Cutting passes the unfinished
 * record on to the next block (see block.c). Selecting applies the filter, and the last stage
 * checks the order of the keys, if that is required. So block 7 may be cut while blocks 5 and 6 are
 * parsed on other threads, but it is not numbered until they have been.
 *
 * From a columnar file, fetching takes a stretch of rows, which needs no loading or cutting. */
#include "dfile/reader.h"

#include <assert.h>

#include "../value/sample.h"
#include "block.h"
#include "dfile/order.h"
#include "lookahead.h"
#include "multifile.h"
#include "tbox/text.h"

enum {
    BLOCK_SIZE = 256 << 10, /* with its offsets and its output, it stays in a core's own cache */
    SAMPLE_BLOCK_SIZE = 32 << 10, /* the first often answers the question */
    LARGEST_BLOCK_SIZE = 16 << 20,
    LARGE_FILE_BLOCKS = 8, /* smaller files are closed as they are fetched, to save descriptors */
    CACHE_LINE = 64,
    READ_AHEAD = 128 << 20,
    MOST_VALUES = 16 << 20,       /* in a block */
    RECORDS_SUMMED_WHOLE = 10000, /* of a pipe; after them, only the fields in use are summed */
};

struct dfile_reader {
    dfile_entry_t *entry;
    dfile_multifile_t members;
    dfile_member_t *fetching;
    size_t block_size;
    dfile_carry_t carry;

    const bool *used;
    dfile_filter_t filter;
    dfile_range_test_t range_test;
    dfile_range_t *ranges; /* for that, by field */
    bool allows_columns;
    size_t memory;
    const dfile_key_t *key; /* that the records must be in order of, or NULL */
    dfile_order_t order;

    bool refuses_totals;
    bool is_rereading; /* one member, only for its sums */
    dfile_total_watch_t watch;
    const dfile_tags_t *tags;

    dfile_rejects_t *rejects;
    size_t rejects_turn;
    dfile_read_counts_t counts;
    bool finished;
    const dfile_block_t *failed;       /* if the last batch was cut short by a failure */
    const dfile_member_t *last_member; /* if the last batch ended one; its block still owns it */

    tbox_pipeline_t *pipeline;
    unsigned threads;
    uint64_t submitted;
    dfile_block_t *given;           /* to the caller, last */
    dfile_block_t *newest, *spares; /* lists: of all the blocks, and of those in no use */
    size_t depth;
    dfile_block_t *ring[];
};

/* Returns 1 if the member's folders do not rule it out, 0 if they do, or -1. A layout's types would
 * change the values, so under one nothing is known of them. */
static int test_folders(dfile_reader_t *reader, const dfile_member_t *member)
{
    dfile_range_test_t *test = &reader->range_test;
    if (member->feed != NULL)
        *test = (dfile_range_test_t){0};
    if (test->may_pass == NULL)
        return 1;
    if (reader->ranges == NULL &&
        (reader->ranges = tbox_new(member->layout->count, sizeof *reader->ranges)) == NULL)
        return -1;
    return dfile_folder_ranges(member, reader->ranges)
               ? test->may_pass(test->context, reader->ranges)
               : 1;
}

/* A reject shows its whole record, and a layout checks all of each. */
static int start_scan(const dfile_reader_t *reader, const dfile_member_t *member)
{
    const dfile_scan_options_t options = {
        member->layout,     member->feed == NULL && reader->rejects == NULL ? reader->used : NULL,
        reader->threads,    reader->memory,
        reader->block_size, reader->range_test,
        reader->ranges};
    return dfile_scan_start(member->scan, &options) < 0 ? tbox_fail_within("%s", member->name) : 0;
}

/* Leaves none being fetched if the next is ruled out. */
static int open_next_member(dfile_reader_t *reader)
{
    dfile_member_t *member = reader->fetching = dfile_multifile_next(&reader->members);
    const int status = member != NULL ? test_folders(reader, member) : -1;
    if (status <= 0) {
        dfile_member_free(member);
        reader->fetching = NULL;
        return status;
    }
    if (member->scan != NULL)
        return start_scan(reader, member);
    const uint64_t size = member->source->file_size;
    if (!member->is_loaded && size > member->offset + LARGE_FILE_BLOCKS * reader->block_size) {
        member->is_loaded = true;
        member->load_until = size;
    }
    /* A ragged record of two bytes has all the fields of a long one, as has one of empty tables. */
    const dfile_fixed_t *fixed = member->format.fixed;
    if (member->format.dialect.ragged ||
        (fixed != NULL && fixed->table_count > 0 && fixed->length == 0))
        reader->block_size = tbox_min(reader->block_size, MOST_VALUES / member->field_count);
    return 0;
}

static void recycle(dfile_block_t *block)
{
    if (block->last_of_member)
        dfile_member_free(block->member);
    block->member = NULL;
    block->last_of_member = block->last_of_all = block->paused = block->index.surveyed = false;
    block->size_to_load = block->claim.size = block->raw.size = 0;
    block->batch.count = block->filtered = 0;
    block->index.record_count = block->index.flawed.count = 0;
    block->fault = DFILE_SOUND;
    block->has_failed = false;
    block->blamed_row = SIZE_MAX;
}

/* Reading stops where a gzip member ends, so that the next block can claim the member after it. */
static ssize_t read_or_claim(dfile_block_t *block, char *bytes, size_t room)
{
    dfile_member_t *member = block->member;
    dfile_gzip_source_t *gzip = member->source->gzip;
    if (gzip == NULL || member->awaits_record)
        return dfile_member_read(member, bytes, room);
    const size_t ready = dfile_unread(member).size + dfile_gzip_pending(gzip);
    if (ready > 0)
        return dfile_member_read(member, bytes, tbox_min(room, ready));
    if (dfile_gzip_claim(gzip, room, &block->claim) < 0)
        return tbox_fail_within("%s", member->name);
    if (block->claim.size == 0)
        return dfile_member_read(member, bytes, room);
    member->has_claims = true;
    member->offset += block->claim.data_size;
    return (ssize_t)block->claim.data_size;
}

static int fetch_bytes(const dfile_reader_t *reader, dfile_block_t *block)
{
    dfile_member_t *member = block->member;
    if (tbox_buffer_reserve(&block->raw, DFILE_HEADROOM + CACHE_LINE + reader->block_size) < 0)
        return -1;
    /* The kernel copies a quarter faster to a place that is aligned as the file's bytes are. */
    size_t begin = DFILE_HEADROOM + (member->offset - (uintptr_t)block->raw.data) % CACHE_LINE;
    ssize_t size;
    if (member->is_loaded) {
        block->offset = member->offset;
        block->size_to_load = tbox_min(reader->block_size, member->load_until - member->offset);
        member->offset += block->size_to_load;
        size = (ssize_t)block->size_to_load;
        block->last_of_member = member->offset == member->load_until;
    } else {
        size = read_or_claim(block, block->raw.data + begin, reader->block_size);
        if (size < 0)
            return -1;
        block->last_of_member = dfile_member_has_ended(member);
        block->paused = member->patience.paused;
        if (size == 0 && !block->last_of_member) {
            block->member = NULL;
            return 0;
        }
        if (block->last_of_member && !member->has_claims)
            dfile_member_close_source(member);
    }
    block->index.base = block->raw.data;
    block->index.begin = begin;
    block->index.end = begin + (size_t)size;
    return 0;
}

/* Keys, layouts and rejects are all made from records. */
static int fetch_stretch(const dfile_reader_t *reader, dfile_block_t *block)
{
    dfile_member_t *member = block->member;
    if (dfile_scan_next(member->scan, reader->block_size, &block->stretch) < 0)
        return tbox_fail_within("%s", member->name);
    block->gives_columns = reader->allows_columns && reader->key == NULL && member->feed == NULL &&
                           reader->rejects == NULL;
    if ((block->last_of_member = block->stretch.is_last))
        dfile_member_close_source(member);
    return 0;
}

static int fetch(void *context, void *item, unsigned worker)
{
    (void)worker;
    dfile_reader_t *reader = context;
    dfile_block_t *block = item;
    while (reader->fetching == NULL && dfile_multifile_has_more(&reader->members))
        if (open_next_member(reader) < 0)
            return -1;
    dfile_member_t *member = block->member = reader->fetching;
    if ((block->last_of_all = member == NULL))
        return 0;
    if ((member->scan != NULL ? fetch_stretch : fetch_bytes)(reader, block) < 0)
        return -1;
    block->index.format = &member->format;
    block->index.field_count = member->field_count;
    block->index.line_end_size = member->line_end_size;
    block->check.converter.used = reader->used;
    /* A feed looks at unused fields too. Only fixed columns say which. */
    const bool may_skip = member->feed == NULL || member->format.syntax == DFILE_FIXED;
    block->index.wanted =
        (dfile_wanted_t){member->layout, may_skip ? reader->used : NULL,
                         reader->used == NULL && reader->entry->layout_path == NULL};
    if (block->last_of_member)
        reader->fetching = NULL;
    block->last_of_all = block->last_of_member && !dfile_multifile_has_more(&reader->members);
    return 0;
}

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
        {{fetch, reader, true}, true},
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

static int start_pipeline(dfile_reader_t *reader)
{
    tbox_stage_t stages[DFILE_READER_STAGES];
    const size_t count = dfile_reader_stages(reader, stages);
    reader->pipeline = tbox_pipeline_new(stages, count, reader->depth, reader->threads);
    return reader->pipeline != NULL ? 0 : -1;
}

static int choose_block_size(size_t *size)
{
    const char *setting = getenv("DFILE_BLOCK_SIZE");
    uint64_t bytes = BLOCK_SIZE;
    if (setting != NULL && setting[0] != '\0' &&
        tbox_parse_count(tbox_slice_of(setting), 1, LARGEST_BLOCK_SIZE, &bytes) < 0)
        return tbox_fail_within("DFILE_BLOCK_SIZE");
    *size = (size_t)bytes;
    return 0;
}

int dfile_reader_set_rejects(dfile_reader_t *reader, dfile_rejects_t *rejects, char *const paths[],
                             size_t path_count)
{
    assert(reader->submitted == 0);
    reader->rejects = rejects;
    for (size_t i = 0; i < path_count; i++)
        if (dfile_rejects_add_source(reader->rejects, paths[i]) < 0)
            return -1;
    ssize_t turn = dfile_rejects_take_turn(reader->rejects, reader->entry->layout);
    reader->rejects_turn = (size_t)turn;
    return turn < 0 ? -1 : 0;
}

static dfile_block_t *take_block(dfile_reader_t *reader)
{
    dfile_block_t *block = reader->spares;
    if (block != NULL) {
        reader->spares = block->next_spare;
    } else if ((block = tbox_new(1, sizeof *block)) != NULL) {
        *block = (dfile_block_t){
            .batch.block = block, .blame_lock = PTHREAD_MUTEX_INITIALIZER, .older = reader->newest};
        reader->newest = block;
    }
    return block;
}

dfile_reader_t *dfile_reader_open(dfile_entry_t *entry, char *const paths[], size_t path_count,
                                  const dfile_reader_options_t *options)
{
    size_t depth = tbox_pipeline_depth(options->threads);
    dfile_reader_t *reader = tbox_new(1, sizeof *reader + depth * sizeof(dfile_block_t *));
    if (reader == NULL)
        return NULL;
    reader->entry = entry;
    reader->tags = options->tags;
    reader->threads = options->threads;
    reader->memory = READ_AHEAD;
    reader->depth = depth;
    int status = 0;
    for (size_t i = 0; i < depth && status == 0; i++)
        status = (reader->ring[i] = take_block(reader)) != NULL ? 0 : -1;

    if (status < 0 || choose_block_size(&reader->block_size) < 0 ||
        dfile_multifile_open(&reader->members, entry, paths, path_count, options) < 0 ||
        (options->rejects != NULL &&
         dfile_reader_set_rejects(reader, options->rejects, paths, path_count) < 0)) {
        dfile_reader_close(reader);
        return NULL;
    }
    if (options->sampling != NULL)
        reader->block_size = SAMPLE_BLOCK_SIZE;
    return reader;
}

void dfile_reader_use_fields(dfile_reader_t *reader, const bool used[])
{
    reader->used = used;
}

void dfile_reader_refuse_totals(dfile_reader_t *reader)
{
    const dfile_entry_t *entry = reader->entry;
    reader->refuses_totals = entry->header && dfile_is_delimited(&entry->format) &&
                             !dfile_entry_has_controls(entry) &&
                             (!entry->stated.footer || entry->format.dialect.footer > 0);
}

void dfile_reader_set_filter(dfile_reader_t *reader, dfile_filter_t filter)
{
    reader->filter = filter;
}

void dfile_reader_set_range_test(dfile_reader_t *reader, dfile_range_test_t test)
{
    reader->range_test = test;
}

bool dfile_may_have_ranges(const dfile_entry_t *entry, char *const paths[], size_t path_count)
{
    bool may = dfile_codec_of(&entry->format)->is_columnar;
    for (size_t i = 0; i < path_count && !may && !entry->no_folders; i++)
        may = strchr(paths[i], '=') != NULL;
    return may && entry->schema == NULL;
}

void dfile_reader_allow_columns(dfile_reader_t *reader)
{
    reader->allows_columns = true;
}

void dfile_reader_limit_memory(dfile_reader_t *reader, size_t memory)
{
    reader->memory = tbox_min(reader->memory, memory);
}

/* Each field takes a byte at least. */
void dfile_reader_limit_batches(dfile_reader_t *reader, size_t records)
{
    size_t size = tbox_max(records, 1) * reader->entry->layout->count;
    reader->block_size = tbox_min(reader->block_size, size);
}

void dfile_reader_require_order(dfile_reader_t *reader, const dfile_key_t *key,
                                const char *alternative)
{
    reader->key = key;
    reader->order.alternative = alternative;
}

dfile_batch_t *dfile_reader_begin_batch(dfile_reader_t *reader)
{
    dfile_block_t *block = reader->ring[reader->submitted % reader->depth];
    recycle(block);
    block->takes_rejects = reader->rejects != NULL || reader->is_rereading;
    block->batch.number = reader->submitted++;
    block->rejects.source =
        (dfile_reject_source_t){reader->rejects != NULL, reader->rejects_turn, block->batch.number};
    return &block->batch;
}

int dfile_reader_review_batch(const dfile_batch_t *batch)
{
    return batch->block->has_failed ? tbox_fail("%s", batch->block->failure) : 0;
}

int dfile_reader_end_batch(dfile_reader_t *reader, const dfile_batch_t *batch)
{
    dfile_block_t *block = batch->block;
    const size_t read = block->index.record_count + block->index.flawed.count;
    ssize_t rejected =
        reader->rejects == NULL
            ? 0
            : dfile_rejects_hand_in(reader->rejects, reader->rejects_turn, &block->rejects, read);
    if (rejected < 0)
        return -1;
    block->takes_rejects = false; /* a later one would never be handed in */
    reader->counts.read += read;
    reader->counts.filtered += block->filtered;
    reader->counts.rejected += (size_t)rejected;
    reader->counts.met_empty_file |= block->last_of_member && block->member->offset == 0;
    reader->counts.met_undescribed |=
        read > 0 && (block->member->has_spare_column || block->check.passed_over > 0 ||
                     block->index.found.undescribed);
    reader->counts.met_remarks |=
        block->member != NULL &&
        (block->member->has_titles || block->member->skips_text || block->index.found.comment);
    reader->finished = block->last_of_all || block->has_failed;
    reader->failed = block->has_failed ? block : NULL;
    reader->last_member = block->last_of_member ? block->member : NULL;
    return !reader->finished;
}

void dfile_batch_keep(const dfile_batch_t *batch)
{
    batch->block->keepers++;
}

/* If the batch last given is being kept, another block takes its place in the ring. */
static int detach_given(dfile_reader_t *reader)
{
    dfile_block_t *kept = reader->given, *block;
    reader->given = NULL;
    if (kept == NULL || kept->keepers == 0)
        return 0;
    if ((block = take_block(reader)) == NULL)
        return -1;
    reader->ring[kept->batch.number % reader->depth] = block;
    kept->is_detached = true;
    kept->member->sharers++;
    return 0;
}

void dfile_reader_release(dfile_reader_t *reader, const dfile_batch_t *batch)
{
    dfile_block_t *block = batch->block;
    assert(block->keepers > 0);
    if (--block->keepers > 0 || !block->is_detached)
        return;
    dfile_member_free(block->member);
    block->is_detached = false;
    block->next_spare = reader->spares;
    reader->spares = block;
}

int dfile_reader_next(dfile_reader_t *reader, dfile_batch_t **batch)
{
    *batch = NULL;
    if ((reader->pipeline == NULL && start_pipeline(reader) < 0) || detach_given(reader) < 0)
        return -1;
    while (!reader->finished) {
        while (tbox_pipeline_has_room(reader->pipeline))
            tbox_pipeline_submit(reader->pipeline, dfile_reader_begin_batch(reader)->block);
        dfile_block_t *block = tbox_pipeline_collect(reader->pipeline);
        if (block == NULL || dfile_reader_end_batch(reader, &block->batch) < 0)
            return -1;
        if (block->batch.count > 0) {
            reader->given = block;
            *batch = &block->batch;
            return 1;
        }
    }
    return reader->failed != NULL ? dfile_reader_review_batch(&reader->failed->batch) : 0;
}

dfile_read_counts_t dfile_reader_counts(const dfile_reader_t *reader)
{
    return reader->counts;
}

bool dfile_reader_was_unterminated(const dfile_reader_t *reader)
{
    return reader->last_member != NULL && reader->last_member->unterminated;
}

const dfile_feed_t *dfile_reader_feed(const dfile_reader_t *reader)
{
    return reader->last_member != NULL ? reader->last_member->feed : NULL;
}

void dfile_reader_close(dfile_reader_t *reader)
{
    if (reader == NULL)
        return;
    atomic_store(&reader->members.cancelled, true);
    tbox_pipeline_free(reader->pipeline);
    for (dfile_block_t *block; (block = reader->newest) != NULL; free(block)) {
        assert(block->keepers == 0);
        reader->newest = block->older;
        dfile_block_free(block);
    }
    dfile_member_free(reader->fetching);
    free(reader->ranges);
    tbox_buffer_free(&reader->carry.bytes);
    tbox_buffer_free(&reader->order.last_key);
    dfile_total_watch_free(&reader->watch);
    dfile_multifile_close(&reader->members);
    free(reader);
}
