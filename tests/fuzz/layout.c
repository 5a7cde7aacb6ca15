/* Three bytes choose options and a block size. A typed layout or a copybook follows, and after a
 * form feed the data, which is read with the same outcome at any block size. */
#include "dfile/fixed.h"
#include "harness.h"
#include "notes.h"

enum { COPYBOOK = 1, REJECTS = 2, EBCDIC = 4, RAGGED = 8, WIDEST = 4096 };

static dfile_entry_t *make_entry(unsigned options, unsigned format, const char *layout)
{
    static const char *const columns[][2] = {
        {",:10:", "csv"},
        {"::", ""},
        {"::", "fixed"},
        {"::", "record=line"},
        {"::", "record=rdw"},
        {"::", "record=16"},
        {"::", "jsonl"},
        {"|:10:", "decimal-comma"},
        {"::", "record=bdw,footer-bytes=2"},
        {"::", "rdw=little+data,ieee-floats,trunc-bin,fixed-occurs"},
    };
    format %= TBOX_COUNT(columns);
    char *text =
        tbox_format("fuzzed:%s:%s:data:%s%s%s", columns[format][0], layout, columns[format][1],
                    options & EBCDIC ? ",encoding=IBM037" : "", options & RAGGED ? ",ragged" : "");
    require(text != NULL);
    dfile_entry_t *entry = dfile_entry_parse(
        &(dfile_catalog_line_t){tbox_slice_of("fuzzed"), tbox_slice_of(text), "dfile.cfg", 1});
    free(text);
    return entry;
}

void fuzz_one(tbox_slice_t input)
{
    const unsigned options = fuzz_take_byte(&input), format = fuzz_take_byte(&input);
    const unsigned block_size = 1 + fuzz_take_byte(&input);
    const char *layout = options & COPYBOOK ? "layout.cpy" : "layout";
    fuzz_file(layout, fuzz_take_part(&input));
    dfile_entry_t *entry = make_entry(options, format, layout);
    if (entry == NULL) {
        fuzz_check_reason();
        return;
    }
    if (entry->format.fixed == NULL || entry->format.fixed->extent <= WIDEST) {
        char *path = fuzz_file("data", input);
        require_same(read_file(entry, path, 4096, options & REJECTS),
                     read_file(entry, path, block_size, options & REJECTS));
    }
    dfile_entry_free(entry);
}
