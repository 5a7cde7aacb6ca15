/* A preview is the first block of each of a few shares of an input. Files are often in the order of
 * a date, so their first records alone would mislead. */
#include "dfile/preview.h"

#include <sys/stat.h>

#include "../format/encode.h"
#include "../value/sample.h"
#include "block.h"
#include "dfile/compression.h"

/* Of a file that is not read whole, about one part in SHARE is, but no less than FEWEST_BYTES. */
enum { SHARE = 64, FEWEST_BYTES = 64 << 10 };

/* Each stretch costs an opening of the file, so a small file has few. */
enum { FEWEST_STRETCHES = 4, MOST_STRETCHES = 16, BYTES_FOR_A_STRETCH = 4 << 20 };
enum { USUAL_COMPRESSION = 5, USUAL_VALUE_SIZE = 8 };

typedef struct {
    dfile_preview_t *preview;
    size_t stretch_size;
    size_t bytes; /* that the records took in their files */
} looking_t;

/* Returns the size of the files as text, or -1 if one is a pipe. */
static double measure(char *const paths[], size_t count)
{
    double size = 0;
    for (size_t i = 0; i < count; i++) {
        struct stat file;
        if (strcmp(paths[i], "-") == 0 || stat(paths[i], &file) < 0 || !S_ISREG(file.st_mode))
            return -1;
        size += (double)file.st_size *
                (dfile_compression_of(tbox_slice_of(paths[i])) ? USUAL_COMPRESSION : 1);
    }
    return size;
}

static int keep_records(looking_t *self, const dfile_batch_t *batch)
{
    dfile_builder_t *builder = &self->preview->builder;
    if (batch->count > 0)
        self->bytes += batch->block->member->scan != NULL
                           ? dfile_batch_extent(batch)
                           : dfile_index_bytes(&batch->block->index).size;
    return dfile_builder_add_batch(builder, batch);
}

/* Reads a share, or all for NULL, until `bytes` are kept. Returns 1, 0 if it cannot, or -1. */
static int look(looking_t *self, dfile_entry_t entry, char *const paths[], size_t count,
                const char *part, size_t bytes)
{
    dfile_sampling_t sampling = {dfile_sample_member(entry.sample), .converts = true};
    entry.part = part;
    dfile_reader_t *reader = dfile_reader_open(
        &entry, paths, count, &(dfile_reader_options_t){.threads = 1, .sampling = &sampling});
    int status = reader != NULL;
    if (reader != NULL)
        dfile_reader_limit_batches(reader, self->stretch_size / entry.layout->count);
    if (reader != NULL && dfile_codec_of(&entry.format)->is_columnar)
        dfile_reader_use_fields(reader, self->preview->used);
    for (int more = status; more > 0 && self->bytes < bytes && status > 0;) {
        const dfile_batch_t *batch = dfile_sample_next_block(reader);
        status = batch == NULL ? 0 : keep_records(self, batch) < 0 ? -1 : 1;
        more = status > 0 ? dfile_reader_end_batch(reader, batch) : -1;
        self->preview->is_whole = more == 0 && part == NULL;
    }
    dfile_reader_close(reader);
    return status;
}

/* Counts from the footers of a few of the files. Returns false if one cannot be read. */
static bool count_rows(const dfile_entry_t *entry, char *const paths[], size_t path_count,
                       double *rows, double *groups)
{
    const size_t count = tbox_min(path_count, MOST_STRETCHES);
    const double weight = (double)path_count / (double)count;
    const dfile_source_options_t options = {.member = dfile_sample_member(entry->sample)};
    for (size_t i = 0; i < count; i++) {
        dfile_member_t *member = dfile_member_open(entry, paths[i * path_count / count], &options);
        if (member == NULL)
            return false;
        *rows += weight * (double)dfile_scan_row_count(member->scan);
        *groups += weight * (double)dfile_scan_group_count(member->scan);
        dfile_member_free(member);
    }
    return true;
}

/* Any look costs a whole page of each column, so only a file of many row groups gets several. */
static int preview_columns(looking_t *self, const dfile_entry_t *entry, char *const paths[],
                           size_t path_count, size_t bytes)
{
    enum { GROUPS_A_LOOK = 16 };
    dfile_preview_t *preview = self->preview;
    double rows = 0, groups = 0;
    int status = count_rows(entry, paths, path_count, &rows, &groups);
    preview->record_count = status > 0 ? rows : -1;
    const size_t looks = tbox_min((size_t)groups / GROUPS_A_LOOK + 1, MOST_STRETCHES);
    for (size_t i = 0; i < looks && status > 0; i++) {
        char part[2 * sizeof "18446744073709551615"];
        snprintf(part, sizeof part, "%zu/%zu", i, looks);
        status = look(self, *entry, paths, path_count, looks > 1 ? part : NULL,
                      self->bytes + bytes / looks);
    }
    return status < 0 || (preview->batch = dfile_builder_batch(&preview->builder)) == NULL ? -1 : 0;
}

int dfile_preview(const dfile_entry_t *entry, char *const paths[], size_t path_count, size_t bytes,
                  dfile_preview_t *preview)
{
    const double size = measure(paths, path_count);
    const size_t known = size > 0 ? (size_t)size : 0, due = tbox_max(known / SHARE, FEWEST_BYTES);
    const size_t stretches =
        tbox_min(tbox_max(known / BYTES_FOR_A_STRETCH, FEWEST_STRETCHES), MOST_STRETCHES);
    looking_t self = {preview, .stretch_size = tbox_min(due, bytes) / stretches};
    const size_t whole_size = bytes / 4;
    const bool can_look = size >= 0;
    int status = dfile_builder_start(&preview->builder, entry->layout->count, NULL) < 0
                     ? -1
                     : size > (double)whole_size;
    if (can_look && status >= 0 && dfile_codec_of(&entry->format)->is_columnar)
        return preview_columns(&self, entry, paths, path_count, tbox_min(due, bytes));
    for (size_t i = 0; can_look && status > 0 && i < stretches; i++) {
        char part[2 * sizeof "18446744073709551615"];
        snprintf(part, sizeof part, "%zu/%zu", i, stretches);
        status = look(&self, *entry, paths, path_count, part, self.bytes + 1);
    }
    if (can_look && status == 0 && self.bytes == 0)
        status = look(&self, *entry, paths, path_count, NULL, whole_size + 1);
    if (status < 0 || (preview->batch = dfile_builder_batch(&preview->builder)) == NULL)
        return -1;
    const double count = (double)preview->batch->count;
    preview->record_count = size < 0            ? -1
                            : preview->is_whole ? count
                            : count > 0         ? size * count / (double)self.bytes
                                        : size / USUAL_VALUE_SIZE / (double)entry->layout->count;
    return 0;
}

void dfile_preview_free(dfile_preview_t *preview)
{
    dfile_builder_free(&preview->builder);
}
