/* Loading text files, and reading their lines, names, counts and sizes. */
#include "tbox/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "tbox/commit.h"
#include "tbox/file.h"

bool tbox_starts_utf16(tbox_slice_t text)
{
    return tbox_slice_starts(text, "\xff\xfe") || tbox_slice_starts(text, "\xfe\xff");
}

/* With no newline at all, a CR ends a line: else a first comment would swallow the file. */
static void drop_bom_and_carriage_returns(tbox_buffer_t *text)
{
    const bool has_newline = memchr(text->data, '\n', text->size) != NULL;
    size_t from = tbox_slice_starts(tbox_buffer_slice(text), TBOX_UTF8_BOM) ? 3 : 0;
    size_t kept = 0;
    for (; from < text->size; from++) {
        bool ends_line = from + 1 == text->size || text->data[from + 1] == '\n';
        if (text->data[from] != '\r' || (has_newline && !ends_line))
            text->data[kept++] = text->data[from];
        else if (!has_newline)
            text->data[kept++] = '\n';
    }
    text->size = kept;
    text->data[kept] = '\0';
}

int tbox_text_load(const char *path, tbox_buffer_t *text)
{
    if (tbox_recover(path) < 0)
        return -1;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return tbox_fail_errno("%s: cannot open", path);
    int status = tbox_read_all(fd, TBOX_TEXT_FILE_LIMIT, text);
    close(fd);
    if (status == 0 && tbox_starts_utf16(tbox_buffer_slice(text)))
        status = tbox_fail("the file is UTF-16; save it as UTF-8");
    if (status == 0 && memchr(text->data, '\0', text->size) != NULL)
        status = tbox_fail("the file holds a NUL byte, so it is not text");
    if (status < 0) {
        tbox_buffer_free(text);
        return tbox_fail_within("%s", path);
    }
    drop_bom_and_carriage_returns(text);
    return 0;
}

bool tbox_next_raw_line(tbox_lines_t *lines, tbox_slice_t *line)
{
    tbox_slice_t rest = lines->rest;
    if (rest.size == 0)
        return false;
    const char *end = memchr(rest.data, '\n', rest.size);
    *line = (tbox_slice_t){rest.data, end != NULL ? (size_t)(end - rest.data) : rest.size};
    lines->rest = tbox_slice_from(rest, line->size + (end != NULL));
    lines->number++;
    return true;
}

bool tbox_next_line(tbox_lines_t *lines, tbox_slice_t *line)
{
    while (tbox_next_raw_line(lines, line)) {
        tbox_slice_t words = tbox_slice_trim(*line);
        if (words.size > 0 && words.data[0] != '#')
            return true;
    }
    return false;
}

static char keyword_letter(char c)
{
    return (char)(c == '_' ? '-' : tbox_lower(c));
}

static bool equal_under(char (*fold)(char), tbox_slice_t a, tbox_slice_t b)
{
    if (a.size != b.size)
        return false;
    for (size_t i = 0; i < a.size; i++)
        if (fold(a.data[i]) != fold(b.data[i]))
            return false;
    return true;
}

bool tbox_equal_ignoring_case(tbox_slice_t a, tbox_slice_t b)
{
    return equal_under(tbox_lower, a, b);
}

bool tbox_ends_ignoring_case(tbox_slice_t text, const char *suffix)
{
    tbox_slice_t end = tbox_slice_of(suffix);
    return text.size >= end.size &&
           tbox_equal_ignoring_case(tbox_slice_from(text, text.size - end.size), end);
}

bool tbox_is_keyword(tbox_slice_t text, const char *keyword)
{
    return equal_under(keyword_letter, text, tbox_slice_of(keyword));
}

static bool parse_digits(tbox_slice_t text, uint64_t *value)
{
    *value = 0;
    for (size_t i = 0; i < text.size; i++) {
        unsigned digit = (unsigned)(text.data[i] - '0');
        if (digit > 9 || *value > (UINT64_MAX - digit) / 10)
            return false;
        *value = *value * 10 + digit;
    }
    return text.size > 0;
}

int tbox_parse_count(tbox_slice_t text, uint64_t least, uint64_t most, uint64_t *count)
{
    if (parse_digits(text, count) && *count >= least && *count <= most)
        return 0;
    if (most == UINT64_MAX)
        return tbox_fail("%s is not a whole number of %" PRIu64 " or more", tbox_show(text).text,
                         least);
    return tbox_fail("%s is not a whole number from %" PRIu64 " to %" PRIu64, tbox_show(text).text,
                     least, most);
}

int tbox_parse_size(tbox_slice_t text, size_t *size)
{
    static const char *const units[] = {"k", "m", "g", "t"};
    tbox_slice_t digits = text;
    size_t shift = 0;
    for (size_t i = 0; i < TBOX_COUNT(units); i++) {
        if (tbox_ends_ignoring_case(text, units[i])) {
            digits.size--;
            shift = 10 * (i + 1);
        }
    }
    uint64_t count;
    if (!parse_digits(digits, &count) || count == 0 || count > SIZE_MAX >> shift)
        return tbox_fail("%s is not a size such as 100M or 4G", tbox_show(text).text);
    *size = (size_t)count << shift;
    return 0;
}

size_t tbox_match_variable(tbox_slice_t text, tbox_slice_t *name)
{
    if (!tbox_slice_starts(text, "${"))
        return 0;
    for (size_t at = 2; at < text.size; at++) {
        char c = tbox_lower(text.data[at]);
        if (c == '}' && at > 2) {
            *name = (tbox_slice_t){text.data + 2, at - 2};
            return at + 1;
        }
        if (!(c >= 'a' && c <= 'z') && !(c >= '0' && c <= '9') && c != '_' && c != '.' && c != '-')
            break;
    }
    return 0;
}
