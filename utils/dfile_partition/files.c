#include "files.h"

#include "tbox/pipeline.h"

enum { WRITE_SIZE = 192 << 10, LANE_MEMORY = 3 << 20, MOST_OPEN = 64 };

void files_open(files_t *files, const job_dfile_t *output, const dfile_layout_t *natural)
{
    size_t most_open = job_most_open_files();
    *files = (files_t){
        .writer = job_open_output(output, natural),
        .tags = output->tags,
        .may_stay_open = tbox_min(most_open - tbox_min(most_open, LANE_COUNT), MOST_OPEN),
    };
    for (size_t i = 0; i < LANE_COUNT; i++)
        files->lanes[i].number = i;
}

/* Whether the byte means nothing in a path, a glob or a list of words; or, if first, makes neither
 * a hidden file nor an option. */
static bool is_harmless(unsigned char c, bool first)
{
    return c >= 0x80 || (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') ||
           (c != '\0' && strchr(first ? "_+=@" : "_+=@-.,", c) != NULL);
}

partition_t *files_name(files_t *files, tbox_slice_t value, const char *suffix)
{
    static const char empty[] = "%empty"; /* no value is encoded so */
    partition_t *partition = tbox_arena_new(&files->arena, 1, sizeof *partition);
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

int files_create(files_t *files, partition_t *partition)
{
    if (files->count == MOST_PARTITIONS)
        return tbox_fail("there would be more than %d partitions", MOST_PARTITIONS);
    files->tags.of['p'] = partition->name;
    if (TBOX_RESERVE(files->created, files->capacity, files->count + 1) < 0 ||
        (partition->part = dfile_writer_add_part(files->writer, &files->tags)) == NULL)
        return -1;
    partition->lane = &files->lanes[files->count % LANE_COUNT];
    partition->stays_open = files->count < files->may_stay_open;
    files->created[files->count++] = partition;
    return partition->stays_open ? 0 : dfile_part_park(partition->part);
}

static int flush(partition_t *partition)
{
    if (partition->pending_count == 0)
        return 0;
    if (dfile_part_write(partition->part, tbox_buffer_slice(&partition->pending),
                         partition->pending_count) < 0)
        return -1;
    partition->pending.size = partition->pending_count = 0;
    return partition->stays_open ? 0 : dfile_part_park(partition->part);
}

static int empty_lane(lane_t *lane)
{
    for (size_t i = 0; i < lane->buffered_count; i++) {
        if (flush(lane->buffered[i]) < 0)
            return -1;
        tbox_buffer_free(&lane->buffered[i]->pending);
    }
    lane->buffered_count = lane->memory = 0;
    return 0;
}

int partition_make_room(partition_t *partition, size_t size)
{
    lane_t *lane = partition->lane;
    tbox_buffer_t *pending = &partition->pending;
    if ((lane->memory > LANE_MEMORY && empty_lane(lane) < 0) ||
        (pending->size >= WRITE_SIZE && flush(partition) < 0))
        return -1;
    if (pending->capacity == 0) {
        if (TBOX_RESERVE(lane->buffered, lane->buffered_capacity, lane->buffered_count + 1) < 0)
            return -1;
        lane->buffered[lane->buffered_count++] = partition;
    }
    size_t before = pending->capacity;
    if (tbox_buffer_reserve(pending, size) < 0)
        return -1;
    lane->memory += pending->capacity - before;
    return 0;
}

static int empty_lane_task(void *context, size_t index, unsigned worker)
{
    (void)worker;
    return empty_lane(&((files_t *)context)->lanes[index]);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp((*(partition_t *const *)a)->name, (*(partition_t *const *)b)->name);
}

void files_finish(files_t *files, tbox_outfile_t *list, bool sort_list)
{
    tool_check(tbox_parallel_for(LANE_COUNT, tool_settings.threads, empty_lane_task, files));
    if (list != NULL && files->count > 0) {
        if (sort_list)
            qsort(files->created, files->count, sizeof(partition_t *), compare_names);
        tbox_buffer_t names = {0};
        for (size_t i = 0; i < files->count; i++)
            tool_check(tbox_buffer_format(&names, "%s\n", files->created[i]->name));
        tool_check(tbox_outfile_write(list, names.data, names.size));
        tbox_buffer_free(&names);
    }
    for (size_t i = 0; i < LANE_COUNT; i++)
        free(files->lanes[i].buffered);
    free(files->created);
    tbox_arena_free(&files->arena);
}
