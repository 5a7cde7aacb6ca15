/* The log as CSV: a line for each start and each end. */
#include <time.h>

#include "report.h"
#include "tool.h"

static void print_text(const char *text)
{
    putchar(',');
    if (strpbrk(text, ",\"\r\n") == NULL) {
        fputs(text, stdout);
        return;
    }
    putchar('"');
    for (; *text != '\0'; text++) {
        if (*text == '"')
            putchar('"');
        putchar(*text);
    }
    putchar('"');
}

static void print_number(long number)
{
    putchar(',');
    if (number != JOBLOG_NONE)
        printf("%ld", number);
}

static void print_event(const joblog_event_t *event)
{
    char date_and_time[32] = ",";
    struct tm parts;
    if (localtime_r(&(time_t){event->time / JOBLOG_SECOND}, &parts) != NULL)
        strftime(date_and_time, sizeof date_and_time, "%Y/%m/%d,%H:%M:%S", &parts);
    fputs(date_and_time, stdout);
    print_text(event->job);
    print_text(event->step);
    print_text(event->partition);
    print_number(event->pid);
    print_text(event->action == JOBLOG_START ? "START" : "END");
    print_number(event->exit_code);
    print_number(event->signal);
    putchar('\n');
}

void print_csv(joblog_t *log, const char *run)
{
    puts("#DATE,TIME,JOB NAME,STEP NAME,PARTITION,PID,ACTION,EXIT CODE,SIGNAL");
    for (joblog_event_t event; read_event(log, run, &event);)
        if (event.action == JOBLOG_START || event.action == JOBLOG_END)
            print_event(&event);
}
