/* The installed API: describing, reading and writing. Failures and filters are in api_faults.c. */
#include <pthread.h>
#include <signal.h>

#include "api.h"

static void a_cfg_shows_its_entry(void **state)
{
    (void)state;
    dfile_cfg_t cfg;
    require(dfile_cfg(&cfg, "escaped") == 0);
    assert_string_equal(cfg.dfile_name, "escaped");
    assert_memory_equal(&cfg.rec_attribute, "|\n~", 3);
    assert_string_equal(cfg.record_layout_path, "abc.cfg");
    assert_string_equal(cfg.data_file_path, "%d/escaped");
    assert_int_equal(cfg.field_cnt, 3);
    assert_int_equal(cfg.bind_cnt, 3);
    assert_string_equal(cfg.field[1], "B");
    assert_string_equal(cfg.bind[2].field_name, "c");
    assert_int_equal(cfg.bind[2].field_offset, 2);
    dfile_cfg_free(&cfg);
    assert_null(cfg.field);
    dfile_cfg_free(&cfg);
}

static void binds_are_any_subset_in_any_order(void **state)
{
    (void)state;
    put("plain", "1|2|three\r\n\n4|5|");
    char *c, *a, *again;
    size_t length;
    dfile_bind_t binds[] = {{"C", &c, &length, 0}, {"a", &a, NULL, 9}, {"c", &again, NULL, 0}};
    dfile_t *in = reading("plain", binds, 3);
    assert_int_equal(binds[0].field_offset, 2);
    assert_int_equal(binds[1].field_offset, 0);
    memset(binds, 0, sizeof binds);

    require(dfile_read(in) == 0);
    assert_string_equal(a, "1");
    assert_string_equal(c, "three");
    assert_string_equal(again, "three");
    assert_int_equal(length, 5);
    require(dfile_read(in) == 0);
    assert_string_equal(c, "");
    assert_int_equal(in->error, Dfile_ok);
    for (int i = 0; i < 2; i++) {
        assert_int_equal(dfile_read(in), -1);
        assert_int_equal(in->error, Dfile_all_data_processed);
    }
    assert_int_equal(in->file_rec_cnt, 2);
    assert_string_equal(dfile_error_text(in), "");
    assert_int_equal(dfile_read_close(in), 0);
}

static void unbound_and_null_fields_are_written_empty(void **state)
{
    (void)state;
    char *a = "first", *c = "abcdef";
    size_t length = 3;
    const dfile_bind_t binds[] = {{"c", &c, &length, 0}, {"A", &a, NULL, 0}};
    dfile_t *out = writing("plain", binds, 2, Dfile_trunc);
    assert_int_equal(dfile_write(out), 0);
    a = NULL;
    length = DFILE_TERMINATED;
    assert_int_equal(dfile_write(out), 0);
    assert_int_equal(out->file_rec_cnt, 2);
    assert_int_equal(dfile_write_close(out), 0);
    assert_holds("plain", "first||abc\n||abcdef\n");
}

static void only_closing_publishes(void **state)
{
    (void)state;
    char *a = "new";
    const dfile_bind_t bind = {"a", &a, NULL, 0};
    put("plain", "old||\n");
    for (dfile_open_mode_t mode = Dfile_trunc; mode <= Dfile_append; mode++) {
        dfile_t *out = writing("plain", &bind, 1, mode);
        for (int i = 0; i < 100000; i++)
            require(dfile_write(out) == 0);
        assert_holds("plain", "old||\n");
        dfile_write_abort(out);
        assert_holds("plain", "old||\n");
    }
    dfile_t *out = writing("plain", &bind, 1, Dfile_append);
    assert_int_equal(dfile_write(out), 0);
    assert_int_equal(dfile_write_close(out), 0);
    assert_holds("plain", "old||\nnew||\n");
    assert_int_equal(dfile_write_close(writing("plain", &bind, 1, Dfile_trunc)), 0);
    assert_holds("plain", "");
}

