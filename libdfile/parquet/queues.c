/* Pages are prepared in waves. When a queue runs out, the pages that come next in all the columns
 * are listed, across row groups, and all the threads share them out:
 *
 *     column a    |--- in use ---|--- wave ---|--- wave ---|
 *     column b    |- in use -|-- wave --|-- wave --|-- wave --|
 *
 * A page takes far longer than a batch does. If the first batch that needed one prepared it, the
 * other threads would soon be waiting behind that batch.
 *
 * A damaged page fails only when it reaches the front, so what is reported never depends on how far
 * the waves have gone. */
#include "queues.h"

#include <assert.h>

#include "slices.h"
#include "tbox/pipeline.h"

enum { MEMORY_A_THREAD = 6 << 20, LEAST_WAVE = 512 << 10, LEAST_WEIGHT = 4 << 10 };

typedef struct {
    parquet_page_t *first, *last;
    parquet_page_t *spares[2]; /* data pages, and dictionaries */

    /* How far the listing has come. */
    size_t group;
    uint64_t offset, entries_left; /* in that row group's chunk */
    parquet_page_t *dictionary;
    parquet_page_t *whole; /* a huge page, of which so many entries are in no slice yet */
    uint64_t unsliced;
    bool has_ended;

    parquet_page_t *uncut; /* the wave's first slice */
} queue_t;

struct parquet_queues {
    const parquet_file_t *file;
    const bool *wanted;
    queue_t *queues; /* by column */
    size_t *columns, column_count;

    unsigned threads;
    size_t block_size;
    size_t weight;                /* of the pages in the queues */
    size_t allowed, most_allowed; /* it grows, as the first records may be all that is wanted */
    parquet_page_t **wave;
    size_t wave_size, wave_capacity;
    tbox_buffer_t scratch[]; /* for each thread */
};

parquet_queues_t *dfile_parquet_queues_new(const parquet_file_t *file, const bool wanted[],
                                           unsigned threads, size_t memory, size_t block_size)
{
    parquet_queues_t *self = tbox_new(1, sizeof *self + threads * sizeof(tbox_buffer_t));
    if (self == NULL)
        return NULL;
    self->file = file;
    self->wanted = wanted;
    self->threads = threads;
    self->block_size = block_size;
    self->most_allowed = threads > 1 ? tbox_min(memory, threads * (size_t)MEMORY_A_THREAD) : 0;
    if ((self->queues = tbox_new(file->column_count, sizeof *self->queues)) == NULL ||
        (self->columns = tbox_new(file->column_count, sizeof *self->columns)) == NULL) {
        dfile_parquet_queues_free(self);
        return NULL;
    }
    return self;
}

static parquet_page_t *take_page(parquet_queues_t *self, size_t column, bool is_dictionary)
{
    parquet_page_t **spares = &self->queues[column].spares[is_dictionary], *page = *spares;
    if (page != NULL)
        *spares = page->next;
    else if ((page = tbox_new(1, sizeof *page)) == NULL)
        return NULL;
    page->header = (parquet_header_t){0};
    page->definitions = page->repetitions = NULL;
    page->queue = column;
    page->users = 1;
    page->weight = 0;
    page->next = NULL;
    return page;
}

parquet_page_t *dfile_parquet_new_page(parquet_queues_t *queues, size_t column)
{
    return take_page(queues, column, false);
}

/* A page goes back to its own column, whose next is likely to need as much memory. */
void dfile_parquet_release(parquet_queues_t *queues, parquet_page_t *page)
{
    if (page == NULL || --page->users > 0)
        return;
    dfile_parquet_release(queues, page->dictionary);
    dfile_parquet_release(queues, page->whole);
    dfile_parquet_slicer_free(page->slicer);
    page->dictionary = page->whole = NULL;
    page->slicer = NULL;
    if (queues == NULL || page->queue >= queues->file->column_count || page->failure != NULL) {
        dfile_parquet_page_free(page);
        return;
    }
    parquet_page_t **spares =
        &queues->queues[page->queue].spares[page->header.type == PARQUET_DICTIONARY_PAGE];
    page->next = *spares;
    *spares = page;
}

/* Moves to the first wanted row group from this one on. */
static void enter_group(parquet_queues_t *self, size_t column, size_t group)
{
    queue_t *queue = &self->queues[column];
    while (group < self->file->group_count && !self->wanted[group])
        group++;
    dfile_parquet_release(self, queue->dictionary);
    queue->dictionary = NULL;
    queue->group = group;
    if ((queue->has_ended = group == self->file->group_count))
        return;
    queue->offset = parquet_chunk(self->file, group, column)->start;
    queue->entries_left = parquet_chunk(self->file, group, column)->value_count;
}

int dfile_parquet_add_queue(parquet_queues_t *queues, size_t column)
{
    const parquet_node_t *node = queues->file->columns[column];
    for (; node->parent != NULL; node = node->parent)
        if (node->element.refusal != NULL)
            return tbox_fail("column %s: %s; choose the other fields, as with a layout file",
                             node->path, node->element.refusal);
    queues->columns[queues->column_count++] = column;
    enter_group(queues, column, 0);
    return 0;
}

