/* Writing a spilled join's entries to partitions, and reading them back. */
#include "partitions.h"

#include <unistd.h>

#include "matches.h"
#include "tbox/file.h"
#include "tbox/tempfile.h"

enum { LOOKAHEAD = 16 };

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

static inline spilled_entry_t spill(const tbox_entry_t *entry)
{
    const tbox_slice_t value = {tbox_entry_value(entry), entry->value_size};
    return (spilled_entry_t){tbox_entry_key(entry), tbox_slice_from(value, sizeof(uint64_t)),
                             tbox_load_word(value.data)};
}

static inline size_t spilled_size(spilled_entry_t entry)
{
    return leb128_size(entry.key.size) + leb128_size(entry.rest.size) + leb128_size(entry.word) +
           entry.key.size + entry.rest.size;
}

/* The next partition's entries may follow already, so the copies are exact. */
static inline char *put_spilled(char *to, spilled_entry_t entry)
{
    to = put_leb128(put_leb128(put_leb128(to, entry.key.size), entry.rest.size), entry.word);
    memcpy(to, entry.key.data, entry.key.size);
    memcpy(to + entry.key.size, entry.rest.data, entry.rest.size);
    return to + entry.key.size + entry.rest.size;
}

int flow_add_spilled(tbox_buffer_t *bytes, spilled_entry_t entry)
{
    if (tbox_buffer_reserve(bytes, spilled_size(entry)) < 0)
        return -1;
    bytes->size = (size_t)(put_spilled(bytes->data + bytes->size, entry) - bytes->data);
    return 0;
}

static size_t first_in_file(const partitions_t *partitions, size_t file)
{
    return file * (partitions->count / partitions->file_count);
}

static int write_sorted(partitions_t *partitions, struct section *section, const char *sorted)
{
    for (size_t i = 0; i < partitions->file_count; i++) {
        struct partition_file *file = &partitions->files[i];
        const size_t start = section->offsets[first_in_file(partitions, i)];
        const size_t size = section->offsets[first_in_file(partitions, i + 1)] - start;
        section->starts[i] = atomic_fetch_add(&file->size, size);
        if (tbox_write_at(file->fd, sorted + start, size, section->starts[i]) < 0)
            return fail_in_scratch();
        partitions->step->spilled += size;
    }
    return 0;
}

/* A counting sort. While it runs, a partition's next offset is kept one place up, so that it is the
 * start of the next partition in the end. */
static int write_section(void *context, size_t index, unsigned worker)
{
    const adding_t *adding = context;
    partitions_t *partitions = adding->partitions;
    const tbox_slice_t bytes = entries_section(adding->entries, index);
    const tbox_seed_t seed = tbox_hash_seed();
    const size_t most = bytes.size / tbox_entry_span(0, 1);
    struct section *section = &adding->sections[index];
    struct sorting *sorting = &partitions->sortings[worker];
    uint32_t *const offsets = section->offsets = tbox_new(partitions->count + 2, sizeof *offsets);
    if (offsets == NULL ||
        TBOX_RESERVE(sorting->partitions, sorting->capacity, most + LOOKAHEAD) < 0)
        return -1;

    uint16_t *partition = sorting->partitions;
    FOR_EACH_ENTRY (entry, bytes) {
        __builtin_prefetch((const char *)entry + LOOKAHEAD * TBOX_CACHE_LINE);
        *partition =
            (uint16_t)flow_partition_of(tbox_hash(seed, tbox_entry_key(entry)), partitions->count);
        offsets[*partition++ + 2] += (uint32_t)spilled_size(spill(entry));
    }
    memset(partition, 0, LOOKAHEAD * sizeof *partition);
    for (size_t i = 2; i < partitions->count + 2; i++)
        offsets[i] += offsets[i - 1];
    const size_t size = offsets[partitions->count + 1];
    if (tbox_buffer_reserve(&sorting->bytes, size) < 0)
        return -1;
    char *const sorted = sorting->bytes.data;
    partition = sorting->partitions;
    FOR_EACH_ENTRY (entry, bytes) {
        __builtin_prefetch((const char *)entry + LOOKAHEAD * TBOX_CACHE_LINE);
        __builtin_prefetch(sorted + offsets[partition[LOOKAHEAD] + 1] + TBOX_CACHE_LINE / 2, 1);
        uint32_t *offset = &offsets[*partition++ + 1];
        *offset = (uint32_t)(put_spilled(sorted + *offset, spill(entry)) - sorted);
    }
    return write_sorted(partitions, section, sorted);
}

