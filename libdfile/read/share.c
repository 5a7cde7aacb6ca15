/* The members are taken end to end, and cut into N runs of equal size. An edge that falls in a
 * member which can be cut moves back to the start of its record; one in any other member moves to
 * that member's nearer end. Neighbouring shares move their common edge alike, each on its own.
 *
 * A newline near the edge ends a record, unless it is inside quotes. So the bytes before the edge
 * are read both ways, as if they began outside quotes and inside. The two readings nearly always
 * agree after the first quoted value, and then the place is certain:
 *
 *     the bytes        x",1⏎2,"y"⏎3,z        the record starts at
 *     from outside     x",1 | 2,y | 3,z      3
 *     from inside      …x,1 | 2,y | 3,z      3
 *
 * If they do not, the search goes further back. With no closing quote for a long way on either
 * side, it is presumed to be outside. The share before checks that: it starts at a true record, and
 * fails unless its last one ends at the edge. */
#include "share.h"

#include <assert.h>
#include <inttypes.h>

#include "../format/delimited.h"
#include "../format/fixed_format.h"
#include "../layout/schema.h"
#include "dfile/compression.h"
#include "tbox/file.h"
#include "tbox/text.h"

enum {
    FIRST_REACH = 4 << 10,
    LONG_WAY = 256 << 10,
    SHARE_PER_REACH = 16, /* a larger share can afford to look further */
    FURTHEST_REACH = DFILE_LONGEST_RECORD + (1 << 20),
};

static int parse_part(const char *text, uint64_t *number, uint64_t *count)
{
    const char *slash = strchr(text, '/');
    if (slash != NULL && tbox_parse_count(tbox_slice_of(slash + 1), 1, UINT32_MAX, count) == 0 &&
        tbox_parse_count((tbox_slice_t){text, (size_t)(slash - text)}, 0, *count - 1, number) == 0)
        return 0;
    return tbox_fail("part=%s is not K/N, with K from 0 to one less than N", text);
}

/* Why the file cannot be cut, with the remedy; or NULL. */
static const char *obstacle_to_cutting(const dfile_entry_t *entry, const char *path)
{
    if (dfile_compression_of(tbox_slice_of(path)) != NULL)
        return "it is compressed; uncompress it";
    if (entry->member != NULL)
        return "it is an archive; extract the member";
    const dfile_fixed_t *fixed = entry->format.fixed;
    if (dfile_schema_has_controls(entry->schema))
        return "its header and trailer are checked against all of it; copy it to a plain file";
    if (!dfile_codec_of(&entry->format)->can_be_cut || (fixed != NULL && fixed->has_descriptors) ||
        dfile_is_framed(&entry->format))
        return "in its format, only reading from the start finds the records; convert it to a "
               "delimited format";
    if (entry->encoding != NULL || (fixed != NULL && fixed->length == 0 && fixed->charset != NULL))
        return "it has an encoding; convert it to UTF-8";
    return NULL;
}

static int measure(const dfile_entry_t *entry, char *const paths[], size_t count, uint64_t sizes[])
{
    for (size_t i = 0; i < count; i++) {
        struct stat file = {0};
        if (strcmp(paths[i], "-") != 0 && tbox_recover(paths[i]) < 0)
            return -1;
        if (strcmp(paths[i], "-") != 0 && stat(paths[i], &file) < 0)
            return tbox_fail_errno("%s: cannot open", paths[i]);
        if (!S_ISREG(file.st_mode))
            return tbox_fail("%s: part= cannot cut a pipe or standard input; name a file",
                             paths[i]);
        sizes[i] = (uint64_t)file.st_size;
    }
    const char *obstacle = count == 1 ? obstacle_to_cutting(entry, paths[0]) : NULL;
    if (obstacle != NULL)
        return tbox_fail("%s: part= cannot cut this file: %s, or make it several files, which are "
                         "shared out whole",
                         paths[0], obstacle);
    return 0;
}

