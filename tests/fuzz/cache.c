/* The bytes of a cache. If they are accepted, every value lies within them. */
#include "cache.h"
#include "harness.h"

void fuzz_one(tbox_slice_t input)
{
    /* A copy of the exact size, so that a read past the end is seen. */
    size_t size = input.size + TBOX_PADDING;
    char *bytes = tbox_new(size, 1);
    require(bytes != NULL);
    memcpy(bytes, input.data, input.size);

    cache_t cache = {0};
    int status = cache_validate(&cache, "t", bytes, size);
    if (status < 0)
        fuzz_check_reason();
    for (size_t i = 0, place = 0; status == 0 && i < cache.count; i++) {
        dfile_record_t record = flow_flat_record(cache.records + place);
        for (size_t field = 0; field < cache.layout->count; field++) {
            tbox_slice_t value = dfile_record_value(record, field);
            require(value.data > bytes && value.data < bytes + input.size);
            require(value.size < (size_t)(bytes + input.size - value.data));
        }
        place += flow_flat_size(record.text, cache.layout->count);
    }
    cache_close(&cache);
    free(bytes);
}
