/* Writing and finding the headers of sized gzip members. */
#include "gzip_member.h"

#include <assert.h>

#include "dfile/gzip.h"

enum { SIZES_AT = DFILE_GZIP_PREFIX_SIZE, NUMBER_AT = SIZES_AT + 8, LAST_AT = NUMBER_AT + 4 };

bool dfile_gzip_may_be_sized(tbox_slice_t bytes)
{
    return memcmp(bytes.data, DFILE_GZIP_PREFIX, tbox_min(bytes.size, DFILE_GZIP_PREFIX_SIZE)) == 0;
}

bool dfile_gzip_parse_header(const char *header, dfile_gzip_member_t *member)
{
    const uint64_t sizes = tbox_load_word(header + SIZES_AT);
    *member = (dfile_gzip_member_t){(uint32_t)sizes, (uint32_t)(sizes >> 32),
                                    (uint32_t)tbox_load_word(header + NUMBER_AT), header[LAST_AT]};
    return member->size > DFILE_GZIP_HEADER_SIZE && member->size <= 2 * DFILE_GZIP_MOST_DATA &&
           member->data_size <= DFILE_GZIP_MOST_DATA && (unsigned char)header[LAST_AT] <= 1;
}

int dfile_gzip_deflate_member(tbox_slice_t data, uint32_t number, bool is_last,
                              tbox_buffer_t *output)
{
    assert(data.size <= DFILE_GZIP_MOST_DATA);
    char header[NUMBER_AT + 8] = DFILE_GZIP_PREFIX;
    tbox_store_word(header + NUMBER_AT, number | (uint64_t)is_last << 32);
    uint32_t crc = 0;
    output->size = 0;
    if (tbox_buffer_add(output, (tbox_slice_t){header, DFILE_GZIP_HEADER_SIZE}) < 0 ||
        (data.size > 0 && dfile_gzip_engine->deflate(data, output, &crc) < 0))
        return -1;

    char trailer[10] = {3, 0}; /* an empty final block; then the checksum and the size */
    tbox_store_word(trailer + 2, crc | (uint64_t)data.size << 32);
    if (tbox_buffer_add(output, (tbox_slice_t){trailer, sizeof trailer}) < 0)
        return -1;
    tbox_store_word(output->data + SIZES_AT, output->size | (uint64_t)data.size << 32);
    return 0;
}

int dfile_gzip_inflate_member(tbox_slice_t bytes, char *data, size_t data_size)
{
    void *inflater = dfile_gzip_engine->new_inflater();
    if (inflater == NULL)
        return -1;
    /* With a byte of room to spare, the engine stops early only if a size is wrong. */
    size_t made;
    const int ended = dfile_gzip_engine->inflate(inflater, &bytes, data, data_size + 1, &made);
    dfile_gzip_engine->free_inflater(inflater);
    if (ended < 0)
        return -1;
    if (ended == 0 || bytes.size > 0 || made != data_size)
        return tbox_fail("the gzip data is damaged (a member is not of the size that it states)");
    return 0;
}
