#include "counts.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "joblog/event.h"
#include "tbox/file.h"
#include "tool.h"

typedef struct {
    joblog_detail_t name;
    uint64_t value;
} figure_t;

static int encode(tbox_buffer_t *line, const char *dfile, const figure_t figures[], size_t count)
{
    if (joblog_encode_detail(line, JOBLOG_TOOL, tool_name()) < 0 ||
        joblog_encode_detail(line, JOBLOG_DFILE, dfile) < 0)
        return -1;
    for (size_t i = 0; i < count; i++)
        if (tbox_buffer_format(line, "%s=%" PRIu64 "\t", JOBLOG_DETAIL_NAMES[figures[i].name],
                               figures[i].value) < 0)
            return -1;
    return tbox_buffer_add(line, tbox_slice_of("\n"));
}

/* The line is one write, since the stages of a pipeline append to the same file. */
static int append(const char *path, const char *dfile, const figure_t figures[], size_t count)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (fd < 0)
        return tbox_fail_errno("cannot open");
    tbox_buffer_t line = {0};
    int status = encode(&line, dfile, figures, count);
    if (status == 0)
        status = tbox_write(fd, line.data, line.size);
    tbox_buffer_free(&line);
    return close(fd) < 0 && status == 0 ? tbox_fail_errno("cannot write") : status;
}

/* The outputs are published by now, so counts that cannot be kept do not fail the tool. */
static void report(const char *dfile, const figure_t figures[], size_t count)
{
    if (tool_settings.stats) {
        char text[128];
        size_t size = 0;
        for (size_t i = 0; i < count; i++)
            size += (size_t)snprintf(text + size, sizeof text - size, " %s=%" PRIu64,
                                     JOBLOG_DETAIL_NAMES[figures[i].name], figures[i].value);
        fprintf(stderr, "%s%s\n", dfile, text);
    }
    static bool has_failed;
    const char *path = getenv(JOBLOG_COUNTS_VARIABLE);
    if (path == NULL || path[0] == '\0' || has_failed)
        return;
    has_failed = append(path, dfile, figures, count) < 0;
    if (has_failed)
        tbox_notify("%s: %s; the job log will lack these counts", path, tbox_error());
}

void tool_count_input(const char *dfile, uint64_t read, uint64_t filtered, uint64_t rejected)
{
    const figure_t figures[] = {
        {JOBLOG_READ, read}, {JOBLOG_FILTERED, filtered}, {JOBLOG_REJECTED, rejected}};
    report(dfile, figures, TBOX_COUNT(figures));
}

void tool_count_output(const char *dfile, uint64_t written, uint64_t filtered)
{
    const figure_t figures[] = {{JOBLOG_WRITTEN, written}, {JOBLOG_FILTERED, filtered}};
    report(dfile, figures, TBOX_COUNT(figures));
}
