/* A scan chooses the row groups and the columns, and cuts their pages into stretches. Where a
 * stretch ends depends on the file and the fields alone, and never on the threads. */
#include "scan.h"

#include <unistd.h>

#include "nested.h"
#include "statistics.h"
#include "tbox/file.h"

enum { MOST_ROWS = 4096, LARGEST_STRETCH = 16 << 20 };

/* A field that is being read. */
typedef struct {
    const parquet_node_t *node;
    size_t field;
    parquet_nested_t *nested; /* or NULL */
    parquet_page_t *page;     /* NULL once it has all been taken */
    size_t taken;
} track_t;

struct dfile_scan {
    parquet_file_t file;
    int copy; /* of a file that could not be read from its end; or -1 */
    const dfile_layout_t *fields;
    const parquet_node_t **nodes; /* of those */

    size_t group, end_group;
    uint64_t row; /* the next, in that row group */
    bool *wanted; /* by row group */
    parquet_queues_t *queues;
    track_t *tracks;
    size_t track_count, field_count;
};

dfile_scan_t *dfile_scan_open(dfile_source_t *source, const dfile_layout_t *wanted,
                              dfile_layout_t *fields)
{
    dfile_scan_t *self = tbox_new(1, sizeof *self);
    if (self == NULL)
        return NULL;
    self->copy = -1;
    self->fields = fields;
    uint64_t size = source->file_size;
    if ((size == 0 && (self->copy = dfile_source_save(source, &size)) < 0) ||
        dfile_parquet_read_footer(&self->file, self->copy >= 0 ? self->copy : source->fd, size) <
            0 ||
        dfile_parquet_list_fields(&self->file, wanted, fields, &self->nodes) < 0) {
        dfile_scan_free(self);
        return NULL;
    }
    self->end_group = self->file.group_count;
    return self;
}

/* The rows are taken to lie evenly over the file, and a row group goes where its middle one is. */
uint64_t dfile_scan_narrow(dfile_scan_t *scan, uint64_t from, uint64_t to)
{
    const parquet_file_t *file = &scan->file;
    uint64_t before = 0, seen = 0;
    scan->group = scan->end_group = 0;
    for (size_t group = 0; group < file->group_count; group++) {
        const uint64_t count = file->groups[group].row_count;
        const uint64_t middle =
            (uint64_t)((__uint128_t)file->size * (2 * seen + count) / (2 * file->row_count + 1));
        seen += count;
        if (middle < from) {
            scan->group = group + 1;
            before = seen;
        }
        if (middle < to)
            scan->end_group = group + 1;
    }
    return before;
}

uint64_t dfile_scan_row_count(const dfile_scan_t *scan)
{
    uint64_t count = 0;
    for (size_t group = scan->group; group < scan->end_group; group++)
        count += scan->file.groups[group].row_count;
    return count;
}

size_t dfile_scan_group_count(const dfile_scan_t *scan)
{
    return scan->end_group - scan->group;
}

static int list_tracks(dfile_scan_t *self, const dfile_scan_options_t *options)
{
    const dfile_layout_t *layout = options->layout;
    if ((self->tracks = tbox_new(layout->count, sizeof *self->tracks)) == NULL)
        return -1;
    self->field_count = layout->count;
    for (size_t field = 0; field < layout->count; field++) {
        const ssize_t own = dfile_layout_find(self->fields, tbox_slice_of(layout->names[field]));
        if (own >= 0 && (options->used == NULL || options->used[field]))
            self->tracks[self->track_count++] = (track_t){self->nodes[own], .field = field};
    }
    return 0;
}

/* Returns 1 if the row group may have a record that passes, 0 if not, or -1. */
static int may_pass(const dfile_scan_t *self, const dfile_scan_options_t *options, size_t group,
                    parquet_statistics_t *room)
{
    const dfile_range_test_t test = options->test;
    if (test.may_pass == NULL)
        return 1;
    tbox_stack_pop_to(&room->stack, (tbox_mark_t){0});
    for (const track_t *track = self->tracks; track < self->tracks + self->track_count; track++)
        if (test.fields[track->field] &&
            dfile_parquet_find_range(&self->file, group, track->node, room,
                                     &options->ranges[track->field]) < 0)
            return -1;
    return test.may_pass(test.context, options->ranges);
}

static int choose_groups(dfile_scan_t *self, const dfile_scan_options_t *options)
{
    parquet_statistics_t room = {0};
    self->wanted = tbox_arena_new(&self->file.arena, self->file.group_count + 1, sizeof(bool));
    int status = self->wanted != NULL ? 0 : -1;
    for (size_t group = self->group; group < self->end_group && status >= 0; group++) {
        status = self->file.groups[group].row_count > 0 ? may_pass(self, options, group, &room) : 0;
        self->wanted[group] = status > 0;
    }
    dfile_parquet_statistics_free(&room);
    return status < 0 ? -1 : 0;
}