static void a_cfg_lends_its_variables_and_may_go_first(void **state)
{
    (void)state;
    put("plain", "1|2|3\n4|5|6\n");
    dfile_cfg_t cfg;
    require(dfile_cfg(&cfg, "plain") == 0);
    dfile_t *in = dfile_read_open(&cfg, NULL, 0, NULL, 0, 0, 0);
    dfile_t *other = dfile_read_open(&cfg, NULL, 0, NULL, 0, 0, 0);
    dfile_t *out = dfile_write_open(&cfg, NULL, 0, NULL, 0, 0, 0, Dfile_trunc);
    require(in != NULL && other != NULL && out != NULL);
    require(dfile_read(in) == 0 && dfile_read(other) == 0 && dfile_read(other) == 0);
    assert_string_equal(*cfg.bind[1].field_buffer, "2");
    assert_string_equal(*in->bind[1].field_buffer, "2");
    assert_string_equal(*other->bind[1].field_buffer, "5");
    dfile_cfg_free(&cfg);

    require(dfile_read(in) == 0 && dfile_write(out) == 0);
    assert_int_equal(dfile_read_close(in) | dfile_read_close(other), 0);
    *out->bind[0].field_buffer = "alone";
    assert_int_equal(dfile_write(out), 0);
    assert_int_equal(dfile_write_close(out), 0);
    assert_holds("plain", "4|5|6\nalone||\n");
}

static void write_one(const dfile_cfg_t *cfg, char *a)
{
    const dfile_bind_t bind = {"a", &a, NULL, 0};
    dfile_t *out = dfile_write_open(cfg, &bind, 1, NULL, 0, 1, 1, Dfile_trunc);
    require(dfile_write(out) == 0 && dfile_write_close(out) == 0);
}

static void a_cfg_may_be_changed_or_made_by_hand(void **state)
{
    (void)state;
    dfile_cfg_t cfg;
    require(dfile_cfg(&cfg, "packed") == 0);
    cfg.data_file_path = "elsewhere";
    cfg.rec_attribute = (dfile_rec_t){',', ';', '\\'};
    write_one(&cfg, "x,y");
    assert_holds("elsewhere", "x\\,y,,;");
    dfile_cfg_free(&cfg);

    cfg = (dfile_cfg_t){.field = (const char *[]){"a"}, .bind_cnt = 1, .data_file_path = "by-hand"};
    write_one(&cfg, "xy");
    assert_holds("by-hand", "\2xy");
}

static void a_header_or_the_binds_name_the_fields(void **state)
{
    (void)state;
    put("t.csv", "\xef\xbb\xbfid, Name \r\n7,\"A, \"\"B\"\"\"\r\n");
    dfile_t *in = reading("t.csv", NULL, 0);
    assert_int_equal(in->bind_cnt, 2);
    const dfile_bind_t *name = dfile_find_field(in, "NAME");
    require(name != NULL && dfile_read(in) == 0);
    assert_string_equal(*name->field_buffer, "A, \"B\"");
    assert_null(dfile_find_field(in, "nam"));
    assert_contains(dfile_error_text(NULL), "did you mean Name?");

    const dfile_bind_t swapped[] = {*name, in->bind[0]};
    dfile_t *out = writing("t.csv", swapped, 2, Dfile_append);
    require(dfile_write(out) == 0 && dfile_write_close(out) == 0);
    assert_holds("t.csv", "\xef\xbb\xbfid, Name \r\n7,\"A, \"\"B\"\"\"\r\n7,\"A, \"\"B\"\"\"\n");
    out = writing("t.csv", name, 1, Dfile_trunc);
    assert_null(dfile_find_field(out, "id"));
    require(dfile_write(out) == 0 && dfile_write_close(out) == 0);
    assert_holds("t.csv", "Name\n\"A, \"\"B\"\"\"\n");
    assert_int_equal(dfile_read_close(in), 0);
}

