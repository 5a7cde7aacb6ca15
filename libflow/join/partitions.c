#include "partitions.h"

#include <unistd.h>

#include "tbox/file.h"
#include "tbox/tempfile.h"

struct sorting {
    tbox_buffer_t bytes;
    uint16_t *partitions; /* of each entry */
    size_t capacity;
};

typedef struct {
    partitions_t *partitions;
    const entries_t *entries;
    struct section *sections;
} adding_t;

static int fail_in_scratch(void)
{
    return tbox_fail_within("a temporary file in %s", tbox_scratch_directory());
}

/* A counting sort. While it runs, a partition's next offset is kept one place up, so that it is the
 * start of the next partition in the end. */
static int write_section(void *context, size_t index, unsigned worker)
{
    const adding_t *adding = context;
    const partitions_t *partitions = adding->partitions;
    const tbox_slice_t bytes = entries_section(adding->entries, index);
    const tbox_seed_t seed = tbox_hash_seed();
    const size_t most = bytes.size / tbox_entry_span(0, 1);
    struct section *section = &adding->sections[index];
    struct sorting *sorting = &partitions->sortings[worker];
    uint32_t *const offsets = section->offsets = tbox_new(partitions->count + 2, sizeof *offsets);
    if (offsets == NULL || tbox_buffer_reserve(&sorting->bytes, bytes.size) < 0 ||
        TBOX_RESERVE(sorting->partitions, sorting->capacity, most) < 0)
        return -1;

    uint16_t *partition = sorting->partitions;
    FOR_EACH_ENTRY (entry, bytes) {
        *partition =
            (uint16_t)flow_partition_of(tbox_hash(seed, tbox_entry_key(entry)), partitions->count);
        offsets[*partition++ + 2] += (uint32_t)tbox_entry_span(entry->key_size, entry->value_size);
    }
    for (size_t i = 2; i <= partitions->count; i++)
        offsets[i] += offsets[i - 1];
    partition = sorting->partitions;
    FOR_EACH_ENTRY (entry, bytes) {
        const size_t span = tbox_entry_span(entry->key_size, entry->value_size);
        uint32_t *offset = &offsets[*partition++ + 1];
        memcpy(sorting->bytes.data + *offset, entry, span);
        *offset += (uint32_t)span;
    }
    section->start = partitions->size + (size_t)(bytes.data - adding->entries->table.entries.data);
    if (tbox_write_at(partitions->fd, sorting->bytes.data, bytes.size, section->start) < 0)
        return fail_in_scratch();
    return 0;
}

int flow_partitions_add(partitions_t *partitions, entries_t *entries)
{
    const unsigned threads = flow_threads(partitions->step->run);
    const size_t count = entries->section_count;
    if (count == 0)
        return 0;
    if (!partitions->has_file && (partitions->fd = tbox_scratch_file()) < 0)
        return -1;
    partitions->has_file = true;
    if ((!partitions->sortings &&
         !(partitions->sortings = tbox_new(threads, sizeof *partitions->sortings))) ||
        TBOX_RESERVE(partitions->sections, partitions->section_capacity,
                     partitions->section_count + count) < 0)
        return -1;

    adding_t adding = {partitions, entries, partitions->sections + partitions->section_count};
    memset(adding.sections, 0, count * sizeof *adding.sections);
    partitions->section_count += count;
    if (tbox_parallel_for(count, threads, write_section, &adding) < 0)
        return -1;
    partitions->size += entries->table.entries_size;
    partitions->entry_count += entries->count;
    partitions->step->spilled += entries->table.entries_size;
    flow_entries_clear(entries);
    return 0;
}

void flow_partitions_settle(partitions_t *partitions)
{
    for (size_t i = 0; partitions->sortings && i < flow_threads(partitions->step->run); i++) {
        tbox_buffer_free(&partitions->sortings[i].bytes);
        free(partitions->sortings[i].partitions);
    }
    free(partitions->sortings);
    partitions->sortings = NULL;
}

int flow_partitions_read(const partitions_t *partitions, size_t section, partition_range_t range,
                         char *to)
{
    const struct section *from = &partitions->sections[section];
    if (tbox_read_at(partitions->fd, to, range_size(partitions, section, range),
                     from->start + from->offsets[range.first]) < 0)
        return fail_in_scratch();
    return 0;
}

void flow_partitions_free(partitions_t *partitions)
{
    flow_partitions_settle(partitions);
    if (partitions->has_file)
        close(partitions->fd);
    for (size_t i = 0; i < partitions->section_count; i++)
        free(partitions->sections[i].offsets);
    free(partitions->sections);
    *partitions = (partitions_t){.step = partitions->step, .count = partitions->count};
}
