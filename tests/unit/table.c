/* The hash table. */
#include "tbox/table.h"
#include "support.h"

enum { KEYS = 50000 };

/* Keys of many sizes that differ in few bytes, followed by bytes that must not matter. */
static tbox_slice_t key_of(size_t number, char room[static 128])
{
    memset(room, (int)draw(256), 128);
    int size = snprintf(room, 64, "%0*zu", (int)(number % 41), number);
    room[size] = (char)draw(256);
    return (tbox_slice_t){room, (size_t)size};
}

static void keys_are_found_with_their_values_and_listed_in_order(void **state)
{
    (void)state;
    char room[128];
    tbox_table_t table;
    require(tbox_table_init(&table) == 0);
    for (size_t number = 0; number < KEYS; number += 2) {
        bool added;
        void *value;
        require(tbox_table_lookup(&table, key_of(number + 1, room), 0, NULL, &value) == 0);
        require(tbox_table_lookup(&table, key_of(number, room), sizeof number, &added, &value) ==
                1);
        require(added && *(size_t *)value == 0);
        *(size_t *)value = number;
    }

    const tbox_entry_t *listed = NULL;
    for (size_t number = 0; number < KEYS; number++) {
        tbox_slice_t key = key_of(number, room);
        const tbox_entry_t *found = tbox_table_find(&table, key, tbox_hash(table.seed, key));
        require((found != NULL) == (number % 2 == 0));
        if (found != NULL) {
            require(*(size_t *)tbox_entry_value(found) == number);
            require((listed = tbox_table_next(&table, listed)) == found);
        }
    }
    assert_null(tbox_table_next(&table, listed));
    tbox_table_free(&table);
}

static void padded_comparisons_agree_with_memcmp(void **state)
{
    (void)state;
    for (int trial = 0; trial < 100000; trial++) {
        char left[48], right[48];
        for (size_t i = 0; i < sizeof left; i++) {
            left[i] = (char)(draw(2) * 200);
            right[i] = (char)(draw(20) == 0 ? (char)draw(256) : left[i]);
        }
        tbox_slice_t a = {left, draw(30)}, b = {right, draw(2) ? a.size : draw(30)};
        assert_int_equal(sign_of(tbox_padded_compare(a, b)), sign_of(tbox_slice_compare(a, b)));
        assert_int_equal(tbox_padded_equal(a, b), tbox_slice_equal(a, b));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_are_found_with_their_values_and_listed_in_order),
        cmocka_unit_test(padded_comparisons_agree_with_memcmp),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
