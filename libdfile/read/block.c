/* The steps that turn a stretch of a file into a batch: load, cut, parse and number.
 *
 * Blocks are loaded at fixed sizes, so most end in the middle of a record. The cut moves that part
 * into the carry, and from there to the headroom in front of the next block:
 *
 *     loaded   a,1\nb,2\nc     ,3\nd,4\n
 *     cut      a,1\nb,2\n     c,3\nd,4\n
 *
 * The cut must see the blocks in order, but each can then be parsed on any thread. A
 * record's number depends on all the blocks before it, so flaws are only noted while parsing. They
 * are explained by the numbering, which goes in order again, and reported once the records before
 * them have been through every later stage. */
#include "block.h"

#include <assert.h>
#include <inttypes.h>

#include "../format/delimited.h"
#include "../format/fixed_format.h"
#include "../workbook/sheet.h"
#include "tbox/file.h"

/* The longest record, and a CRLF. */
enum { LONGEST_LINE = DFILE_LONGEST_RECORD + 2 };

/* More lines than this are not taken for a title or a footer, in advice. */
enum { MOST_STRAY_LINES = 20 };

int dfile_block_load(dfile_block_t *block)
{
    dfile_index_t *index = &block->index;
    if (block->size_to_load > 0 &&
        tbox_read_at(block->member->source->fd, index->base + index->begin, block->size_to_load,
                     block->offset) < 0)
        return tbox_fail_within("%s", block->member->name);
    if (block->claim.size > 0 &&
        dfile_gzip_load(block->member->source->gzip, &block->claim, index->base + index->begin) < 0)
        return tbox_fail_within("%s", block->member->name);
    const dfile_parser_t *parser = dfile_parser_of(index->format);
    return parser->survey != NULL ? parser->survey(index) : 0;
}

/* Makes the block's bytes those that were carried, followed by its own. Returns 1 instead if they
 * all stay in the carry: looking for the end of a long record only each time that it has doubled
 * keeps the work linear. */
static int join_carry(dfile_block_t *block, dfile_carry_t *carry)
{
    dfile_index_t *index = &block->index;
    if (carry->bytes.size <= index->begin) {
        index->begin -= carry->bytes.size;
        memcpy(index->base + index->begin, tbox_buffer_slice(&carry->bytes).data,
               carry->bytes.size);
        return 0;
    }
    if (tbox_buffer_add(&carry->bytes, dfile_index_bytes(index)) < 0)
        return -1;
    if (carry->bytes.size < carry->next_try && !block->last_of_member && !block->paused)
        return 1;
    tbox_buffer_swap(&carry->bytes, &block->raw);
    index->base = block->raw.data;
    index->begin = 0;
    index->end = block->raw.size;
    index->surveyed = false;
    return 0;
}

/* Only the first record can have grown past the limit. */
static ssize_t cut_within_limit(dfile_block_t *block)
{
    dfile_index_t *index = &block->index;
    const dfile_parser_t *parser = dfile_parser_of(index->format);
    const size_t end = index->end;
    if (end - index->begin > LONGEST_LINE) {
        index->end = index->begin + LONGEST_LINE;
        ssize_t first = parser->cut(index);
        index->end = end;
        if (first == 0)
            block->fault = DFILE_TOO_LONG;
        if (first <= 0)
            return first;
    }
    return parser->cut(index);
}

/* Whether the last record is whole, and has only been waiting to see if an LF follows its CR. */
static bool ends_in_lone_cr(const dfile_index_t *index)
{
    if (!index->format->dialect.cr_ends_lines || index->base[index->end - 1] != '\r')
        return false;
    index->base[index->end] = '\n';
    const tbox_slice_t text = {index->base + index->begin, index->end - index->begin + 1};
    return dfile_delimited_cut(index->format, text) == text.size;
}

