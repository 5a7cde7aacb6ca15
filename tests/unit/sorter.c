/* The sorter against qsort, on seeded keys of the shapes that each of its paths is there for. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "tbox/memory.h"
#include "tbox/sorter.h"

enum { BATCH = 700, PLENTY = 1 << 30 };

typedef void shape_t(tbox_buffer_t *key, size_t index);

typedef struct {
    tbox_buffer_t keys, payloads;
    uint32_t *key_starts, *payload_starts;
    size_t *order; /* the right answer */
    size_t count;
} data_t;

static data_t data;
static uint64_t seed;

static unsigned draw(unsigned bound)
{
    seed = seed * UINT64_C(6364136223846793005) + 1442695040888963407;
    return (unsigned)(seed >> 33) % bound;
}

#define PUT(buffer, ...) assert_int_equal(tbox_buffer_format(buffer, __VA_ARGS__), 0)

static void digits(tbox_buffer_t *key, size_t index)
{
    PUT(key, "%07u-%u", draw(50000), draw(3) + (unsigned)index % 2);
}

static void any_bytes(tbox_buffer_t *key, size_t index)
{
    for (size_t size = index % 20; size > 0; size--)
        PUT(key, "%c", draw(4) > 0 ? 255 : 1 + draw(255));
}

static void long_prefix(tbox_buffer_t *key, size_t index)
{
    PUT(key, "%0*u", index % 1000 == 0 ? 5 : 90, draw(100000));
}

static void skewed(tbox_buffer_t *key, size_t index)
{
    (void)index;
    PUT(key, "%x/common to nearly all/%u", draw(20) > 0 ? 7 : draw(1u << 30), draw(1u << draw(20)));
}

static void all_equal(tbox_buffer_t *key, size_t index)
{
    (void)index;
    PUT(key, "%070d", 1);
}

static void ascending(tbox_buffer_t *key, size_t index)
{
    PUT(key, "%09zu", index / 3);
}

static void descending(tbox_buffer_t *key, size_t index)
{
    ascending(key, 1000000 - index);
}

/* A few keys leave the rest at every depth, so that each new prefix settles next to nothing. */
static void slowly_parting(tbox_buffer_t *key, size_t index)
{
    for (size_t i = 0; i < 130; i++)
        PUT(key, "%c", index % 30000 == i ? 0xaa : 0x55);
    PUT(key, "%u", draw(1000));
}

static void sometimes_huge(tbox_buffer_t *key, size_t index)
{
    PUT(key, "%u%*u", draw(30), index % 400 == 7 ? 1500000 : (int)draw(2) * 3000, draw(9));
}

static tbox_pairs_t pairs_of(size_t first, size_t count)
{
    return (tbox_pairs_t){{data.keys.data, data.key_starts + first},
                          {data.payloads.data, data.payload_starts + first},
                          count};
}

static int compare_indexes(const void *left, const void *right)
{
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    tbox_values_t keys = pairs_of(0, 0).keys;
    int order = tbox_slice_compare(tbox_value(keys, a), tbox_value(keys, b));
    return order != 0 ? order : (a > b) - (a < b);
}

static int free_data(void **state)
{
    (void)state;
    tbox_buffer_free(&data.keys);
    tbox_buffer_free(&data.payloads);
    free(data.key_starts);
    free(data.payload_starts);
    free(data.order);
    data = (data_t){0};
    return 0;
}

static void make_data(shape_t *shape, size_t count)
{
    free_data(NULL);
    seed = count;
    data.count = count;
    assert_non_null(data.key_starts = tbox_new(count + 1, sizeof(uint32_t)));
    assert_non_null(data.payload_starts = tbox_new(count + 1, sizeof(uint32_t)));
    assert_non_null(data.order = tbox_new(count, sizeof(size_t)));
    for (size_t i = 0; i < count; i++) {
        shape(&data.keys, i);
        PUT(&data.keys, "%c", 0);
        PUT(&data.payloads, "%zu,", i);
        data.key_starts[i + 1] = (uint32_t)data.keys.size;
        data.payload_starts[i + 1] = (uint32_t)data.payloads.size;
        data.order[i] = i;
    }
    qsort(data.order, count, sizeof *data.order, compare_indexes);
}

