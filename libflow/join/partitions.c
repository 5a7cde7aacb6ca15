/* Writing a spilled join's entries to partitions, and reading them back. */
#include "partitions.h"

#include <unistd.h>

#include "matches.h"
#include "tbox/file.h"
#include "tbox/tempfile.h"

enum { LOOKAHEAD = 16 };

/* While a section is written it is held twice, and each thread has one. Its list of partitions
 * stays in memory, and so must be far smaller than it is. */
enum { SECTIONS_A_THREAD = 8, SMALLEST_SECTION = 16 << 10, LARGEST_SECTION = 2 << 20 };
enum { BYTES_A_PARTITION = 1 << 10, FEWEST_PARTITIONS = MOST_PARTITION_FILES };

/* The lists of one side may have one part in so many of the memory. */
enum { LIST_SHARE = 16 };

struct sorting {
    tbox_buffer_t bytes;
    uint16_t *partitions; /* of each entry */
    size_t capacity;
    entries_t restored; /* of the level before */
};

static int fail_in_scratch(void)
{
    return tbox_fail_within("a temporary file in %s", tbox_scratch_directory());
}

partitions_t flow_partitions_plan(flow_step_t *step, size_t memory, unsigned level)
{
    const unsigned threads = flow_threads(step->run);
    const size_t section_size =
        tbox_min(tbox_max(memory / threads / SECTIONS_A_THREAD, SMALLEST_SECTION), LARGEST_SECTION);
    size_t count = FEWEST_PARTITION_FILES, file_count = count;
    while (2 * count * BYTES_A_PARTITION <= section_size)
        count *= 2;
    const size_t most_files = tbox_min(threads / 2, flow_most_open_files() / 16);
    while (2 * file_count <= tbox_min(tbox_min(most_files, count), MOST_PARTITION_FILES))
        file_count *= 2;
    return (partitions_t){step, memory, section_size, count, file_count, .level = level};
}

void flow_partitions_coarsen(partitions_t *partitions, size_t count)
{
    if (count >= partitions->count)
        return;
    for (size_t i = 0; i < partitions->section_count; i++) {
        uint32_t *offsets = partitions->sections[i].offsets;
        for (size_t partition = 1; partition <= count; partition++)
            offsets[partition] = offsets[partition * (partitions->count / count)];
        if ((offsets = realloc(offsets, (count + 1) * sizeof *offsets)) != NULL)
            partitions->sections[i].offsets = offsets; /* else the longer list serves as well */
    }
    partitions->count = count;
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
static int write_section(partitions_t *partitions, size_t index, tbox_slice_t bytes,
                         unsigned worker)
{
    tbox_seed_t seed = tbox_hash_seed();
    seed.words[0] += partitions->level * seed.words[1];
    const size_t most = bytes.size / tbox_entry_span(0, 1);
    struct section *section = &partitions->sections[index];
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

/* Lists more sections, to be written side by side. First the partitions are made as few as their
 * lists need. */
static int start_sections(partitions_t *partitions, size_t count)
{
    const size_t total = partitions->section_count + count;
    while (partitions->count > FEWEST_PARTITIONS &&
           total * partitions->count * sizeof(uint32_t) > partitions->memory / LIST_SHARE)
        flow_partitions_coarsen(partitions, partitions->count / 2);
    for (size_t i = 0; i < partitions->file_count; i++) {
        struct partition_file *file = &partitions->files[i];
        if (!file->is_open && (file->fd = tbox_scratch_file()) < 0)
            return -1;
        file->is_open = true;
    }
    const unsigned threads = flow_threads(partitions->step->run);
    if ((!partitions->sortings &&
         !(partitions->sortings = tbox_new(threads, sizeof *partitions->sortings))) ||
        TBOX_RESERVE(partitions->sections, partitions->section_capacity, total) < 0)
        return -1;
    while (partitions->section_count < total)
        partitions->sections[partitions->section_count++] = (struct section){0};
    return 0;
}

typedef struct {
    partitions_t *partitions;
    const entries_t *entries;
    size_t first_section;
} adding_t;

static int add_section(void *context, size_t index, unsigned worker)
{
    const adding_t *adding = context;
    return write_section(adding->partitions, adding->first_section + index,
                         entries_section(adding->entries, index), worker);
}

int flow_partitions_add(partitions_t *partitions, entries_t *entries)
{
    const size_t count = entries->section_count;
    adding_t adding = {partitions, entries, partitions->section_count};
    if (count == 0)
        return 0;
    if (start_sections(partitions, count) < 0 ||
        tbox_parallel_for(count, flow_threads(partitions->step->run), add_section, &adding) < 0)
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
        flow_entries_free(&partitions->sortings[i].restored);
    }
    free(partitions->sortings);
    partitions->sortings = NULL;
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

/* Section i of the finer level is made of the sections from firsts[i] up to firsts[i + 1]. */
typedef struct {
    const partitions_t *partitions;
    partition_range_t range;
    partitions_t *finer;
    const size_t *firsts;
} dividing_t;

static int divide_sections(void *context, size_t index, unsigned worker)
{
    const dividing_t *dividing = context;
    partitions_t *finer = dividing->finer;
    tbox_buffer_t *bytes = &finer->sortings[worker].bytes;
    entries_t *entries = &finer->sortings[worker].restored;
    flow_entries_clear(entries);
    entries->section_size = SIZE_MAX;
    for (size_t i = dividing->firsts[index]; i < dividing->firsts[index + 1]; i++)
        if (flow_partitions_read(dividing->partitions, i, dividing->range, bytes) < 0 ||
            flow_partitions_restore(tbox_buffer_slice(bytes), entries) < 0)
            return -1;
    finer->size += entries->table.entries_size;
    finer->entry_count += entries->count;
    bytes->size = 0;
    return write_section(finer, index, entries_section(entries, 0), worker);
}

int flow_partitions_divide(const partitions_t *partitions, partition_range_t range,
                           partitions_t *finer)
{
    *finer = flow_partitions_plan(partitions->step, partitions->memory, partitions->level + 1);
    size_t *firsts = tbox_new(partitions->section_count + 1, sizeof *firsts), count = 0;
    if (firsts == NULL)
        return -1;
    for (size_t i = 0; i < partitions->section_count; firsts[++count] = i)
        for (size_t size = 0; i < partitions->section_count && size < finer->section_size / 2; i++)
            size += range_size(partitions, i, range);
    dividing_t dividing = {partitions, range, finer, firsts};
    const bool failed =
        start_sections(finer, count) < 0 ||
        tbox_parallel_for(count, flow_threads(finer->step->run), divide_sections, &dividing) < 0;
    flow_partitions_settle(finer);
    free(firsts);
    return failed ? -1 : 0;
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
    *partitions = (partitions_t){0};
}
