/* Workbooks. A byte chooses options. The rest is the XML of a sheet, the shared strings, the styles
 * and the workbook, which are zipped here, as a checksum would stop nearly every change; or else it
 * is the archive itself. It must read the same in tiny blocks as in one. */
#include <zlib.h>

#include "engines.h"
#include "harness.h"
#include "notes.h"

enum { ARCHIVE = 1, REJECTS = 2, NO_HEADER = 4, TRIM = 8, WHOLE_FILE = 4096 };

static void add_number(tbox_buffer_t *bytes, uint64_t number, size_t size)
{
    char word[8];
    tbox_store_word(word, number);
    require(tbox_buffer_add(bytes, (tbox_slice_t){word, size}) == 0);
}

/* What a stored file's two headers share: from the version that it needs, to its extra field. */
static void add_description(tbox_buffer_t *bytes, const char *name, tbox_slice_t text)
{
    add_number(bytes, 20, 6);
    add_number(bytes, 0, 4);
    add_number(bytes, crc32(0, (const Bytef *)text.data, (uInt)text.size), 4);
    add_number(bytes, text.size, 4);
    add_number(bytes, text.size, 4);
    add_number(bytes, strlen(name), 4);
}

static tbox_buffer_t zip(tbox_slice_t input)
{
    static const char *const parts[][2] = {
        {"sheet"},
        {"strings"},
        {"styles"},
        {"book"},
        {"_rels/.rels", "<Relationship Type='/officeDocument' Target='book'/>"},
        {"_rels/book.rels", "<r><Relationship Id='a' Type='/worksheet' Target='sheet'/>"
                            "<Relationship Type='/sharedStrings' Target='strings'/>"
                            "<Relationship Type='/styles' Target='styles'/></r>"},
    };
    tbox_buffer_t files = {0}, directory = {0};
    for (size_t i = 0; i < TBOX_COUNT(parts); i++) {
        const char *name = parts[i][0];
        const tbox_slice_t text = parts[i][1] ? tbox_slice_of(parts[i][1]) : fuzz_take_part(&input);
        add_number(&directory, 0x02014b50, 6);
        add_description(&directory, name, text);
        add_number(&directory, 0, 6);
        add_number(&directory, (uint64_t)files.size << 32, 8);
        add_number(&files, 0x04034b50, 4);
        add_description(&files, name, text);
        require(tbox_buffer_add(&directory, tbox_slice_of(name)) == 0 &&
                tbox_buffer_add(&files, tbox_slice_of(name)) == 0 &&
                tbox_buffer_add(&files, text) == 0);
    }
    const size_t directory_size = directory.size;
    add_number(&directory, 0x06054b50, 8);
    add_number(&directory, TBOX_COUNT(parts) * 0x10001, 4);
    add_number(&directory, directory_size, 4);
    add_number(&directory, files.size, 6);
    require(tbox_buffer_add(&files, tbox_buffer_slice(&directory)) == 0);
    tbox_buffer_free(&directory);
    return files;
}

static tbox_buffer_t read_as(unsigned options, char *path, unsigned block_size)
{
    char *name = tbox_format("%s:xlsx%s%s", path, options & NO_HEADER ? ",no-header" : "",
                             options & TRIM ? ",trim" : "");
    require(name != NULL);
    dfile_entry_t *entry = dfile_entry_find(name);
    require(entry != NULL);
    tbox_buffer_t notes = read_file(entry, path, block_size, options & REJECTS);
    dfile_entry_free(entry);
    free(name);
    return notes;
}

void fuzz_one(tbox_slice_t input)
{
    engines_install();
    const unsigned options = fuzz_take_byte(&input);
    tbox_buffer_t archive = zip(input);
    char *path = fuzz_file("data", options & ARCHIVE ? input : tbox_buffer_slice(&archive));
    tbox_buffer_free(&archive);
    require_same(read_as(options, path, 64), read_as(options, path, WHOLE_FILE));
}