int dfile_scan_start(dfile_scan_t *scan, const dfile_scan_options_t *options)
{
    if (list_tracks(scan, options) < 0 || choose_groups(scan, options) < 0 ||
        (scan->queues = dfile_parquet_queues_new(&scan->file, scan->wanted, options->threads,
                                                 options->memory, options->block_size)) == NULL)
        return -1;
    for (track_t *track = scan->tracks; track < scan->tracks + scan->track_count; track++) {
        for (size_t i = 0; i < track->node->column_count; i++)
            if (dfile_parquet_add_queue(scan->queues, track->node->first_column + i) < 0)
                return -1;
        if (!parquet_is_flat(track->node) &&
            !(track->nested = dfile_parquet_nested_new(&scan->file, track->node, scan->queues)))
            return -1;
    }
    return 0;
}

static void empty_stretch(parquet_queues_t *queues, dfile_stretch_t *stretch)
{
    while (stretch->piece_count > 0)
        dfile_parquet_release(queues, stretch->pieces[--stretch->piece_count].page);
    stretch->row_count = stretch->skipped = 0;
}

static int find_page(dfile_scan_t *self, track_t *track)
{
    if (track->page == NULL) {
        track->taken = 0;
        track->page = track->nested != NULL
                          ? dfile_parquet_assemble(track->nested, self->group, self->row)
                          : dfile_parquet_front(self->queues, track->node->first_column);
    }
    return track->page != NULL ? 0 : -1;
}

/* A dictionary's longest value may be every row's. */
static ssize_t count_rows(dfile_scan_t *self, size_t size)
{
    size_t count = tbox_min(self->file.groups[self->group].row_count - self->row, MOST_ROWS);
    size_t usual = self->field_count, most = 1;
    for (track_t *track = self->tracks; track < self->tracks + self->track_count; track++) {
        if (find_page(self, track) < 0)
            return -1;
        const parquet_values_t *values = parquet_values_of(track->page);
        count = tbox_min(count, track->page->header.count - track->taken);
        usual += values->total / tbox_max(values->count, 1);
        most += track->page->dictionary != NULL || values->total > LARGEST_STRETCH ? values->longest
                                                                                   : 0;
    }
    return (ssize_t)tbox_min(count, tbox_max(tbox_min(size / usual, LARGEST_STRETCH / most), 1));
}

static int take_rows(dfile_scan_t *self, size_t size, dfile_stretch_t *stretch)
{
    const ssize_t count = count_rows(self, size);
    if (count < 0 || TBOX_RESERVE(stretch->pieces, stretch->piece_capacity, self->track_count) < 0)
        return -1;
    stretch->row_count = (size_t)count;
    for (track_t *track = self->tracks; track < self->tracks + self->track_count; track++) {
        parquet_page_t *page = track->page;
        stretch->pieces[stretch->piece_count++] =
            (struct dfile_piece){page, track->taken, track->field};
        page->users++;
        if ((track->taken += stretch->row_count) < page->header.count)
            continue;
        track->page = NULL;
        if (track->nested != NULL)
            dfile_parquet_release(self->queues, page);
        else
            dfile_parquet_drop_front(self->queues, track->node->first_column);
    }
    if ((self->row += stretch->row_count) == self->file.groups[self->group].row_count) {
        self->row = 0;
        self->group++;
    }
    return 0;
}

int dfile_scan_next(dfile_scan_t *scan, size_t size, dfile_stretch_t *stretch)
{
    empty_stretch(scan->queues, stretch);
    for (; scan->group < scan->end_group && !scan->wanted[scan->group]; scan->group++)
        stretch->skipped += scan->file.groups[scan->group].row_count;
    if (scan->group < scan->end_group && take_rows(scan, size, stretch) < 0)
        return -1;
    stretch->is_last = scan->group >= scan->end_group;
    return 0;
}

int dfile_stretch_decode(const dfile_stretch_t *stretch, tbox_stack_t *stack,
                         dfile_vector_t vectors[])
{
    for (size_t i = 0; i < stretch->piece_count; i++) {
        const struct dfile_piece *piece = &stretch->pieces[i];
        if (dfile_parquet_vector(piece->page, piece->first, stretch->row_count, stack,
                                 &vectors[piece->field]) < 0)
            return parquet_fail_in(piece->page->group, piece->page->node);
    }
    return 0;
}

void dfile_stretch_free(dfile_stretch_t *stretch)
{
    empty_stretch(NULL, stretch);
    free(stretch->pieces);
}

/* The queues go too, as the pages that they keep for use again are many. */
void dfile_scan_close_file(dfile_scan_t *scan)
{
    for (; scan->track_count > 0; scan->track_count--) {
        const track_t *track = &scan->tracks[scan->track_count - 1];
        if (track->nested != NULL)
            dfile_parquet_release(NULL, track->page);
        dfile_parquet_nested_free(track->nested);
    }
    dfile_parquet_queues_free(scan->queues);
    scan->queues = NULL;
    if (scan->copy >= 0)
        close(scan->copy);
    scan->copy = -1;
}

void dfile_scan_free(dfile_scan_t *scan)
{
    if (scan == NULL)
        return;
    dfile_scan_close_file(scan);
    dfile_parquet_file_free(&scan->file);
    free(scan->tracks);
    free(scan);
}
