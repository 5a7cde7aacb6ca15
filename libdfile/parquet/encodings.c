/* From deltas, split streams and bits to plain values. */
#include "encodings.h"

#include <inttypes.h>

#include "runs.h"

enum { LARGEST_BLOCK = 1 << 30, BITS_AT_ONCE = 1024 };

static int make_room(tbox_buffer_t *plain, uint64_t size)
{
    plain->size = 0;
    if (size > PARQUET_LARGEST_PAGE)
        return parquet_refuse_page_size();
    if (tbox_buffer_reserve(plain, (size_t)size) < 0)
        return -1;
    plain->size = (size_t)size;
    return 0;
}

static uint64_t bits_at(const char *bytes, size_t bit, unsigned width)
{
    const __uint128_t both =
        (__uint128_t)(unsigned char)bytes[bit / 8 + 8] << 64 | tbox_load_word(bytes + bit / 8);
    return (uint64_t)(both >> bit % 8 & (((__uint128_t)1 << width) - 1));
}

/* After the first value come blocks: the least difference, the width of each miniblock, and what
 * each difference has above the least. Sums wrap round. */
static int read_deltas(thrift_input_t *input, size_t count, size_t size, tbox_buffer_t *plain)
{
    const uint64_t block_size = dfile_thrift_varint(input), parts = dfile_thrift_varint(input);
    const uint64_t stated = dfile_thrift_varint(input);
    uint64_t value = (uint64_t)dfile_thrift_zigzag(input);
    if (input->failed || stated != count || parts == 0 || block_size < parts ||
        block_size > LARGEST_BLOCK || block_size / parts % 8 != 0)
        return parquet_refuse_values();
    if (make_room(plain, (uint64_t)count * size) < 0)
        return -1;
    const size_t part_size = (size_t)(block_size / parts);
    char *to = plain->data;
    tbox_store_word(to, value);
    for (size_t left = count - 1; left > 0;) {
        const uint64_t least = (uint64_t)dfile_thrift_zigzag(input);
        const tbox_slice_t widths = dfile_thrift_take(input, parts);
        for (size_t part = 0; part < widths.size && left > 0; part++) {
            const unsigned width = (unsigned char)widths.data[part];
            const size_t taken = tbox_min(left, part_size);
            const tbox_slice_t bits =
                dfile_thrift_take(input, tbox_min(part_size / 8 * width, thrift_left(input)));
            if (width > 64 || bits.size * 8 < taken * width)
                return parquet_refuse_values();
            for (size_t i = 0; i < taken; i++)
                tbox_store_word(to += size, value += least + bits_at(bits.data, i * width, width));
            left -= taken;
        }
        if (input->failed)
            return parquet_refuse_values();
    }
    return 0;
}

static size_t length_at(const tbox_buffer_t *lengths, size_t i)
{
    return lengths->size > 0 ? parquet_load_32(lengths->data + PARQUET_LENGTH_SIZE * i) : 0;
}

/* Each value is so many bytes of the one before, and then so many of `rest`. */
static int join_arrays(const parquet_type_t *type, const tbox_buffer_t *shared,
                       const tbox_buffer_t *own, thrift_input_t rest, tbox_buffer_t *plain)
{
    const size_t count = own->size / PARQUET_LENGTH_SIZE,
                 header = type->size == 0 ? PARQUET_LENGTH_SIZE : 0;
    uint64_t total = 0;
    thrift_input_t trial = rest;
    for (size_t i = 0, size = 0; i < count; i++) {
        if (length_at(shared, i) > size)
            return parquet_refuse_values();
        size = length_at(shared, i) + dfile_thrift_take(&trial, length_at(own, i)).size;
        if (trial.failed || (type->size > 0 && size != type->size))
            return parquet_refuse_values();
        total += header + size;
    }
    if (make_room(plain, total) < 0)
        return -1;
    char *to = plain->data, *last = to;
    for (size_t i = 0; i < count; i++) {
        const size_t start = length_at(shared, i);
        const tbox_slice_t end = dfile_thrift_take(&rest, length_at(own, i));
        tbox_store_word(to, start + end.size);
        last = memmove(to + header, last, start);
        to = mempcpy(last + start, end.data, end.size);
    }
    return 0;
}

static int read_arrays(const parquet_type_t *type, thrift_input_t input, size_t count, bool shares,
                       tbox_buffer_t *plain)
{
    tbox_buffer_t shared = {0}, own = {0};
    const bool failed = (shares && read_deltas(&input, count, PARQUET_LENGTH_SIZE, &shared) < 0) ||
                        read_deltas(&input, count, PARQUET_LENGTH_SIZE, &own) < 0 ||
                        join_arrays(type, &shared, &own, input, plain) < 0;
    tbox_buffer_free(&shared);
    tbox_buffer_free(&own);
    return failed ? -1 : 0;
}

/* All the values' first bytes come first, and then all their second ones. */
static int join_streams(tbox_slice_t bytes, size_t count, size_t size, tbox_buffer_t *plain)
{
    if (bytes.size != count * size)
        return parquet_refuse_values();
    if (make_room(plain, bytes.size) < 0)
        return -1;
    char *to = plain->data;
    for (size_t i = 0; i < count; i++)
        for (size_t stream = 0; stream < size; stream++)
            *to++ = bytes.data[stream * count + i];
    return 0;
}

static int spread_bits(parquet_runs_t runs, size_t count, tbox_buffer_t *plain)
{
    parquet_runs_t trial = runs;
    if (!dfile_parquet_read_runs(&trial, NULL, count))
        return parquet_refuse_values();
    if (make_room(plain, count) < 0)
        return -1;
    for (size_t done = 0; done < count; done += BITS_AT_ONCE) {
        uint32_t bits[BITS_AT_ONCE];
        const size_t taken = tbox_min(count - done, BITS_AT_ONCE);
        dfile_parquet_read_runs(&runs, bits, taken);
        for (size_t i = 0; i < taken; i++)
            plain->data[done + i] = (char)bits[i];
    }
    return 0;
}

int dfile_parquet_make_plain(uint64_t encoding, const parquet_type_t *type, tbox_slice_t bytes,
                             size_t count, tbox_buffer_t *plain)
{
    const parquet_physical_t physical = type->physical;
    thrift_input_t input = thrift_input(bytes);
    if (count == 0)
        return make_room(plain, 0);
    if (encoding == PARQUET_PLAIN && physical == PARQUET_BIT)
        return spread_bits(parquet_bits(bytes), count, plain);
    if (encoding == PARQUET_RLE && physical == PARQUET_BIT) {
        const size_t size = parquet_load_32(dfile_thrift_take(&input, PARQUET_LENGTH_SIZE).data);
        return spread_bits(parquet_runs(dfile_thrift_take(&input, size), 1), count, plain);
    }
    if (encoding == PARQUET_DELTA_BINARY_PACKED &&
        (physical == PARQUET_INT32 || physical == PARQUET_INT64))
        return read_deltas(&input, count, type->size, plain);
    if ((encoding == PARQUET_DELTA_LENGTH_BYTE_ARRAY || encoding == PARQUET_DELTA_BYTE_ARRAY) &&
        physical >= PARQUET_BYTE_ARRAY)
        return read_arrays(type, input, count, encoding == PARQUET_DELTA_BYTE_ARRAY, plain);
    if (encoding == PARQUET_BYTE_STREAM_SPLIT && type->size > 0 && physical != PARQUET_BIT)
        return join_streams(bytes, count, type->size, plain);
    return tbox_fail("the encoding number %" PRIu64 " is not known for its type", encoding);
}