enum { RECORDS = 12000, LONGEST = 40 };

/* Any bytes that every format tried can hold, and the same for the same arguments. */
static size_t invent(char value[LONGEST], size_t record, size_t field)
{
    static const char alphabet[] = "abc,|\"\n\0\xff";
    size_t length = (record * 7 + field * 13) % LONGEST;
    for (size_t i = 0; i < length; i++)
        value[i] = alphabet[(record + field + i * i) % (sizeof alphabet - 1)];
    return length;
}

typedef struct {
    const dfile_cfg_t *cfg;
    dfile_tag_t tag;
    unsigned short buffers;
    size_t right;
    pthread_t thread;
} trip_t;

static void *make_round_trip(void *argument)
{
    trip_t *trip = argument;
    char values[3][LONGEST], *pointers[3] = {values[0], values[1], values[2]};
    size_t lengths[3];
    dfile_bind_t binds[3];
    for (size_t field = 0; field < 3; field++)
        binds[field] =
            (dfile_bind_t){trip->cfg->field[field], &pointers[field], &lengths[field], 0};
    dfile_t *out =
        dfile_write_open(trip->cfg, binds, 3, &trip->tag, 1, 1, trip->buffers, Dfile_trunc);
    for (size_t record = 0; record < RECORDS; record++) {
        for (size_t field = 0; field < 3; field++)
            lengths[field] = invent(values[field], record, field);
        dfile_write(out);
    }
    dfile_write_close(out);

    dfile_t *in = dfile_read_open(trip->cfg, NULL, 0, &trip->tag, 1, 1, trip->buffers);
    for (size_t record = 0; dfile_read(in) == 0; record++) {
        for (size_t field = 0; field < 3; field++) {
            const char *value = *in->bind[field].field_buffer;
            size_t length = invent(values[field], record, field);
            trip->right += *in->bind[field].field_length == length &&
                           memcmp(value, values[field], length) == 0 && value[length] == '\0';
        }
    }
    dfile_read_close(in);
    return NULL;
}

static void every_format_makes_the_round_trip_on_several_threads(void **state)
{
    (void)state;
    static const char *const names[] = {"packed", "escaped", "quoted", "unloaded"};
    for (size_t i = 0; i < TBOX_COUNT(names); i++) {
        dfile_cfg_t cfg;
        require(dfile_cfg(&cfg, names[i]) == 0);
        trip_t trips[] = {{&cfg, {"%d", "one"}, .buffers = 1}, {&cfg, {"%d", "two"}, .buffers = 3}};
        for (size_t t = 0; t < TBOX_COUNT(trips); t++)
            require(pthread_create(&trips[t].thread, NULL, make_round_trip, &trips[t]) == 0);
        for (size_t t = 0; t < TBOX_COUNT(trips); t++)
            require(pthread_join(trips[t].thread, NULL) == 0);
        assert_int_equal(trips[0].right, 3 * RECORDS);
        assert_int_equal(trips[1].right, 3 * RECORDS);
        dfile_cfg_free(&cfg);
    }
}

static void fields_are_described_whether_bound_or_not(void **state)
{
    (void)state;
    put("typed", "( layout ( field a ( integer ) ) ( field b ( text ) ) ( field c ( time ) ) )");
    put("data", "");
    char *b;
    dfile_t *in = dfile_open("./data:tsv,layout=typed", &(dfile_bind_t){"b", &b, NULL, 0}, 1);
    const dfile_field_info_t wanted[] = {
        {"a", Dfile_number, 0}, {"b", Dfile_text, -1}, {"c", Dfile_time, -1}};
    dfile_field_info_t field;
    for (size_t i = 0; i < TBOX_COUNT(wanted); i++) {
        require(dfile_field_info(in, i, &field) == 1);
        assert_string_equal(field.name, wanted[i].name);
        assert_int_equal(field.type, wanted[i].type);
        assert_int_equal(field.places, wanted[i].places);
    }
    assert_int_equal(dfile_field_info(in, TBOX_COUNT(wanted), &field), 0);
    assert_int_equal(dfile_field_info(NULL, 0, &field), -1);
    assert_int_equal(dfile_read_close(in), 0);

    dfile_t *out = dfile_create("plain", NULL, 0, Dfile_trunc);
    require(dfile_field_info(out, 1, &field) == 1);
    assert_string_equal(field.name, "B");
    assert_int_equal(field.type, Dfile_untyped);
    dfile_write_abort(out);
}

