/* The text that people write: configuration files, names and counts. */
#ifndef TBOX_TEXT_H
#define TBOX_TEXT_H

#include "tbox/memory.h"

#define TBOX_UTF8_BOM "\xef\xbb\xbf"

enum { TBOX_TEXT_FILE_LIMIT = 64 << 20 };

bool tbox_starts_utf16(tbox_slice_t text);

/* Reads a whole configuration or control file into an empty buffer, as a string, less any BOM
 * and with plain newlines. A file with a NUL in it, or past the limit, is refused. */
int tbox_text_load(const char *path, tbox_buffer_t *text);

/* Walks loaded text: tbox_lines_t lines = {.rest = tbox_buffer_slice(&text)}. */
typedef struct {
    tbox_slice_t rest;
    size_t number; /* of the line last returned, from 1 */
} tbox_lines_t;

/* The next line, whatever it holds, without its newline. */
bool tbox_next_raw_line(tbox_lines_t *lines, tbox_slice_t *line);

/* The next line that is neither blank nor a # comment. It is not trimmed. */
bool tbox_next_line(tbox_lines_t *lines, tbox_slice_t *line);

/* ASCII only, whatever the locale. */
static inline char tbox_lower(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

/* A hexadecimal digit's value, or -1. */
static inline int tbox_hex_digit(char c)
{
    c = tbox_lower(c);
    return c >= '0' && c <= '9' ? c - '0' : c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

bool tbox_equal_ignoring_case(tbox_slice_t a, tbox_slice_t b);
bool tbox_ends_ignoring_case(tbox_slice_t text, const char *suffix);

/* Keywords also take '-' and '_' for the same. */
bool tbox_is_keyword(tbox_slice_t text, const char *keyword);

/* Reads a whole number from `least` to `most`, and a size in bytes with an optional K, M, G or T
 * (powers of 1024). */
int tbox_parse_count(tbox_slice_t text, uint64_t least, uint64_t most, uint64_t *count);
int tbox_parse_size(tbox_slice_t text, size_t *size);

/* If `text` starts with ${NAME}, returns the size of that and sets *name; otherwise 0. */
size_t tbox_match_variable(tbox_slice_t text, tbox_slice_t *name);

/* Fails with "unknown KIND 'WORD'", and offers the nearest of `names`, or all if they are few. */
int tbox_fail_unknown(const char *kind, tbox_slice_t word, const char *const names[], size_t count);

#endif
