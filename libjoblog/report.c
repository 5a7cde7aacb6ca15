/* An attempt's report: lines as the log has them, with no heading. */
#include "joblog/report.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "tbox/file.h"

const char *joblog_report_path(void)
{
    const char *path = getenv(JOBLOG_REPORT_VARIABLE);
    return path != NULL && path[0] != '\0' ? path : NULL;
}

/* The line is one write, since the stages of a pipeline append to the same file. */
static int append(const char *path, const joblog_event_t *event)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (fd < 0)
        return tbox_fail_errno("cannot open");
    tbox_buffer_t line = {0};
    int status = joblog_encode(event, &line);
    if (status == 0)
        status = tbox_write(fd, line.data, line.size);
    tbox_buffer_free(&line);
    return close(fd) < 0 && status == 0 ? tbox_fail_errno("cannot write") : status;
}

int joblog_report(joblog_event_t event)
{
    const char *path = joblog_report_path(), *file = event.details[JOBLOG_FILE];
    if (path == NULL)
        return 0;
    char *directory = NULL;
    if (file != NULL && file[0] != '/' && (directory = realpath(".", NULL)) == NULL)
        return tbox_fail_errno("%s: cannot find the working directory", path);
    event.details[JOBLOG_DIRECTORY] = directory;
    event.run = event.job = event.step = event.partition = "";
    const int status = append(path, &event);
    free(directory);
    return status < 0 ? tbox_fail_within("%s", path) : 0;
}

int joblog_read_report(const char *path, void (*visit)(void *context, joblog_event_t *event),
                       void *context)
{
    FILE *file = fopen(path, "re");
    if (file == NULL)
        return errno == ENOENT ? 0 : tbox_fail_errno("%s: cannot open", path);
    char *line = NULL;
    size_t capacity = 0;
    joblog_event_t event;
    for (ssize_t size; (size = getline(&line, &capacity, file)) > 0;)
        if (joblog_is_intact(line, (size_t)size - 1) && joblog_decode(line, &event))
            visit(context, &event);
    const int status = feof(file) ? 0 : tbox_fail_errno("%s: cannot read", path);
    free(line);
    fclose(file);
    return status;
}
