/* The installed API: failures, and filters. */
#include "api.h"
#include "where.h"

static void assert_refused(const dfile_t *dfile, const char *part)
{
    assert_null(dfile);
    assert_contains(dfile_error_text(NULL), part);
    assert_reported_once(Tbox_failure, part);
}

static void a_bad_open_says_why(void **state)
{
    (void)state;
    char *a;
    dfile_bind_t twice[] = {{"a", &a, NULL, 0}, {"A", &a, NULL, 0}};
    dfile_cfg_t cfg;
    assert_int_equal(dfile_cfg(&cfg, "plane"), -1);
    assert_reported_once(Tbox_failure, "did you mean plain");
    assert_refused(dfile_read_open(&cfg, NULL, 0, NULL, 0, 1, 1), "fill it in with dfile_cfg");

    require(dfile_cfg(&cfg, "packed") == 0);
    assert_refused(dfile_read_open(&cfg, NULL, 0, NULL, 0, 1, 1), "the tag %d has no value");
    assert_refused(dfile_read_open(&cfg, NULL, 0, &(dfile_tag_t){"d", "."}, 1, 1, 1), "not a tag");
    assert_refused(dfile_read_open(&cfg, NULL, 0, &HERE, 1, 1, 1), "./packed: cannot open");
    put("packed", "");
    assert_refused(dfile_read_open(&cfg, &(dfile_bind_t){"aa", &a, NULL, 0}, 1, &HERE, 1, 1, 1),
                   "packed: unknown field 'aa'; did you mean a?");
    assert_refused(dfile_read_open(&cfg, &(dfile_bind_t){.field_name = "a"}, 1, &HERE, 1, 1, 1),
                   "bind 0 lacks");
    assert_refused(dfile_write_open(&cfg, twice, 2, &HERE, 1, 1, 1, Dfile_trunc), "bound twice");
    assert_refused(dfile_write_open(&cfg, NULL, 0, &HERE, 1, 1, 1, 7), "the mode is neither");
    cfg.rec_attribute = (dfile_rec_t){'|', '|', '\0'};
    assert_refused(dfile_read_open(&cfg, NULL, 0, &HERE, 1, 1, 1), "must all differ");
    dfile_cfg_free(&cfg);
    assert_int_equal(dfile_read(NULL) & dfile_write(NULL), -1);
    assert_int_equal(dfile_read_close(NULL) & dfile_write_close(NULL), -1);
}

static void fields_that_a_cfg_cannot_show_are_not_bound_unseen(void **state)
{
    (void)state;
    put("headed", "x,y\n1,2\n");
    dfile_cfg_t cfg;
    require(dfile_cfg(&cfg, "headed") == 0);
    assert_int_equal(cfg.field_cnt, 0);
    assert_refused(dfile_read_open(&cfg, NULL, 0, &HERE, 1, 1, 1), "dfile_read_open_dynamic");
    assert_refused(dfile_write_open(&cfg, NULL, 0, &HERE, 1, 1, 1, Dfile_trunc), "binds must name");
    dfile_t *in = dfile_read_open_dynamic(&cfg, &HERE, 1, 1);
    dfile_cfg_free(&cfg);
    require(in != NULL && in->bind_cnt == 2 && dfile_read(in) == 0);
    assert_string_equal(in->bind[1].field_name, "y");
    assert_string_equal(*in->bind[1].field_buffer, "2");
    assert_int_equal(dfile_read_close(in), 0);
}

static void a_failed_read_sticks(void **state)
{
    (void)state;
    put("plain", "1|2|3\n4|5\n6|7|8\n");
    dfile_t *in = reading("plain", NULL, 0);
    while (dfile_read(in) == 0)
        assert_string_equal(*in->bind[0].field_buffer, "1");
    assert_null(dfile_find_field(in, "another reason"));
    assert_int_equal(dfile_read(in), -1);
    assert_int_equal(in->error, Dfile_failed);
    assert_contains(dfile_error_text(in), "plain: record 2: too few fields");
    assert_int_equal(dfile_read_close(in), -1);
    assert_contains(dfile_error_text(NULL), "too few fields");
    assert_reported_once(Tbox_failure, "too few fields");
}