/* Reads all of "plain", and returns what the close does. */
static int read_with_rejects(const char *path, unsigned long most)
{
    dfile_t *in = reading("plain", NULL, 0);
    dfile_set_rejects(in, path, NULL, most);
    while (dfile_read(in) == 0)
        continue;
    return dfile_read_close(in);
}

static void rejects_are_published_only_by_a_sound_close(void **state)
{
    (void)state;
    put("plain", "1|2|3\nx\n4|5|6\ny\n");
    put("bad", "old");
    assert_int_equal(read_with_rejects("bad", 1), -1);
    assert_reported_once(Tbox_failure, "too many rejects");
    assert_int_equal(read_with_rejects("plain", 2), -1);
    assert_reported_once(Tbox_failure, "cannot go to an input");
    assert_int_equal(read_with_rejects(NULL, 2), -1);
    assert_reported_once(Tbox_failure, "need a file or a dfile");
    assert_holds("bad", "old");

    dfile_t *in = dfile_open("plain", NULL, 0);
    require(dfile_set_rejects(in, "bad", NULL, 2) == 0);
    while (dfile_read(in) == 0)
        continue;
    assert_int_equal(in->file_rec_cnt, 2);
    assert_int_equal(dfile_reject_count(in), 2);
    assert_int_equal(dfile_read_close(in), 0);
    in = dfile_open("./bad:tsv,no-header", NULL, 0);
    require(dfile_read(in) == 0);
    assert_string_equal(*in->bind[2].field_buffer, "x");
    assert_int_equal(dfile_set_rejects(in, "late", NULL, DFILE_NO_LIMIT), -1);
    assert_reported_once(Tbox_failure, "before the first read");
    assert_int_equal(dfile_read_close(in), -1);

    put("plain", "x\n");
    assert_int_equal(read_with_rejects("bad", DFILE_NO_LIMIT), -1);
    assert_reported_once(Tbox_failure, "every record was rejected");
}

static void no_signal_handler_is_installed(void **state)
{
    (void)state;
    struct sigaction before[SIGSYS] = {0}, after;
    for (int number = 1; number < SIGSYS; number++)
        sigaction(number, NULL, &before[number]);
    char *a = "x";
    dfile_t *out = writing("x.csv.gz", &(dfile_bind_t){"a", &a, NULL, 0}, 1, Dfile_trunc);
    assert_int_equal(dfile_write(out), 0);
    for (int number = 1; number < SIGSYS; number++)
        assert_true(sigaction(number, NULL, &after) == 0 &&
                    after.sa_handler == before[number].sa_handler);
    assert_int_equal(dfile_write_close(out), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        API_TEST(a_cfg_shows_its_entry),
        API_TEST(binds_are_any_subset_in_any_order),
        API_TEST(unbound_and_null_fields_are_written_empty),
        API_TEST(only_closing_publishes),
        API_TEST(a_cfg_lends_its_variables_and_may_go_first),
        API_TEST(a_cfg_may_be_changed_or_made_by_hand),
        API_TEST(a_header_or_the_binds_name_the_fields),
        API_TEST(every_format_makes_the_round_trip_on_several_threads),
        API_TEST(fields_are_described_whether_bound_or_not),
        API_TEST(rejects_are_published_only_by_a_sound_close),
        API_TEST(no_signal_handler_is_installed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
