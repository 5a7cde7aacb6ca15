/* JSON's strings, numbers and literals. */
#include "json.h"
#include "tbox/text.h"
#include "tbox/utf8.h"

static tbox_slice_t rest_of(const dfile_json_cursor_t *cursor)
{
    return (tbox_slice_t){cursor->at, (size_t)(cursor->end - cursor->at)};
}

static int expected(const dfile_json_cursor_t *cursor, const char *what)
{
    if (cursor->at == cursor->end)
        return tbox_fail("the record ends where %s should be", what);
    return tbox_fail("%s should be where %s is", what, tbox_show(rest_of(cursor)).text);
}

static bool take(dfile_json_cursor_t *cursor, const char *word)
{
    const bool found = tbox_slice_starts(rest_of(cursor), word);
    if (found)
        cursor->at += strlen(word);
    return found;
}

static bool take_digits(dfile_json_cursor_t *cursor)
{
    const char *first = cursor->at;
    while (cursor->at < cursor->end && *cursor->at >= '0' && *cursor->at <= '9')
        cursor->at++;
    return cursor->at > first;
}

static bool take_number(dfile_json_cursor_t *cursor)
{
    take(cursor, "-");
    if (!take(cursor, "0") && !take_digits(cursor))
        return false;
    if (take(cursor, ".") && !take_digits(cursor))
        return false;
    if (!take(cursor, "e") && !take(cursor, "E"))
        return true;
    if (!take(cursor, "+"))
        take(cursor, "-");
    return take_digits(cursor);
}

bool dfile_json_is_number(tbox_slice_t text)
{
    dfile_json_cursor_t cursor = {text.data, .end = text.data + text.size};
    return take_number(&cursor) && cursor.at == cursor.end;
}

/* Takes \uXXXX, or returns -1. */
static long take_code_unit(dfile_json_cursor_t *cursor)
{
    if (rest_of(cursor).size < 6 || !take(cursor, "\\u"))
        return -1;
    long unit = 0;
    for (int i = 0; i < 4 && unit >= 0; i++) {
        const int digit = tbox_hex_digit(*cursor->at++);
        unit = digit < 0 ? -1 : 16 * unit + digit;
    }
    return unit;
}

/* Returns the character that an escape stands for. */
static long take_escape(dfile_json_cursor_t *cursor)
{
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    const tbox_slice_t escape = {cursor->at, tbox_min(rest_of(cursor).size, 6)};
    const char *letter = escape.size > 1 ? memchr(letters, escape.data[1], strlen(letters)) : NULL;
    if (letter != NULL) {
        cursor->at += 2;
        return meanings[letter - letters];
    }
    const long unit = take_code_unit(cursor);
    if (unit >= 0 && (unit < 0xd800 || unit > 0xdfff))
        return unit;
    const long low = unit >= 0 && unit < 0xdc00 ? take_code_unit(cursor) : -1;
    if (low >= 0xdc00 && low <= 0xdfff)
        return 0x10000 + ((unit - 0xd800) << 10) + (low - 0xdc00);
    cursor->at = escape.data;
    return tbox_fail(unit < 0 ? "%s is no escape of JSON's" : "%s is half of a surrogate pair",
                     tbox_show(escape).text);
}

/* Passes a string's characters as far as a quote or a backslash. */
static int take_characters(dfile_json_cursor_t *cursor)
{
    for (tbox_slice_t rest = rest_of(cursor);;) {
        const unsigned char c = rest.size > 0 ? (unsigned char)rest.data[0] : 0;
        const size_t size = c < ' ' || c == '"' || c == '\\' ? 0 : tbox_utf8_size(rest);
        rest = tbox_slice_from(rest, size);
        if (size > 0)
            continue;
        cursor->at = rest.data;
        if (c == '"' || c == '\\')
            return 0;
        if (rest.size == 0)
            return expected(cursor, "a closing quote");
        if (c < ' ')
            return tbox_fail("a string holds the control character %d with no escape", c);
        return tbox_fail("a string is not UTF-8; name the file's encoding with encoding=");
    }
}

/* `room` may be NULL if the text is not wanted. */
static int take_string(dfile_json_cursor_t *cursor, tbox_slice_t *text, char **room)
{
    char *to = room != NULL ? *room : NULL;
    for (bool escaped = false;; escaped = true) {
        const char *run = escaped ? cursor->at : ++cursor->at;
        if (take_characters(cursor) < 0)
            return -1;
        *text = (tbox_slice_t){run, (size_t)(cursor->at - run)};
        if (!escaped && take(cursor, "\""))
            return 0;
        if (to != NULL)
            to = mempcpy(to, text->data, text->size);
        if (take(cursor, "\""))
            break;
        const long character = take_escape(cursor);
        if (character < 0)
            return -1;
        if (to != NULL)
            to = tbox_utf8_put(to, (uint32_t)character);
    }
    if (to != NULL) {
        *text = (tbox_slice_t){*room, (size_t)(to - *room)};
        *to++ = '"';
        *room = to;
    }
    return 0;
}

