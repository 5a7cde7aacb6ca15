/* Buffering and writing the partitions' files. */
#include "files.h"

#include "tbox/pipeline.h"

enum { WRITE_SIZE = 192 << 10, STRIPE_MEMORY = 3 << 17, MOST_OPEN = 64 };

void flow_files_open(flow_files_t *files, dfile_writer_t *writer, const dfile_tags_t *tags)
{
    size_t most_open = flow_most_open_files();
    *files = (flow_files_t){
        .writer = writer,
        .tags = *tags,
        .may_stay_open = tbox_min(most_open - tbox_min(most_open, FLOW_STRIPE_COUNT), MOST_OPEN),
    };
    flow_files_limit(files, SIZE_MAX);
}

/* A buffer grows by half, so a stripe may pass its limit by that much. */
void flow_files_limit(flow_files_t *files, size_t memory)
{
    for (size_t i = 0; i < FLOW_STRIPE_COUNT; i++)
        files->stripes[i].most_memory = tbox_min(memory / 2 / FLOW_STRIPE_COUNT, STRIPE_MEMORY);
}

/* Whether the byte means nothing in a path, a glob or a list of words; or, if first, makes neither
 * a hidden file nor an option. */
static bool is_harmless(unsigned char c, bool first)
{
    return c >= 0x80 || (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') ||
           (c != '\0' && strchr(first ? "_+=@" : "_+=@-.,", c) != NULL);
}

flow_partition_t *flow_files_name(flow_files_t *files, tbox_slice_t value, const char *suffix)
{
    static const char empty[] = "%empty"; /* no value is encoded so */
    flow_partition_t *partition = tbox_arena_new(&files->arena, 1, sizeof *partition);
    char *name = tbox_arena_new(&files->arena, 3 * value.size + sizeof empty + strlen(suffix), 1);
    if (partition == NULL || name == NULL)
        return NULL;
    partition->name = name;
    for (size_t i = 0; i < value.size; i++) {
        unsigned char c = (unsigned char)value.data[i];
        name += sprintf(name, is_harmless(c, i == 0) ? "%c" : "%%%02X", c);
    }
    sprintf(name, "%s%s", value.size == 0 ? empty : "", suffix);
    return partition;
}

int flow_files_create(flow_files_t *files, flow_partition_t *partition)
{
    if (files->count == FLOW_MOST_PARTITIONS)
        return tbox_fail("there would be more than %d partitions", FLOW_MOST_PARTITIONS);
    files->tags.of['p'] = partition->name;
    if (TBOX_RESERVE(files->created, files->capacity, files->count + 1) < 0 ||
        (partition->part = dfile_writer_add_part(files->writer, &files->tags)) == NULL)
        return -1;
    partition->stripe = &files->stripes[files->count % FLOW_STRIPE_COUNT];
    partition->stays_open = files->count < files->may_stay_open;
    files->created[files->count++] = partition;
    return partition->stays_open ? 0 : dfile_part_park(partition->part);
}

static int flush(flow_partition_t *partition)
{
    if (partition->pending_count == 0)
        return 0;
    if (dfile_part_write(partition->part, tbox_buffer_slice(&partition->pending),
                         partition->pending_count) < 0)
        return -1;
    partition->pending.size = partition->pending_count = 0;
    return partition->stays_open ? 0 : dfile_part_park(partition->part);
}

static int empty_stripe(flow_stripe_t *stripe)
{
    for (size_t i = 0; i < stripe->buffered_count; i++) {
        if (flush(stripe->buffered[i]) < 0)
            return -1;
        tbox_buffer_free(&stripe->buffered[i]->pending);
    }
    stripe->buffered_count = stripe->memory = 0;
    return 0;
}

int flow_partition_make_room(flow_partition_t *partition, size_t size)
{
    flow_stripe_t *stripe = partition->stripe;
    tbox_buffer_t *pending = &partition->pending;
    if ((stripe->memory > stripe->most_memory && empty_stripe(stripe) < 0) ||
        (pending->size >= WRITE_SIZE && flush(partition) < 0))
        return -1;
    if (pending->capacity == 0) {
        if (TBOX_RESERVE(stripe->buffered, stripe->buffered_capacity, stripe->buffered_count + 1) <
            0)
            return -1;
        stripe->buffered[stripe->buffered_count++] = partition;
    }
    size_t before = pending->capacity;
    if (tbox_buffer_reserve(pending, size) < 0)
        return -1;
    stripe->memory += pending->capacity - before;
    return 0;
}

static int empty_stripe_task(void *context, size_t index, unsigned worker)
{
    (void)worker;
    return empty_stripe(&((flow_files_t *)context)->stripes[index]);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp((*(flow_partition_t *const *)a)->name, (*(flow_partition_t *const *)b)->name);
}

int flow_files_finish(flow_files_t *files, unsigned threads, tbox_outfile_t *list, bool sort_list)
{
    int status = tbox_parallel_for(FLOW_STRIPE_COUNT, threads, empty_stripe_task, files);
    if (status < 0 || list == NULL || files->count == 0)
        return status;
    if (sort_list)
        qsort(files->created, files->count, sizeof(flow_partition_t *), compare_names);
    tbox_buffer_t names = {0};
    for (size_t i = 0; i < files->count && status == 0; i++)
        status = tbox_buffer_format(&names, "%s\n", files->created[i]->name);
    if (status == 0)
        status = tbox_outfile_write(list, names.data, names.size);
    tbox_buffer_free(&names);
    return status;
}

void flow_files_free(flow_files_t *files)
{
    for (size_t i = 0; i < files->count; i++)
        tbox_buffer_free(&files->created[i]->pending);
    for (size_t i = 0; i < FLOW_STRIPE_COUNT; i++)
        free(files->stripes[i].buffered);
    free(files->created);
    tbox_arena_free(&files->arena);
}
