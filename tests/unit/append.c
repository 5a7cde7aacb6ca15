/* Appending to many files in one step. */
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "dfile/writer.h"
#include "support.h"
#include "tbox/text.h"

enum { FILES = 100, DESCRIPTORS = 40, APPENDERS = 3, ROUNDS = 4 };

/* Adds the line to the files first, first + step, and so on. */
static int append_line(const char *line, int first, int step, int count)
{
    dfile_entry_t entry = {
        .name = "t", .format = {DFILE_PLAIN, '|', .record_separator = '\n'}, .path = "%p"};
    require((entry.layout = dfile_layout_new("t", '.')) != NULL);
    require(dfile_layout_add(entry.layout, tbox_slice_of("a")) == 0);
    dfile_writer_t *writer = dfile_writer_open(
        &entry, &(dfile_writer_options_t){.threads = 1, .append = true, .partitioned = true});
    require(writer != NULL);
    for (int i = 0; i < count; i++) {
        char name[16];
        snprintf(name, sizeof name, "%d", first + i * step);
        dfile_part_t *part = dfile_writer_add_part(writer, &(dfile_tags_t){.of['p'] = name});
        require(part != NULL && dfile_part_write(part, tbox_slice_of(line), 1) == 0);
        require(dfile_part_park(part) == 0);
    }
    int status = dfile_publish(NULL, &writer, 1, NULL, 0);
    dfile_writer_close(writer);
    dfile_layout_free(entry.layout);
    return status;
}

static tbox_buffer_t take_file(int number)
{
    char name[16];
    snprintf(name, sizeof name, "%d", number);
    tbox_buffer_t text = {0};
    require(tbox_text_load(name, &text) == 0 && unlink(name) == 0);
    return text;
}

static void expect_file(int number, const char *expected)
{
    tbox_buffer_t text = take_file(number);
    assert_string_equal(text.data, expected);
    tbox_buffer_free(&text);
}

static void appenders_in_opposite_orders_lose_nothing(void **state)
{
    (void)state;
    for (int appender = 0; appender < APPENDERS; appender++) {
        pid_t pid = fork();
        require(pid >= 0);
        if (pid > 0)
            continue;
        const char line[] = {(char)('a' + appender), '\n', '\0'};
        int status = setrlimit(RLIMIT_NOFILE, &(struct rlimit){DESCRIPTORS, DESCRIPTORS});
        for (int round = 0; round < ROUNDS && status == 0; round++)
            status = append_line(line, appender % 2 * (FILES - 1), appender % 2 ? -1 : 1, FILES);
        _exit(status != 0);
    }
    for (int status; wait(&status) > 0;)
        assert_int_equal(status, 0);

    /* Each append reached all the files at once, so they have the same lines in the same order. */
    tbox_buffer_t first = take_file(0);
    assert_int_equal(first.size, 2 * APPENDERS * ROUNDS);
    for (int number = 1; number < FILES; number++)
        expect_file(number, first.data);
    tbox_buffer_free(&first);
}

static void one_file_named_twice_is_refused(void **state)
{
    (void)state;
    for (int exists = 0; exists <= 1; exists++) {
        require(!exists || append_line("old\n", 0, 0, 1) == 0);
        assert_int_equal(append_line("new\n", 0, 0, 2), -1);
        assert_string_equal(tbox_error(), "0: two outputs are this same file");
    }
    expect_file(0, "old\n");
}

static void a_bad_old_file_leaves_the_others_as_they_were(void **state)
{
    (void)state;
    require(append_line("old\n", 0, 0, 1) == 0 && append_line("too|many\n", 1, 0, 1) == 0);
    assert_int_equal(append_line("new\n", 0, 1, 2), -1);
    expect_file(0, "old\n");
    expect_file(1, "too|many\n");
}

int main(void)
{
    char directory[] = "/tmp/dfile-append-XXXXXX";
    if (mkdtemp(directory) == NULL || chdir(directory) < 0 || setenv("DFILE_SYNC", "0", 1) != 0)
        return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(appenders_in_opposite_orders_lose_nothing),
        cmocka_unit_test(one_file_named_twice_is_refused),
        cmocka_unit_test(a_bad_old_file_leaves_the_others_as_they_were),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    return rmdir(directory) < 0 ? 1 : failures;
}
