/* The table of compressions, by suffix. */
#include "dfile/compression.h"

#include "tbox/text.h"

static const dfile_compression_t compressions[] = {
    {".gz", NULL, NULL, false},        {".zst", "zstd", "zstd", false}, {".xz", "xz", "xz", false},
    {".bz2", "bzip2", "bzip2", false}, {".Z", "gzip", NULL, true},
};

const dfile_compression_t *dfile_compression_of(tbox_slice_t path)
{
    for (size_t i = 0; i < TBOX_COUNT(compressions); i++)
        if (tbox_ends_ignoring_case(path, compressions[i].suffix))
            return &compressions[i];
    return NULL;
}