int dfile_json_next_item(dfile_json_cursor_t *cursor, bool is_first, char closing)
{
    if (is_first && ++cursor->depth > DFILE_JSON_DEEPEST)
        return tbox_fail("objects and arrays are nested past the limit of %d", DFILE_JSON_DEEPEST);
    cursor->at += is_first;
    if (dfile_json_peek(cursor) == closing) {
        cursor->at++;
        cursor->depth--;
        return 0;
    }
    if (!is_first && !take(cursor, ","))
        return expected(cursor, closing == '}' ? "',' or '}'" : "',' or ']'");
    return 1;
}

int dfile_json_next_member(dfile_json_cursor_t *cursor, bool is_first, char *key, size_t *size)
{
    const int status = dfile_json_next_item(cursor, is_first, '}');
    if (status <= 0)
        return status;
    if (dfile_json_peek(cursor) != '"')
        return expected(cursor, "a key in double quotes");
    tbox_slice_t text;
    char *room = key;
    if (take_string(cursor, &text, key != NULL ? &room : NULL) < 0)
        return -1;
    if (key != NULL) {
        memmove(key, text.data, text.size);
        *size = text.size;
    }
    if (dfile_json_peek(cursor) != ':')
        return expected(cursor, "':'");
    cursor->at++;
    dfile_json_peek(cursor);
    return 1;
}

static int take_container(dfile_json_cursor_t *cursor)
{
    const bool is_object = *cursor->at == '{';
    for (bool is_first = true;; is_first = false) {
        const int status = is_object ? dfile_json_next_member(cursor, is_first, NULL, NULL)
                                     : dfile_json_next_item(cursor, is_first, ']');
        tbox_slice_t unused;
        if (status <= 0)
            return status;
        if (dfile_json_value(cursor, &unused, NULL) < 0)
            return -1;
    }
}

int dfile_json_value(dfile_json_cursor_t *cursor, tbox_slice_t *text, char **room)
{
    const char c = dfile_json_peek(cursor), *first = cursor->at;
    if (c == '"')
        return take_string(cursor, text, room);
    if (c == '{' || c == '[') {
        if (take_container(cursor) < 0)
            return -1;
    } else if (c == '-' || (c >= '0' && c <= '9')) {
        if (!take_number(cursor))
            return expected(cursor, "a digit");
        const char *end = cursor->at;
        if (take_digits(cursor)) {
            cursor->at = end - 1;
            return tbox_fail("a number starts with a needless zero, which JSON forbids");
        }
    } else if (!take(cursor, "null") && !take(cursor, "true") && !take(cursor, "false")) {
        return expected(cursor, "a value");
    }
    *text = (tbox_slice_t){first, c == 'n' ? 0 : (size_t)(cursor->at - first)};
    return 0;
}

int dfile_json_begin_record(dfile_json_cursor_t *cursor)
{
    return dfile_json_peek(cursor) == '{' ? 0 : expected(cursor, "an object");
}

int dfile_json_end_record(dfile_json_cursor_t *cursor)
{
    dfile_json_peek(cursor);
    if (cursor->at < cursor->end)
        return tbox_fail("%s follows the object", tbox_show(rest_of(cursor)).text);
    return 0;
}

void dfile_json_place_flaw(const dfile_format_t *format, tbox_slice_t record,
                           const dfile_json_cursor_t *cursor)
{
    dfile_json_cursor_t start = {record.data, .end = cursor->end};
    const char first = dfile_json_peek(&start);
    if (format->syntax == DFILE_JSON_LINES && first == '[')
        tbox_fail_remedy("if the file is one array, give the option json");
    else if (format->syntax == DFILE_JSON_LINES && first == '{' && cursor->at == cursor->end)
        tbox_fail_remedy("each object must be whole, and on one line");
    else if (format->syntax == DFILE_JSON_LINES && cursor->at > record.data &&
             cursor->at[-1] == '\r')
        tbox_fail_remedy("if lines end in CR alone, convert them with tr '\\r' '\\n'");
    tbox_prefix_error("byte %zu", (size_t)(cursor->at - record.data) + 1);
}
