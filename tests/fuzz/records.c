/* Every record format. Three bytes choose the format, its options and a block size. The rest is
 * read as a file, with the same outcome at any block size and in shares. It is also taken as values
 * between form feeds, which must read back as they were written unless the writer has said
 * otherwise. */
#include "dfile/writer.h"
#include "harness.h"
#include "notes.h"
#include "tbox/text.h"

static const char *const FORMATS[] = {
    "t::::layout:data:",
    "t:|:10::layout:data:",
    "t:|:10:\\:layout:data:",
    "t::::layout:data:csv,",
    "t::::layout:data:unload,",
    "t:9:0::layout:data:",
    "t:;:~:\\:layout:data:",
    "t:;:13::layout:data:csv,",
    "t:,:;:^:layout:data:unload,",
    "t::::layout:data:csv,sep=||,trim,comment=#,",
    "t::::layout:data:csv,escape=\\,null=NA,ragged,crlf,",
    "t::::layout:data:sep=§,null=-,",
    "t:|:10:\\:layout:data:sep=|~,comment=//,",
    "t::::layout:data:csv,footer=2,skip-empty,",
    "t::::layout:data:unload,footer=1,ragged,trim,",
    "t::::layout:data:pgcopy,",
    "t:,:::layout:data:pgcopy,",
};

enum { FIELDS = 3, HEADER = 4, RAW = 8, SKIP = 16, REJECTS = 32, GZIP = 64, ENCODING = 128 };

static dfile_entry_t *new_entry(unsigned format, unsigned options)
{
    fuzz_file("layout", (tbox_slice_t){"a\nb\nc\nd\n", 2 * (1 + (options & FIELDS))});
    char *text =
        tbox_format("%s%s%s%s%s", FORMATS[format % TBOX_COUNT(FORMATS)],
                    options & HEADER ? "header," : "", options & RAW ? "raw," : "",
                    options & SKIP ? "skip=1," : "", options & ENCODING ? "encoding=UTF-16LE" : "");
    require(text != NULL);
    dfile_entry_t *entry = dfile_entry_parse(
        &(dfile_catalog_line_t){tbox_slice_of("t"), tbox_slice_of(text), "dfile.cfg", 1});
    free(text);
    return entry;
}

/* Whether it was written. */
static bool write_file(dfile_entry_t *entry, const char *path, const dfile_batch_t *batch)
{
    entry->path = path;
    dfile_writer_t *writer = dfile_writer_open(entry, &(dfile_writer_options_t){.threads = 1});
    require(writer != NULL);
    const dfile_encoder_t *encoder = dfile_writer_encoder(writer, entry->layout);
    require(encoder != NULL);
    bool written =
        dfile_write_batch(encoder, batch) == 0 && dfile_publish(NULL, &writer, 1, NULL, 0) == 0;
    if (!written)
        fuzz_check_reason();
    dfile_writer_close(writer);
    return written;
}

static void round_trip(dfile_entry_t *entry, char *path, tbox_slice_t values, unsigned block_size)
{
    /* At the very start of a file, these bytes are taken for a byte-order mark. */
    if (!entry->raw && (tbox_starts_utf16(values) || tbox_slice_starts(values, TBOX_UTF8_BOM)))
        return;
    if (entry->format.dialect.footer > 0)
        return;
    /* A file that ends in the mark of a failed producer is refused, whatever put it there. */
    if (memmem(values.data, values.size, "this input failed", strlen("this input failed")) != NULL)
        return;
    dfile_builder_t builder = {0};
    require(dfile_builder_start(&builder, entry->layout->count, NULL) == 0);
    while (values.size > 0) {
        for (size_t field = 0; field < entry->layout->count; field++)
            require(dfile_builder_add(&builder, fuzz_take_part(&values)) == 0);
        require(dfile_builder_end_record(&builder, 0) == 0);
    }
    const dfile_batch_t *batch = dfile_builder_batch(&builder);
    if (write_file(entry, path, batch)) {
        tbox_buffer_t written = {0};
        note_batch(&written, batch);
        require_same(written, read_file(entry, path, block_size, false));
    }
    dfile_builder_free(&builder);
}

/* A file that can be read is the sum of its shares. */
static void check_shares(dfile_entry_t *entry, char *path, unsigned count)
{
    tbox_buffer_t whole = read_file(entry, path, 4096, false), shares = {0};
    if (tbox_slice_equal(tbox_buffer_slice(&whole), tbox_slice_of("refused"))) {
        tbox_buffer_free(&whole);
        return;
    }
    for (unsigned number = 0; number < count; number++) {
        char part[32];
        snprintf(part, sizeof part, "%u/%u", number, count);
        entry->part = part;
        tbox_buffer_t share = read_file(entry, path, 4096, false);
        require(tbox_buffer_add(&shares, tbox_buffer_slice(&share)) == 0);
        tbox_buffer_free(&share);
    }
    entry->part = NULL;
    require_same(whole, shares);
}

/* The bytes as a path with no catalog, so that its separator and headings are guessed. */
static void check_guesses(tbox_slice_t input, unsigned options, unsigned block_size)
{
    char *path = fuzz_file("saved.csv", input);
    tbox_buffer_t notes[2];
    for (size_t i = 0; i < 2; i++) {
        dfile_entry_t *entry = dfile_entry_find(options & HEADER ? "-" : "-:no-header");
        require(entry != NULL);
        notes[i] = read_file(entry, path, i == 0 ? 4096 : block_size, options & REJECTS);
        dfile_entry_free(entry);
    }
    require_same(notes[0], notes[1]);
}

void fuzz_one(tbox_slice_t input)
{
    unsigned format = fuzz_take_byte(&input), options = fuzz_take_byte(&input);
    unsigned block_size = 1 + fuzz_take_byte(&input);
    check_guesses(input, options, block_size);
    dfile_entry_t *entry = new_entry(format, options);
    if (entry == NULL)
        return;
    require(setenv("DFILE_SYNC", "0", true) == 0);
    char *path = fuzz_file(options & GZIP ? "data.gz" : "data", input);
    require_same(read_file(entry, path, 4096, options & REJECTS),
                 read_file(entry, path, block_size, options & REJECTS));
    if (!(options & (GZIP | ENCODING)) && entry->format.syntax != DFILE_PACKED)
        check_shares(entry, path, 2 + block_size % 5);
    round_trip(entry, path, input, block_size);
    dfile_entry_free(entry);
}