static size_t weigh(const parquet_page_t *page)
{
    return LEAST_WEIGHT + parquet_weight_of(&page->header);
}

static int keep_failure(parquet_page_t *page)
{
    (void)parquet_fail_in(page->group, page->node);
    return (page->failure = tbox_string(tbox_slice_of(tbox_error()))) != NULL ? 0 : -1;
}

static int add_to_wave(parquet_queues_t *self, parquet_page_t *page)
{
    if (TBOX_RESERVE(self->wave, self->wave_capacity, self->wave_size + 1) < 0)
        return -1;
    self->wave[self->wave_size++] = page;
    page->users++;
    return 0;
}

static parquet_page_t *copy_header(parquet_queues_t *self, const parquet_page_t *found,
                                   bool is_dictionary)
{
    parquet_page_t *page = take_page(self, found->queue, is_dictionary);
    if (page != NULL) {
        page->node = found->node;
        page->group = found->group;
        page->header = found->header;
        page->offset = found->offset;
    }
    return page;
}

static int take_dictionary(parquet_queues_t *self, queue_t *queue, const parquet_page_t *found)
{
    if (queue->dictionary != NULL)
        return tbox_fail("the chunk is damaged: it has two dictionaries");
    queue->dictionary = copy_header(self, found, true);
    return queue->dictionary != NULL ? add_to_wave(self, queue->dictionary) : -1;
}

/* Some writers left a dictionary's header out of the chunk's size, so that is not relied on. */
static int find_data_page(parquet_queues_t *self, queue_t *queue, parquet_page_t *page)
{
    const parquet_file_t *file = self->file;
    const parquet_chunk_t *chunk = parquet_chunk(file, queue->group, page->queue);
    const parquet_header_t *header = &page->header;
    do {
        if (queue->offset >= chunk->start + chunk->size)
            return tbox_fail("the chunk is damaged: it ends before its last value");
        if (dfile_parquet_read_header(page, file, queue->offset, file->pages_end, self->scratch) <
            0)
            return -1;
        queue->offset = page->offset + header->stored_size;
        if (header->type == PARQUET_DICTIONARY_PAGE && take_dictionary(self, queue, page) < 0)
            return -1;
    } while (header->count == 0 ||
             (header->type != PARQUET_DATA_PAGE && header->type != PARQUET_DATA_PAGE_V2));
    if (header->count > queue->entries_left)
        return tbox_fail("the chunk is damaged: it has more values than the footer gives");
    return 0;
}

static int begin_slices(parquet_queues_t *self, queue_t *queue, const parquet_page_t *found)
{
    queue->unsliced = found->header.count;
    return (queue->whole = copy_header(self, found, false)) != NULL ? 0 : -1;
}

static void list_slice(parquet_queues_t *self, queue_t *queue, parquet_page_t *page)
{
    page->whole = queue->whole;
    page->whole->users++;
    dfile_parquet_list_slice(page, queue->unsliced, self->block_size);
    if (queue->uncut == NULL)
        queue->uncut = page;
    if ((queue->unsliced -= page->header.count) > 0)
        return;
    dfile_parquet_release(self, queue->whole);
    queue->whole = NULL;
}

/* Gives the page its header: that of the next data page, or of the next slice of one. */
static int find_next(parquet_queues_t *self, queue_t *queue, parquet_page_t *page)
{
    if (queue->whole == NULL &&
        (find_data_page(self, queue, page) < 0 ||
         (dfile_parquet_is_sliced(page, self->block_size) && begin_slices(self, queue, page) < 0)))
        return -1;
    if (queue->whole != NULL)
        list_slice(self, queue, page);
    if (!parquet_has_codes(&page->header))
        return 0;
    if ((page->dictionary = queue->dictionary) == NULL)
        return tbox_fail("the chunk is damaged: it lacks its dictionary");
    page->dictionary->users++;
    return 0;
}

static int list_page(parquet_queues_t *self, size_t column)
{
    queue_t *queue = &self->queues[column];
    if (queue->entries_left == 0)
        enter_group(self, column, queue->group + 1);
    if (queue->has_ended)
        return 0;
    parquet_page_t *page = dfile_parquet_new_page(self, column);
    if (page == NULL)
        return -1;
    page->node = self->file->columns[column];
    page->group = queue->group;
    *(queue->first == NULL ? &queue->first : &queue->last->next) = page;
    queue->last = page;
    const parquet_page_t *dictionary = queue->dictionary;
    if (find_next(self, queue, page) < 0) {
        queue->has_ended = true;
        return keep_failure(page);
    }
    queue->entries_left -= page->header.count;
    page->weight = weigh(page);
    if (queue->dictionary != dictionary)
        page->weight += weigh(queue->dictionary);
    self->weight += page->weight;
    return add_to_wave(self, page);
}

/* How far a column has been listed, in row groups. */
static double reach_of(const parquet_queues_t *self, size_t column)
{
    const queue_t *queue = &self->queues[column];
    if (queue->has_ended)
        return (double)self->file->group_count + 1;
    const uint64_t count = parquet_chunk(self->file, queue->group, column)->value_count;
    return (double)(queue->group + 1) - (double)queue->entries_left / (double)count;
}