/* The file has ended in the middle of a record: it may just lack the last separator. */
static void end_member(dfile_block_t *block, size_t whole)
{
    dfile_index_t *index = &block->index;
    if (block->member->ends_at_edge) {
        if (!ends_in_lone_cr(index)) {
            block->fault = DFILE_ACROSS_EDGE;
            index->end = index->begin + whole;
        }
    } else if (dfile_counts_bytes(index->format)) {
        if (!dfile_fixed_complete(index, whole))
            block->fault = DFILE_CUT_OFF;
    } else if (index->format->syntax == DFILE_PACKED || block->member->unchecked) {
        block->fault = DFILE_CUT_OFF;
        index->end = index->begin + whole;
    } else {
        index->end -= !block->member->literal &&
                      dfile_ends_in_ctrl_z(index->format, dfile_index_bytes(index));
        block->member->unterminated = index->end > index->begin + whole;
        if (block->member->unterminated)
            index->base[index->end++] = index->format->record_separator;
    }
}

/* The size of the block's whole records, less those that the file's end would make its footer. */
static size_t before_footer(const dfile_index_t *index, size_t whole)
{
    const dfile_format_t *format = index->format;
    if (format->dialect.footer == 0)
        return whole;
    return dfile_delimited_cut_last(format, (tbox_slice_t){index->base + index->begin, whole},
                                    format->dialect.footer, index->field_count);
}

int dfile_block_cut(dfile_block_t *block, dfile_carry_t *carry)
{
    dfile_index_t *index = &block->index;
    int joined = join_carry(block, carry);
    if (joined != 0) {
        index->end = index->begin;
        return joined;
    }
    dfile_feed_t *const feed = block->member->feed;
    const size_t end = index->end;
    ssize_t whole = cut_within_limit(block);
    if (whole < 0)
        return -1;
    if (!block->last_of_member)
        whole =
            (ssize_t)dfile_feed_before_trailer(feed, index, before_footer(index, (size_t)whole));
    tbox_slice_t rest = tbox_slice_from(dfile_index_bytes(index), (size_t)whole);
    if (rest.size > LONGEST_LINE && whole == 0)
        block->fault = DFILE_TOO_LONG;
    carry->bytes.size = 0;
    carry->next_try = whole == 0 ? tbox_min(2 * rest.size, LONGEST_LINE + 1) : 0;

    if (block->fault != DFILE_SOUND) {
        index->end = index->begin;
    } else if (block->last_of_member) {
        if (rest.size > 0)
            end_member(block, (size_t)whole);
        if (dfile_footer_is_unclear(index->format, dfile_index_bytes(index), index->field_count))
            block->fault = DFILE_UNCLEAR_FOOTER;
        index->end = index->begin + before_footer(index, index->end - index->begin);
        return dfile_feed_cut_trailer(feed, index, end, &block->fault);
    } else {
        index->end = index->begin + (size_t)whole;
        if (index->end > 0)
            return tbox_buffer_add(&carry->bytes, rest);
        block->raw.size = rest.size; /* all of it goes back, and need not be copied */
        tbox_buffer_swap(&carry->bytes, &block->raw);
    }
    return 0;
}

/* A line within quotes may pass for one. */
static bool has_comment(const dfile_index_t *index)
{
    const dfile_marker_t *marker = &index->format->dialect.comment;
    const tbox_slice_t text = dfile_index_bytes(index);
    const char *const end = text.data + text.size;
    for (const char *at = text.data;
         marker->size > 0 && (at = memchr(at, marker->text[0], (size_t)(end - at))) != NULL; at++)
        if ((at == text.data || at[-1] == index->format->record_separator || at[-1] == '\r') &&
            tbox_slice_starts((tbox_slice_t){at, (size_t)(end - at)}, marker->text))
            return true;
    return false;
}

