/* Parquet. The input is read as a file, in stretches of one row and of many, which must agree. What
 * can be written again must then read the same. */
#include "../../libdfile/parquet/scan.h"
#include "dfile/reader.h"
#include "dfile/writer.h"
#include "harness.h"
#include "notes.h"

/* A few bytes can rightly stand for any number of rows. */
enum { MOST_ROWS = 5000, WHOLE_FILE = 1 << 20 };

static dfile_entry_t *new_entry(const char *path)
{
    char *text = tbox_format("t:::::%s:parquet,compression=none", path);
    require(text != NULL);
    dfile_entry_t *entry = dfile_entry_parse(
        &(dfile_catalog_line_t){tbox_slice_of("t"), tbox_slice_of(text), "dfile.cfg", 1});
    require(entry != NULL);
    free(text);
    return entry;
}

static tbox_buffer_t read_as(char *path, unsigned block_size)
{
    dfile_entry_t *entry = new_entry(path);
    tbox_buffer_t notes = read_file(entry, path, block_size, false);
    dfile_entry_free(entry);
    return notes;
}

static int pass_all(void *context, const dfile_range_t ranges[])
{
    (void)context, (void)ranges;
    return 1;
}

/* This reads the statistics too. */
static bool is_small(const char *path)
{
    static bool every_field[DFILE_MOST_FIELDS];
    static dfile_range_t ranges[DFILE_MOST_FIELDS];
    dfile_source_t *source = dfile_source_open(path, &(dfile_source_options_t){0});
    dfile_layout_t *fields = dfile_layout_new("t", '.');
    require(fields != NULL);
    dfile_scan_t *scan = source != NULL ? dfile_scan_open(source, NULL, fields) : NULL;
    memset(every_field, true, fields->count);
    const dfile_scan_options_t options = {fields, .threads = 1, .block_size = 1,
                                          .test = {pass_all, NULL, every_field}, .ranges = ranges};
    const bool is_open = scan != NULL && dfile_scan_start(scan, &options) == 0;
    if (!is_open)
        fuzz_check_reason();
    const bool is_fit = is_open && dfile_scan_row_count(scan) <= MOST_ROWS;
    dfile_scan_free(scan);
    dfile_layout_free(fields);
    if (source != NULL)
        source->close(source);
    return is_fit;
}

static bool copy(char *from_path, const char *to_path)
{
    dfile_entry_t *from = new_entry(from_path), *to = new_entry(to_path);
    dfile_reader_t *reader =
        dfile_reader_open(from, &from_path, 1, &(dfile_reader_options_t){.threads = 1});
    require(reader != NULL);
    dfile_writer_t *writer =
        dfile_writer_open(to, &(dfile_writer_options_t){.natural = from->layout, .threads = 1});
    const dfile_encoder_t *encoder =
        writer != NULL ? dfile_writer_encoder(writer, from->layout) : NULL;
    int status = encoder != NULL ? 1 : -1;
    for (dfile_batch_t *batch; status > 0 && (status = dfile_reader_next(reader, &batch)) > 0;)
        status = dfile_write_batch(encoder, batch) < 0 ? -1 : 1;
    require(status < 0 || dfile_publish(NULL, &writer, 1, NULL, 0) == 0);
    dfile_writer_close(writer);
    dfile_reader_close(reader);
    dfile_entry_free(from);
    dfile_entry_free(to);
    return status == 0;
}

void fuzz_one(tbox_slice_t input)
{
    require(setenv("DFILE_SYNC", "0", true) == 0);
    char *again = tbox_string(tbox_slice_of(fuzz_file("copy", tbox_slice_of(""))));
    char *path = fuzz_file("data", input);
    require(again != NULL);
    if (is_small(path)) {
        require_same(read_as(path, 1), read_as(path, WHOLE_FILE));
        if (copy(path, again))
            require_same(read_as(path, WHOLE_FILE), read_as(again, WHOLE_FILE));
    }
    free(again);
}
