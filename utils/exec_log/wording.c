/* Spelling times, results and names for people to read. */
#include "wording.h"

#include <time.h>

#include "tbox/text.h"
#include "tbox/utf8.h"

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
    else if (attempt->state == FAILED && attempt->exit_code > (attempt->reason != NULL ? 0 : -1))
        snprintf(phrase.text, sizeof phrase.text, "failed with exit code %d", attempt->exit_code);
    else
        snprintf(phrase.text, sizeof phrase.text, "%s", STATE_NAMES[attempt->state]);
    return phrase;
}

phrase_t phrase_figure(int64_t figure)
{
    phrase_t phrase = {"-"};
    if (figure != JOBLOG_NONE)
        snprintf(phrase.text, sizeof phrase.text, "%jd", (intmax_t)figure);
    return phrase;
}

phrase_t phrase_more_dfiles(const count_t *sum)
{
    phrase_t phrase = {""};
    if (sum->more_dfiles > 0)
        snprintf(phrase.text, sizeof phrase.text, " and %zu more", sum->more_dfiles);
    return phrase;
}

/* The size of the character that starts the text, or 0 if it is a control or not valid. */
static size_t printable_size(tbox_slice_t text)
{
    const unsigned char *bytes = (const unsigned char *)text.data;
    const size_t size = tbox_utf8_size(text);
    const bool is_c1_control = size == 2 && bytes[0] == 0xc2 && bytes[1] < 0xa0;
    return bytes[0] < ' ' || bytes[0] == 0x7f || is_c1_control ? 0 : size;
}

static const char *html_entity(char character)
{
    switch (character) {
    case '&':
        return "&amp;";
    case '<':
        return "&lt;";
    case '>':
        return "&gt;";
    case '"':
        return "&quot;";
    default:
        return NULL;
    }
}

static void print_text(tbox_slice_t text, bool as_html, bool keeps_tabs)
{
    for (size_t size; text.size > 0; text = tbox_slice_from(text, tbox_max(size, 1))) {
        size = keeps_tabs && text.data[0] == '\t' ? 1 : printable_size(text);
        const char *entity = as_html ? html_entity(text.data[0]) : NULL;
        if (size == 0)
            printf("\\x%02x", (unsigned char)text.data[0]);
        else if (entity != NULL)
            fputs(entity, stdout);
        else
            fwrite(text.data, 1, size, stdout);
    }
}

void print_name(const char *name)
{
    print_text(tbox_slice_of(name), false, false);
}

void print_html(const char *name)
{
    print_text(tbox_slice_of(name), true, false);
}

void print_lines(const char *text, const char *indent, bool as_html)
{
    tbox_lines_t lines = {.rest = tbox_slice_of(text)};
    for (tbox_slice_t line; tbox_next_raw_line(&lines, &line);) {
        line.size -= line.size > 0 && line.data[line.size - 1] == '\r';
        fputs(indent, stdout);
        print_text(line, as_html, true);
        putchar('\n');
    }
}

size_t name_width(const char *name)
{
    size_t width = 0, size;
    for (tbox_slice_t text = tbox_slice_of(name); text.size > 0;
         text = tbox_slice_from(text, tbox_max(size, 1)))
        width += (size = printable_size(text)) > 0 ? 1 : strlen("\\x00");
    return width;
}