static void a_writer_that_is_given_no_values_publishes_nothing(void **state)
{
    (void)state;
    put("plain", "1|2|3\n");
    dfile_t *in = reading("plain", NULL, 0), *out = writing("plain", NULL, 0, Dfile_trunc);
    require(dfile_read(in) == 0 && dfile_write(out) == 0 && dfile_read_close(in) == 0);
    assert_int_equal(dfile_write_close(out), -1);
    assert_reported_once(Tbox_failure, "no field of any record was given a value");
    assert_holds("plain", "1|2|3\n");
}

static void an_aborted_write_fails_the_reader_of_its_pipe(void **state)
{
    (void)state;
    int ends[2];
    char path[32];
    dfile_cfg_t cfg;
    require(pipe(ends) == 0 && dfile_cfg(&cfg, "plain") == 0);
    cfg.data_file_path = path;
    snprintf(path, sizeof path, "/dev/fd/%d", ends[1]);
    dfile_t *out = dfile_write_open(&cfg, NULL, 0, NULL, 0, 1, 1, Dfile_trunc);
    require(out != NULL);
    dfile_write_abort(out);
    snprintf(path, sizeof path, "/dev/fd/%d", ends[0]);
    dfile_t *in = dfile_read_open(&cfg, NULL, 0, NULL, 0, 1, 1);
    assert_int_equal(dfile_read(in), -1);
    assert_int_equal(dfile_read_close(in), -1);
    assert_reported_once(Tbox_failure, "writing this input failed");
    dfile_cfg_free(&cfg);
    close(ends[0]);
    close(ends[1]);
}

static void a_failed_write_sticks_and_publishes_nothing(void **state)
{
    (void)state;
    char text[256] = "", *b = text;
    size_t length = 255;
    put("packed", "old");
    dfile_t *out = writing("packed", &(dfile_bind_t){"b", &b, &length, 0}, 1, Dfile_trunc);
    for (int i = 0; i < 2000; i++)
        require(dfile_write(out) == 0);
    length = 256;
    assert_int_equal(dfile_write(out), -1);
    length = 1;
    assert_int_equal(dfile_write(out), -1);
    assert_int_equal(out->file_rec_cnt, 2000);
    assert_int_equal(dfile_write_close(out), -1);
    assert_reported_once(Tbox_failure, "packed: record 2001: field B: a value of 256 bytes");
    assert_holds("packed", "old");
}

static void closing_reports_what_was_still_buffered(void **state)
{
    (void)state;
    char *a = "two words";
    const dfile_bind_t bind = {"a", &a, NULL, 0};
    dfile_t *out = writing("spaced", &bind, 1, Dfile_trunc);
    assert_int_equal(dfile_write(out), 0);
    assert_int_equal(dfile_write_close(out), -1);
    assert_reported_once(Tbox_failure, "spaced: record 1: field a: 'two words' holds a separator");
    assert_int_equal(access("spaced", F_OK), -1);

    out = writing("/dev/full", &bind, 1, Dfile_trunc);
    assert_int_equal(dfile_write(out), 0);
    assert_int_equal(dfile_write_close(out), -1);
    assert_reported_once(Tbox_failure, "No space left");
}

static void a_handle_goes_only_one_way(void **state)
{
    (void)state;
    put("plain", "1|2|3\n4|5|6\n");
    dfile_t *in = reading("plain", NULL, 0), *out = writing("plain", NULL, 0, Dfile_trunc);
    assert_int_equal(dfile_read(in), 0);
    assert_int_equal(dfile_write(in), -1);
    assert_int_equal(dfile_read(in), -1);
    assert_int_equal(dfile_write_close(in), -1);
    assert_reported_once(Tbox_failure, "opened for reading");
    assert_int_equal(dfile_read(out), -1);
    assert_int_equal(dfile_write_close(out), -1);
    assert_reported_once(Tbox_failure, "opened for writing");
    assert_int_equal(dfile_read_close(writing("plain", NULL, 0, Dfile_trunc)), -1);
    assert_reported_once(Tbox_failure, "nothing was written");
    assert_holds("plain", "1|2|3\n4|5|6\n");
}

