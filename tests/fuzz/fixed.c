/* Three bytes choose fixed2dfile's options, record length and a block size. A control file follows,
 * and after a form feed the data, which is read with the same outcome at any block size. */
#include "fixed_file.h"
#include "harness.h"
#include "notes.h"

enum { PAD = 1, RAW = 2, REJECTS = 4, WIDEST = 4096 };

static fixed_file_t file;

static void read_control(const char *path)
{
    fixed_file_load(&file, "data", path);
}

void fuzz_one(tbox_slice_t input)
{
    unsigned options = fuzz_take_byte(&input), length = fuzz_take_byte(&input);
    unsigned block_size = 1 + fuzz_take_byte(&input);
    file = (fixed_file_t){.fixed.length = length};
    if (!fuzz_survives(read_control, fuzz_file("control", fuzz_take_part(&input))))
        return;
    if (options & PAD)
        file.fixed.shortest = 0;
    file.entry.raw = options & RAW;
    file.entry.format.tolerant = !file.entry.raw;
    if (file.fixed.extent <= WIDEST) {
        char *path = fuzz_file("data", input);
        require_same(read_file(&file.entry, path, 4096, options & REJECTS),
                     read_file(&file.entry, path, block_size, options & REJECTS));
    }
    fixed_file_free(&file);
}