static int list_wave(parquet_queues_t *self)
{
    const size_t *const end = self->columns + self->column_count;
    for (const size_t *column = self->columns; column < end; column++)
        if (self->queues[*column].first == NULL && !self->queues[*column].has_ended &&
            list_page(self, *column) < 0)
            return -1;
    while (self->weight < self->allowed) {
        double least = (double)self->file->group_count + 1;
        for (const size_t *column = self->columns; column < end; column++)
            least = reach_of(self, *column) < least ? reach_of(self, *column) : least;
        if (least > (double)self->file->group_count)
            break;
        for (const size_t *column = self->columns; column < end; column++)
            if (reach_of(self, *column) <= least && self->weight < self->allowed &&
                list_page(self, *column) < 0)
                return -1;
    }
    return 0;
}

/* No slice after a damaged one is ever reached, so they are all given its failure. */
static int cut_slices(void *context, size_t index, unsigned worker)
{
    (void)worker;
    parquet_queues_t *self = context;
    queue_t *queue = &self->queues[self->columns[index]];
    for (; queue->uncut != NULL; queue->uncut = queue->uncut->next) {
        parquet_page_t *page = queue->uncut, *whole = page->whole;
        if (whole == NULL || page->failure != NULL)
            continue;
        if (whole->failure == NULL && dfile_parquet_cut_slice(page, self->file) < 0 &&
            keep_failure(whole) < 0)
            return -1;
        if (whole->failure != NULL && !(page->failure = tbox_string(tbox_slice_of(whole->failure))))
            return -1;
    }
    return 0;
}

static unsigned count_cutters(const parquet_queues_t *self)
{
    unsigned count = 0;
    for (size_t i = 0; i < self->column_count && count < self->threads; i++)
        count += self->queues[self->columns[i]].uncut != NULL;
    return count;
}

static int prepare_page(void *context, size_t index, unsigned worker)
{
    parquet_queues_t *self = context;
    parquet_page_t *page = self->wave[index];
    if (page->failure != NULL ||
        dfile_parquet_prepare(page, self->file, &self->scratch[worker]) == 0)
        return 0;
    return keep_failure(page);
}

static int heaviest_first(const void *a, const void *b)
{
    const size_t first = weigh(*(parquet_page_t *const *)a);
    const size_t second = weigh(*(parquet_page_t *const *)b);
    return (first < second) - (first > second);
}

/* The wave is a user of its pages, for a dictionary may be left behind before it is prepared. */
static int run_wave(parquet_queues_t *self)
{
    const size_t before = self->weight;
    int status = list_wave(self);
    if (status == 0 && count_cutters(self) > 0)
        status = tbox_parallel_for(self->column_count, count_cutters(self), cut_slices, self);
    if (status == 0 && self->wave_size > 0) {
        qsort(self->wave, self->wave_size, sizeof *self->wave, heaviest_first);
        status = tbox_parallel_for(self->wave_size,
                                   self->weight - before >= LEAST_WAVE ? self->threads : 1,
                                   prepare_page, self);
    }
    while (self->wave_size > 0)
        dfile_parquet_release(self, self->wave[--self->wave_size]);
    self->allowed = tbox_min(4 * self->weight, self->most_allowed);
    return status;
}

parquet_page_t *dfile_parquet_front(parquet_queues_t *queues, size_t column)
{
    const queue_t *queue = &queues->queues[column];
    if (queue->first == NULL && run_wave(queues) < 0)
        return NULL;
    parquet_page_t *page = queue->first;
    assert(page != NULL);
    const char *failure = page->dictionary != NULL && page->dictionary->failure != NULL
                              ? page->dictionary->failure
                              : page->failure;
    if (failure == NULL)
        return page;
    tbox_set_error("%s", failure);
    return NULL;
}

void dfile_parquet_drop_front(parquet_queues_t *queues, size_t column)
{
    queue_t *queue = &queues->queues[column];
    parquet_page_t *page = queue->first;
    queue->first = page->next;
    queues->weight -= page->weight;
    dfile_parquet_release(queues, page);
}

void dfile_parquet_queues_free(parquet_queues_t *queues)
{
    if (queues == NULL)
        return;
    for (size_t column = 0; queues->queues != NULL && column < queues->file->column_count;
         column++) {
        queue_t *queue = &queues->queues[column];
        while (queue->first != NULL)
            dfile_parquet_drop_front(queues, column);
        dfile_parquet_release(queues, queue->dictionary);
        dfile_parquet_release(queues, queue->whole);
        for (size_t i = 0; i < TBOX_COUNT(queue->spares); i++) {
            for (parquet_page_t *page; (page = queue->spares[i]) != NULL;) {
                queue->spares[i] = page->next;
                dfile_parquet_page_free(page);
            }
        }
    }
    for (unsigned i = 0; i < queues->threads; i++)
        tbox_buffer_free(&queues->scratch[i]);
    free(queues->wave);
    free(queues->columns);
    free(queues->queues);
    free(queues);
}