static void filters_drop_and_test_records(void **state)
{
    (void)state;
    put("plain", "1|x|10\n2|y|9\n3|x|\n4|x|30\n5|x|40\n6|z|50\n");
    put("filter", "( where ( != $b z ) )");
    char *a;
    dfile_bind_t bind = {"a", &a, NULL, 0};
    dfile_t *in = reading("plain", &bind, 1), *out = writing("plain", &bind, 1, Dfile_trunc);
    sexpr_t *expression = sexpr_parse("( where ( != $a 4 ) )", "test");
    assert_int_equal(where_apply(out, where_compile_sexpr(out, expression)), 0);
    sexpr_free(expression);
    where_t *large = where_compile(in, " ( where ( > $c 9 ) )");
    assert_int_equal(where_apply(in, large), 0);
    assert_int_equal(where_apply(in, where_compile(in, "filter")), 0);
    assert_int_equal(where_apply(in, large), 0);
    where_t *odd = where_compile(in, "( where ( in $a ( 1 3 5 ) ) )");

    while (dfile_read(in) == 0) {
        assert_int_equal(where_test(in, odd), (a[0] - '0') % 2);
        assert_int_equal(dfile_write(out), 0);
    }
    assert_int_equal(in->file_rec_cnt, 3);
    assert_int_equal(dfile_read_close(in) | dfile_write_close(out), 0);
    assert_holds("plain", "1||\n5||\n");
}

static void assert_handle_failed(dfile_t *in, int status, const char *part)
{
    assert_int_equal(status, -1);
    assert_int_equal(dfile_read(in), -1);
    assert_int_equal(dfile_read_close(in), -1);
    assert_reported_once(Tbox_failure, part);
}

static void a_failed_filter_fails_its_handle(void **state)
{
    (void)state;
    static const char positive[] = "( where ( > $a 0 ) )";
    put("plain", "1e99|2|3\n4|5|6\n");
    dfile_t *in = reading("plain", NULL, 0);
    assert_handle_failed(in, where_apply(in, where_compile(in, "( where ( = $d 1 ) )")),
                         "unknown field 'd'");
    in = reading("plain", NULL, 0);
    assert_handle_failed(in, where_apply(in, where_compile(in, "( where")), "never closed");
    in = reading("plain", NULL, 0);
    assert_handle_failed(in, where_test(in, where_compile(in, positive)), "no record");
    in = reading("plain", NULL, 0);
    assert_int_equal(dfile_read(in), 0);
    assert_handle_failed(in, where_apply(in, where_compile(in, positive)), "before the first");
    in = reading("plain", NULL, 0);
    assert_int_equal(dfile_read(in), 0);
    assert_handle_failed(in, where_test(in, where_compile(in, positive)), "record 1: field a");

    in = reading("plain", NULL, 0);
    assert_int_equal(dfile_read(in), 0);
    where_t *first = where_compile(in, "( where ( = ( record-number ) 1 ) )");
    assert_handle_failed(in, where_test(in, first), "use where_apply");

    dfile_t *other = reading("plain", NULL, 0);
    in = reading("plain", NULL, 0);
    assert_handle_failed(in, where_apply(in, where_compile(other, positive)), "for this handle");
    assert_int_equal(dfile_read_close(other), 0);
}

static void read_first_record(void)
{
    dfile_t *in = reading("plain", NULL, 0);
    require(dfile_read(in) == 0 && dfile_read_close(in) == 0);
}

static int append_record(void)
{
    char *a = "ours";
    dfile_t *out = writing("plain", &(dfile_bind_t){"a", &a, NULL, 0}, 1, Dfile_append);
    require(dfile_write(out) == 0);
    return dfile_write_close(out);
}

static void a_file_that_changed_since_it_was_read_is_not_written(void **state)
{
    (void)state;
    put("plain", "old||\n");
    read_first_record();
    assert_int_equal(append_record(), 0);
    assert_int_equal(append_record(), 0); /* the program's own change is no reason to fail */

    put("plain", "theirs||\n");
    assert_int_equal(append_record(), -1);
    assert_reported_once(Tbox_failure, "plain: it has been changed since this program read it");
    assert_holds("plain", "theirs||\n");

    read_first_record();
    assert_int_equal(append_record(), 0);
    assert_holds("plain", "theirs||\nours||\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        API_TEST(a_bad_open_says_why),
        API_TEST(fields_that_a_cfg_cannot_show_are_not_bound_unseen),
        API_TEST(a_failed_read_sticks),
        API_TEST(a_writer_that_is_given_no_values_publishes_nothing),
        API_TEST(an_aborted_write_fails_the_reader_of_its_pipe),
        API_TEST(a_failed_write_sticks_and_publishes_nothing),
        API_TEST(closing_reports_what_was_still_buffered),
        API_TEST(a_file_that_changed_since_it_was_read_is_not_written),
        API_TEST(a_handle_goes_only_one_way),
        API_TEST(filters_drop_and_test_records),
        API_TEST(a_failed_filter_fails_its_handle),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