int flow_partitions_add(partitions_t *partitions, entries_t *entries)
{
    const unsigned threads = flow_threads(partitions->step->run);
    const size_t count = entries->section_count;
    if (count == 0)
        return 0;
    for (size_t i = 0; i < partitions->file_count; i++) {
        struct partition_file *file = &partitions->files[i];
        if (!file->is_open && (file->fd = tbox_scratch_file()) < 0)
            return -1;
        file->is_open = true;
    }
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

static void keep_part(partition_range_t range, tbox_buffer_t *bytes)
{
    const tbox_seed_t seed = tbox_hash_seed();
    const char *at = bytes->data, *const end = at + bytes->size;
    bytes->size = 0;
    while (at < end) {
        const char *start = at;
        const uint64_t hash = tbox_hash(seed, take_spilled(&at).key);
        if ((hash >> 48) * range.part_count >> 16 != range.part)
            continue;
        memmove(bytes->data + bytes->size, start, (size_t)(at - start));
        bytes->size += (size_t)(at - start);
    }
}

int flow_partitions_read(const partitions_t *partitions, size_t section, partition_range_t range,
                         tbox_buffer_t *bytes)
{
    const struct section *from = &partitions->sections[section];
    const size_t size = range_size(partitions, section, range);
    bytes->size = 0;
    if (tbox_buffer_reserve(bytes, size) < 0)
        return -1;
    const size_t file = file_of_partition(partitions, range.first);
    const size_t offset =
        from->offsets[range.first] - from->offsets[first_in_file(partitions, file)];
    if (tbox_read_at(partitions->files[file].fd, bytes->data, size, from->starts[file] + offset) <
        0)
        return fail_in_scratch();
    bytes->size = size;
    if (range.part_count > 1)
        keep_part(range, bytes);
    return 0;
}

/* `starts` is NULL, or a list for its own use if the entries are to be reversed. */
static int visit_bytes(tbox_slice_t bytes, records_t *starts, entry_visitor_t *visit, void *context)
{
    for (const char *at = bytes.data; at < bytes.data + bytes.size;) {
        const char *start = at;
        const spilled_entry_t entry = take_spilled(&at);
        if ((starts != NULL ? records_add(starts, start) : visit(context, entry)) < 0)
            return -1;
    }
    while (starts != NULL && starts->count > 0)
        if (visit(context, take_spilled(&starts->items[--starts->count])) < 0)
            return -1;
    return 0;
}

int flow_partitions_visit(const partition_list_t *list, join_side_t side, bool reverses,
                          entry_visitor_t *visit, void *context)
{
    const partitions_t *partitions = &list->sides[side];
    const size_t sections = partitions->section_count;
    tbox_buffer_t bytes = {0};
    records_t starts = {0};
    int status = 0;
    for (size_t range = 0; range < list->count; range++)
        for (size_t i = 0; i < sections && status == 0; i++)
            if ((status = flow_partitions_read(partitions, reverses ? sections - 1 - i : i,
                                               list->ranges[range], &bytes)) == 0)
                status = visit_bytes(tbox_buffer_slice(&bytes), reverses ? &starts : NULL, visit,
                                     context);
    tbox_buffer_free(&bytes);
    free(starts.items);
    return status;
}

int flow_partitions_restore(tbox_slice_t bytes, entries_t *entries)
{
    const char *const end = bytes.data + bytes.size;
    size_t size = 0, count = 0;
    for (const char *at = bytes.data; at < end; count++) {
        const spilled_entry_t entry = take_spilled(&at);
        size += tbox_entry_span(entry.key.size, sizeof entry.word + entry.rest.size);
    }
    char *to = flow_entries_append(entries, size);
    if (to == NULL)
        return -1;
    for (const char *at = bytes.data; at < end;) {
        const spilled_entry_t entry = take_spilled(&at);
        to = tbox_entry_make(to, entry.key, sizeof entry.word + entry.rest.size);
        tbox_store_word(to, entry.word);
        to += sizeof entry.word;
        tbox_padded_copy(to, entry.rest.data, entry.rest.size);
        to += tbox_align_word(entry.rest.size);
    }
    entries->count += count;
    return 0;
}

void flow_partitions_close(partitions_t *partitions, size_t file)
{
    if (partitions->files[file].is_open)
        close(partitions->files[file].fd);
    partitions->files[file].is_open = false;
}

void flow_partitions_free(partitions_t *partitions)
{
    flow_partitions_settle(partitions);
    for (size_t i = 0; i < partitions->file_count; i++)
        flow_partitions_close(partitions, i);
    for (size_t i = 0; i < partitions->section_count; i++)
        free(partitions->sections[i].offsets);
    free(partitions->sections);
    *partitions = (partitions_t){partitions->step, .count = partitions->count,
                                 .file_count = partitions->file_count};
}