static dfile_edge_t find_edge(const dfile_entry_t *entry, char *const paths[], size_t count,
                              const uint64_t sizes[], uint64_t offset)
{
    size_t member = 0;
    while (member < count && offset >= sizes[member])
        offset -= sizes[member++];
    if (member < count && obstacle_to_cutting(entry, paths[member]) != NULL)
        return (dfile_edge_t){member + (2 * offset >= sizes[member]), 0};
    return (dfile_edge_t){member, offset};
}

int dfile_share_plan(dfile_share_t *share, const dfile_entry_t *entry, const dfile_tags_t *tags,
                     char *const paths[], size_t path_count)
{
    *share = (dfile_share_t){.to.member = path_count};
    if (entry->part == NULL)
        return 0;
    uint64_t number = 0, count = 1, total = 0;
    char *part = dfile_expand(entry->part, tags);
    int status = part != NULL ? parse_part(part, &number, &count) : -1;
    free(part);
    if (status < 0 || count == 1)
        return status < 0 ? tbox_fail_within("%s", entry->name) : 0;

    uint64_t *sizes = tbox_new(path_count, sizeof *sizes);
    status = sizes != NULL ? measure(entry, paths, path_count, sizes) : -1;
    for (size_t i = 0; i < path_count && status == 0; i++)
        total += sizes[i];
    share->size = total / count;
    if (status == 0 && number > 0)
        share->from = find_edge(entry, paths, path_count, sizes,
                                (uint64_t)((__uint128_t)total * number / count));
    if (status == 0)
        share->to = find_edge(entry, paths, path_count, sizes,
                              (uint64_t)((__uint128_t)total * (number + 1) / count));
    free(sizes);
    return status;
}

/* A search among one member's records. */
typedef struct {
    const dfile_member_t *member;
    uint64_t first, end;  /* of their bytes */
    uint64_t enough;      /* the reach at which to presume */
    uint64_t ahead;       /* how far past the edge a closing quote is then looked for */
    tbox_buffer_t window; /* a spare byte, and then the file's from `origin` on */
    uint64_t origin;
} search_t;

static char *byte_at(const search_t *self, uint64_t offset)
{
    return self->window.data + 1 + (offset - self->origin);
}

static int load(search_t *self, uint64_t from, uint64_t to)
{
    self->origin = from;
    if (tbox_buffer_reserve(&self->window, (size_t)(to - from) + 2) < 0)
        return -1;
    return tbox_read_at(self->member->source->fd, byte_at(self, from), (size_t)(to - from), from);
}

/* The offset after the last whole record from `from` up to `to`, or 0 if there is none. */
static uint64_t last_record_end(const search_t *self, uint64_t from, uint64_t to)
{
    dfile_index_t index = {&self->member->format, self->member->field_count, byte_at(self, from),
                           .end = (size_t)(to - from)};
    ssize_t whole = dfile_parser_of(index.format)->cut(&index);
    dfile_index_free(&index);
    return whole > 0 ? from + (uint64_t)whole : 0;
}

/* Where the record that holds `offset` starts, judging by the window from `origin` up to `to`; or 0
 * if that cannot be told. */
static uint64_t judge(const search_t *self, uint64_t offset, uint64_t to, uint64_t reach)
{
    const dfile_format_t *format = &self->member->format;
    const char line_end = (char)(format->dialect.cr_ends_lines ? '\r' : format->record_separator);
    char *found = memchr(byte_at(self, self->origin), line_end, (size_t)(offset - self->origin));
    if (found == NULL)
        return 0;
    const uint64_t line = self->origin + (uint64_t)(found + 1 - byte_at(self, self->origin));
    const uint64_t outside = last_record_end(self, line, offset);
    if (format->syntax != DFILE_CSV || reach == FURTHEST_REACH)
        return outside;
    found[-1] = '"';
    const uint64_t inside = last_record_end(self, line - 2, offset);
    const bool presumed = reach >= self->enough && last_record_end(self, line - 2, to) == 0;
    return inside == outside || presumed ? outside : 0;
}

