/* Writing records down as one string of bytes. */
#include "notes.h"

#include "dfile/reader.h"
#include "harness.h"

void note_batch(tbox_buffer_t *notes, const dfile_batch_t *batch)
{
    for (size_t position = 0; position < batch->count; position++) {
        for (size_t field = 0; field < batch->field_count; field++) {
            tbox_slice_t value = dfile_batch_value(batch, position, field);
            tbox_slice_t size = {(const char *)&value.size, sizeof value.size};
            require(tbox_buffer_add(notes, size) == 0 && tbox_buffer_add(notes, value) == 0);
        }
    }
}

tbox_buffer_t read_file(dfile_entry_t *entry, char *path, unsigned block_size, bool lenient)
{
    char setting[16];
    snprintf(setting, sizeof setting, "%u", block_size);
    require(setenv("DFILE_BLOCK_SIZE", setting, true) == 0);
    dfile_reader_options_t options = {.threads = 1};
    if (lenient)
        require((options.rejects = dfile_rejects_open(
                     &(dfile_rejects_options_t){"/dev/null", .most = UINT64_MAX})) != NULL);

    tbox_buffer_t notes = {0};
    dfile_reader_t *reader = dfile_reader_open(entry, &path, 1, &options);
    int status = reader != NULL ? 1 : -1;
    for (dfile_batch_t *batch; status > 0 && (status = dfile_reader_next(reader, &batch)) > 0;)
        note_batch(&notes, batch);
    if (status < 0) {
        fuzz_check_reason();
        notes.size = 0;
        require(tbox_buffer_format(&notes, "refused") == 0);
    }
    dfile_reader_close(reader);
    dfile_rejects_close(options.rejects);
    return notes;
}

void require_same(tbox_buffer_t a, tbox_buffer_t b)
{
    require(tbox_slice_equal(tbox_buffer_slice(&a), tbox_buffer_slice(&b)));
    tbox_buffer_free(&a);
    tbox_buffer_free(&b);
}