static int parse_records(dfile_block_t *block)
{
    dfile_index_t *index = &block->index;
    dfile_batch_t *batch = &block->batch;
    if (block->member->scan != NULL)
        return dfile_block_decode(block);
    index->found = (struct dfile_findings){.comment = has_comment(index)};
    if (index->end == index->begin) {
        index->record_count = index->line_count = index->flawed.count = 0;
        return 0;
    }
    if (dfile_parser_of(index->format)->parse(index) < 0 ||
        TBOX_RESERVE(batch->rows, block->rows_capacity, index->record_count) < 0)
        return -1;
    if (index->format->dialect.is_sheet && index->record_count > 0)
        dfile_sheet_restore_line_breaks(index->text,
                                        index->starts[index->record_count * index->field_count]);
    batch->text = index->text;
    batch->starts = index->starts;
    batch->field_count = index->field_count;
    batch->verbatim = index->verbatim ? index->format : NULL;
    batch->count = index->record_count;
    dfile_select_all(batch->rows, batch->count);
    if (block->member->to_layout.count == 0)
        return 0;

    const dfile_batch_t *reordered = dfile_member_project(block->member, batch, &block->reordered);
    if (reordered == NULL)
        return -1;
    batch->text = reordered->text;
    batch->starts = reordered->starts;
    batch->field_count = reordered->field_count;
    batch->verbatim = NULL;
    return 0;
}

int dfile_block_parse(dfile_block_t *block)
{
    const dfile_feed_t *feed = block->member->feed;
    assert(block->index.begin <= block->index.end);
    block->parser = dfile_parser_of(block->index.format);
    if (parse_records(block) < 0)
        return -1;
    if (feed != NULL && block->member->is_sampled)
        dfile_feed_select(feed, &block->check, &block->batch);
    else if (feed != NULL &&
             dfile_feed_check(feed, &block->check, &block->index, &block->batch) < 0)
        return -1;
    block->filtered = block->check.passed_over;
    return 0;
}

/* Whether the flaw may have swallowed or shifted good records, so that rejecting it will not do. */
static bool spoils_others(const dfile_index_t *index, const dfile_span_t *span)
{
    if (span->flaw == DFILE_UNCLOSED)
        return index->line_count - span->line > 2;
    return span->flaw == DFILE_LONE_CR || span->flaw == DFILE_OUT_OF_STEP;
}

/* For the block's first flawed record: adds the remedy, if it may be part of a title or a footer.
 */
static void advise_by_position(const dfile_block_t *block)
{
    const dfile_index_t *index = &block->index;
    const dfile_member_t *member = block->member;
    const dfile_span_t *span = &index->flawed.items[0];
    const size_t count = index->flawed.count;
    assert(count > 0);
    if (member->share_start > 0 || member->ends_at_edge)
        return;
    if (block->lines_before + span->line <= member->likely_skip)
        dfile_member_advise_skip(member);
    if (!dfile_is_delimited(index->format) || span->flaw == DFILE_UNCLOSED ||
        member->likely_skip > 0)
        return;
    if (block->records_before + span->number == 0) {
        if (!member->headed && index->sound.count > 0 &&
            index->sound.items[0].line <= MOST_STRAY_LINES)
            tbox_set_error("%s; if it is a title, give the option skip=%" PRIu64, tbox_error(),
                           block->lines_before + index->sound.items[0].line);
    } else if (block->last_of_member && span->number == index->record_count &&
               span->field_count < index->field_count && count <= MOST_STRAY_LINES) {
        tbox_set_error("%s; if it starts a footer, give the option footer=%" PRIu64, tbox_error(),
                       index->format->dialect.footer + count);
    }
}

/* Leaves the reason why a record is flawed. Returns the field at fault, or NULL. */
static const char *explain(const dfile_block_t *block, const dfile_span_t *span, bool *may_reject)
{
    *may_reject = !spoils_others(&block->index, span);
    if (span->flaw == DFILE_BAD_VALUE)
        return dfile_feed_explain(block->member->feed, &block->check, &block->index, span,
                                  may_reject);
    if (span->flaw == DFILE_BAD_COLUMN)
        return dfile_fixed_explain(&block->index, span);
    if (span->flaw == DFILE_MALFORMED)
        return dfile_parser_of(block->index.format)->explain(&block->index, span);
    dfile_explain_flaw(&block->index, span);
    if (!block->takes_rejects)
        advise_by_position(block);
    return NULL;
}