/* Moves an offset back to the start of its record. */
static int find_record(search_t *self, uint64_t *offset)
{
    const size_t length = dfile_record_length(&self->member->format);
    if (*offset <= self->first || *offset >= self->end) {
        *offset = *offset <= self->first ? self->first : self->end;
        return 0;
    }
    if (length > 0) {
        *offset -= (*offset - self->first) % length;
        return 0;
    }
    for (uint64_t reach = FIRST_REACH, start;;) {
        const uint64_t from = *offset - tbox_min(reach, *offset - self->first);
        const uint64_t to =
            tbox_min(*offset + (reach >= self->enough ? self->ahead : 0), self->end);
        if (load(self, from, to) < 0)
            return -1;
        start = from == self->first ? tbox_max(last_record_end(self, from, *offset), from)
                                    : judge(self, *offset, to, reach);
        if (start > 0 || from == self->first) {
            *offset = start;
            return 0;
        }
        if (reach == FURTHEST_REACH)
            return tbox_fail("the record at byte %" PRIu64 " is longer than the limit of %d MiB",
                             *offset + 1, DFILE_LONGEST_RECORD >> 20);
        reach = tbox_min(4 * reach, reach < self->enough ? self->enough : FURTHEST_REACH);
    }
}

/* A footer may lie across several shares, so each of them leaves it out of the file beforehand. */
static int leave_out_footer(search_t *self)
{
    const dfile_format_t *format = &self->member->format;
    for (uint64_t reach = FIRST_REACH; reach <= 4 * (uint64_t)FURTHEST_REACH; reach *= 4) {
        uint64_t from = self->end - tbox_min(reach, self->end - self->first);
        if (find_record(self, &from) < 0 || load(self, from, self->end) < 0)
            return -1;
        tbox_slice_t tail = {byte_at(self, from), (size_t)(self->end - from)};
        tail.size -= dfile_ends_in_ctrl_z(format, tail);
        if (dfile_delimited_cut(format, tail) < tail.size)
            *byte_at(self, from + tail.size++) = format->record_separator;
        const size_t size = dfile_delimited_cut_last(format, tail, format->dialect.footer,
                                                     self->member->field_count);
        if (size > 0 || from == self->first) {
            if (dfile_footer_is_unclear(format, tail, self->member->field_count)) {
                dfile_explain_flaw(&(dfile_index_t){.format = format},
                                   &(dfile_span_t){.flaw = DFILE_UNCLEAR_FOOTER});
                return -1;
            }
            self->end = tbox_min(from + size, self->end);
            return 0;
        }
    }
    return tbox_fail("the footer is longer than the limit of %d MiB", DFILE_LONGEST_RECORD >> 20);
}

int dfile_share_narrow(const dfile_share_t *share, size_t number, dfile_member_t *member)
{
    uint64_t from = number == share->from.member ? share->from.offset : 0;
    uint64_t to = number == share->to.member ? share->to.offset : UINT64_MAX;
    if (from == 0 && to == UINT64_MAX)
        return 0;
    if (member->scan != NULL) {
        member->record_count = dfile_scan_narrow(member->scan, from, to);
        return 0;
    }
    const uint64_t size = member->source->file_size;
    if (size == 0)
        return tbox_fail(
            "%s: part= cannot cut this file where it lies; if it is UTF-16, convert it to UTF-8",
            member->name);
    search_t search = {
        member, tbox_min(member->offset, size), size,
        .enough = tbox_min(tbox_max(share->size / SHARE_PER_REACH, LONG_WAY), FURTHEST_REACH),
        LONG_WAY};
    if (share->is_rough)
        search.enough = search.ahead = FIRST_REACH;
    bool failed = (member->format.dialect.footer > 0 && leave_out_footer(&search) < 0) ||
                  find_record(&search, &from) < 0 || find_record(&search, &to) < 0;
    tbox_buffer_free(&search.window);
    if (!failed && from > to) {
        dfile_explain_flaw(&(dfile_index_t){.format = &member->format},
                           &(dfile_span_t){.flaw = DFILE_ACROSS_EDGE});
        failed = true;
    }
    if (failed)
        return tbox_fail_within("%s", member->name);

    assert(search.first <= from && to <= size);
    member->format.dialect.footer = 0;
    if (from > search.first) {
        member->share_start = from;
        member->line_count = 0;
    }
    member->offset = from;
    member->load_until = to;
    member->is_loaded = true;
    member->ends_at_edge = to < size;
    return 0;
}
