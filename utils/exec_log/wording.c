/* Times, results and names as people read them. */
#include <time.h>

#include "report.h"

enum { MILLISECOND = JOBLOG_SECOND / 1000, MINUTE = 60, HOUR = 60 * MINUTE };

phrase_t phrase_date(int64_t time)
{
    phrase_t phrase = {""};
    struct tm parts;
    if (localtime_r(&(time_t){time / JOBLOG_SECOND}, &parts) != NULL)
        strftime(phrase.text, sizeof phrase.text, "%Y-%m-%d %H:%M:%S", &parts);
    return phrase;
}

phrase_t phrase_duration(int64_t span)
{
    phrase_t phrase;
    intmax_t seconds = span / JOBLOG_SECOND, milliseconds = span / MILLISECOND;
    if (seconds == 0)
        snprintf(phrase.text, sizeof phrase.text, "%jdms", milliseconds);
    else if (seconds < MINUTE)
        snprintf(phrase.text, sizeof phrase.text, "%jd.%02jds", seconds, milliseconds % 1000 / 10);
    else if (seconds < HOUR)
        snprintf(phrase.text, sizeof phrase.text, "%jdm%02jds", seconds / MINUTE, seconds % MINUTE);
    else
        snprintf(phrase.text, sizeof phrase.text, "%jdh%02jdm%02jds", seconds / HOUR,
                 seconds % HOUR / MINUTE, seconds % MINUTE);
    return phrase;
}

phrase_t phrase_result(const attempt_t *attempt)
{
    phrase_t phrase;
    if (attempt->timed_out)
        snprintf(phrase.text, sizeof phrase.text, "timed out");
    else if (attempt->state == FAILED && attempt->signal != JOBLOG_NONE)
        snprintf(phrase.text, sizeof phrase.text, "killed by signal %d", attempt->signal);
    else if (attempt->state == FAILED && attempt->exit_code != JOBLOG_NONE)
        snprintf(phrase.text, sizeof phrase.text, "failed with exit code %d", attempt->exit_code);
    else
        snprintf(phrase.text, sizeof phrase.text, "%s", STATE_NAMES[attempt->state]);
    return phrase;
}

static bool is_control(unsigned char byte)
{
    return byte < ' ' || byte == 0x7f;
}

static void print_byte(unsigned char byte)
{
    if (is_control(byte))
        printf("\\x%02x", byte);
    else
        putchar(byte);
}

void print_name(const char *name)
{
    for (; *name != '\0'; name++)
        print_byte((unsigned char)*name);
}

void print_html(const char *name)
{
    for (; *name != '\0'; name++) {
        switch (*name) {
        case '&':
            fputs("&amp;", stdout);
            break;
        case '<':
            fputs("&lt;", stdout);
            break;
        case '>':
            fputs("&gt;", stdout);
            break;
        case '"':
            fputs("&quot;", stdout);
            break;
        default:
            print_byte((unsigned char)*name);
        }
    }
}

size_t name_width(const char *name)
{
    size_t width = 0;
    for (; *name != '\0'; name++)
        width += is_control((unsigned char)*name) ? strlen("\\x00") : (*name & 0xc0) != 0x80;
    return width;
}
