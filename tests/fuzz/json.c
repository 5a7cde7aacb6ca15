/* JSON. A byte chooses lines or an array, and options. The rest is read as a file: in tiny blocks,
 * where each record is walked in full, and in one, where records are matched to a shape. The two
 * must agree; and what was read must read the same once it has been written in the other form.
 * The first writing may gather an object's keys, and put an array on one line. */
#include "dfile/reader.h"
#include "dfile/writer.h"
#include "harness.h"
#include "notes.h"

enum { ARRAY = 1, LAYOUT = 2, REJECTS = 4, ROOTED = 8, WHOLE_FILE = 4096 };

static dfile_entry_t *new_entry(unsigned options, const char *path)
{
    char *text = tbox_format("t::::%s:%s:%s", options & LAYOUT ? "layout" : "", path,
                             options & ROOTED  ? "json,root=a.b"
                             : options & ARRAY ? "json"
                                               : "jsonl");
    require(text != NULL);
    dfile_entry_t *entry = dfile_entry_parse(
        &(dfile_catalog_line_t){tbox_slice_of("t"), tbox_slice_of(text), "dfile.cfg", 1});
    require(entry != NULL);
    free(text);
    return entry;
}

static tbox_buffer_t read_as(unsigned options, char *path, unsigned block_size)
{
    dfile_entry_t *entry = new_entry(options, path);
    tbox_buffer_t notes = read_file(entry, path, block_size, options & REJECTS);
    dfile_entry_free(entry);
    return notes;
}

static unsigned other_form(unsigned options)
{
    return (options ^ ARRAY) & ~(unsigned)ROOTED;
}

/* Returns the number of records, or 0 if the file is refused. */
static uint64_t convert(unsigned options, char *from_path, const char *to_path)
{
    dfile_entry_t *from = new_entry(options, from_path),
                  *to = new_entry(other_form(options), to_path);
    dfile_reader_t *reader =
        dfile_reader_open(from, &from_path, 1, &(dfile_reader_options_t){.threads = 1});
    uint64_t count = 0;
    if (reader != NULL) {
        dfile_writer_t *writer =
            dfile_writer_open(to, &(dfile_writer_options_t){.natural = from->layout, .threads = 1});
        require(writer != NULL);
        const dfile_encoder_t *encoder = dfile_writer_encoder(writer, from->layout);
        require(encoder != NULL);
        int status;
        for (dfile_batch_t *batch; (status = dfile_reader_next(reader, &batch)) > 0;)
            require(dfile_write_batch(encoder, batch) == 0);
        require(status < 0 || dfile_publish(NULL, &writer, 1, NULL, 0) == 0);
        count = status < 0 ? 0 : dfile_writer_counts(writer).written;
        dfile_writer_close(writer);
    }
    dfile_reader_close(reader);
    dfile_entry_free(from);
    dfile_entry_free(to);
    return count;
}

void fuzz_one(tbox_slice_t input)
{
    const unsigned options = fuzz_take_byte(&input);
    require(setenv("DFILE_SYNC", "0", true) == 0);
    fuzz_file("layout", tbox_slice_of("a\nb\nc.d\nc.e.f\n"));
    char *copy = tbox_string(tbox_slice_of(fuzz_file("copy", tbox_slice_of(""))));
    char *path = fuzz_file("data", input);
    require(copy != NULL);
    require_same(read_as(options, path, 1), read_as(options, path, WHOLE_FILE));
    const unsigned other = other_form(options);
    if (convert(options, path, copy) > 0) {
        if ((options & (LAYOUT | ARRAY | ROOTED)) == LAYOUT &&
            memchr(input.data, '\r', input.size) == NULL)
            require_same(read_as(options, path, WHOLE_FILE), read_as(other, copy, WHOLE_FILE));
        require(convert(other, copy, path) > 0);
        require_same(read_as(other, copy, WHOLE_FILE),
                     read_as(other_form(other), path, WHOLE_FILE));
    }
    free(copy);
}