static int add_to_totals(const dfile_block_t *block)
{
    const dfile_member_t *member = block->member;
    if (member->feed == NULL || member->is_sampled)
        return 0;
    dfile_feed_count(member->feed, &block->check, &block->index);
    if (block->last_of_member && dfile_feed_finish(member->feed, &block->index) < 0)
        return tbox_fail_within("%s", member->name);
    return 0;
}

/* Fails if something is wrong past the block's last record. */
static int check_rest(dfile_block_t *block, size_t record_count)
{
    if (block->fault == DFILE_SOUND)
        return add_to_totals(block);
    const dfile_span_t rest = {.number = (uint32_t)record_count,
                               .line = (uint32_t)block->index.line_count,
                               .flaw = block->fault};
    dfile_explain_flaw(&block->index, &rest);
    return dfile_blame(block, &rest, NULL, false);
}

/* A share that stops short of the file's end, and an append, would have more after the marker. */
static int check_end_marker(const dfile_block_t *block)
{
    const struct dfile_findings found = block->index.found;
    dfile_member_t *member = block->member;
    member->has_end_marker |= found.end_marker;
    if (found.end_marker && member->literal)
        return tbox_fail("%s: the line \\. ends its data; remove that line", member->name);
    if (!found.passes_end && !(found.end_marker && member->ends_at_edge))
        return 0;
    dfile_refuse_past_end();
    return tbox_fail_within("%s", member->name);
}

/* A block with a flawed record has been described. */
static size_t rows_before(const dfile_index_t *index, const dfile_span_t *flawed)
{
    size_t rows = 0;
    while (rows < index->sound.count && index->sound.items[rows].number < flawed->number)
        rows++;
    return rows;
}

void dfile_block_number(dfile_block_t *block)
{
    const dfile_index_t *index = &block->index;
    dfile_member_t *member = block->member;
    size_t record_count = index->record_count + index->flawed.count;
    member->record_count += block->stretch.skipped;
    block->records_before = member->record_count;
    block->lines_before = member->line_count;
    block->index.found.comment |= index->format->dialect.comment.size > 0 && /* above the header */
                                  member->record_count == 0 && member->line_count > member->headed;
    member->record_count += record_count;
    member->line_count += index->line_count;
    if (member->has_end_marker && (record_count > 0 || index->found.end_marker)) {
        dfile_refuse_past_end();
        tbox_prefix_error("%s", member->name);
        dfile_block_postpone(block, 0);
        return;
    }

    for (size_t i = 0; i < index->flawed.count; i++) {
        const dfile_span_t *span = &index->flawed.items[i];
        bool may_reject;
        const char *field = explain(block, span, &may_reject);
        if (dfile_blame(block, span, field, may_reject) < 0) {
            dfile_block_postpone(block, rows_before(index, span));
            return;
        }
    }
    if (check_end_marker(block) < 0 || check_rest(block, record_count) < 0)
        dfile_block_postpone(block, SIZE_MAX);
}

void dfile_block_postpone(dfile_block_t *block, size_t row)
{
    dfile_batch_t *batch = &block->batch;
    block->has_failed = true;
    snprintf(block->failure, sizeof block->failure, "%s", tbox_error());
    while (batch->count > 0 && batch->rows[batch->count - 1] >= row)
        batch->count--;
}

void dfile_block_free(dfile_block_t *block)
{
    if (block->last_of_member)
        dfile_member_free(block->member);
    dfile_stretch_free(&block->stretch);
    tbox_stack_free(&block->stack);
    dfile_chunk_free(&block->lines);
    tbox_buffer_free(&block->raw);
    tbox_buffer_free(&block->claim.bytes);
    dfile_index_free(&block->index);
    free(block->batch.rows);
    dfile_keys_free(&block->batch.keys);
    dfile_builder_free(&block->reordered);
    dfile_check_free(&block->check);
    free(block->sums.columns);
    dfile_reject_list_free(&block->rejects);
    pthread_mutex_destroy(&block->blame_lock);
}
