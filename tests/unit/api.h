/* For the tests of the installed API. Each runs in a directory of its own, with a small catalog,
 * and fails if the library reports anything that it did not expect. */
#ifndef API_H
#define API_H

#include <ftw.h>
#include <unistd.h>

#include "dfile.h"
#include "support.h"
#include "tbox/memory.h"

#define API_TEST(test) cmocka_unit_test_setup_teardown(test, enter_directory, leave_directory)

static struct {
    _Atomic unsigned count;
    tbox_severity_t severity;
    char message[TBOX_ERROR_SIZE];
} reports;

static inline void note_report(void *context, tbox_severity_t severity, const char *message)
{
    (void)context;
    if (reports.count++ == 0) {
        reports.severity = severity;
        snprintf(reports.message, sizeof reports.message, "%s", message);
    }
}

static inline void assert_contains(const char *text, const char *part)
{
    if (strstr(text, part) == NULL)
        fail_msg("\"%s\" lacks \"%s\"", text, part);
}

static inline void assert_reported_once(tbox_severity_t severity, const char *part)
{
    assert_int_equal(reports.count, 1);
    assert_int_equal(reports.severity, severity);
    assert_contains(reports.message, part);
    reports.count = 0;
}

static inline void put(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    require(file != NULL && fputs(text, file) >= 0 && fclose(file) == 0);
}

static inline void assert_holds(const char *path, const char *text)
{
    char found[256] = "";
    FILE *file = fopen(path, "r");
    require(file != NULL);
    assert_int_equal(fread(found, 1, sizeof found - 1, file), strlen(text));
    fclose(file);
    assert_string_equal(found, text);
}

static const dfile_tag_t HERE = {"%d", "."};

/* These two free the cfg at once, as an open must allow. */
static inline dfile_t *reading(const char *name, dfile_bind_t *binds, unsigned short count)
{
    dfile_cfg_t cfg;
    require(dfile_cfg(&cfg, name) == 0);
    dfile_t *dfile = dfile_read_open(&cfg, binds, count, &HERE, 1, 1, 2);
    dfile_cfg_free(&cfg);
    require(dfile != NULL);
    return dfile;
}

static inline dfile_t *writing(const char *name, const dfile_bind_t *binds, unsigned short count,
                               dfile_open_mode_t mode)
{
    dfile_cfg_t cfg;
    require(dfile_cfg(&cfg, name) == 0);
    dfile_t *dfile = dfile_write_open(&cfg, binds, count, &HERE, 1, 1, 2, mode);
    dfile_cfg_free(&cfg);
    require(dfile != NULL);
    return dfile;
}

static inline int enter_directory(void **state)
{
    const char *parent = getenv("TMPDIR");
    char *directory = *state = tbox_format("%s/api-XXXXXX", parent != NULL ? parent : "/tmp");
    if (directory == NULL || mkdtemp(directory) == NULL || chdir(directory) < 0 ||
        unsetenv("CFGPATH") < 0 || setenv("DFILE_SYNC", "0", 1) < 0)
        return -1;
    put("abc.cfg", "a\nB\nc\n");
    put("dfile.cfg", "plain:|:10::abc.cfg:plain\n"
                     "packed::::abc.cfg:%d/packed\n"
                     "escaped:|:10:~:abc.cfg:%d/escaped\n"
                     "quoted::::abc.cfg:%d/quoted.gz:csv,header\n"
                     "unloaded::::abc.cfg:%d/unloaded:unload\n"
                     "spaced: :10::abc.cfg:spaced\n"
                     "headed:::::%d/headed:csv,header\n");
    reports.count = 0;
    tbox_set_handler(note_report, NULL);
    return 0;
}

static inline int remove_one(const char *path, const struct stat *file, int kind, struct FTW *walk)
{
    (void)file, (void)kind, (void)walk;
    return remove(path);
}

static inline int leave_directory(void **state)
{
    int status = chdir("/") < 0 ? -1 : nftw(*state, remove_one, 4, FTW_DEPTH | FTW_PHYS);
    free(*state);
    if (reports.count > 0)
        fail_msg("an unexpected report: %s", reports.message);
    return status;
}

#endif