/* Stores each two batches in the opposite order to that in which it adds them. */
static void add_range(tbox_sorter_t *sorter, size_t first, size_t end, unsigned threads)
{
    while (first < end) {
        tbox_pairs_t earlier = pairs_of(first, tbox_min(BATCH, end - first));
        first += earlier.count;
        tbox_pairs_t later = pairs_of(first, tbox_min(BATCH, end - first));
        first += later.count;
        tbox_stored_t *second = tbox_sorter_store(sorter, &later, draw(threads));
        assert_int_equal(tbox_sorter_add(sorter, tbox_sorter_store(sorter, &earlier, 0)), 0);
        assert_int_equal(tbox_sorter_add(sorter, second), 0);
    }
}

static void expect_pairs(tbox_sorter_t *sorter)
{
    tbox_pairs_t all = pairs_of(0, data.count);
    tbox_slice_t key, payload;
    assert_int_equal(tbox_sorter_finish(sorter, TBOX_BY_PAIR), 0);
    for (size_t i = 0; i < data.count; i++) {
        assert_int_equal(tbox_sorter_next(sorter, &key, &payload), 1);
        assert_true(tbox_slice_equal(key, tbox_value(all.keys, data.order[i])));
        assert_true(tbox_slice_equal(payload, tbox_value(all.payloads, data.order[i])));
    }
    assert_int_equal(tbox_sorter_next(sorter, &key, &payload), 0);
}

static void expect_blocks(tbox_sorter_t *sorter)
{
    tbox_sorted_block_t block;
    size_t seen = 0;
    int status;
    assert_int_equal(tbox_sorter_finish(sorter, TBOX_BY_BLOCK), 0);
    while ((status = tbox_sorter_next_block(sorter, &block)) > 0) {
        assert_in_range(block.count, 1, data.count - seen);
        for (; block.count > 0; block.count--) {
            tbox_slice_t payload = tbox_value(pairs_of(0, 0).payloads, data.order[seen++]);
            assert_memory_equal(block.bytes.data, payload.data, payload.size);
            block.bytes = tbox_slice_from(block.bytes, payload.size);
        }
        assert_int_equal(block.bytes.size, 0);
    }
    assert_int_equal(status, 0);
    assert_int_equal(seen, data.count);
}

static void check(size_t memory, unsigned threads, tbox_algorithm_t algorithm,
                  void (*expect)(tbox_sorter_t *))
{
    tbox_sorter_t *sorter = tbox_sorter_new(&(tbox_sort_plan_t){memory, threads, algorithm, 0});
    assert_non_null(sorter);
    add_range(sorter, 0, data.count, threads);
    expect(sorter);
    tbox_sorter_free(sorter);
}

static shape_t *const shapes[] = {digits,    any_bytes, long_prefix, skewed,
                                  all_equal, ascending, descending};

static void sorts_every_shape_in_memory_and_on_disk(void **state)
{
    (void)state;
    for (size_t i = 0; i < TBOX_COUNT(shapes); i++) {
        make_data(shapes[i], 140000);
        check(PLENTY, 1, TBOX_RADIX_SORT, expect_pairs);
        check(PLENTY, 3, TBOX_RADIX_SORT, expect_blocks);
        check(4 << 20, 4, TBOX_RADIX_SORT, expect_pairs);
        check(600 << 10, 1 + i % 2, TBOX_RADIX_SORT, expect_blocks);
    }
}

/* A block costs a search in every run, so blocks of a page each would make a wide merge slow. */
static void expect_long_blocks(tbox_sorter_t *sorter)
{
    enum { SMALLEST_PAGE = 4 << 10 };
    tbox_sorted_block_t block;
    size_t blocks = 0, size = 0;
    assert_int_equal(tbox_sorter_finish(sorter, TBOX_BY_PAIR), 0);
    for (; tbox_sorter_next_block(sorter, &block) > 0; blocks++)
        size += block.bytes.size;
    assert_true(size > data.keys.size && size > blocks * 2 * SMALLEST_PAGE);
}

