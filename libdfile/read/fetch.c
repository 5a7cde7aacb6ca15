/* Giving each block its part of the input, member after member.
 *
 * From a large plain file, or a gzip file of sized members, fetching only hands out offsets, and
 * the workers load their own blocks; from anything else it reads. From a columnar file it takes a
 * stretch of rows, which needs no loading or cutting. */
#include "lookahead.h"
#include "reading.h"

enum {
    LARGE_FILE_BLOCKS = 8,  /* smaller files are closed as they are fetched, to save descriptors */
    MOST_VALUES = 16 << 20, /* in a block */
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
    if (tbox_buffer_reserve(&block->raw, DFILE_HEADROOM + TBOX_CACHE_LINE + reader->block_size) < 0)
        return -1;
    /* The kernel copies a quarter faster to a place that is aligned as the file's bytes are. */
    size_t begin = DFILE_HEADROOM + (member->offset - (uintptr_t)block->raw.data) % TBOX_CACHE_LINE;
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

int dfile_reader_fetch(void *context, void *item, unsigned worker)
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
