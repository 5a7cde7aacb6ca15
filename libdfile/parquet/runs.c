/* Each run starts with a varint. If that is odd, half of it is a number of groups of eight packed
 * numbers, lowest bit first; if even, half of it is how often the next number repeats. */
#include "runs.h"

enum { GROUP = 8, SHORTEST_REPEAT = 2 * GROUP };

/* Some writers leave out the padding of the last group. */
static bool begin_run(parquet_runs_t *runs)
{
    const uint64_t header = dfile_thrift_varint(&runs->input);
    const size_t length = tbox_min(header >> 1, UINT32_MAX);
    if (header & 1) {
        const tbox_slice_t bits = dfile_thrift_take(
            &runs->input, tbox_min(length * runs->width, thrift_left(&runs->input)));
        runs->packed = bits.data;
        runs->bit = 0;
        runs->left = runs->width > 0 ? bits.size * 8 / runs->width : length * GROUP;
    } else {
        const tbox_slice_t value = dfile_thrift_take(&runs->input, (runs->width + 7) / 8);
        runs->packed = NULL;
        runs->value = (uint32_t)(tbox_load_word(value.data) & tbox_first_bytes(value.size));
        runs->left = length;
    }
    if (runs->input.failed)
        runs->left = 0;
    return !runs->input.failed;
}

/* With a constant width, every place in a group is a constant too. */
static inline __attribute__((always_inline)) void unpack_groups(const char *bytes, unsigned width,
                                                                uint32_t *restrict to, size_t count)
{
    const uint64_t mask = (UINT64_C(1) << width) - 1;
    for (; count > 0; count--, bytes += width, to += GROUP) {
#pragma GCC unroll 8
        for (unsigned i = 0; i < GROUP; i++) {
            const unsigned byte = width <= 8 ? 0 : i * width / 8;
            to[i] = (uint32_t)(tbox_load_word(bytes + byte) >> (i * width - 8 * byte) & mask);
        }
    }
}

static void unpack_any_groups(const char *bytes, unsigned width, uint32_t *to, size_t count)
{
    // clang-format off
#define WIDTH(n) case n: unpack_groups(bytes, n, to, count); break;
    switch (width) {
    WIDTH(1) WIDTH(2) WIDTH(3) WIDTH(4) WIDTH(5) WIDTH(6) WIDTH(7) WIDTH(8)
    WIDTH(9) WIDTH(10) WIDTH(11) WIDTH(12) WIDTH(13) WIDTH(14) WIDTH(15) WIDTH(16)
    default: unpack_groups(bytes, width, to, count);
    }
#undef WIDTH
    // clang-format on
}

static void unpack(const parquet_runs_t *runs, uint32_t *to, size_t count)
{
    const unsigned width = runs->width;
    for (size_t bit = runs->bit; count > 0;) {
        size_t taken = bit % 8 == 0 ? count / GROUP * GROUP : 0;
        if (taken > 0) {
            unpack_any_groups(runs->packed + bit / 8, width, to, taken / GROUP);
        } else {
            *to = (uint32_t)(tbox_load_word(runs->packed + bit / 8) >> bit % 8 &
                             ((UINT64_C(1) << width) - 1));
            taken = 1;
        }
        to += taken;
        count -= taken;
        bit += taken * width;
    }
}

bool dfile_parquet_read_runs(parquet_runs_t *runs, uint32_t numbers[], size_t count)
{
    while (count > 0) {
        if (runs->left == 0 && !begin_run(runs))
            return false;
        const size_t taken = tbox_min(count, runs->left);
        const uint32_t value = runs->value;
        if (numbers != NULL && runs->packed != NULL)
            unpack(runs, numbers, taken);
        else if (numbers != NULL)
            for (size_t i = 0; i < taken; i++)
                numbers[i] = value;
        numbers = numbers != NULL ? numbers + taken : NULL;
        runs->bit += taken * runs->width;
        runs->left -= taken;
        count -= taken;
    }
    return true;
}

bool dfile_parquet_runs_repeat(parquet_runs_t runs, uint32_t value, size_t count)
{
    for (size_t seen = 0; seen < count; seen += runs.left)
        if (!begin_run(&runs) || runs.packed != NULL || runs.value != value)
            return false;
    return true;
}

static char *put_packed(char *to, const uint32_t numbers[], size_t count, unsigned width)
{
    if (count == 0)
        return to;
    const size_t groups = (count + GROUP - 1) / GROUP;
    to = thrift_put_varint(to, groups << 1 | 1);
    char *const end = to + groups * width;
    uint64_t held = 0;
    for (size_t i = 0, bits = 0; i < count; i++) {
        held |= (uint64_t)numbers[i] << bits;
        bits += width;
        tbox_store_word(to, held);
        to += bits / 8;
        held >>= bits & ~(size_t)7;
        bits %= 8;
    }
    if (to < end) {
        memset(to, 0, (size_t)(end - to));
        *to = (char)held;
    }
    return end;
}

/* A repeat can start only where a group would. */
int dfile_parquet_put_runs(tbox_buffer_t *bytes, const uint32_t numbers[], size_t count,
                           unsigned width)
{
    const size_t group_count = count / GROUP + 1;
    if (tbox_buffer_reserve(bytes, group_count * (width + THRIFT_LONGEST_VARINT)) < 0)
        return -1;
    char *to = bytes->data + bytes->size;
    size_t written = 0;
    for (size_t at = 0; at + SHORTEST_REPEAT <= count;) {
        size_t end = at + 1;
        if (numbers[at + SHORTEST_REPEAT - 1] == numbers[at])
            while (end < count && numbers[end] == numbers[at])
                end++;
        if (end - at < SHORTEST_REPEAT) {
            at += GROUP;
            continue;
        }
        to = put_packed(to, numbers + written, at - written, width);
        to = thrift_put_varint(to, (end - at) << 1);
        tbox_store_word(to, numbers[at]);
        to += (width + 7) / 8;
        written = at = end;
    }
    to = put_packed(to, numbers + written, count - written, width);
    bytes->size = (size_t)(to - bytes->data);
    return 0;
}