static void merges_many_runs_in_long_blocks(void **state)
{
    (void)state;
    make_data(long_prefix, 300000);
    for (size_t memory = 400 << 10; memory <= 800 << 10; memory *= 2) { /* in two passes, and one */
        check(memory, 1, TBOX_RADIX_SORT, expect_long_blocks);
        check(memory, 2, TBOX_RADIX_SORT, expect_pairs);
    }
}

static void every_algorithm_gives_the_same_order(void **state)
{
    (void)state;
    for (size_t i = 0; i < TBOX_COUNT(shapes); i++) {
        make_data(shapes[i], 9000);
        for (tbox_algorithm_t algorithm = TBOX_SHELL_SORT; algorithm <= TBOX_HEAP_SORT; algorithm++)
            check(PLENTY, 1 + 2 * (i % 2), algorithm, expect_blocks);
        check(100 << 10, 2, TBOX_INSERTION_SORT, expect_blocks);
    }
}

static void sorts_a_few_pairs_or_none(void **state)
{
    (void)state;
    for (size_t count = 0; count < 40; count++) {
        make_data(any_bytes, count);
        for (tbox_algorithm_t algorithm = TBOX_RADIX_SORT; algorithm <= TBOX_HEAP_SORT; algorithm++)
            check(count % 2 ? PLENTY : 1, 2, algorithm, expect_pairs);
    }
}

static void compares_keys_that_prefixes_do_not_part(void **state)
{
    (void)state;
    make_data(slowly_parting, 2000);
    check(PLENTY, 1, TBOX_RADIX_SORT, expect_blocks);
    make_data(slowly_parting, 68000);
    check(PLENTY, 3, TBOX_RADIX_SORT, expect_blocks);
}

static void sorts_pairs_larger_than_a_block(void **state)
{
    (void)state;
    make_data(sometimes_huge, 3000);
    check(PLENTY, 2, TBOX_RADIX_SORT, expect_pairs);
    check(1 << 20, 3, TBOX_RADIX_SORT, expect_pairs);
}

/* Gives a range of the data in order, a pair at a time. */
typedef struct {
    size_t first, end, next;
} source_t;

static size_t open_sources, most_open_sources;

static int open_source(void *context)
{
    (void)context;
    most_open_sources = tbox_max(most_open_sources, ++open_sources);
    return 0;
}

static void close_source(void *context)
{
    (void)context;
    open_sources--;
}

static int read_source(void *context, tbox_pairs_t *pairs)
{
    source_t *source = context;
    while (source->next < data.count) {
        size_t index = data.order[source->next++];
        if (index >= source->first && index < source->end) {
            *pairs = pairs_of(index, 1);
            return 1;
        }
    }
    return 0;
}

static void merges_sources_in_their_places(void **state)
{
    (void)state;
    enum { PARTS = 60, PART_SIZE = 100 };
    make_data(any_bytes, PARTS * PART_SIZE);
    for (size_t limit = 2; limit < 100; limit *= 3) {
        source_t sources[PARTS];
        tbox_sorter_t *sorter = tbox_sorter_new(&(tbox_sort_plan_t){PLENTY, 2, 0, limit});
        assert_non_null(sorter);
        most_open_sources = 0;
        for (size_t i = 0; i < PARTS; i++) {
            sources[i] = (source_t){.first = i * PART_SIZE, .end = (i + 1) * PART_SIZE};
            tbox_sorted_source_t source = {open_source, read_source, close_source, &sources[i], 0};
            if (draw(4) == 0)
                add_range(sorter, sources[i].first, sources[i].end, 2);
            else
                assert_int_equal(tbox_sorter_add_source(sorter, &source), 0);
        }
        expect_blocks(sorter);
        assert_in_range(most_open_sources, 2, limit);
        tbox_sorter_free(sorter);
        assert_int_equal(open_sources, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sorts_every_shape_in_memory_and_on_disk),
        cmocka_unit_test(merges_many_runs_in_long_blocks),
        cmocka_unit_test(every_algorithm_gives_the_same_order),
        cmocka_unit_test(sorts_a_few_pairs_or_none),
        cmocka_unit_test(compares_keys_that_prefixes_do_not_part),
        cmocka_unit_test(sorts_pairs_larger_than_a_block),
        cmocka_unit_test(merges_sources_in_their_places),
    };
    return cmocka_run_group_tests(tests, NULL, free_data);
}
